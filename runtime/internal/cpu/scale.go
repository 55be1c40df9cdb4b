package cpu

import "github.com/kgen/kgen/runtime/abi"

// scaleRows sets row i of dst to factors[i] times that of src: an SpMM with a diagonal.
func scaleRows[C float](w *worker, dst, src plane, factors []C, columns int) {
	compute, diagonal := w.job.compute, take[abi.Row](&w.arena, len(factors))
	for i := range diagonal {
		diagonal[i] = abi.Row{Index: int32(i), First: int32(i), Count: 1}
	}
	kernel := w.job.nearest(abi.Key{Op: abi.OpSpMM, In: src.dtype, Out: compute}, columns)
	result := w.draft(dst, compute, len(factors), columns, false)
	w.spmm = abi.SpMM{
		Rows: diagonal, Col: counting(), Width: columns, Alpha: 1, Dst: result.matrix(),
		W: abi.Matrix{Data: pointer(factors), Stride: compute.Size()}, X: w.stage(src, kernel.In, len(factors), columns).matrix(),
	}
	kernel.Kernel.(func(*abi.SpMM))(&w.spmm)
	w.commit(&result)
}
