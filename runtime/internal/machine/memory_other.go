//go:build !linux

package machine

import (
	"math"
	"runtime"
)

func preferHugePages([]byte) {}

// totalMemory returns a bound that no machine of this kind passes.
func totalMemory() uint64 {
	if runtime.GOARCH == "wasm" {
		return math.MaxUint32
	}
	return min(1<<42, math.MaxInt>>1)
}
