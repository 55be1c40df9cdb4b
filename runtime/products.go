package runtime

import "github.com/kgen/kgen/runtime/internal/op"

// SpMM computes
//
//	dst[r] = alpha·reduce(w[e]·x[col[e]] for the edges e of row r) + beta·dst[r].
//
// x has a row for each column of p, and dst one for each row. w is [E], or [E,H]
// with x as [N,H,D]; the zero Tensor stands for ones. An x of [N] gives a vector. dst may overlap neither. It
// takes [Reduce], [Arg], [Alpha] and [Beta].
func SpMM[O, W, T Float](dst Tensor[O], p *Pattern, w Tensor[W], x Tensor[T], opts ...Option) error {
	return MixedSpMM(dst, p, w, x, opts...)
}

// MixedSpMM is [SpMM] with an x that may also be quantized.
func MixedSpMM[O, W Float, T Stored](dst Tensor[O], p *Pattern, w Tensor[W], x Tensor[T], opts ...Option) error {
	return forward(op.SpMM, p).run(&operands{op.Out: dst.view(), op.W: w.view(), op.X: x.view()}, opts)
}

// SpMMGrad computes the gradients of [SpMM].
func SpMMGrad[O, W, T Float](dw Tensor[W], dx Tensor[T], p *Pattern, g Tensor[O], w Tensor[W], x Tensor[T], opts ...Option) error {
	return MixedSpMMGrad(dw, dx, p, g, w, x, opts...)
}

// MixedSpMMGrad computes the gradients of [MixedSpMM].
func MixedSpMMGrad[O, W Float, T Stored](dw Tensor[W], dx Tensor[T], p *Pattern, g Tensor[O], w Tensor[W], x Tensor[T], opts ...Option) error {
	return backward(op.SpMM, p).run(&operands{op.DW: dw.view(), op.DX: dx.view(), op.G: g.view(), op.W: w.view(), op.X: x.view()}, opts)
}

// Aggregate is [SpMM] with no weights.
func Aggregate[O, T Float](dst Tensor[O], p *Pattern, x Tensor[T], opts ...Option) error {
	return MixedSpMM(dst, p, Tensor[O]{}, x, opts...)
}

// MixedAggregate is [MixedSpMM] with no weights.
func MixedAggregate[O Float, T Stored](dst Tensor[O], p *Pattern, x Tensor[T], opts ...Option) error {
	return MixedSpMM(dst, p, Tensor[O]{}, x, opts...)
}

// AggregateGrad computes the gradient of [Aggregate].
func AggregateGrad[O, T Float](dx Tensor[T], p *Pattern, g Tensor[O], x Tensor[T], opts ...Option) error {
	return SpMMGrad(Tensor[T]{}, dx, p, g, Tensor[T]{}, x, opts...)
}

// ReduceEdges computes
//
//	dst[r] = alpha·reduce(w[e] for the edges e of row r) + beta·dst[r].
//
// w is [E], [E,H] or [E,H,D]. dst has the pattern's rows in place of E, after B
// if it is a batch, and may not overlap w. It takes the options of [SpMM].
func ReduceEdges[O, T Float](dst Tensor[O], p *Pattern, w Tensor[T], opts ...Option) error {
	return forward(op.ReduceEdges, p).run(&operands{op.Out: dst.view(), op.X: w.view()}, opts)
}

// ReduceEdgesGrad computes the gradient of [ReduceEdges].
func ReduceEdgesGrad[O, T Float](dw Tensor[T], p *Pattern, g Tensor[O], w Tensor[T], opts ...Option) error {
	return backward(op.ReduceEdges, p).run(&operands{op.DX: dw.view(), op.G: g.view(), op.X: w.view()}, opts)
}

// SDDMM computes, for each edge e,
//
//	dst[e] = alpha·combine(x[row[e]], y[col[e]]) + beta·dst[e].
//
// By [Dot], dst is [E] or [E,H]; the other combinations add the width. Padding
// gets 0. x may be y, and dst may overlap neither. It takes [Combine], [Alpha] and [Beta].
func SDDMM[O, T Float](dst Tensor[O], p *Pattern, x, y Tensor[T], opts ...Option) error {
	return forward(op.SDDMM, p).run(&operands{op.Out: dst.view(), op.X: x.view(), op.Y: y.view()}, opts)
}

// SDDMMGrad computes the gradients of [SDDMM].
func SDDMMGrad[O, T Float](dx, dy Tensor[T], p *Pattern, g Tensor[O], x, y Tensor[T], opts ...Option) error {
	return backward(op.SDDMM, p).run(&operands{op.DX: dx.view(), op.DY: dy.view(), op.G: g.view(), op.X: x.view(), op.Y: y.view()}, opts)
}
