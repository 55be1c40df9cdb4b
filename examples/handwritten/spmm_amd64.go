//go:build !purego && !noasm

package handwritten

import (
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
)

func init() {
	abi.Register(abi.Variant{
		Name:     "example.com/handwritten.spmm32",
		Key:      abi.Key{Op: abi.OpSpMM, Target: abi.AVX2, In: abi.F32, Out: abi.F32},
		Dim:      32,
		Baseline: true, // to have runtime.SpMM pick it, put Priority: 2 here
		Kernel:   spmm32,
	})
}

// spmm32 computes Dst = Alpha·Σ W·X + Beta·Dst for each row of a block.
func spmm32(a *abi.SpMM) {
	cols := a.Col
	for _, row := range a.Rows {
		dst := unsafe.Add(a.Dst.Data, int(row.Index)*a.Dst.Stride)
		weights := abi.Matrix{Stride: a.W.Stride}
		if row.Count > 0 { // else First may be past the weights, and Go allows no such pointer
			weights.Data = unsafe.Add(a.W.Data, int(row.First)*a.W.Stride)
		}
		sumRow(dst, cols[:row.Count], weights, a.X, float32(a.Alpha), float32(a.Beta))
		cols = cols[row.Count:]
	}
}

//go:noescape
func sumRow(dst unsafe.Pointer, cols []int32, w, x abi.Matrix, alpha, beta float32)
