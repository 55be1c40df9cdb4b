package cpu

import (
	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/view"
)

// SpMM, ReduceEdges, SDDMM and all their gradients are made of two steps: a reduction
// takes edges to rows, and a sampling takes rows to edges.

func (e *engines[C]) spmm() {
	forward := reduction{
		pattern: e.Pattern, dst: e.array(op.Out), w: e.array(op.W), x: e.array(op.X), arg: e.array(op.Arg),
		fromEdges: e.Kind == op.ReduceEdges, by: e.Reduce, alpha: e.Alpha, beta: e.Beta,
	}
	if !e.Backward {
		e.reducer.run(&e.job, &forward)
		return
	}
	g, winners := e.array(op.G), forward.arg
	switch {
	case !e.Has(op.DW) && !e.Has(op.DX):
		return
	case e.Reduce == abi.Mean:
		g = e.averager.run(&e.job, g)
	case e.Reduce >= abi.Max && !winners.present():
		winners = e.scratchArray(view.Int32, g.size)
		again := forward
		again.dst, again.arg, again.beta = e.scratchArray(e.compute, g.size), winners, 0
		e.reducer.run(&e.job, &again)
	}
	e.pack(&winners, view.Int32)
	toEdges := sampling{pattern: e.Pattern, x: g, winners: winners, alpha: e.Alpha, beta: e.gradientBeta(), gradient: true}
	if forward.fromEdges {
		toEdges.dst, toEdges.by = e.array(op.DX), abi.Times
		toEdges.y = e.everywhere(one, [4]int{1, 1, g.size[heads], g.size[width]})
		e.sampler.run(&e.job, &toEdges)
		return
	}
	e.reducer.run(&e.job, &reduction{
		pattern: e.Pattern.T(), dst: e.array(op.DX), w: forward.w, x: g, winners: winners, alpha: e.Alpha, beta: e.gradientBeta(),
	})
	toEdges.dst, toEdges.y = e.array(op.DW), forward.x
	e.sampler.run(&e.job, &toEdges)
}

func (e *engines[C]) sddmm() {
	x, y := e.array(op.X), e.array(op.Y)
	if !e.Backward {
		e.sampler.run(&e.job, &sampling{pattern: e.Pattern, dst: e.array(op.Out), x: x, y: y, by: e.Combine, alpha: e.Alpha, beta: e.Beta})
		return
	}
	g := e.array(op.G)
	dx := reduction{pattern: e.Pattern, dst: e.array(op.DX), x: g, fromEdges: true, alpha: e.Alpha, beta: e.gradientBeta()}
	dy := dx
	dy.pattern, dy.dst = e.Pattern.T(), e.array(op.DY)
	switch e.Combine {
	case abi.Dot:
		dx.w, dx.x, dx.fromEdges = g, y, false
		dy.w, dy.x, dy.fromEdges = g, x, false
	case abi.Minus:
		dy.alpha = -dy.alpha
	case abi.Times:
		dx.factors[0], dy.factors[0] = factor{array: y, by: abi.Times}, factor{array: x, by: abi.Times}
	case abi.Over: // ∂(x/y) = ∂x/y - ∂y·x/y/y
		own := factor{array: y, by: abi.Over, ownRow: true}
		dx.factors[0] = factor{array: y, by: abi.Over}
		dy.factors, dy.alpha = [...]factor{{array: x, by: abi.Times}, own, own}, -dy.alpha
	}
	e.reducer.run(&e.job, &dx)
	e.reducer.run(&e.job, &dy)
}

// An averager divides each row by its number of edges, which turns the gradient of a mean into that of a sum.
type averager[C float] struct {
	*job
	dst, src array
	kernel   *abi.Variant
}

const averagedRows = 64

func (a *averager[C]) run(j *job, g array) array {
	averaged := j.scratchArray(j.compute, g.size)
	if !g.empty() {
		*a = averager[C]{j, averaged, g, j.nearest(abi.Key{Op: abi.OpSpMM, In: g.dtype, Out: j.compute}, 0)}
		j.parallel(a, g.size[samples]*ceilDiv(g.size[rows], averagedRows), 2*g.count())
		*a = averager[C]{}
	}
	return averaged
}

func (a *averager[C]) do(w *worker, task int) {
	perSample := ceilDiv(a.src.size[rows], averagedRows)
	sample, top := task/perSample, task%perSample*averagedRows
	count, columns := min(averagedRows, a.src.size[rows]-top), a.src.size[width]
	list, shares := take[abi.Row](&w.arena, count), take[C](&w.arena, count)
	for i := range list {
		list[i], shares[i] = abi.Row{Index: int32(i), First: int32(i), Count: 1}, 1
		if part := a.Pattern.PartAt(sample%a.Pattern.Samples(), top+i); part != nil {
			shares[i] /= C(max(1, part.Side().Count(top+i-part.Top)))
		}
	}
	for head, before := 0, w.mark; head < a.src.size[heads]; head, w.mark = head+1, before {
		w.spmm = abi.SpMM{
			Rows: list, Col: counting(), Width: columns, Alpha: 1, Dst: a.dst.matrix(sample, top, head, 0),
			W: abi.Matrix{Data: pointer(shares), Stride: a.compute.Size()},
			X: w.stage(a.src.plane(sample, top, head, 0), a.kernel.In, count, columns).matrix(),
		}
		a.kernel.Kernel.(func(*abi.SpMM))(&w.spmm)
	}
}
