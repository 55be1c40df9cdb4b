package spmm

import (
	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/cpu/plan"
	"github.com/kgen/kgen/runtime/internal/dispatch"
	"github.com/kgen/kgen/runtime/internal/machine"
	"github.com/kgen/kgen/runtime/internal/schedule"
	"github.com/kgen/kgen/runtime/internal/stage"
	"github.com/kgen/kgen/runtime/internal/view"
)

// byRows sums each row in registers, over the row blocks of the pattern. It applies to every reduction.
type byRows[C stage.Float] struct {
	Reduction
	blocks        *schedule.RowBlocks
	whole, pieces *abi.Variant
	factors       [3]*abi.Variant
	hubs          HubSums[C]
	columns       int // of the width, in one kernel call
	headWidth     int // if the kernel takes all heads at once
	far, gathers  bool
	oneRun        bool // the result is large, and its rows follow one another with no gap

	round  schedule.Round // that is running
	stream bool
}

func planByRows[C stage.Float](b *plan.Builder, r *Reduction, reason string) {
	s := plan.New[byRows[C]](b)
	s.Reduction, s.blocks = *r, schedule.RowBlocksOf(r.Pattern)
	s.selectKernels(b, reason)
	width := s.Dst.Width()
	if s.Winners.Present() {
		b.Pack(&s.X, s.whole.In)
	}
	if !s.FromEdges {
		s.gathers = b.PackUnlessRare(&s.X, s.whole.In, s.Pattern.Edges/max(1, s.Pattern.Samples()))
		s.far = !s.gathers && s.X.FarFor(s.Pattern)
	}
	if s.columns = DirectColumns; s.headWidth == 0 && (s.FromEdges || s.gathers || !s.Dst.Adjacent(s.whole.Out)) {
		s.columns = StagedColumns
	}
	if s.columns = s.Factors[0].Rows.Uncut(s.X.Uncut(max(s.columns, s.whole.Dim))); s.columns > DirectColumns {
		b.TaskScratch(3*min(schedule.BlockSize, s.Pattern.Edges+s.Pattern.Rows), s.columns)
	}
	s.oneRun = s.Dst.Adjacent(b.Compute) && s.Dst.Heads() == 1 && width <= s.columns && s.Dst.Stride[stage.Rows] == width*b.Compute.Size() &&
		s.Dst.Len()*b.Compute.Size() > 2*stage.StreamedBytes && machine.FastStreams()
	b.TaskScratch(min(schedule.BlockSize, s.Pattern.Edges), s.W.Heads())
	s.hubs.Plan(b, s.blocks, &s.Reduction)
	b.Add(s)
}

func (s *byRows[C]) selectKernels(b *plan.Builder, reason string) {
	key := abi.Key{Op: abi.OpSpMM, Reduce: s.By, In: s.X.Type, Out: s.Dst.Type}
	switch {
	case s.Arg.Present():
		key.Form = abi.Arg
	case s.Winners.Present():
		key.Form = abi.Select
	case s.Factors[0].Rows.Present():
		key.In = b.Compute
	case s.By == abi.Sum && s.W.Present() && s.W.Stride[stage.Heads] == s.W.Type.Size():
		s.whole = AllHeads(b, abi.OpSpMM, &s.Dst, &s.X)
	}
	if s.whole != nil {
		s.headWidth = s.X.Width()
		stage.JoinHeads(&s.Dst, &s.X)
	} else {
		s.whole = b.Gatherer(key, &s.X, s.Pattern.Edges/max(1, s.Pattern.Samples()))
	}
	b.Select.UseMain(s.whole, reason)
	if s.blocks.Pieces > 0 {
		key = s.whole.Key
		if key.Out = b.Compute; key.Reduce == abi.Mean {
			key.Reduce = abi.Sum
		}
		s.pieces = b.Select.Use(b.Select.Best(key, s.whole.Dim))
	}
	for i := range s.Factors {
		if f := &s.Factors[i]; f.Rows.Present() {
			s.factors[i] = b.Kernel(abi.Key{Op: abi.OpSDDMM, Combine: f.By}, dispatch.AnyWidth)
			if f.Rows.Type.Quantized == nil {
				b.Pack(&f.Rows, b.Compute)
			}
			if f.OwnRow {
				s.blocks.DeriveOwners()
			}
		}
	}
}

func (s *byRows[C]) Run(r *plan.Runner) {
	s.stream = s.Beta == 0 && s.Dst.Streams(s.whole.Out)
	rounds, work := s.blocks.Rounds(s.Repeat), s.work()
	if rounds > 1 {
		work /= rounds
	}
	for i := range rounds {
		s.round = s.blocks.Round(s.Repeat, i)
		r.Parallel(s, s.round.Tasks(), work)
		s.hubs.Join(r, s.round)
	}
}

func (s *byRows[C]) Do(w *stage.Worker, task int) {
	repeat, index := s.round.Task(task)
	b := &s.blocks.Blocks[index]
	sample, left, labelled := s.sample(repeat, b.Sample), b.Left(), s.Arg.Present() || s.Winners.Present()
	var edges stage.Edges
	if s.W.Present() || s.FromEdges || labelled {
		edges = w.Edges(&b.Rows, b.Begin, b.Edges)
	}
	a := &w.SpMM
	*a = abi.SpMM{}
	a.Rows, a.HeadWidth, a.Alpha, a.Beta, a.Far, a.Stream = b.Sorted, s.headWidth, s.Alpha, s.Beta, s.far, s.stream
	weights := s.weights(w, repeat, edges, b.Edges, 0, s.W.Heads())
	if s.FromEdges {
		a.Col = w.Positions(b)
	} else {
		a.Col = w.Stream(b)
	}
	if labelled {
		a.Edge = w.Labels(edges, b.Edges, repeat*s.Pattern.Edges)
	}
	kernel, dst, arg, dstSample, top := s.whole, &s.Dst, &s.Arg, sample, b.Top
	if b.Piece >= 0 {
		kernel, dst, arg, dstSample, top = s.pieces, &s.hubs.Partial, &s.hubs.PartialArg, 0, b.Piece
		a.Alpha, a.Beta, a.Stream = 1, 0, false
	}
	for head, before := 0, w.Mark(); head < s.Dst.Heads(); head++ {
		a.W = weights.Column(head)
		for column := 0; column < s.Dst.Width(); column += s.columns {
			w.Free(before)
			a.Width = min(s.columns, s.Dst.Width()-column)
			switch {
			case s.FromEdges:
				a.X = s.terms(w, b, edges, repeat, head, column, a.Width)
			case s.gathers:
				a.Col, a.X = w.Gather(s.X.Plane(sample, left, head, column), kernel.In, w.Stream(b)[:b.Edges], a.Width)
			default:
				a.X = s.X.Matrix(sample, left, head, column)
			}
			var won stage.Output
			if arg.Present() {
				won = w.Output(arg.Plane(dstSample, top, head, column), view.Int32, b.Count, a.Width, false)
				a.Arg = won.Matrix()
			} else if labelled {
				a.Arg = s.Winners.Matrix(sample, left, head, column)
			}
			if dst.Adjacent(kernel.Out) && !s.oneRun {
				a.Dst = dst.Matrix(dstSample, top, head, column)
				dispatch.Call(kernel, a)
			} else {
				s.sum(w, kernel, dst.Plane(dstSample, top, head, column), b)
			}
			w.Commit(&won)
		}
	}
}

// sum runs a kernel on the worker's arguments, for a result in any plane.
func (s *byRows[C]) sum(w *stage.Worker, kernel *abi.Variant, dst stage.Plane, b *schedule.Block) {
	a := &w.SpMM
	if s.oneRun && s.Beta == 0 && !s.stream && b.Piece < 0 { // rows that are not whole cache lines are streamed as one run
		a.Dst = w.Plane(kernel.Out, b.Count, a.Width).Matrix()
		dispatch.Call(kernel, a)
		w.StreamOut(dst.Data, a.Dst.Data, b.Count*a.Dst.Stride)
		return
	}
	result := w.Output(dst, kernel.Out, b.Count, a.Width, a.Beta != 0)
	a.Dst = result.Matrix()
	dispatch.Call(kernel, a)
	w.Commit(&result)
}

// terms returns one row for each edge of a block. Only this much of edges × width ever exists.
func (s *byRows[C]) terms(w *stage.Worker, b *schedule.Block, edges stage.Edges, repeat, head, column, columns int) abi.Matrix {
	if b.Edges == 0 {
		return abi.Matrix{}
	}
	sample, terms := s.sample(repeat, b.Sample), w.Stage(s.X.Edges(repeat, edges, head, column), s.whole.In, b.Edges, columns).Matrix()
	for i, kernel := range s.factors {
		if kernel == nil {
			break
		}
		f, a := &s.Factors[i], &w.SDDMM
		*a = abi.SDDMM{Row: stage.Counting()[:b.Edges], Width: columns, X: terms, Alpha: 1, Dst: w.Plane(kernel.Out, b.Edges, columns).Matrix()}
		if f.OwnRow {
			a.Col, a.Y = b.Side.OwnersAt(b.Begin, stage.Take[int32](w, b.Edges)), f.Rows.Matrix(sample, b.Part.Top, head, column)
		} else {
			a.Col, a.Y = b.Side.ColumnsAt(b.Begin, stage.Take[int32](w, b.Edges)), f.Rows.Matrix(sample, b.Part.Left, head, column)
		}
		if f.Rows.Type.Quantized != nil {
			a.Col, a.Y = w.Gather(f.Rows.Plane(sample, b.Part.Left, head, column), kernel.In, a.Col[:b.Edges], columns)
		}
		dispatch.Call(kernel, a)
		terms = a.Dst
	}
	return terms
}
