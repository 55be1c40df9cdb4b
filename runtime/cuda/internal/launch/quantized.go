package launch

import (
	"cmp"
	"math"
	"unsafe"

	"github.com/kgen/kgen/internal/quantized"
	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/cuda/internal/driver"
	"github.com/kgen/kgen/runtime/internal/dispatch"
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/view"
)

// gathering returns a key for a kernel whose edges gather from t. If that is stored, the kernel takes all else in f32.
func (j *job) gathering(key abi.Key, t tensor) abi.Key {
	if j.isStored(t) {
		key.In, key.Out = j.stored, abi.F32
	}
	return key
}

func (j *job) isStored(t tensor) bool { return t.size != 0 && t.size == int64(j.stored.Size()) }

// storedInPacks is gatherable for stored rows.
func (j *job) storedInPacks(width int64, t tensor) bool {
	q := j.stored.Quantized
	if q == nil {
		return inPacks(j.dtype, width, t)
	}
	pack := packOf(j.dtype)
	if q.Halves { // which a pack must not straddle
		pack *= 2
	}
	return width%pack == 0 && (int64(t.data)|t.stride[0]|t.stride[1]|t.stride[2])%int64(quantized.Of(q).Alignment()) == 0
}

// mixCache makes a narrow cache stored rows, if the call has nothing else in that dtype and there is such a kernel.
// The kernel of the narrow dtype would take an f32 query element by element.
func (j *job) mixCache() bool {
	for role := range j.call.Each {
		if (j.call.Views[role].Type == j.dtype) != (role == op.Y || role == op.V) {
			return false
		}
	}
	key := j.scoreKey(abi.OpAttention)
	key.Out = abi.F32
	if j.call.Kind != op.Attention || j.call.Backward || j.variant(key, dispatch.AnyWidth) == nil {
		return false
	}
	j.stored, j.dtype = j.dtype, abi.F32
	return true
}

// convertQuantized goes by way of rows of adjacent f32, unless it can copy the bytes.
func (j *job) convertQuantized(dst, src *view.View) {
	last := src.Rank - 1
	if dst.Len() == 0 && (dst.Type.Quantized == nil || new(j.call.InMemory(op.Out)).Len() == 0) {
		return
	}
	isPlain := func(v *view.View) bool { return v.Type == abi.F32 && v.Stride[last] == abi.F32.Size() }
	values := src
	switch {
	case src.Type == dst.Type || src.Type.Quantized != nil && isPlain(dst):
		j.recode(dst, src, src.Type, 0)
		return
	case src.Type.Quantized != nil:
		values = j.temporary(abi.F32, src.Sizes()...)
		j.recode(values, src, src.Type, 0)
	case !isPlain(src):
		values = j.temporary(abi.F32, src.Sizes()...)
		j.sum(values, src, 1, 0, 0)
	}
	if dst.Type.Quantized == nil {
		j.sum(dst, values, 1, 0, 0)
		return
	}
	fault := j.zeros(abi.F32, 2)
	j.recode(dst, values, dst.Type, fault.Address())
	j.check = func() error { return j.findFault(values, dst.Type, fault.Address()) }
}

// recode launches a warp for each block. To quantize it does so twice, first to look for a block that cannot be.
func (j *job) recode(dst, src *view.View, dtype abi.Dtype, fault driver.Pointer) {
	k, last := j.kernel(abi.Key{Op: abi.OpConvert, In: dtype, Out: abi.F32}, dispatch.AnyWidth), src.Rank-1
	args := convertArgs{dst: tensor{data: dst.Address(), size: int64(dst.Type.Size())}, x: tensor{data: src.Address(), size: int64(src.Type.Size())}}
	args.axes.count, args.terms, args.fault = 1, int64(src.Shape[last]), fault
	for axis := last - 1; axis >= 0; axis-- { // in row-major order, which is that of the faults
		at := args.axes.rank
		args.axes.size[at], args.dst.stride[at], args.x.stride[at] = int64(src.Shape[axis]), int64(dst.Stride[axis]), int64(src.Stride[axis])
		args.axes.count, args.axes.rank = args.axes.count*int64(src.Shape[axis]), at+1
	}
	threads := int(args.axes.count) * warp
	if block := dtype.Quantized.Block; block != 0 {
		threads *= src.Shape[last] / block
	}
	if fault != 0 {
		checking := args
		checking.dst = tensor{}
		launch(j, k, checking, threads)
	}
	launch(j, k, args, threads)
}

// findFault waits for the launches of recode, and explains the first block that they refused, if any.
func (j *job) findFault(values *view.View, target abi.Dtype, fault driver.Pointer) error {
	var complement uint64
	if err := cmp.Or(j.session.Synchronize(), j.session.Download(unsafe.Pointer(&complement), fault, 8)); err != nil || complement == 0 {
		return err
	}
	block := make([]float32, cmp.Or(target.Quantized.Block, values.Shape[values.Rank-1]))
	position, address := int(math.MaxUint64-complement)*len(block), values.Address()
	for axis, rest := values.Rank-1, position; axis >= 0; axis, rest = axis-1, rest/values.Shape[axis] {
		address += uint64(rest % values.Shape[axis] * values.Stride[axis])
	}
	if err := j.session.Download(unsafe.Pointer(&block[0]), address, len(block)*abi.F32.Size()); err != nil {
		return err
	}
	at, cause := quantized.Check(quantized.Of(target.Quantized), block)
	return op.NoCode(values, position+at, target, cause)
}
