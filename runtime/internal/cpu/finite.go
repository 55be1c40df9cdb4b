package cpu

import "github.com/kgen/kgen/runtime/abi"

// finite reports whether no value is NaN or infinite, by their sum of squares. Where that overflows it errs towards no.
func finite[C float](w *worker, values []C) bool {
	if len(values) == 0 {
		return true
	}
	j, squares, all := w.job, take[C](&w.arena, 1), abi.Matrix{Data: pointer(values)}
	w.sddmm = abi.SDDMM{Row: counting()[:1], Col: counting(), Width: len(values), X: all, Y: all, Alpha: 1, Dst: abi.Matrix{Data: pointer(squares)}}
	j.kernel(abi.Key{Op: abi.OpSDDMM, In: j.compute, Out: j.compute}, 0).Kernel.(func(*abi.SDDMM))(&w.sddmm)
	return squares[0]*0 == 0
}
