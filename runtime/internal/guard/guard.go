// Package guard provides memory between two pages that cannot be touched, so that
// a kernel that strays past either end of it faults at once.
package guard

import (
	"fmt"
	"os"
	"unsafe"
)

// Region is whole pages of memory, with a guard page on each side.
type Region struct {
	Bytes []byte
	whole []byte
}

// New returns a region of at least size bytes, which the caller must free.
func New(size int) (*Region, error) {
	page := os.Getpagesize()
	size = (max(size, 1) + page - 1) / page * page
	whole, err := reserve(size+2*page, page)
	if err != nil {
		return nil, fmt.Errorf("reserving %d bytes between guard pages: %w", size, err)
	}
	return &Region{Bytes: whole[page : page+size], whole: whole}, nil
}

// Free returns the region to the system.
func (r *Region) Free() error { return release(r.whole) }

// Holds reports whether an address is in the region or in one of its guard pages.
func (r *Region) Holds(address uintptr) bool {
	return address-uintptr(unsafe.Pointer(&r.whole[0])) < uintptr(len(r.whole))
}
