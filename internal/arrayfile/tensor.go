package arrayfile

import (
	"fmt"
	"math"

	"github.com/kgen/kgen/internal/memory"
	"github.com/kgen/kgen/runtime"
	"github.com/kgen/kgen/runtime/abi"
)

// Tensor returns the array as T, in the same memory if that is its type. Floats are rounded, integers must fit, and quantized rows are uint8.
func Tensor[T runtime.Elem](a *Array) (runtime.Tensor[T], error) {
	var data []byte
	var err error
	switch zero := any(*new(T)).(type) {
	case bool:
		data, err = asBytes(a.Bools())
	case uint8:
		if err = a.CheckRange(0, math.MaxUint8); err == nil {
			data, err = convert[uint8](a, Uint8)
		}
	case int32:
		data, err = asBytes(a.Int32s())
	case int64:
		data, err = asBytes(a.Int64s())
	case float32:
		data, err = asBytes(a.Float32s())
	case float64:
		data, err = asBytes(a.Float64s())
	case abi.Narrow:
		switch dtype := zero.Dtype(); {
		case dtype.Quantized == nil:
			data, err = a.codes(dtype)
		case a.Type == Uint8:
			data = a.data
		default:
			err = a.wrongType(fmt.Sprintf("uint8, for rows of %v", dtype))
		}
	}
	if err != nil {
		return runtime.Tensor[T]{}, err
	}
	t := runtime.View(view[T](data)).Reshape(a.Shape...)
	return t, t.Err()
}

func asBytes[T any](values []T, err error) ([]byte, error) { return view[byte](values), err }

// FromSlice returns values as an array with one axis, in the same memory.
func FromSlice[T runtime.Elem](name string, values []T, budget *memory.Budget) *Array {
	a := &Array{name: name, data: view[byte](values), budget: budget}
	switch zero := any(*new(T)).(type) {
	case bool:
		a.Type = Type{Bool, 1}
	case uint8:
		a.Type = Uint8
	case int32:
		a.Type = Type{Int, 4}
	case int64:
		a.Type = Type{Int, 8}
	case float32:
		a.Type = Float32
	case float64:
		a.Type = Float64
	case abi.Narrow:
		if a.Type = Uint8; zero.Dtype().Quantized == nil {
			a.Header = narrowHeader(zero.Dtype())
		}
	}
	a.Shape = []int{len(values)}
	return a
}

// FromTensor returns a tensor on the host as an array, in the same memory if it is row-major.
func FromTensor[T runtime.Elem](name string, t runtime.Tensor[T], budget *memory.Budget) (_ *Array, err error) {
	a := FromSlice(name, t.Data(), budget)
	switch a.Shape = t.Shape(); {
	case t.Err() != nil:
		return nil, fmt.Errorf("%s: %w", name, t.Err())
	case a.Len() == 0:
		a.data = nil
	case t.Data() == nil:
		return nil, fmt.Errorf("%s: the tensor is the zero Tensor, or lies on a device and must be downloaded first", name)
	case !isRowMajor(a.Shape, t.Strides()):
		if a.data, err = a.allocate("a row-major array", a.Type.Size); err != nil {
			return nil, err
		}
		gather(view[T](a.data), t.Data(), a.Shape, t.Strides())
	}
	return a, nil
}

// FromText returns a string as the array that NumPy makes of Python's bytes.
func FromText(name, text string) *Array {
	return &Array{Header: Header{Type: Type{Bytes, len(text)}}, name: name, data: []byte(text)}
}

func isRowMajor(shape, strides []int) bool {
	for axis, run := len(shape)-1, 1; axis >= 0; axis, run = axis-1, run*shape[axis] {
		if shape[axis] > 1 && strides[axis] != run {
			return false
		}
	}
	return true
}

// gather fills dst, which is not empty, in C order from a strided src.
func gather[T any](dst, src []T, shape, strides []int) {
	if len(shape) == 1 {
		for i := range dst {
			dst[i] = src[i*strides[0]]
		}
		return
	}
	inner := len(dst) / shape[0]
	for i := range shape[0] {
		gather(dst[i*inner:][:inner], src[i*strides[0]:], shape[1:], strides[1:])
	}
}
