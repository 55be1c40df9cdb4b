package launch

import (
	"math/bits"
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/ints"
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/view"
)

// Normalize launches a dense or a sparse softmax.
func (j *job) Normalize(n op.Normalization) {
	switch dst := &j.call.Views[n.Dst]; {
	case j.call.Kind == op.SparseSoftmax:
		j.sparseSoftmax(n)
	case !dst.Repeats() && (dst.Type == j.dtype || dst.Type == j.call.Compute()) || dst.Len() == 0:
		j.denseRows(n, dst, n.Beta)
	default:
		unsummed := j.temporary(j.call.Compute(), dst.Sizes()...)
		j.denseRows(n, unsummed, 0)
		j.fold(*dst, *unsummed, n.Beta)
	}
}

func (j *job) denseRows(n op.Normalization, dst *view.View, beta float64) {
	kind, x := abi.OpSoftmax, &j.call.Views[n.X]
	if j.call.Backward {
		kind = abi.OpSoftmaxGrad
	}
	length := x.Shape[j.call.Axis]
	key, ruled := j.ruledKey(kind)
	if ruled = ruled && j.call.Axis == x.Rank-1 && !j.call.Pattern.Parts[0].Transposed; !ruled {
		key = abi.Key{Op: kind}
	}
	k := j.kernel(key, length)
	if x.Len() == 0 {
		return
	}
	args := softmaxArgs{length: int64(length), log: flag(j.call.With(op.OptLog)), scale: n.Scale, beta: beta}
	var maskRow, maskCol view.View
	if p := j.call.Pattern; p != nil {
		if ruled {
			args.ruling = j.ruling(p)
		} else {
			args.maskRows, args.spans = j.mask(p)
		}
		maskRow.Stride[x.Rank-2], maskCol.Stride[x.Rank-1] = 1, 1
		if p.Batched {
			maskRow.Stride[0] = p.Rows
		}
	}
	rows, t := arrange(j.call.Axis, x, dst, &j.call.Views[op.G], &j.call.Views[n.Bias], &j.call.Views[op.Keep], &maskRow, &maskCol)
	args.axes, args.x, args.dst, args.g, args.bias, args.keep, args.maskRow, args.maskCol = rows, t[0], t[1], t[2], t[3], t[4], t[5], t[6]
	args.packed = flag(j.gatherable(args.length, args.x, args.g) && inPacks(j.dtype, args.length, args.dst, args.bias) &&
		(j.call.Pattern == nil || j.call.Axis == x.Rank-1))

	block := j.shapeTeams(&args, k)
	shared := j.spill(&args, k, block)
	phases := []phase{phasePieces}
	if args.pieces > 1 {
		args.partial = j.temporary(j.call.Compute(), int(args.pieces), int(rows.count), 2).Address()
		phases = append(phases, phaseMerge, phaseFinish)
	}
	for _, args.phase = range phases {
		teams := rows.count
		if args.phase != phaseMerge {
			teams *= args.pieces
		}
		addStep(j, args, step{kernel: k, threads: int(teams * args.lanes), block: block, shared: shared})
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
	args.lanes, args.pieces = ints.CeilDiv(min(lanesFor(j.accesses(args.length, args.packed)), ofLine*args.side), args.side), 1
	if held > 0 {
		args.lanes = min(max(args.lanes, powerAbove(ints.CeilDiv(args.length, held))), most/args.side)
		args.pieces = ints.CeilDiv(args.length, args.lanes*held)
	}
	return int(max(args.lanes*args.side, min(most, smallBlock)))
}

// spill keeps all the pieces of a row on the chip, those past the first in shared memory, if they fit. It returns the bytes that this takes.
func (j *job) spill(args *softmaxArgs, k *abi.CUDAKernel, block int) int {
	const reducing = 8192 // the static shared memory
	held := k.Held / int(2-args.packed) * int(1+flag(j.call.Backward))
	bytes := (args.pieces - 1) * int64(block*(held+1)*j.call.Compute().Size())
	if k.ArgumentBytes <= int(unsafe.Offsetof(args.spilled)) || bytes+reducing > int64(j.launcher.context.SharedBytes()) {
		return 0
	}
	args.spilled, args.pieces = args.pieces-1, 1
	return int(bytes)
}

// laneEdges is the most edges that a thread of sparse softmax takes of one piece.
const laneEdges = 128

func (j *job) sparseSoftmax(n op.Normalization) {
	kind := abi.OpSparseSoftmax
	if j.call.Backward {
		kind = abi.OpSparseSoftmaxGrad
	}
	heads, t := arrange(j.call.Axis, &j.call.Views[n.X], &j.call.Views[n.Dst], &j.call.Views[op.G])
	k := j.kernel(abi.Key{Op: kind}, int(heads.count))
	args := sparseSoftmaxArgs{x: t[0], dst: t[1], g: t[2], axes: heads, log: flag(j.call.With(op.OptLog)), side: sideBySide(heads, t[0]), beta: n.Beta}
	meanRow := j.call.Pattern.Edges / max(1, j.call.Pattern.Samples()*j.call.Pattern.Rows)
	args.lanes = min(lanesFor(int64(meanRow/4)), warp/args.side)

	rows := j.schedule(j.call.Pattern, laneEdges*args.lanes)
	args.indices, args.partial = rows.indices, rowsOf(j.temporary(j.call.Compute(), j.call.Repeat, rows.slots, int(heads.count), 2))
	run := func(args sparseSoftmaxArgs, phase phase, pieces pattern) {
		args.phase, args.pattern = phase, pieces
		launch(j, k, args, int(pieces.tasks(heads.count)*args.lanes))
	}
	merging := args
	merging.lanes, merging.side = warp, 1
	run(args, phasePieces, j.edgeWriting(rows))
	run(merging, phaseMerge, rows.hubs)
	run(args, phaseFinish, rows.ofHubs)
}
