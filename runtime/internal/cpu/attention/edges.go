package attention

import (
	"cmp"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/cpu/plan"
	"github.com/kgen/kgen/runtime/internal/cpu/softmax"
	"github.com/kgen/kgen/runtime/internal/cpu/spmm"
	"github.com/kgen/kgen/runtime/internal/dispatch"
	"github.com/kgen/kgen/runtime/internal/ints"
	"github.com/kgen/kgen/runtime/internal/schedule"
	"github.com/kgen/kgen/runtime/internal/stage"
)

// byEdges runs SDDMM, softmax and SpMM on one row block after another. The block's scores,
// [edges][heads], never leave the cache. It applies to every sweep.
//
// Backward, two kernels gather the same rows. Blocks so small that those stay in the first cache were no faster.
type byEdges[C stage.Float] struct {
	sweep
	problem   *problem
	blocks    *schedule.RowBlocks
	headsEach int // in one task
	dots      [2]edgeDots
	sums      [2]edgeSum[C]
	farStats  bool

	softmax, measure, reweigh, dot, adjust *abi.Variant
	braided                                softmax.Braided
	pieceStats                             stage.Array // forward: the maximum and the sum of each piece of a hub

	round schedule.Round // that is running
}

// edgeDots is an SDDMM kernel and its operands, packed for it.
type edgeDots struct {
	kernel           *abi.Variant
	own, other       stage.Array
	farOwn, farOther bool
	gathers          bool // a task copies the rows of other that its edges touch
}

// fewBlocks is the number of blocks below which each group of heads is a task of its own.
const fewBlocks = 32

func planByEdges[C stage.Float](b *plan.Builder, p *problem, what *sweep) {
	s := plan.New[byEdges[C]](b)
	s.sweep, s.problem, s.blocks, s.headsEach = *what, p, schedule.RowBlocksOf(what.pattern), p.heads
	if s.blocks.DeriveOwners(); !p.gat && s.blocks.Waves[0].Blocks*p.repeat < fewBlocks {
		s.headsEach = p.heads / p.k.Heads()
	}
	for i := range s.sums {
		if s.results[i].Present() {
			s.planSum(b, i)
		}
	}
	for i := range s.dots {
		if s.own[i].Present() {
			s.dots[i] = s.planDots(b, s.own[i], s.other[i], p.gat && i == 0)
		}
	}
	if s.backward {
		key := b.Key(abi.Key{Op: abi.OpReweigh})
		plain := b.Select.Best(key, dispatch.AnyWidth)
		key.Form = abi.Indexed
		s.reweigh = b.Select.Use(cmp.Or(b.Select.Shortcut(key, dispatch.AnyWidth, plain, nil), plain))
		s.farStats = s.byColumn && s.farBeside(&s.stats)
	} else {
		key, width := abi.Key{Op: abi.OpSoftmax}, dispatch.AnyWidth
		if s.headsEach > 1 {
			key.Form, width = abi.Inner, s.headsEach
		}
		s.softmax, s.dot = b.Kernel(key, width), b.Select.Best(b.Key(abi.Key{Op: abi.OpSDDMM}), dispatch.AnyWidth)
		key.Form |= abi.Stats
		s.measure, s.pieceStats = b.Kernel(key, dispatch.AnyWidth), b.Scratch(b.Compute, [4]int{1, s.blocks.Pieces, p.heads, 2})
		s.braided = softmax.BraidedFor(b, s.softmax, s.headsEach, s.pattern, 1)
		b.Select.Use(s.braided.Kernel)
	}
	s.planHooks(b, p, true, func(key abi.Key) *abi.Variant { return b.Kernel(key, dispatch.AnyWidth) })
	if p.drop != nil {
		s.adjust = b.Kernel(abi.Key{Op: abi.OpAdjust}, dispatch.AnyWidth)
	}
	b.TaskScratch(16*min(schedule.BlockSize, s.pattern.Edges+s.pattern.Rows), s.headsEach)
	b.Add(s)
}

// planDots readies the products of an edge's two ends: their dot product, or GAT's rectified sum with the heads as the width.
func (s *byEdges[C]) planDots(b *plan.Builder, own, other stage.Array, rectified bool) edgeDots {
	key := abi.Key{Op: abi.OpSDDMM, In: own.Type, Out: b.Compute}
	if rectified {
		key.Combine, own, other = abi.Rectify, own.HeadsAsWidth(), other.HeadsAsWidth()
	}
	if other.Type != key.In {
		key.In = b.Compute
	}
	var kernel *abi.Variant
	if !rectified {
		kernel = b.Mixed(&own, &other)
	}
	if !rectified && own.Heads() == s.headsEach && s.headsEach == s.problem.heads && own.Adjacent(other.Type) {
		kernel = spmm.AllHeads(b, abi.OpSDDMM, &own, &other)
	}
	if kernel == nil {
		kernel = b.Select.Nearest(key, own.Width())
	}
	b.Select.UseMain(kernel, "takes the scores of one cached block of edges at a time")
	b.Pack(&own, plan.TypeOfX(kernel))
	gathers := s.packUnlessRare(b, &other, kernel.In)
	return edgeDots{kernel, own, other, own.Far(), !gathers && s.farBeside(&other), gathers}
}

// farBeside reports whether the rows that the edges gather from an array have left the near caches, if only because the values pass through them.
func (s *byEdges[C]) farBeside(a *stage.Array) bool {
	return a.Far() || s.other[1].Far() && a.SampleBytes() > stage.NearBytes
}

func (s *byEdges[C]) packUnlessRare(b *plan.Builder, other *stage.Array, dtype abi.Dtype) (rare bool) {
	edges := s.pattern.Edges / max(1, s.pattern.Samples())
	if rare = b.PackUnlessRare(other, dtype, edges*(s.problem.heads/max(1, s.other[1].Heads()))); rare {
		b.TaskScratch(2*min(schedule.BlockSize, s.pattern.Edges), other.Width())
	}
	return rare
}

func (s *byEdges[C]) Run(r *plan.Runner) {
	p := s.problem
	for i := range s.sums {
		s.sums[i].stream = s.beta == 0 && s.sums[i].rows.Streams(s.sums[i].rows.Type.Compute())
	}
	rounds := s.blocks.Rounds(p.repeat)
	for i := range rounds {
		s.round = s.blocks.Round(p.repeat, i)
		s.tables.Parallel(r, s, s.round.Tasks()*(p.heads/s.headsEach), p.work(s.pattern)/rounds)
		if !s.backward && len(s.round.Hubs) > 0 {
			r.Parallel((*pieceWeights[C])(s), len(s.round.Hubs), 8*(s.sums[1].hubs.Partial.Len()+s.pieceStats.Len()))
		}
		for i := range s.sums {
			if s.results[i].Present() {
				s.sums[i].hubs.Join(r, s.round)
			}
		}
	}
}

// An edgeBlock is a row block, opened for some heads.
type edgeBlock struct {
	*schedule.Block
	task, index               int
	repeat, sample, firstHead int
	edges                     stage.Edges
	row, col                  []int32 // of each edge, within the part
}

func (s *byEdges[C]) Do(w *stage.Worker, task int) {
	p := s.problem
	groups := p.heads / s.headsEach
	b := edgeBlock{task: task, firstHead: task % groups * s.headsEach}
	b.repeat, b.index = s.round.Task(task / groups)
	b.Block = &s.blocks.Blocks[b.index]
	if b.sample = b.repeat*s.pattern.Samples() + b.Sample; b.Edges > 0 {
		b.row, b.col = b.Side.OwnersAt(b.Begin, stage.Take[int32](w, b.Edges)), b.Side.ColumnsAt(b.Begin, stage.Take[int32](w, b.Edges))
		if p.bias.Present() || p.dropout > 0 || s.dq.weights.Present() {
			b.edges = w.Edges(&b.Rows, b.Begin, b.Edges)
		}
	}
	weights, raw := s.scores(w, &b)
	factors := s.dropoutOf(w, &b)
	if s.backward {
		gradients, inverses := s.gradients(w, &b, weights, raw, factors)
		s.sum(w, &b, 0, gradients, inverses)
		s.multiply(w, weights, factors)
		s.sum(w, &b, 1, weights, inverses)
		return
	}
	sums, out := s.normalize(w, &b, weights), &s.results[1]
	s.multiply(w, weights, factors)
	s.sum(w, &b, 1, weights, nil)
	for i, sum := range sums {
		if sum == 0 && b.Piece < 0 && out.Present() { // the row is empty or dead
			w.Move(out.Plane(b.sample, b.Top+i/s.headsEach, b.firstHead+i%s.headsEach, 0), stage.Uniform(stage.Zero(out.Type)), 1, out.Width())
		}
	}
}

// normalize turns a block's scores into probabilities, and stores its rows' stats. It returns
// their sums, unless nothing asks for them and no score is -Inf.
func (s *byEdges[C]) normalize(w *stage.Worker, b *edgeBlock, scores []C) []C {
	count, a := b.Count*s.headsEach, &w.Softmax
	stats, grid := stage.Take[C](w, 2*count), abi.Grid{Data: stage.Pointer(scores), Step: s.headsEach * s.measure.In.Size()}
	*a = abi.Softmax{Rows: b.Sorted, Width: s.headsEach, Dst: grid, X: grid, Scale: 1, Top: stage.Pointer(stats), Sum: stage.Pointer(stats[count:])}
	target, sample, top := &s.stats, b.sample, b.Top
	if b.Piece >= 0 {
		target, sample, top = &s.pieceStats, 0, b.Piece
	}
	kernel, longest := s.measure, schedule.PieceEdges
	sinks := s.problem.sinks.Present() && b.Piece < 0
	if !target.Present() && !sinks && stage.Finite(w, s.dot, scores) {
		kernel, stats, count = s.softmax, nil, 0
		if braids := s.braided.Of(b.index); braids != nil {
			kernel, longest, a.Rows, a.Starts, a.Strands = s.braided.Kernel, braids.Longest, braids.Strands, braids.Starts, s.braided.Strands
		}
	}
	a.Scratch = w.Bytes(softmax.Scratch(kernel, longest))
	if sinks {
		a.Phase = abi.Measure
		dispatch.Call(kernel, a)
		for i := range count {
			addSink(s.problem, b.firstHead+i%s.headsEach, &stats[i], &stats[count+i])
		}
		a.Phase = abi.Finish
	}
	dispatch.Call(kernel, a)
	for which := 0; which < 2 && target.Present(); which++ {
		w.Move(target.HeadPlane(sample, top, b.firstHead, which), stage.PlaneOf(stats[which*count:], s.headsEach), b.Count, s.headsEach)
	}
	return stats[count:]
}

// dropoutOf returns what dropout multiplies a block's weights by, or nil.
func (s *byEdges[C]) dropoutOf(w *stage.Worker, b *edgeBlock) []C {
	if s.problem.drop == nil || b.Edges == 0 {
		return nil
	}
	factors, byHead := padded[C](w, b.Edges*s.headsEach), stage.Take[C](w, b.Edges*s.headsEach)
	findFactors(w, s.problem, byHead, b.edges, b.repeat, b.firstHead, s.headsEach)
	w.Move(stage.PlaneOf(factors, s.headsEach), stage.PlaneOf(byHead, b.Edges).Transposed(), b.Edges, s.headsEach)
	return factors
}

// multiply multiplies padded values by factors, unless those are nil.
func (s *byEdges[C]) multiply(w *stage.Worker, values, factors []C) {
	if factors != nil {
		lanes := stage.LineOf[C]()
		w.Adjust = abi.Adjust{Rows: cap(values) / lanes, Width: lanes, Values: stage.MatrixOf(values, lanes), Factor: stage.MatrixOf(factors, lanes)}
		dispatch.Call(s.adjust, &w.Adjust)
	}
}

// padded returns scratch for a kernel that has no tails: zeros follow it to the end of a cache line, and of its capacity.
func padded[C any](w *stage.Worker, count int) []C {
	values := stage.Take[C](w, ints.RoundUp(count, stage.LineOf[C]()))
	clear(values[count:])
	return values[:count]
}

// pieceWeights is byEdges while it scales the result of each piece, which is a softmax
// of its own, by the piece's share of its hub: Σ exp over the piece, by Σ exp over the hub.
type pieceWeights[C stage.Float] byEdges[C]

func (s *pieceWeights[C]) Do(w *stage.Worker, task int) {
	hub := &s.round.Hubs[task]
	b, joined := &s.blocks.Blocks[hub.Block], stage.Take[C](w, 2*hub.Pieces)
	for head := range s.problem.heads {
		for piece := range hub.Pieces {
			copy(joined[2*piece:], stage.Row[C](&s.pieceStats, 0, b.Piece+piece, head))
		}
		softmax.JoinStats(joined, 1, 1, false)
		addSink(s.problem, head, &joined[0], &joined[1])
		for which := 0; which < 2 && s.stats.Present(); which++ {
			*(*C)(s.stats.At(s.round.FirstRepeat*s.pattern.Samples()+b.Sample, b.Top, head, which)) = joined[which]
		}
		for piece := b.Piece; piece < b.Piece+hub.Pieces && s.results[1].Present(); piece++ {
			own, partial := stage.Row[C](&s.pieceStats, 0, piece, head), stage.Row[C](&s.sums[1].hubs.Partial, 0, piece, head)
			share := own[1] * exp(own[0], joined[0]) * inverse(joined[1])
			for i := range partial {
				partial[i] *= share
			}
			if joined[1] == 0 {
				clear(partial)
			}
		}
	}
}
