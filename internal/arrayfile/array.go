// Package arrayfile reads and writes dense arrays: NumPy's .npy and .npz files, and safetensors.
package arrayfile

import (
	"fmt"

	"github.com/kgen/kgen/internal/memory"
	"github.com/kgen/kgen/runtime"
	"github.com/kgen/kgen/runtime/abi"
)

// MaxRank is the most axes that an array may have.
const MaxRank = 8

// A Header describes an array.
type Header struct {
	Shape []int
	Type  Type

	narrow  abi.Dtype // for the kind Narrow
	swapped bool      // the byte order is not this machine's
	fortran bool      // the first axis runs fastest
}

// Len returns the number of elements.
func (h Header) Len() int {
	n := 1
	for _, size := range h.Shape {
		n *= size
	}
	return n
}

// Dtype returns the layout of the elements, if they are floats.
func (h Header) Dtype() (dtype abi.Dtype, isFloat bool) {
	switch h.Type {
	case Float16:
		return runtime.F16{}.Dtype(), true
	case Float32:
		return abi.F32, true
	case Float64:
		return abi.F64, true
	}
	return h.narrow, h.Type.Kind == Narrow
}

// String gives the type and the shape, as in "float32[5 3]".
func (h Header) String() string {
	if h.Type.Kind == Narrow {
		return h.narrow.String() + fmt.Sprint(h.Shape)
	}
	return h.Type.String() + fmt.Sprint(h.Shape)
}

// An Array is a header and its data. Its methods give the elements in C order. They share
// the array's memory where the type matches, and otherwise draw on the budget it was read with.
type Array struct {
	Header
	name   string
	data   []byte // in C order and native byte order, aligned for its type
	budget *memory.Budget
}
