package stage

import (
	"math"
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/memory"
)

// An Arena hands out scratch, which holds garbage and starts on a cache line. The same
// requests after a Free get the same memory, so only a first call allocates.
type Arena struct {
	slabs []slab
	mark  Mark
}

type slab struct {
	data unsafe.Pointer
	size int
}

// A Mark is how much of an arena is in use. The zero Mark is none of it.
type Mark struct{ slab, used int }

const leastSlab = 256 << 10

// Mark returns how much is in use now.
func (a *Arena) Mark() Mark { return a.mark }

// Free gives back all that was taken since a mark.
func (a *Arena) Free(since Mark) { a.mark = since }

// Bytes returns some scratch.
func (a *Arena) Bytes(bytes int) unsafe.Pointer {
	bytes = (bytes + memory.CacheLine) &^ (memory.CacheLine - 1)
	m := &a.mark
	if m.used > 0 && m.used+bytes > a.slabs[m.slab].size {
		m.slab, m.used = m.slab+1, 0
	}
	if m.slab == len(a.slabs) {
		a.slabs = append(a.slabs, slab{})
	}
	s := &a.slabs[m.slab]
	if s.size < bytes {
		s.size = max(bytes, leastSlab, min(2*s.size, bytes+bytes/4)) // headroom for a size that creeps up
		s.data = memory.Allocate(s.size)
	}
	m.used += bytes
	return unsafe.Add(s.data, m.used-bytes)
}

// Plane returns scratch for packed rows.
func (a *Arena) Plane(dtype abi.Dtype, rows, cols int) Plane {
	return Packed(a.Bytes(rows*cols*dtype.Size()), dtype, cols)
}

// Take returns scratch for count values.
func Take[T any](w *Worker, count int) []T {
	return unsafe.Slice((*T)(w.Bytes(count*int(unsafe.Sizeof(*new(T))))), count)
}

// Zeroed is Take for values that are 0.
func Zeroed[T any](w *Worker, count int) []T {
	values := Take[T](w, count)
	clear(values)
	return values
}

// LineOf returns the values in a cache line, which are whole vectors on every machine.
func LineOf[T any]() int { return memory.CacheLine / int(unsafe.Sizeof(*new(T))) }

// Pointer returns where a slice starts.
func Pointer[T any](s []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(s)) }

// Fill sets all of s to a value.
func Fill[T any](s []T, value T) {
	for i := range s[:min(len(s), 16)] {
		s[i] = value
	}
	Repeat(s, 16)
}

// Repeat fills s with copies of its first values.
func Repeat[T any](s []T, first int) {
	for done := first; done < len(s); done *= 2 {
		copy(s[done:], s[:done])
	}
}

// Lowest returns the lowest finite number, from which a running maximum starts.
func Lowest[C Float]() C {
	lowest := -math.MaxFloat64
	if unsafe.Sizeof(C(0)) == 4 {
		lowest = -math.MaxFloat32
	}
	return C(lowest)
}
