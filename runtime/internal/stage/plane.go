package stage

import (
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
)

// A Plane is a matrix with any strides. With an index, its row i is row Index[i] of that matrix.
type Plane struct {
	Data         unsafe.Pointer
	Type         abi.Dtype
	Stride, Step int
	Index        []int64
}

// Packed returns rows of cols elements with no gap between them.
func Packed(data unsafe.Pointer, dtype abi.Dtype, cols int) Plane {
	return Plane{Data: data, Type: dtype, Stride: cols * dtype.Size(), Step: dtype.Size()}
}

// PlaneOf returns values as rows of cols elements.
func PlaneOf[C Float](values []C, cols int) Plane {
	size, dtype := int(unsafe.Sizeof(C(0))), &abi.F32
	if size == 8 {
		dtype = &abi.F64
	}
	return Plane{Data: Pointer(values), Type: *dtype, Stride: cols * size, Step: size}
}

// MatrixOf is PlaneOf for a kernel.
func MatrixOf[C Float](values []C, cols int) abi.Matrix {
	return abi.Matrix{Data: Pointer(values), Stride: cols * int(unsafe.Sizeof(C(0)))}
}

// Column returns values as rows of one element.
func Column[C Float](values []C) Plane { return PlaneOf(values, 1) }

// Uniform returns a plane that repeats the one value of a buffer.
func Uniform(value Buffer) Plane { return Plane{Data: value.Data(0), Type: value.Type} }

// Row returns where a row starts.
func (p *Plane) Row(i int) unsafe.Pointer {
	if p.Index != nil {
		i = int(p.Index[i])
	}
	return unsafe.Add(p.Data, i*p.Stride)
}

// Element returns an element of a plane that has no index.
func Element[T any](p *Plane, row, column int) *T {
	return (*T)(unsafe.Add(p.Data, row*p.Stride+column*p.Step))
}

// Matrix returns a plane of adjacent elements as a kernel takes it.
func (p Plane) Matrix() abi.Matrix { return abi.Matrix{Data: p.Data, Stride: p.Stride} }

// Column returns one column of a plane that has no index.
func (p Plane) Column(j int) abi.Matrix {
	return abi.Matrix{Data: unsafe.Add(p.Data, j*p.Step), Stride: p.Stride}
}

// From returns a plane that has no index, from a row and a column on.
func (p Plane) From(row, column int) Plane {
	p.Data = unsafe.Add(p.Data, row*p.Stride+column*p.Step)
	return p
}

// Transposed swaps the axes of a plane that has no index.
func (p Plane) Transposed() Plane {
	p.Stride, p.Step = p.Step, p.Stride
	return p
}

// plain reports whether rows of cols elements are an abi.Matrix.
func (p *Plane) plain(cols int) bool { return p.Index == nil && (cols == 1 || p.Step == p.Type.Size()) }

// Stage returns p if a kernel can take it as dtype, and otherwise a copy in scratch.
func (w *Worker) Stage(p Plane, dtype abi.Dtype, rows, cols int) Plane {
	if p.Type == dtype && p.plain(cols) {
		return p
	}
	return w.Copy(p, dtype, rows, cols)
}

// Copy returns a packed copy of p in scratch.
func (w *Worker) Copy(p Plane, dtype abi.Dtype, rows, cols int) Plane {
	copied := w.Plane(dtype, rows, cols)
	w.Move(copied, p, rows, cols)
	return copied
}

// Gather returns a packed copy of the listed rows of a plane, and the list by which a kernel finds them there.
func (w *Worker) Gather(p Plane, dtype abi.Dtype, rows []int32, cols int) ([]int32, abi.Matrix) {
	p.Index = Take[int64](w, len(rows))
	for i, row := range rows {
		p.Index[i] = int64(row)
	}
	return Counting()[:len(rows)], w.Copy(p, dtype, len(rows), cols).Matrix()
}

// An Output is where a kernel writes rows that are meant for a plane: the plane itself, or scratch.
type Output struct {
	Plane
	Final      Plane
	Rows, Cols int
}

// Output returns rows of dtype that stand for p, with p's values if they are to be read.
func (w *Worker) Output(p Plane, dtype abi.Dtype, rows, cols int, read bool) Output {
	switch {
	case p.Type == dtype && p.plain(cols):
		return Output{Plane: p}
	case read:
		return Output{w.Copy(p, dtype, rows, cols), p, rows, cols}
	}
	return Output{w.Plane(dtype, rows, cols), p, rows, cols}
}

// Commit moves an output from scratch to its plane.
func (w *Worker) Commit(o *Output) {
	if o.Rows > 0 {
		w.Move(o.Final, o.Plane, o.Rows, o.Cols)
	}
}
