// Package view holds the strided view that every tensor is, without its Go type.
package view

import (
	"math"
	"slices"
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/fault"
)

// MaxRank is the most axes that a view has.
const MaxRank = 8

// The types that are not floats have no exponent, and the right size.
var (
	Bool  = abi.Dtype{Mantissa: 7}
	Int32 = abi.Dtype{Mantissa: 31}
	Int64 = abi.Dtype{Mantissa: 63}
)

// Narrow reports whether a dtype is a float that is computed in a wider one.
func Narrow(d abi.Dtype) bool { return d.Exponent > 0 && d != d.Compute() }

// Memory is an allocation on a device.
type Memory interface {
	// Address is where it starts, in the device's address space.
	Address() uint64
	// Device is the same value for all memory that one call can reach. It is an op.Device.
	Device() any
}

// View is a strided view of host or device memory. The zero View is absent.
type View struct {
	Data   unsafe.Pointer // on the host: the first element
	Memory Memory         // on a device: the allocation,
	Offset int            // and the bytes from its start to the first element
	Type   abi.Dtype
	Rank   int
	Shape  [MaxRank]int
	Stride [MaxRank]int // in bytes, never negative
	Err    error
}

// Sealed hides a view's fields from the users of runtime.Tensor, whose underlying type it is.
// It mentions T, so that a tensor cannot be converted to one of another type.
type Sealed[T any] struct {
	_    [0]*T
	view View
}

// Seal hides v.
func Seal[T any](v View) Sealed[T] { return Sealed[T]{view: v} }

// Open returns the view inside s.
func Open[T any](s *Sealed[T]) *View { return &s.view }

// typeOf returns the dtype of a Go type, or an error for a struct that states none.
func typeOf[T any]() (abi.Dtype, error) {
	switch p := any((*T)(nil)); p.(type) {
	case *float32:
		return abi.F32, nil
	case *float64:
		return abi.F64, nil
	case *bool:
		return Bool, nil
	case *int32:
		return Int32, nil
	case *int64:
		return Int64, nil
	}
	var zero T
	if narrow, ok := any(zero).(abi.Narrow); ok && narrow.Dtype().Size() == int(unsafe.Sizeof(zero)) {
		return narrow.Dtype(), nil
	}
	return Bool, fault.New(fault.ErrShape, "%T is no dtype: generate it from a spec", zero)
}

// Packed returns a row-major view with no memory yet.
func Packed(dtype abi.Dtype, shape []int) View {
	v := View{Type: dtype}
	if !v.setShape(shape) {
		return v
	}
	stride := dtype.Size()
	for axis := v.Rank - 1; axis >= 0; axis-- {
		v.Stride[axis] = stride
		stride *= max(1, v.Shape[axis])
	}
	return v
}

// PackedOf is Packed for the dtype of a Go type.
func PackedOf[T any](shape []int) View {
	dtype, err := typeOf[T]()
	if err != nil {
		return View{Type: dtype, Err: err}
	}
	return Packed(dtype, shape)
}

// setShape checks that the sizes are not negative, and that offsets cannot overflow.
func (v *View) setShape(shape []int) bool {
	if len(shape) > MaxRank {
		return v.Fail(fault.ErrLimit, "a tensor has %d axes, and the limit is %d", len(shape), MaxRank)
	}
	v.Rank, v.Shape = len(shape), [MaxRank]int{}
	copy(v.Shape[:], shape)
	bytes := v.Type.Size()
	for _, size := range shape {
		if size < 0 {
			return v.Fail(fault.ErrShape, "shape %v has a negative size", v.Sizes())
		}
		if (size|bytes)>>15 != 0 && size > maxBytes/bytes {
			return v.Fail(fault.ErrLimit, "shape %v has too many elements", v.Sizes())
		}
		bytes *= max(1, size)
	}
	return true
}

// maxBytes leaves room for the sum of a few extents.
const maxBytes = math.MaxInt >> 2

// Fail makes v an empty view that carries an error, and returns false.
func (v *View) Fail(kind error, format string, args ...any) bool {
	*v = View{Type: v.Type, Err: fault.New(kind, format, args...)}
	return false
}

// Present reports whether v is more than the zero View.
func (v *View) Present() bool { return v.Type != abi.Dtype{} }

// Sizes returns a copy of the shape.
func (v *View) Sizes() []int { return slices.Clone(v.Shape[:v.Rank:v.Rank]) }

// Len returns the number of elements.
func (v *View) Len() int {
	if !v.Present() || v.Err != nil {
		return 0
	}
	n := 1
	for _, size := range v.Shape[:v.Rank] {
		n *= size
	}
	return n
}

// Repeats reports whether v is broadcast along an axis.
func (v *View) Repeats() bool {
	for axis, size := range v.Shape[:v.Rank] {
		if size > 1 && v.Stride[axis] == 0 {
			return true
		}
	}
	return false
}

// Extent returns the bytes from the first element to the end of the last.
func (v *View) Extent() int {
	if v.Err != nil {
		return 0
	}
	extent := v.Type.Size()
	for axis, size := range v.Shape[:v.Rank] {
		if size == 0 {
			return 0
		}
		extent += (size - 1) * v.Stride[axis]
	}
	return extent
}

// Address returns where the first element is, on the host or on its device.
func (v *View) Address() uint64 {
	if v.Memory != nil {
		return v.Memory.Address() + uint64(v.Offset)
	}
	return uint64(uintptr(v.Data))
}

// Axis resolves an axis that may count from the end.
func (v *View) Axis(axis int) (resolved int, ok bool) {
	if axis < 0 {
		axis += v.Rank
	}
	return axis, 0 <= axis && axis < v.Rank
}
