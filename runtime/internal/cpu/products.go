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
		toEdges.dst, toEdges.by = e.array(op.DX), abi.Mul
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
	case abi.Sub:
		dy.alpha = -dy.alpha
	case abi.Mul:
		dx.factors[0], dy.factors[0] = factor{array: y, by: abi.Mul}, factor{array: x, by: abi.Mul}
	case abi.Div: // ∂(x/y) = ∂x/y - ∂y·x/y/y
		own := factor{array: y, by: abi.Div, ownRow: true}
		dx.factors[0] = factor{array: y, by: abi.Div}
		dy.factors, dy.alpha = [...]factor{{array: x, by: abi.Mul}, own, own}, -dy.alpha
	}
	e.reducer.run(&e.job, &dx)
	e.reducer.run(&e.job, &dy)
}
