//go:build race

package cpu

import (
	"runtime"
	"unsafe"

	"github.com/kgen/kgen/runtime/internal/op"
)

// annotateRaces tells the race detector, which does not see assembly, what a call reads and writes.
func annotateRaces(call *op.Call) {
	for role := range op.Operands {
		v := &call.Views[role]
		if v.Len() == 0 {
			continue
		}
		var loops nest
		for i, size := range v.Shape[:v.Rank] {
			if v.Stride[i] != 0 {
				loops.add(axis{size, offsets{v.Stride[i]}})
			}
		}
		loops.merge()
		run := v.Type.Size()
		if loops.innermost().stride[0] == run {
			run *= loops.pop().size
		}
		for round := range loops.count() {
			if start := unsafe.Add(v.Data, loops.at(round)[0]); call.Writes(role) {
				runtime.RaceWriteRange(start, run)
			} else {
				runtime.RaceReadRange(start, run)
			}
		}
	}
}
