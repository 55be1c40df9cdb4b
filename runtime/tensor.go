package runtime

import (
	"unsafe"

	"github.com/kgen/kgen/runtime/internal/memory"
	"github.com/kgen/kgen/runtime/internal/view"
)

// Float is float32, float64 or a narrow dtype that kgen generated, such as [BF16].
// A narrow dtype is a struct, so that a + b cannot compile to a sum of bits.
type Float interface {
	float32 | float64 | ~struct{ Bits uint8 } | ~struct{ Bits uint16 }
}

// Elem is what a tensor can hold.
type Elem interface{ Stored | bool | int32 | int64 }

// Tensor is a strided view, with 8 axes at most, of a Go slice or of device
// memory. It is a small value, and its methods return new views of the same memory.
//
// A view that cannot be made carries its error, which [Tensor.Err] and every op
// return, so views can be chained with one check at the end.
type Tensor[T Elem] view.Sealed[T]

func (t *Tensor[T]) view() *view.View { return view.Open((*view.Sealed[T])(t)) }

// shaped returns a row-major tensor with no memory yet.
func shaped[T Elem](shape []int) Tensor[T] { return Tensor[T](view.Seal[T](view.PackedOf[T](shape))) }

// View returns data as a row-major tensor, without a copy. The shape must account
// for all of data; with none, the tensor has one axis.
func View[T Elem](data []T, shape ...int) Tensor[T] {
	if len(shape) == 0 {
		shape = []int{len(data)}
	}
	t := shaped[T](shape)
	switch v := t.view(); {
	case v.Err != nil:
	case v.Len() != len(data):
		v.Fail(ErrShape, "shape %v has %d elements, but the slice has %d", v.Sizes(), v.Len(), len(data))
	default:
		v.Data = unsafe.Pointer(unsafe.SliceData(data))
	}
	return t
}

// ViewAs is [View] for a slice of another library's 16- or 8-bit type, whose elements have the size and the bits of T:
//
//	x := runtime.ViewAs[runtime.F16](halves, n, 64) // halves is a []float16.Float16, or a []uint16
func ViewAs[T ~struct{ Bits uint8 } | ~struct{ Bits uint16 }, Other any](data []Other, shape ...int) Tensor[T] {
	var own T
	var other Other
	start := unsafe.Pointer(unsafe.SliceData(data))
	if size := unsafe.Sizeof(own); unsafe.Sizeof(other) != size || uintptr(start)%size != 0 {
		t := shaped[T](nil)
		t.view().Fail(ErrShape, "a slice of %T cannot be viewed as %T, which needs aligned elements of %d bits", other, own, 8*size)
		return t
	}
	return View(unsafe.Slice((*T)(start), len(data)), shape...)
}

// Strided returns a tensor whose element (i, j, …) is data[i·strides[0] + j·strides[1] + …].
// Strides may be 0, but not negative.
func Strided[T Elem](data []T, shape, strides []int) Tensor[T] {
	t := shaped[T](shape)
	v := t.view()
	v.SetStrides(strides)
	switch reach := v.Extent() / v.Type.Size(); {
	case v.Err != nil:
	case reach > len(data):
		v.Fail(ErrShape, "shape %v with strides %v reaches %d elements, but the slice has %d", v.Sizes(), t.Strides(), reach, len(data))
	default:
		v.Data = unsafe.Pointer(unsafe.SliceData(data))
	}
	return t
}

// Make returns a row-major tensor of zeros. It starts on a cache line, and on
// Linux a large one asks for huge pages; both make kernels faster.
// KGEN_HUGE_PAGES=0 in the environment stops all such requests.
func Make[T Elem](shape ...int) Tensor[T] {
	t := shaped[T](shape)
	if v := t.view(); v.Err == nil {
		if err := memory.Fits("a tensor", v.Len(), v.Type.Size()); err != nil {
			*v = view.View{Type: v.Type, Err: err}
		} else {
			v.Data = memory.Allocate(v.Extent())
		}
	}
	return t
}

// Err returns the reason why the view could not be made, or nil.
func (t Tensor[T]) Err() error { return t.view().Err }

// Shape returns the size of each axis.
func (t Tensor[T]) Shape() []int { return t.view().Sizes() }

// Strides returns the step along each axis, in elements.
func (t Tensor[T]) Strides() []int {
	v := t.view()
	strides := make([]int, v.Rank)
	for axis := range strides {
		strides[axis] = v.Stride[axis] / v.Type.Size()
	}
	return strides
}

// Len returns the number of elements.
func (t Tensor[T]) Len() int { return t.view().Len() }

// Data returns the memory from the tensor's first element to its last, without a
// copy. Unless the tensor is row-major, index it by [Tensor.Strides]. It is nil for a tensor on a device.
func (t Tensor[T]) Data() []T {
	v := t.view()
	if v.Data == nil {
		return nil
	}
	return unsafe.Slice((*T)(v.Data), v.Extent()/v.Type.Size())
}

// Reshape returns the same elements, in row-major order, in another shape. One size
// may be -1, for what the others leave. It is an error if the strides would need a copy.
func (t Tensor[T]) Reshape(shape ...int) Tensor[T] {
	t.view().Reshape(shape)
	return t
}

// Permute returns a view whose i-th axis is axis axes[i]. Here and everywhere, a
// negative axis counts from the end.
func (t Tensor[T]) Permute(axes ...int) Tensor[T] {
	t.view().Permute(axes)
	return t
}

// Slice returns the indices from to to-1 of an axis.
func (t Tensor[T]) Slice(axis, from, to int) Tensor[T] {
	t.view().Slice(axis, from, to)
	return t
}

// Broadcast repeats the tensor to a shape, as NumPy does and without a copy.
func (t Tensor[T]) Broadcast(shape ...int) Tensor[T] {
	t.view().Broadcast(shape)
	return t
}
