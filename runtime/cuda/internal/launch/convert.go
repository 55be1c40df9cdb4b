package launch

import (
	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/dispatch"
	"github.com/kgen/kgen/runtime/internal/ints"
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/view"
)

// Zero launches a sum of no terms.
func (j *job) Zero(role op.Operand) { j.sum(&j.call.Views[role], &j.call.Views[role], 0, 0, 0) }

// Convert launches a sum of one term.
func (j *job) Convert() {
	dst, src := &j.call.Views[op.Out], &j.call.Views[op.X]
	if dst.Type.Quantized != nil || src.Type.Quantized != nil {
		j.convertQuantized(dst, src)
		return
	}
	if view.Narrow(dst.Type) && view.Narrow(src.Type) && dst.Type != src.Type {
		// A kernel knows one narrow dtype.
		wide := j.temporary(abi.F32, src.Sizes()...)
		j.sum(wide, src, 1, 0, 0)
		src = wide
	}
	j.sum(dst, src, 1, 0, 0)
}

// sum sets dst to beta·dst plus the sum of some views like src, each step bytes after the last.
func (j *job) sum(dst, src *view.View, terms, step int, beta float64) {
	dtype := dst.Type
	if view.Narrow(src.Type) || dtype == abi.F32 {
		dtype = src.Type
	}
	k := j.kernel(abi.Key{Op: abi.OpConvert, In: dtype}, dispatch.AnyWidth)
	all, tensors := arrange(noAxis, dst, src)
	args := convertArgs{dst: tensors[0], x: tensors[1], axes: all, terms: int64(terms), beta: beta}
	args.x.step = int64(step)

	// Seen along its first axis, and with the terms as another, each is a tensor of rows.
	for i := range tensors {
		tensors[i].step, tensors[i].stride[0] = tensors[i].stride[0], int64(step)
	}
	if all.rank > 0 && dst.Type.Compute() == src.Type.Compute() && inPacks(dtype, all.size[0], tensors...) {
		pack := packOf(dtype)
		args.packed, args.axes.count, args.axes.size[0] = 1, all.count/pack, all.size[0]/pack
		args.dst.stride[0] *= pack
		args.x.stride[0] *= pack
	}
	launch(j, k, args, int(args.axes.count))
}

// foldTerms is the most that one launch adds up, which keeps the sum blocked and the threads many.
const foldTerms = 64

// fold sums src along the axes where dst has a stride of 0. The others are alike.
func (j *job) fold(dst, src view.View, beta float64) {
	if src.Len() == 0 {
		j.sum(&dst, &dst, 0, 0, beta)
		return
	}
	for axis := range dst.Rank {
		for dst.Stride[axis] == 0 && src.Shape[axis] > 1 && j.err == nil {
			length, stride, shape := src.Shape[axis], src.Stride[axis], src.Sizes()
			shape[axis] = ints.CeilDiv(length, foldTerms)
			shorter := j.temporary(src.Type, shape...)
			// Sum i takes the entries i, i + full, i + 2·full, …, and a last one takes what is left.
			full := length / foldTerms
			j.sum(sliced(*shorter, axis, 0, full), sliced(src, axis, 0, full), foldTerms, full*stride, 0)
			j.sum(sliced(*shorter, axis, full, shape[axis]), sliced(src, axis, full*foldTerms, full*foldTerms+shape[axis]-full), length%foldTerms, stride, 0)
			src = *shorter
		}
	}
	dst.Shape = src.Shape
	j.sum(&dst, &src, 1, 0, beta)
}

func sliced(v view.View, axis, from, to int) *view.View {
	v.Slice(axis, from, to)
	return &v
}
