package cpu

import (
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/sparse"
	"github.com/kgen/kgen/runtime/internal/view"
)

// A reduction is dst[r] = alpha·reduce(w[e]·x[col[e]]) + beta·dst[r].
type reduction struct {
	pattern     *sparse.Pattern
	dst, w, x   array
	by          abi.Reduce
	alpha, beta float64
	arg         array // to record the edges that won
	winners     array // like x: an element counts only for the edge that won it
	// fromEdges says that x is edge values, and the term is x[e] combined with each of the factors.
	fromEdges bool
	factors   [3]factor
}

// A factor is rows that an edge's column, or its own row, picks from.
type factor struct {
	array
	by     abi.Combine
	ownRow bool
	kernel *abi.Variant
}

// A reducer runs a reduction over the blocks of a schedule.
type reducer[C float] struct {
	*job
	reduction
	whole, pieces *abi.Variant
	columns       int // of the width, in one kernel call
	headWidth     int // if the kernel takes all heads at once
	far, stream   bool
	restream      bool // rows that are not whole cache lines go through scratch, and are streamed as one run

	round
	// The pieces of hubs leave their results here, one in each row.
	partial, partialArg array

	// The special cases, each of which may take the whole reduction.
	scatterer scatterer[C]
	byPanels  panelReducer[C]
	byCells   cellReducer[C]
}

const (
	// These bound the time in one kernel call, and the scratch of a task.
	directColumns = 512
	stagedColumns = 64
)

func (r *reducer[C]) run(j *job, what *reduction) {
	if what.dst.empty() {
		return
	}
	r.job, r.reduction = j, *what
	if !r.w.present() || r.w.size[heads] == 1 {
		joinHeads(&r.dst, &r.x, &r.arg, &r.winners, &r.factors[0].array, &r.factors[1].array, &r.factors[2].array)
	}
	if !r.scatterer.run(r) && !r.byPanels.run(r) && !r.byCells.run(r) {
		r.runBlocks()
	}
	*r = reducer[C]{}
}

func (r *reducer[C]) key() abi.Key {
	key := abi.Key{Op: abi.OpSpMM, Reduce: r.by, In: r.x.dtype, Out: r.dst.dtype}
	if r.arg.present() {
		key.Form = abi.Arg
	} else if r.winners.present() {
		key.Form = abi.Select
	}
	if r.factors[0].present() {
		key.In = r.compute
	}
	return key
}

// plainSum reports whether the reduction is a sum of gathered rows and nothing more.
func (r *reducer[C]) plainSum() bool {
	return r.by == abi.Sum && !r.fromEdges && !r.winners.present() && r.pattern.Edges > 0
}

func (r *reducer[C]) work() int {
	p := r.pattern
	return r.Repeat * (p.Edges + 2*p.Samples()*p.Rows) * r.dst.size[heads] * (r.dst.size[width] + 12)
}

func (r *reducer[C]) runBlocks() {
	schedule := r.pattern.Schedule()
	r.prepare(schedule)
	r.eachWave(schedule, r.work(), func(round round) {
		r.round = round
		r.parallel(r, round.blocks(), round.cost)
		r.parallel((*hubTasks[C])(r), len(r.wave.Hubs), 8*r.partial.count())
	})
}

// prepare selects the kernels, and packs what they gather from.
func (r *reducer[C]) prepare(schedule *sparse.Schedule) {
	if r.w.present() && r.w.stride[heads] == r.w.dtype.Size() && r.key() == (abi.Key{Op: abi.OpSpMM, In: r.x.dtype, Out: r.dst.dtype}) {
		r.whole, r.headWidth = r.allHeads(&r.dst, &r.x)
	}
	columns := r.dst.size[width]
	if r.whole == nil {
		r.whole = r.nearest(r.key(), columns)
	}
	r.chose(r.whole, "sums each row in registers, in an order that keeps branches predictable")
	if r.columns = directColumns; r.fromEdges || !r.dst.adjacent(r.whole.Out) {
		r.columns = stagedColumns
	}
	if r.columns = max(r.columns, r.whole.Dim); r.headWidth > 0 {
		r.columns = columns
	}
	if schedule.Pieces > 0 {
		key, size := r.whole.Key, [4]int{1, schedule.Pieces, r.dst.size[heads], columns}
		if key.Out = r.compute; key.Reduce == abi.Mean {
			key.Reduce = abi.Sum
		}
		r.pieces, r.partial = r.kernel(key, r.whole.Dim), r.scratchArray(r.compute, size)
		if r.arg.present() {
			r.partialArg = r.scratchArray(view.Int32, size)
		}
	}
	for i := range r.factors {
		if f := &r.factors[i]; f.present() {
			f.kernel = r.kernel(abi.Key{Op: abi.OpSDDMM, Combine: f.by, In: r.compute, Out: r.compute}, 0)
			r.pack(&f.array, r.compute)
		}
	}
	if !r.fromEdges {
		r.pack(&r.x, r.whole.In)
		r.far = r.x.farFor(r.pattern)
	}
	r.stream = r.beta == 0 && r.dst.streams(r.whole.Out)
	oneRun := r.dst.adjacent(r.compute) && r.dst.size[heads] == 1 && columns <= r.columns && r.dst.stride[rows] == columns*r.compute.Size()
	r.restream = r.beta == 0 && !r.stream && oneRun && r.dst.count()*r.compute.Size() > 2*streamedBytes
}

// allHeads returns a kernel that sums all heads of x into dst in one pass, and their width,
// if there is one for them. It then joins the heads of both.
func (j *job) allHeads(dst, x *array) (*abi.Variant, int) {
	count, each := x.size[heads], x.size[width]
	if count < 2 || count != dst.size[heads] || count*each > directColumns || !joinable(dst) || !joinable(x) {
		return nil, 0
	}
	v := j.find(abi.Key{Op: abi.OpSpMM, Form: abi.Heads, In: x.dtype, Out: j.compute}, each)
	if v == nil || j.forced != nil && v != j.forced {
		return nil, 0
	}
	joinHeads(dst, x)
	return v, each
}

// weights returns the weights of some edges, with the heads as columns.
func (r *reducer[C]) weights(w *worker, repeat int, edges edgeList, count int) plane {
	if !r.w.present() || count == 0 {
		return plane{data: r.address(one)}
	}
	weights := r.w.edgeHeads(repeat, edges)
	if weights.index != nil || weights.dtype != r.compute {
		weights = w.stage(weights, r.compute, count, r.w.size[heads])
	}
	if r.w.size[heads] == 1 {
		weights.step = 0
	}
	return weights
}

func (r *reducer[C]) do(w *worker, task int) {
	repeat, b := r.block(task)
	sample, left := repeat*r.pattern.Samples()+b.Sample, 0
	var edges edgeList
	if b.Edges > 0 {
		left = b.Part.Left
		if r.w.present() || r.fromEdges || r.arg.present() || r.winners.present() {
			edges = w.edgesOf(b.Part, b.Side, b.Begin, b.Edges)
		}
	}
	weights, a := r.weights(w, repeat, edges, b.Edges), &w.spmm
	*a = abi.SpMM{Rows: b.Rows, HeadWidth: r.headWidth, Alpha: r.alpha, Beta: r.beta, Far: r.far, Stream: r.stream}
	if r.fromEdges {
		a.Col = positions(w, b)
	} else {
		a.Col = w.stream(b)
	}
	if r.arg.present() || r.winners.present() {
		a.Edge = w.labels(edges, b.Edges, repeat*r.pattern.Edges)
	}
	kernel, dst, arg, dstSample, top := r.whole, &r.dst, &r.arg, sample, b.Top
	if b.Piece >= 0 {
		kernel, dst, arg, dstSample, top = r.pieces, &r.partial, &r.partialArg, 0, b.Piece
		a.Alpha, a.Beta, a.Stream = 1, 0, false
	}
	before := w.mark
	for head := range r.dst.size[heads] {
		a.W = abi.Matrix{Data: unsafe.Add(weights.data, head*weights.step), Stride: weights.stride}
		for column := 0; column < r.dst.size[width]; column, w.mark = column+r.columns, before {
			a.Width = min(r.columns, r.dst.size[width]-column)
			if r.fromEdges {
				a.X = r.terms(w, b, edges, repeat, head, column)
			} else {
				a.X = r.x.matrix(sample, left, head, column)
			}
			result := w.draft(dst.plane(dstSample, top, head, column), kernel.Out, len(b.Rows), a.Width, a.Beta != 0)
			if r.restream && b.Piece < 0 {
				result.plane = w.plane(kernel.Out, len(b.Rows), a.Width)
			}
			var won draft
			if arg.present() {
				won = w.draft(arg.plane(dstSample, top, head, column), view.Int32, len(b.Rows), a.Width, false)
				a.Arg = won.matrix()
			} else if r.winners.present() {
				a.Arg = r.winners.matrix(sample, left, head, column)
			}
			a.Dst = result.matrix()
			w.run(kernel)
			w.commit(&won)
			if r.restream && b.Piece < 0 {
				w.streamOut(result.final.data, result.data, len(b.Rows)*result.stride)
			} else {
				w.commit(&result)
			}
		}
	}
}

// stream returns a block's columns in the order of its rows.
func (w *worker) stream(b *sparse.Block) []int32 {
	if b.Edges == 0 || b.Stream != nil {
		return b.Stream
	}
	return b.Side.ColumnsAt(b.Begin, take[int32](&w.arena, b.Edges))
}

// positions returns the places of a block's edges within it, in the order of its rows.
func positions(w *worker, b *sparse.Block) []int32 {
	places, all := take[int32](&w.arena, b.Edges)[:0], counting()
	for _, row := range b.Rows {
		places = append(places, all[row.First:row.First+row.Count]...)
	}
	return places
}

// terms returns one row for each edge of a block. Only this much of edges × width ever exists.
func (r *reducer[C]) terms(w *worker, b *sparse.Block, edges edgeList, repeat, head, column int) abi.Matrix {
	if b.Edges == 0 {
		return abi.Matrix{}
	}
	sample, columns := repeat*r.pattern.Samples()+b.Sample, w.spmm.Width
	terms := w.stage(r.x.edges(repeat, edges, head, column), r.whole.In, b.Edges, columns).matrix()
	for i := range r.factors {
		f, a := &r.factors[i], &w.sddmm
		if !f.present() {
			break
		}
		*a = abi.SDDMM{Row: counting()[:b.Edges], Width: columns, X: terms, Alpha: 1, Dst: w.plane(r.compute, b.Edges, columns).matrix()}
		if f.ownRow {
			a.Col, a.Y = b.Side.OwnersAt(b.Begin, take[int32](&w.arena, b.Edges)), f.matrix(sample, b.Part.Top, head, column)
		} else {
			a.Col, a.Y = b.Side.ColumnsAt(b.Begin, take[int32](&w.arena, b.Edges)), f.matrix(sample, b.Part.Left, head, column)
		}
		f.kernel.Kernel.(func(*abi.SDDMM))(a)
		terms = a.Dst
	}
	return terms
}
