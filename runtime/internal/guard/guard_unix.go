//go:build unix

package guard

import (
	"errors"

	"golang.org/x/sys/unix"
)

// Faults says whether touching a guard page faults on this system.
const Faults = true

func reserve(size, page int) ([]byte, error) {
	whole, err := unix.Mmap(-1, 0, size, unix.PROT_NONE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		return nil, err
	}
	if err := unix.Mprotect(whole[page:size-page], unix.PROT_READ|unix.PROT_WRITE); err != nil {
		return nil, errors.Join(err, release(whole))
	}
	return whole, nil
}

func release(whole []byte) error { return unix.Munmap(whole) }
