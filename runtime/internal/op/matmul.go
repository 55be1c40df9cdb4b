package op

import (
	"slices"

	"github.com/kgen/kgen/runtime/internal/fault"
	"github.com/kgen/kgen/runtime/internal/view"
)

// A Product is Dst = Alpha·A·B + Beta·Dst, over the last two axes. A has all axes of the batch. A B
// without them serves the whole batch, and a Dst without them is the sum over it.
type Product struct {
	Dst, A, B              Operand
	TransposeA, TransposeB bool
	Alpha, Beta            float64
}

// Matrices returns the operands, transposed as the product takes them.
func (p *Product) Matrices(c *Call) (dst, a, b view.View) {
	transposed := func(v view.View, transpose bool) view.View {
		if transpose {
			slices.Reverse(v.Shape[v.Rank-2 : v.Rank])
			slices.Reverse(v.Stride[v.Rank-2 : v.Rank])
		}
		return v
	}
	return c.Views[p.Dst], transposed(c.Views[p.A], p.TransposeA), transposed(c.Views[p.B], p.TransposeB)
}

func (c *Call) matMulShapes() error {
	x, y, result := &c.Views[X], &c.Views[Y], &c.Views[c.result()]
	batch := x.Shape[:max(0, x.Rank-2)]
	switch {
	case x.Rank < 2:
		return fault.New(fault.ErrShape, "x has shape %v, and must be […,M,K]", x.Sizes())
	case y.Rank != 2 && (y.Rank != x.Rank || !slices.Equal(batch, y.Shape[:len(batch)])):
		return fault.New(fault.ErrShape, "y has shape %v, and must be [K,N], or […,K,N] with the first axes of x, which has shape %v", y.Sizes(), x.Sizes())
	case x.Shape[x.Rank-1] != y.Shape[y.Rank-2]:
		return fault.New(fault.ErrShape, "x has %d columns, but y has %d rows", x.Shape[x.Rank-1], y.Shape[y.Rank-2])
	}
	want := x.Shape
	if want[x.Rank-1] = y.Shape[y.Rank-1]; !slices.Equal(result.Shape[:result.Rank], want[:x.Rank]) {
		return fault.New(fault.ErrShape, "%s has shape %v, and must have %v", c.name(c.result()), result.Sizes(), slices.Clone(want[:x.Rank]))
	}
	return nil
}

// lowerMatMul has dx = g·yᵀ and dy = xᵀ·g.
func (c *Call) lowerMatMul(to Backend) {
	if !c.Backward {
		to.Multiply(Product{Dst: Out, A: X, B: Y, Alpha: c.Alpha, Beta: c.Beta})
	}
	if c.Has(DX) {
		to.Multiply(Product{Dst: DX, A: G, B: Y, TransposeB: true, Alpha: c.Alpha, Beta: c.GradientBeta()})
	}
	if c.Has(DY) {
		to.Multiply(Product{Dst: DY, A: X, B: G, TransposeA: true, Alpha: c.Alpha, Beta: c.GradientBeta()})
	}
}
