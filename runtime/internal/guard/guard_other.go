//go:build !unix && !windows

package guard

import "unsafe"

// Faults says whether touching a guard page faults on this system.
const Faults = false

func reserve(size, page int) ([]byte, error) {
	memory := make([]byte, size+page)
	skip := page - int(uintptr(unsafe.Pointer(&memory[0]))%uintptr(page))
	return memory[skip : skip+size], nil
}

func release([]byte) error { return nil }
