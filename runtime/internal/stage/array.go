package stage

import (
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/machine"
	"github.com/kgen/kgen/runtime/internal/memory"
	"github.com/kgen/kgen/runtime/internal/schedule"
	"github.com/kgen/kgen/runtime/internal/sparse"
)

// A Buffer is memory that a plan refers to. Its address is known only while the plan runs. The zero Buffer is absent.
type Buffer struct {
	Base   *unsafe.Pointer
	Offset int
	Type   abi.Dtype
}

// Present reports whether b is more than the zero Buffer.
func (b *Buffer) Present() bool { return b.Base != nil }

// Data returns the address some bytes into the buffer.
func (b *Buffer) Data(offset int) unsafe.Pointer { return unsafe.Add(*b.Base, b.Offset+offset) }

var (
	constants = struct {
		zero, one64 float64
		one32       float32
	}{0, 1, 1}
	constantsBase = unsafe.Pointer(&constants)
)

// Zero returns a buffer of one 0, in any dtype.
func Zero(dtype abi.Dtype) Buffer { return Buffer{&constantsBase, 0, dtype} }

// One returns a buffer of one 1, in a compute type.
func One(compute abi.Dtype) Buffer {
	if compute == abi.F64 {
		return Buffer{&constantsBase, int(unsafe.Offsetof(constants.one64)), compute}
	}
	return Buffer{&constantsBase, int(unsafe.Offsetof(constants.one32)), compute}
}

// A Scalar is one value in a dtype.
type Scalar struct {
	bits  uint64
	dtype abi.Dtype
}

// NewScalar rounds a value to a dtype.
func NewScalar(dtype abi.Dtype, value float32) Scalar {
	s := Scalar{dtype: dtype}
	switch bits := unsafe.Pointer(&s.bits); dtype.Size() {
	case 1:
		*(*uint8)(bits) = uint8(dtype.Encode(value))
	case 2:
		*(*uint16)(bits) = dtype.Encode(value)
	case 4:
		*(*float32)(bits) = value
	default:
		*(*float64)(bits) = float64(value)
	}
	return s
}

// IsZero reports whether all of the value's bytes are 0.
func (s *Scalar) IsZero() bool { return s.bits == 0 }

// Plane returns the value in every row and column.
func (s *Scalar) Plane() Plane { return Plane{Data: unsafe.Pointer(&s.bits), Type: s.dtype} }

// An Array is an operand of rank 4: rows [B,N,H,D] or edge values [R,E,H,D]. A quantized one can be entered at column 0 alone.
type Array struct {
	Buffer
	Size, Stride [4]int
}

// The axes of an array.
const (
	Samples = iota
	Rows
	Heads
	Width
)

// Everywhere returns an array that repeats the one value of a buffer.
func Everywhere(value Buffer, size [4]int) Array { return Array{Buffer: value, Size: size} }

// Samples returns the size of the first axis.
func (a *Array) Samples() int { return a.Size[Samples] }

// Rows returns the number of rows, or of edges, in a sample.
func (a *Array) Rows() int { return a.Size[Rows] }

// Heads returns the number of heads.
func (a *Array) Heads() int { return a.Size[Heads] }

// Width returns the number of elements in one head of a row.
func (a *Array) Width() int { return a.Size[Width] }

// Len returns the number of elements, which is 0 in an absent array.
func (a *Array) Len() int { return a.Size[0] * a.Size[1] * a.Size[2] * a.Size[3] }

// Adjacent reports whether a kernel can take the array's rows as they are, as dtype.
func (a *Array) Adjacent(dtype abi.Dtype) bool {
	return a.Type == dtype && a.Stride[Width] == dtype.Size()
}

// NearBytes of an operand stay in the near caches even while a far one passes through them.
const NearBytes = 128 << 10

// Far reports whether one sample is too large to stay in a core's own caches, beside what else passes through them.
func (a *Array) Far() bool {
	return a.SampleBytes() > NearBytes && a.SampleBytes() > machine.SecondCache()/4*3
}

// SampleBytes returns the size of one sample's elements.
func (a *Array) SampleBytes() int {
	return a.Rows() * min(a.Stride[Rows], a.Heads()*a.RowBytes())
}

// RowBytes returns the size of one head of a row, if it has no gaps.
func (a *Array) RowBytes() int {
	if q := a.Type.Quantized; q != nil {
		return q.Bytes(a.Width())
	}
	return a.Width() * a.Type.Size()
}

// Uncut returns how many columns to take at a time: so many, or of a quantized row all.
func (a *Array) Uncut(columns int) int {
	if a.Type.Quantized != nil {
		return max(columns, a.Width())
	}
	return columns
}

// FarFor reports whether a kernel should prefetch the rows that it gathers from the array by a pattern.
func (a *Array) FarFor(p *sparse.Pattern) bool { return a.Far() && p.Edges > 0 && !schedule.Local(p) }

// StreamedBytes is the size from which a result would push all else out of the caches.
const StreamedBytes = 8 << 20

// Streams reports, while a plan runs, whether a kernel should write the array as dtype around the caches:
// it is large, and whole cache lines.
func (a *Array) Streams(dtype abi.Dtype) bool {
	return a.Len()*dtype.Size() > StreamedBytes && a.Adjacent(dtype) &&
		(int(uintptr(a.Data(0)))|a.Stride[Samples]|a.Stride[Rows]|a.Stride[Heads]|a.Width()*a.Stride[Width])%memory.CacheLine == 0
}

// At returns the address of an element. An empty part of a pattern may start past the last row, where the
// garbage collector allows no pointer. It reads nothing, so it gets the last row.
func (a *Array) At(sample, row, head, column int) unsafe.Pointer {
	return a.Data(sample*a.Stride[Samples] + min(row, a.Rows()-1)*a.Stride[Rows] + head*a.Stride[Heads] + column*a.Stride[Width])
}

// Row returns one row of one head of an array whose rows are adjacent elements of T.
func Row[T any](a *Array, sample, row, head int) []T {
	return unsafe.Slice((*T)(a.At(sample, row, head, 0)), a.Width())
}

// Matrix returns the rows of one head, from a corner on.
func (a *Array) Matrix(sample, row, head, column int) abi.Matrix {
	return abi.Matrix{Data: a.At(sample, row, head, column), Stride: a.Stride[Rows]}
}

// Plane returns the rows and columns of one head, from a corner on.
func (a *Array) Plane(sample, row, head, column int) Plane {
	return Plane{Data: a.At(sample, row, head, column), Type: a.Type, Stride: a.Stride[Rows], Step: a.Stride[Width]}
}

// HeadPlane is Plane with the heads as columns.
func (a *Array) HeadPlane(sample, row, head, column int) Plane {
	return Plane{Data: a.At(sample, row, head, column), Type: a.Type, Stride: a.Stride[Rows], Step: a.Stride[Heads]}
}

// Edges returns the values of some edges in one head.
func (a *Array) Edges(repeat int, e Edges, head, column int) Plane {
	p := a.Plane(repeat, e.First, head, column)
	p.Index = e.Numbers
	return p
}

// EdgeHeads returns the values of some edges, with the heads from one on as columns.
func (a *Array) EdgeHeads(repeat int, e Edges, head int) Plane {
	return Plane{Data: a.At(repeat, e.First, head, 0), Type: a.Type, Stride: a.Stride[Rows], Step: a.Stride[Heads], Index: e.Numbers}
}

// Columns returns count columns of the width, from one on.
func (a Array) Columns(from, count int) Array {
	a.Offset, a.Size[Width] = a.Offset+from*a.Stride[Width], count
	return a
}

// HeadRange returns count heads, from one on.
func (a Array) HeadRange(from, count int) Array {
	a.Offset, a.Size[Heads] = a.Offset+from*a.Stride[Heads], count
	return a
}

// HeadsAsWidth returns an array of width 1 as one head, whose columns are a's heads.
func (a Array) HeadsAsWidth() Array {
	if a.Heads() > 1 {
		a.Size[Heads], a.Size[Width], a.Stride[Width] = 1, a.Heads(), a.Stride[Heads]
	}
	return a
}

// Joinable reports whether the heads of a row follow one another as its columns do.
func (a *Array) Joinable() bool {
	if q := a.Type.Quantized; q != nil && a.Heads() > 1 {
		return q.Block != 0 && a.Stride[Heads] == a.RowBytes()
	}
	return a.Heads() <= 1 || a.Stride[Heads] == a.Width()*a.Stride[Width]
}

// JoinHeads makes heads and width one axis in all the arrays, if their strides allow it in all.
func JoinHeads(arrays ...*Array) {
	for _, a := range arrays {
		if !a.Joinable() {
			return
		}
	}
	for _, a := range arrays {
		if a.Present() {
			a.Size[Heads], a.Size[Width], a.Stride[Heads] = 1, a.Heads()*a.Width(), 0
		}
	}
}
