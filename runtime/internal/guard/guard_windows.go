package guard

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Faults says whether touching a guard page faults on this system.
const Faults = true

func reserve(size, page int) ([]byte, error) {
	address, err := windows.VirtualAlloc(0, uintptr(size), windows.MEM_RESERVE, windows.PAGE_NOACCESS)
	if err != nil {
		return nil, err
	}
	whole := unsafe.Slice(*(**byte)(unsafe.Pointer(&address)), size)
	if _, err := windows.VirtualAlloc(address+uintptr(page), uintptr(size-2*page), windows.MEM_COMMIT, windows.PAGE_READWRITE); err != nil {
		return nil, errors.Join(err, release(whole))
	}
	return whole, nil
}

func release(whole []byte) error {
	return windows.VirtualFree(uintptr(unsafe.Pointer(&whole[0])), 0, windows.MEM_RELEASE)
}
