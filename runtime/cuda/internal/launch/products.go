package launch

import (
	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/fault"
	"github.com/kgen/kgen/runtime/internal/ints"
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/sparse"
	"github.com/kgen/kgen/runtime/internal/view"
)

func (j *job) heads(role op.Operand) int64 { return int64(j.call.Views[role].Shape[2]) }

// sizes returns the heads and the width of an operand.
func (j *job) sizes(role op.Operand) (heads, width int64) {
	return j.heads(role), int64(j.call.Views[role].Shape[3])
}

// Reduce gives a kernel the term of a reduction as w·x, where w may be as wide as x, and be divided by x instead.
func (j *job) Reduce(r op.Reduction) {
	args := spmmArgs{dst: j.rows(r.Dst), w: j.scalars(r.W), x: j.rows(r.X), byEdge: flag(r.FromEdges), reduce: int64(r.By), alpha: r.Alpha, beta: r.Beta}
	if factor := r.Factors[0]; factor.Rows != op.None {
		args.w, args.x, args.byEdge, args.y = args.x, j.rows(factor.Rows), 0, j.rows(r.Factors[1].Rows) // a y divides twice
		if factor.By == abi.Div {
			args.combine = int64(abi.Div)
		}
	}
	if r.Dst == op.None {
		j.winners = rowsOf(j.temporary(view.Int32, j.call.Views[op.G].Sizes()...))
	}
	if args.arg, args.colDegree = j.share(r.Share); r.Arg != op.None {
		args.arg = j.winners
	}
	if r.By == abi.Mean {
		args.degree = j.degrees(j.call.Pattern)
	}
	j.reduceRows(r.Pattern, args)
}

// share returns what a kernel needs to share out a gradient.
func (j *job) share(share op.Share) (winners, degrees tensor) {
	switch share {
	case op.ToWinner:
		winners = j.winners
	case op.ByDegree:
		degrees = j.degrees(j.call.Pattern)
	}
	return winners, degrees
}

// reduceRows launches an SpMM kernel over p, and again to merge the pieces of its hubs.
func (j *job) reduceRows(p *sparse.Pattern, args spmmArgs) {
	args.heads, args.width = j.sizes(op.X)
	rows := j.balanced(p, args.heads)
	shape := []int{j.call.Repeat, rows.slots, int(args.heads), int(args.width)}
	args.partial = rowsOf(j.temporary(j.call.Compute(), shape...))

	key := abi.Key{Op: abi.OpSpMM}
	if abi.Reduce(args.reduce) >= abi.Max {
		key.Reduce, args.partialArg = abi.Max, rowsOf(j.temporary(view.Int32, shape...))
	}
	plain := args.w.step == 0 && args.y.data == 0 && args.combine == 0 && (args.arg.data == 0 || key.Reduce == abi.Max)
	args.packed = flag(plain && j.rowsInPacks(args.width, args.x) && inPacks(j.dtype, args.width, args.dst))
	accesses := j.accesses(args.width, args.packed)
	args.indices, args.lanes = rows.indices, batchLanes(accesses)
	args.tiles = ints.CeilDiv(accesses, args.lanes)

	k := j.kernel(j.gathering(key, args.x), int(args.width))
	for phase, pieces := range rows.summing() {
		args.phase, args.pattern = phase, pieces
		launch(j, k, args, int(pieces.tasks(args.heads)*args.tiles*args.lanes))
	}
}

// Sample launches an SDDMM kernel.
func (j *job) Sample(s op.Sampling) {
	by, dst := s.By, &j.call.Views[s.Dst]
	if s.Y == op.None {
		by = abi.Add
	}
	args := sddmmArgs{
		dst: rowsOf(dst), x: j.rows(s.X), y: j.rows(s.Y), dstRepeats: int64(dst.Shape[0]), dstHeads: int64(dst.Shape[2]),
		combine: int64(by), alpha: s.Alpha, beta: s.Beta,
	}
	args.heads, args.width = j.sizes(op.X)
	args.arg, args.degree = j.share(s.Share)
	rows := j.balanced(j.call.Pattern, args.dstHeads)
	args.pattern, args.indices = j.edgeWriting(rows), rows.indices
	args.summed = flag(args.dstHeads != args.heads || args.dstRepeats != int64(j.call.Repeat))
	args.packed = flag(args.arg.data == 0 && j.rowsInPacks(args.width, args.x, args.y) && (by == abi.Dot || inPacks(j.dtype, args.width, args.dst)))

	key, threads := abi.Key{Op: abi.OpSDDMM, Combine: abi.Add}, j.accesses(args.width, args.packed)
	if by == abi.Dot {
		args.lanes = batchLanes(threads)
		key.Combine, threads = abi.Dot, args.lanes
	}
	k := j.kernel(j.gathering(key, args.y), int(args.width))
	launch(j, k, args, int(args.dstRepeats*args.pattern.count*args.dstHeads*threads))
}

// Multiply refuses: cuBLAS does that job.
func (j *job) Multiply(op.Product) {
	j.fail(fault.New(fault.ErrDevice, "the dense product runs on the CPU only: on a GPU, hand the tensors' addresses to cuBLAS"))
}
