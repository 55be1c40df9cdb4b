package launch

import (
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/view"
)

// A way is one family of kernels for attention, made ready for a call.
type way interface {
	op.Sweeps
	forward()
}

// Attend launches attention or GAT.
func (j *job) Attend() {
	var w way
	switch args := j.attentionOperands(); {
	case j.takesTensorCores(&args):
		w = j.onTensorCores(&args)
	case j.takesPlainTiles(&args):
		w = &plainTiles{job: j, operands: args}
	default:
		w = j.byEdges(args)
	}
	if j.call.Backward {
		j.call.LowerGradient(w)
	} else {
		w.forward()
	}
}

// roomToMeasure points a at scratch memory for what m finds. It returns the dst and the width of the forward launch that does so.
//
// That launch always finds the stats again. The caller's come from scores that another kernel, or this one at another
// alignment, summed in another order, and the last bit of a score of 1e8 is a factor of e⁸ in its weight.
func (j *job) roomToMeasure(a *attentionArgs, m op.Measurement) (dst tensor, width int64) {
	a.stats = rowsOf(j.perQuery(2))
	if a.delta = a.stats; m.Out != op.None { // the pass for dv reads a delta too, to no effect
		a.delta = rowsOf(j.perQuery(1))
	}
	if !m.Recompute {
		return tensor{}, 0
	}
	a.out = rowsOf(j.perQuery(int(a.valueWidth)))
	return a.out, a.valueWidth
}

// perQuery returns scratch memory with some numbers for each row and head.
func (j *job) perQuery(count int) *view.View {
	g := &j.call.Views[op.G]
	return j.temporary(j.call.Compute(), g.Shape[0], g.Shape[1], g.Shape[2], count)
}

// sinkTerms returns where the pass for the deltas leaves a term of the sinks' gradient for each row, if m asks for that.
func (j *job) sinkTerms(m op.Measurement) tensor {
	if !m.Sinks {
		return tensor{}
	}
	j.terms[op.DSinks] = j.perQuery(1)
	return rowsOf(j.terms[op.DSinks])
}

// SumTerms is the same in every way.
func (j *job) SumTerms(role op.Operand, beta float64) {
	dst := j.call.Views[role]
	if role == op.DSinks {
		dst.Rank, dst.Shape, dst.Stride = 4, [view.MaxRank]int{1, 1, dst.Shape[0], 1}, [view.MaxRank]int{2: dst.Stride[0]}
	}
	j.fold(dst, *j.terms[role], beta)
}

// attentionOperands returns what all the launches of a call have in common.
func (j *job) attentionOperands() attentionArgs {
	slopes, sinks := &j.call.Views[op.Slopes], &j.call.Views[op.Sinks]
	args := attentionArgs{
		q: j.rows(op.X), k: j.rows(op.Y), v: j.rows(op.V), g: j.rows(op.G), out: j.rows(op.Out), bias: j.rows(op.W), stats: j.rows(op.Stats),
		slopes:  tensor{data: slopes.Address(), size: int64(slopes.Type.Size()), step: int64(slopes.Stride[0])},
		sinks:   tensor{data: sinks.Address(), size: int64(sinks.Type.Size()), stride: [8]int64{2: int64(sinks.Stride[0])}}, // as rows that are all the same
		scoring: j.scoring(), dstRepeats: int64(j.call.Repeat), seed: j.call.Seed, dropBelow: op.NewDropoutRNG(j.call.Dropout, j.call.Seed, 0).Below,
		scale: j.call.Scale, slope: j.call.Slope, boost: 1 / (1 - j.call.Dropout), beta: j.call.GradientBeta(),
	}
	args.heads, args.keyWidth = j.sizes(op.X)
	shared, valueWidth := j.sizes(op.V)
	args.dstHeads, args.group, args.valueWidth = args.heads, args.heads/max(1, shared), valueWidth

	packed := j.rowsInPacks(valueWidth, args.v, args.g) && inPacks(j.dtype, valueWidth, args.out, j.rows(op.DV))
	if j.call.Kind == op.Attention {
		packed = packed && j.rowsInPacks(args.keyWidth, args.q, args.k) && inPacks(j.dtype, args.keyWidth, j.rows(op.DX), j.rows(op.DY))
	}
	args.packed = flag(packed)
	args.lanes = batchLanes(j.accesses(max(args.keyWidth, valueWidth), args.packed))
	return args
}
