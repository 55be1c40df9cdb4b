package cpu

import (
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/machine"
)

// An arena hands out scratch, which holds garbage and starts on a cache line. The same
// requests after a reset get the same memory, so only a first call allocates.
type arena struct {
	slabs []slab
	mark
}

type slab struct {
	data unsafe.Pointer
	size int
}

// A mark is how much of an arena is in use. Assigning an earlier one frees what was taken since.
type mark struct{ slab, used int }

const leastSlab = 256 << 10

func (a *arena) reset() { a.mark = mark{} }

func (a *arena) take(bytes int) unsafe.Pointer {
	bytes = (bytes + machine.CacheLine) &^ (machine.CacheLine - 1)
	if a.used > 0 && a.used+bytes > a.slabs[a.slab].size {
		a.slab, a.used = a.slab+1, 0
	}
	if a.slab == len(a.slabs) {
		a.slabs = append(a.slabs, slab{})
	}
	s := &a.slabs[a.slab]
	if s.size < bytes {
		s.size = max(bytes, leastSlab, min(2*s.size, bytes+bytes/4)) // headroom for a size that creeps up
		s.data = machine.Allocate(s.size)
	}
	a.used += bytes
	return unsafe.Add(s.data, a.used-bytes)
}

// holds reports whether p points to what has been taken from the first slab.
func (a *arena) holds(p unsafe.Pointer) bool {
	return a.used > 0 && uintptr(p)-uintptr(a.slabs[0].data) < uintptr(a.used)
}

func take[T any](a *arena, count int) []T {
	var zero T
	return unsafe.Slice((*T)(a.take(count*int(unsafe.Sizeof(zero)))), count)
}

// plane returns scratch for packed rows.
func (a *arena) plane(dtype abi.Dtype, rows, cols int) plane {
	return packedPlane(a.take(rows*cols*dtype.Size()), dtype, cols)
}

func pointer[T any](s []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(s)) }

func fill[T any](s []T, value T) {
	for i := range s[:min(len(s), 16)] {
		s[i] = value
	}
	for done := 16; done < len(s); done *= 2 {
		copy(s[done:], s[:done])
	}
}
