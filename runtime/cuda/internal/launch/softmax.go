package launch

import (
	"math/bits"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/view"
)

func (j *job) softmax() {
	if !j.Backward {
		j.denseRows(abi.OpSoftmax, &j.Views[op.Out], &j.Views[op.X], j.Scale, 0)
		return
	}
	// The bias's gradient comes first, since dx may overwrite g or y.
	y, dw := &j.Views[op.Out], &j.Views[op.DW]
	switch unreached := &j.Views[op.Unreached]; {
	case j.Has(op.Unreached):
		j.sum(unreached, unreached, 0, 0, j.beta())
	case !j.Has(op.DW) || y.Len() == 0:
	case !broadcast(dw) && (dw.Type == j.dtype || dw.Type == j.Compute()):
		j.denseRows(abi.OpSoftmaxGrad, dw, y, 1, j.beta())
	default:
		unsummed := j.temporary(j.Compute(), y.Sizes()...)
		j.denseRows(abi.OpSoftmaxGrad, unsummed, y, 1, 0)
		j.fold(*dw, *unsummed)
	}
	if j.Has(op.DX) {
		j.denseRows(abi.OpSoftmaxGrad, &j.Views[op.DX], y, j.Scale, j.beta())
	}
}

func broadcast(v *view.View) bool {
	for axis, size := range v.Shape[:v.Rank] {
		if size > 1 && v.Stride[axis] == 0 {
			return true
		}
	}
	return false
}

func (j *job) denseRows(kind abi.Op, dst, x *view.View, scale, beta float64) {
	length := x.Shape[j.Axis]
	k := j.kernel(abi.Key{Op: kind}, length)
	if x.Len() == 0 {
		return
	}
	args := softmaxArgs{length: int64(length), log: flag(j.With(op.OptLog)), scale: scale, beta: beta}
	var maskRow, maskCol view.View
	if p := j.Pattern; p != nil {
		args.maskRows, args.spans = j.mask(p)
		maskRow.Stride[x.Rank-2], maskCol.Stride[x.Rank-1] = 1, 1
		if p.Batched {
			maskRow.Stride[0] = p.Rows
		}
	}
	bias := &j.Views[op.W]
	if j.Backward {
		bias = &view.View{}
	}
	rows, t := arrange(j.Axis, x, dst, &j.Views[op.G], bias, &j.Views[op.Keep], &maskRow, &maskCol)
	args.axes, args.x, args.dst, args.g, args.bias, args.keep, args.maskRow, args.maskCol = rows, t[0], t[1], t[2], t[3], t[4], t[5], t[6]
	args.packed = flag(j.gatherable(args.length, args.x, args.g) && inPacks(j.dtype, args.length, args.dst, args.bias) &&
		(j.Pattern == nil || j.Axis == x.Rank-1))

	block := j.shapeTeams(&args, k)
	phases := []phase{phasePieces}
	if args.pieces > 1 {
		args.partial = j.temporary(j.Compute(), int(args.pieces), int(rows.count), 2).Address()
		phases = append(phases, phaseMerge, phaseFinish)
	}
	for _, args.phase = range phases {
		teams := rows.count
		if args.phase != phaseMerge {
			teams *= args.pieces
		}
		launch(j, k, args, int(teams*args.lanes), block)
	}
}

// shapeTeams gives a row the fewest lanes that hold it and read whole cache lines. It returns the size of a block.
func (j *job) shapeTeams(args *softmaxArgs, k *abi.CUDAKernel) int {
	const line, smallBlock = 128, 128
	most := int64(1) << (bits.Len(uint(blockOf(k))) - 1)
	args.side = sideBySide(args.axes, args.x)
	ofLine, held := int64(warp), int64(k.Held)/2
	if args.packed != 0 {
		ofLine, held = line/accessSize, int64(k.Held)
	}
	args.lanes, args.pieces = divideUp(min(lanesFor(j.accesses(args.length, args.packed)), ofLine*args.side), args.side), 1
	if held > 0 {
		args.lanes = min(max(args.lanes, powerAbove(divideUp(args.length, held))), most/args.side)
		args.pieces = divideUp(args.length, args.lanes*held)
	}
	return int(max(args.lanes*args.side, min(most, smallBlock)))
}

// laneEdges is the most edges that a thread of sparse softmax takes of one piece.
const laneEdges = 128

func (j *job) sparseSoftmax() {
	kind, dst, x := abi.OpSparseSoftmax, op.Out, op.X
	if j.Backward {
		kind, dst, x = abi.OpSparseSoftmaxGrad, op.DX, op.Out
	}
	if !j.Has(dst) {
		return
	}
	heads, t := arrange(j.Axis, &j.Views[x], &j.Views[dst], &j.Views[op.G])
	k := j.kernel(abi.Key{Op: kind}, int(heads.count))
	args := sparseSoftmaxArgs{x: t[0], dst: t[1], g: t[2], axes: heads, log: flag(j.With(op.OptLog)), side: sideBySide(heads, t[0]), beta: j.beta()}
	meanRow := j.Pattern.Edges / max(1, j.Pattern.Samples()*j.Pattern.Rows)
	args.lanes = min(lanesFor(int64(meanRow/2)), warp/args.side)

	rows := j.schedule(j.Pattern, laneEdges*args.lanes)
	args.partial = rowsOf(j.temporary(j.Compute(), j.Repeat, rows.slots, int(heads.count), 2))
	run := func(args sparseSoftmaxArgs, phase phase, pieces pattern) {
		args.phase, args.pattern = phase, pieces
		launch(j, k, args, int(pieces.tasks(heads.count)*args.lanes), blockOf(k))
	}
	merging := args
	merging.lanes, merging.side = warp, 1
	run(args, phasePieces, j.edgeWriting(rows))
	run(merging, phaseMerge, rows.hubs)
	run(args, phaseFinish, rows.ofHubs)
}
