package launch

import (
	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/sparse"
	"github.com/kgen/kgen/runtime/internal/view"
)

// sizes returns the heads and the width of an operand.
func (j *job) sizes(role op.Operand) (heads, width int64) {
	return int64(j.Views[role].Shape[2]), int64(j.Views[role].Shape[3])
}

// spmm also plans ReduceEdges, whose x has a row for each edge.
func (j *job) spmm() {
	args := spmmArgs{x: j.rows(op.X), w: j.scalars(op.W), arg: j.rows(op.Arg), byEdge: flag(j.Kind == op.ReduceEdges), reduce: int64(j.Reduce), alpha: j.Alpha}
	if j.Reduce == abi.Mean {
		args.degree = j.degrees(j.Pattern)
	}
	if !j.Backward {
		args.dst = j.rows(op.Out)
		j.reduceRows(j.Pattern, args)
		return
	}
	if j.Reduce >= abi.Max && !j.Has(op.Arg) && (j.Has(op.DX) || j.Has(op.DW)) {
		args.arg = rowsOf(j.temporary(view.Int32, j.Views[op.G].Sizes()...))
		j.reduceRows(j.Pattern, args)
	}
	g := j.rows(op.G)
	if j.Has(op.DW) {
		j.combineEnds(op.DW, abi.Dot, sddmmArgs{x: g, y: args.x, arg: args.arg, degree: args.degree})
	}
	switch {
	case !j.Has(op.DX):
	case j.Kind == op.ReduceEdges:
		j.combineEnds(op.DX, abi.Add, sddmmArgs{x: g, arg: args.arg, degree: args.degree})
	default:
		j.reduceRows(j.Pattern.T(), spmmArgs{dst: j.rows(op.DX), w: args.w, x: g, arg: args.arg, colDegree: args.degree, alpha: j.Alpha})
	}
}

func (j *job) sddmm() {
	if !j.Backward {
		j.combineEnds(op.Out, j.Combine, sddmmArgs{x: j.rows(op.X), y: j.rows(op.Y)})
		return
	}
	dx := spmmArgs{dst: j.rows(op.DX), w: j.rows(op.G), x: j.rows(op.Y), alpha: j.Alpha}
	dy := spmmArgs{dst: j.rows(op.DY), w: j.rows(op.G), x: j.rows(op.X), alpha: j.Alpha}
	switch j.Combine {
	case abi.Dot:
		dx.w, dy.w = j.scalars(op.G), j.scalars(op.G)
	case abi.Add, abi.Sub:
		dx.w, dx.x, dx.byEdge = tensor{}, j.rows(op.G), 1
		dy.w, dy.x, dy.byEdge = tensor{}, j.rows(op.G), 1
	case abi.Div: // dx = Σ g/y, dy = -Σ g·x/y²
		dx.combine, dy.y = int64(abi.Div), j.rows(op.Y)
	}
	if j.Combine == abi.Sub || j.Combine == abi.Div {
		dy.alpha = -j.Alpha
	}
	if j.Has(op.DX) {
		j.reduceRows(j.Pattern, dx)
	}
	if j.Has(op.DY) {
		j.reduceRows(j.Pattern.T(), dy)
	}
}

// reduceRows launches an SpMM kernel over p, and again to merge the pieces of its hubs.
func (j *job) reduceRows(p *sparse.Pattern, args spmmArgs) {
	args.heads, args.width = j.sizes(op.X)
	args.beta = j.beta()
	rows := j.balanced(p, args.heads)
	shape := []int{j.Repeat, rows.slots, int(args.heads), int(args.width)}
	args.partial = rowsOf(j.temporary(j.Compute(), shape...))

	key := abi.Key{Op: abi.OpSpMM}
	if abi.Reduce(args.reduce) >= abi.Max {
		key.Reduce, args.partialArg = abi.Max, rowsOf(j.temporary(view.Int32, shape...))
	}
	plain := args.w.step == 0 && args.y.data == 0 && args.combine == 0 && (args.arg.data == 0 || key.Reduce == abi.Max)
	args.packed = flag(plain && j.gatherable(args.width, args.x) && inPacks(j.dtype, args.width, args.dst))

	k := j.kernel(key, int(args.width))
	for phase, pieces := range rows.summing() {
		args.phase, args.pattern = phase, pieces
		launch(j, k, args, int(pieces.tasks(args.heads)*j.accesses(args.width, args.packed)), blockOf(k))
	}
}

// combineEnds launches an SDDMM kernel.
func (j *job) combineEnds(dst op.Operand, by abi.Combine, args sddmmArgs) {
	args.heads, args.width = j.sizes(op.X)
	args.dst, args.dstRepeats, args.dstHeads = j.rows(dst), int64(j.Views[dst].Shape[0]), int64(j.Views[dst].Shape[2])
	args.combine, args.alpha, args.beta = int64(by), j.Alpha, j.beta()
	args.pattern = j.edgeWriting(j.balanced(j.Pattern, args.dstHeads))
	args.packed = flag(args.arg.data == 0 && j.gatherable(args.width, args.x, args.y) && (by == abi.Dot || inPacks(j.dtype, args.width, args.dst)))

	key, threads := abi.Key{Op: abi.OpSDDMM, Combine: abi.Add}, j.accesses(args.width, args.packed)
	if by == abi.Dot {
		args.lanes = lanesFor(threads)
		key.Combine, threads = abi.Dot, args.lanes
	}
	k := j.kernel(key, int(args.width))
	launch(j, k, args, int(args.dstRepeats*args.pattern.count*args.dstHeads*threads), blockOf(k))
}
