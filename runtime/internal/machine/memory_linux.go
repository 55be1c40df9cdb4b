package machine

import (
	"math"
	"unsafe"

	"golang.org/x/sys/unix"
)

// preferHugePages asks for 2 MiB pages, as NumPy does for its large arrays: a
// gather from small pages misses the TLB on every row.
func preferHugePages(memory []byte) {
	const hugePage = leastHuge / 2
	if len(memory) < leastHuge {
		return
	}
	memory = memory[-uintptr(unsafe.Pointer(&memory[0]))%hugePage:]
	_ = unix.Madvise(memory[:len(memory)&^(hugePage-1)], unix.MADV_HUGEPAGE) // only advice
}

func totalMemory() uint64 {
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) != nil {
		return math.MaxInt >> 1
	}
	return min((uint64(info.Totalram)+uint64(info.Totalswap))*uint64(info.Unit), math.MaxInt>>1) //nolint:unconvert // 32 bits wide on some CPUs
}
