package train

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"

	"github.com/kgen/kgen/runtime"
)

// A Matrix is row-major memory that gonum and kgen both work on, with no copy.
type Matrix struct{ blas32.General }

// NewMatrix returns a matrix of zeros.
func NewMatrix(rows, cols int) Matrix {
	return Matrix{blas32.General{Rows: rows, Cols: cols, Stride: cols, Data: runtime.Make[float32](rows, cols).Data()}}
}

// Tensor returns the matrix as [rows, cols].
func (m Matrix) Tensor() runtime.Tensor[float32] { return runtime.View(m.Data, m.Rows, m.Cols) }

// Heads returns the matrix as [rows, heads, cols/heads].
func (m Matrix) Heads(heads int) runtime.Tensor[float32] {
	return runtime.View(m.Data, m.Rows, heads, m.Cols/heads)
}

func (m Matrix) row(i int) []float32 { return m.Data[i*m.Stride:][:m.Cols] }

// Linear computes y = x·wᵀ. With a row of w for each of a few outputs, gonum's inner loops are long.
func Linear(y, x Matrix, w *Param) {
	blas32.Gemm(blas.NoTrans, blas.Trans, 1, x.General, w.Value.General, 0, y.General)
}

// LinearGrad computes the gradients of Linear: dx = g·w, and gᵀ·x for w.
func LinearGrad(dx, g, x Matrix, w *Param) {
	blas32.Gemm(blas.NoTrans, blas.NoTrans, 1, g.General, w.Value.General, 0, dx.General)
	blas32.Gemm(blas.Trans, blas.NoTrans, 1, g.General, x.General, 0, w.Grad.General)
}
