package runtime

import "github.com/kgen/kgen/runtime/internal/op"

// Softmax computes softmax(scale·x + bias) along dim, over the kept entries. dst has
// x's shape, and may be x. It takes [Keep], [Mask], [Bias], [Scale] and [Log].
//
// An entry that is left out gives 0, whatever it holds, and so does all of a row
// with nothing kept or only -Inf; with Log they give -Inf. A kept NaN or +Inf makes
// the kept entries of its own row NaN.
func Softmax[O, T Float](dst Tensor[O], x Tensor[T], dim int, opts ...Option) error {
	c := forward(op.Softmax, nil)
	c.Axis = dim
	return c.run(&operands{op.Out: dst.view(), op.X: x.view()}, opts)
}

// SoftmaxGrad computes the gradient of [Softmax] from its result y. dx may be g or y.
// It also takes [BiasGrad] and [Accumulate].
func SoftmaxGrad[O, T Float](dx Tensor[T], g, y Tensor[O], dim int, opts ...Option) error {
	c := backward(op.Softmax, nil)
	c.Axis = dim
	return c.run(&operands{op.DX: dx.view(), op.G: g.view(), op.Out: y.view()}, opts)
}

// SparseSoftmax computes a softmax over the edges of each row of p, by the rules of
// [Softmax]. One axis of x runs over the edges, and the others are heads. dst has
// x's shape, and may be x. Padding is left out. It takes [EdgeAxis] and [Log].
func SparseSoftmax[O, T Float](dst Tensor[O], p *Pattern, x Tensor[T], opts ...Option) error {
	return forward(op.SparseSoftmax, p).run(&operands{op.Out: dst.view(), op.X: x.view()}, opts)
}

// SparseSoftmaxGrad computes the gradient of [SparseSoftmax] from its result y. dx
// may be g or y. A g that has another pattern goes through [Project] first.
func SparseSoftmaxGrad[O, T Float](dx Tensor[T], p *Pattern, g, y Tensor[O], opts ...Option) error {
	return backward(op.SparseSoftmax, p).run(&operands{op.DX: dx.view(), op.G: g.view(), op.Out: y.view()}, opts)
}
