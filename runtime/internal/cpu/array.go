package cpu

import (
	"math"
	"sync"
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/machine"
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/sparse"
)

// An array is an operand of rank 4: rows [B,N,H,D] or edge values [R,E,H,D]. The zero array is absent.
type array struct {
	data         unsafe.Pointer
	dtype        abi.Dtype
	size, stride [4]int
}

// The axes of an array.
const (
	samples = iota
	rows
	heads
	width
)

var nowhere [8]byte

func (j *job) array(role op.Operand) (a array) {
	if !j.Has(role) {
		return a
	}
	v := &j.Views[role]
	a = array{data: v.Data, dtype: v.Type, size: [4]int(v.Shape[:4]), stride: [4]int(v.Stride[:4])}
	if a.empty() { // keep every pointer into it valid
		a.data, a.stride = unsafe.Pointer(&nowhere), [4]int{}
	}
	if a.size[width] == 1 {
		a.stride[width] = a.dtype.Size()
	}
	return a
}

func (a *array) present() bool { return a.data != nil }
func (a *array) count() int    { return a.size[0] * a.size[1] * a.size[2] * a.size[3] }
func (a *array) empty() bool   { return a.count() == 0 }

// adjacent reports whether a kernel can take the array's rows as they are, as dtype.
func (a *array) adjacent(dtype abi.Dtype) bool {
	return a.dtype == dtype && a.stride[width] == dtype.Size()
}

// far reports whether one sample is too large to stay in a core's own caches, beside what else passes through them.
func (a *array) far() bool {
	const surelyNear = 128 << 10
	bytes := a.size[rows] * min(a.stride[rows], a.size[heads]*a.size[width]*a.dtype.Size())
	return bytes > surelyNear && bytes > machine.SecondCache()/4*3
}

// farFor reports whether a kernel should prefetch the rows that it gathers from the array by a pattern.
func (a *array) farFor(p *sparse.Pattern) bool { return a.far() && p.Edges > 0 && !p.Local() }

// streamedBytes is the size from which a result would push all else out of the caches.
const streamedBytes = 8 << 20

// streams reports whether a kernel should write the array, as dtype, around the caches: it
// is large, and whole cache lines.
func (a *array) streams(dtype abi.Dtype) bool {
	bits := int(uintptr(a.data)) | a.stride[samples] | a.stride[rows] | a.stride[heads] | a.size[width]*a.stride[width]
	return a.count()*dtype.Size() > streamedBytes && bits%machine.CacheLine == 0 && a.adjacent(dtype)
}

func (a *array) at(sample, row, head, column int) unsafe.Pointer {
	return unsafe.Add(a.data, sample*a.stride[samples]+row*a.stride[rows]+head*a.stride[heads]+column*a.stride[width])
}

// plane returns the rows and columns of one head, from a corner on.
func (a *array) plane(sample, row, head, column int) plane {
	return plane{data: a.at(sample, row, head, column), dtype: a.dtype, stride: a.stride[rows], step: a.stride[width]}
}

func (a *array) matrix(sample, row, head, column int) abi.Matrix {
	return abi.Matrix{Data: a.at(sample, row, head, column), Stride: a.stride[rows]}
}

// edges returns the values of some edges in one head.
func (a *array) edges(repeat int, e edgeList, head, column int) plane {
	p := a.plane(repeat, e.first, head, column)
	p.index = e.numbers
	return p
}

// edgeHeads returns the values of some edges, with the heads as columns.
func (a *array) edgeHeads(repeat int, e edgeList) plane {
	p := a.edges(repeat, e, 0, 0)
	p.step = a.stride[heads]
	return p
}

func joinable(a *array) bool {
	return a.size[heads] <= 1 || a.stride[heads] == a.size[width]*a.stride[width]
}

// joinHeads makes heads and width one axis in all the arrays, if their strides allow it in all.
func joinHeads(arrays ...*array) {
	for _, a := range arrays {
		if a.present() && !joinable(a) {
			return
		}
	}
	for _, a := range arrays {
		if a.present() {
			a.size[heads], a.size[width], a.stride[heads] = 1, a.size[heads]*a.size[width], 0
		}
	}
}

// An edgeList is the edges first + numbers[i] of a pattern, or with no numbers first + i.
type edgeList struct {
	first   int
	numbers []int64
}

// edgesOf returns the edges at count positions of a part's side, from begin on.
func (w *worker) edgesOf(part *sparse.Part, side *sparse.Side, begin, count int) edgeList {
	switch {
	case count == 0:
		return edgeList{}
	case side.Edge != nil:
		return edgeList{part.FirstEdge, side.Edge[begin : begin+count]}
	case side.Numbered():
		return edgeList{part.FirstEdge, side.EdgesAt(begin, take[int64](&w.arena, count))}
	}
	return edgeList{first: part.FirstEdge + begin}
}

func (e edgeList) at(i int) int {
	if e.numbers != nil {
		return e.first + int(e.numbers[i])
	}
	return e.first + i
}

// labels returns the edges' numbers over all repeats, as an Arg holds them.
func (w *worker) labels(e edgeList, count, before int) []int32 {
	labels := take[int32](&w.arena, count)
	for i := range labels {
		labels[i] = int32(before + e.at(i))
	}
	return labels
}

// counting is 0, 1, 2, …, for a kernel that gathers but is to take rows in order.
var counting = sync.OnceValue(func() []int32 {
	all := make([]int32, sparse.BlockSize)
	for i := range all {
		all[i] = int32(i)
	}
	return all
})

// The values that engines need an address of.
var (
	singleConstants = [...]float32{0, 1, float32(math.Inf(-1))}
	doubleConstants = [...]float64{0, 1, math.Inf(-1)}
)

type constant int

const (
	zero constant = iota
	one
	minusInf
)

func (j *job) address(c constant) unsafe.Pointer {
	if j.compute == abi.F64 {
		return unsafe.Pointer(&doubleConstants[c])
	}
	return unsafe.Pointer(&singleConstants[c])
}

// everywhere returns an array of one value.
func (j *job) everywhere(c constant, size [4]int) array {
	return array{data: j.address(c), dtype: j.compute, size: size}
}

// scratchArray returns a packed array that lasts for the call.
func (j *job) scratchArray(dtype abi.Dtype, size [4]int) array {
	a, stride := array{dtype: dtype, size: size}, dtype.Size()
	for axis := width; axis >= samples; axis-- {
		a.stride[axis], stride = stride, stride*size[axis]
	}
	if j.rehearsing {
		a.data, j.needed = unsafe.Pointer(&nowhere), j.needed+float64(size[0])*float64(size[1])*float64(size[2])*float64(size[3]*dtype.Size())
	} else if a.data = j.take(stride); stride == 0 {
		a.stride = [4]int{width: dtype.Size()}
	}
	return a
}

// pack makes an array's rows adjacent elements of dtype, by a copy if they are not. What
// the array repeats along another axis is copied once.
func (j *job) pack(a *array, dtype abi.Dtype) {
	if !a.present() || a.adjacent(dtype) {
		return
	}
	distinct := *a
	for axis := range width {
		if a.stride[axis] == 0 {
			distinct.size[axis] = min(1, a.size[axis])
		}
	}
	packed := j.scratchArray(dtype, distinct.size)
	j.copyArray(&packed, &distinct)
	for axis := range width {
		if a.stride[axis] == 0 {
			packed.stride[axis] = 0
		}
	}
	a.data, a.dtype, a.stride = packed.data, dtype, packed.stride
}
