// Package libraries registers other Go libraries as baselines, each behind the
// thinnest adapter that meets the kernel contract.
package libraries

import (
	"math"
	"slices"
	"sync"
	"unsafe"

	"github.com/james-bowman/sparse/blas"
	"github.com/viterin/vek/vek32"

	"github.com/kgen/kgen/runtime/abi"
)

func init() {
	abi.Register(
		abi.Variant{Name: "libraries.softmax_vek", Key: abi.Key{Op: abi.OpSoftmax, In: abi.F32, Out: abi.F32}, Baseline: true, Kernel: softmaxVek},
		abi.Variant{Name: "libraries.spmm_sparse", Key: abi.Key{Op: abi.OpSpMM, In: abi.F64, Out: abi.F64}, Baseline: true, Kernel: spmmSparse},
	)
}

func at[T any](data unsafe.Pointer, offset, n int) []T {
	return unsafe.Slice((*T)(unsafe.Add(data, offset)), n)
}

// softmaxVek is a softmax from the vector routines of github.com/viterin/vek, which has none of its own.
func softmaxVek(a *abi.Softmax) {
	for _, row := range a.Rows {
		if row.Count == 0 {
			continue
		}
		x := at[float32](a.X.Data, int(row.Index)*a.X.Stride+4*int(row.First), int(row.Count))
		dst := at[float32](a.Dst.Data, int(row.Index)*a.Dst.Stride+4*int(row.First), len(x))
		copy(dst, x)
		if a.Scale != 1 {
			vek32.MulNumber_Inplace(dst, float32(a.Scale))
		}
		vek32.SubNumber_Inplace(dst, max(vek32.Max(dst), -math.MaxFloat32))
		// vek is compiled for finite values, and its exp for those that do not underflow.
		if sum := vek32.Sum(dst); sum > -math.MaxFloat32 && vek32.Min(dst) > -87 {
			vek32.Exp_Inplace(dst)
		} else {
			for i, value := range dst {
				dst[i] = float32(math.Exp(float64(value)))
			}
		}
		vek32.MulNumber_Inplace(dst, 1/max(vek32.Sum(dst), 1))
	}
}

// A product is the memory of one call of spmmSparse.
type product struct {
	matrix blas.SparseMatrix
	result []float64
}

var products = sync.Pool{New: func() any { return new(product) }}

// spmmSparse calls Dusmm, the routine behind MulMatMat in github.com/james-bowman/sparse.
// That library has float64 alone, and takes a CSR matrix with int indices.
func spmmSparse(a *abi.SpMM) {
	p := products.Get().(*product)
	defer products.Put(p)
	m := &p.matrix
	m.I, m.J, m.Indptr, m.Ind, m.Data = len(a.Rows), 0, append(m.Indptr[:0], 0), m.Ind[:0], m.Data[:0]
	for _, row := range a.Rows {
		for j, col := range a.Col[len(m.Ind):][:row.Count] {
			m.J, m.Ind = max(m.J, int(col)+1), append(m.Ind, int(col))
			m.Data = append(m.Data, at[float64](a.W.Data, (int(row.First)+j)*a.W.Stride, 1)[0])
		}
		m.Indptr = append(m.Indptr, len(m.Ind))
	}
	p.result = slices.Grow(p.result[:0], m.I*a.Width)[:m.I*a.Width]
	clear(p.result)
	if stride := a.X.Stride / 8; m.J > 0 {
		blas.Dusmm(false, a.Width, a.Alpha, m, at[float64](a.X.Data, 0, (m.J-1)*stride+a.Width), stride, p.result, a.Width)
	}
	for i, row := range a.Rows {
		dst, sums := at[float64](a.Dst.Data, int(row.Index)*a.Dst.Stride, a.Width), p.result[i*a.Width:][:a.Width]
		if a.Beta == 0 {
			copy(dst, sums)
			continue
		}
		for k, sum := range sums {
			dst[k] = sum + a.Beta*dst[k]
		}
	}
}
