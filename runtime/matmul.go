package runtime

import "github.com/kgen/kgen/runtime/internal/op"

// MatMul computes the dense product
//
//	dst = alpha·x·y + beta·dst.
//
// x is […,M,K], y is […,K,N] or one [K,N] for the whole batch, and dst is […,M,N]. A
// transpose is a view from [Tensor.Permute]. dst may overlap neither operand. It takes [Alpha]
// and [Beta], and runs on the CPU only.
func MatMul[O, T Float](dst Tensor[O], x, y Tensor[T], opts ...Option) error {
	return forward(op.MatMul, nil).run(&operands{op.Out: dst.view(), op.X: x.view(), op.Y: y.view()}, opts)
}

// MatMulGrad computes the gradients of [MatMul].
func MatMulGrad[O, T Float](dx, dy Tensor[T], g Tensor[O], x, y Tensor[T], opts ...Option) error {
	return backward(op.MatMul, nil).run(&operands{op.DX: dx.view(), op.DY: dy.view(), op.G: g.view(), op.X: x.view(), op.Y: y.view()}, opts)
}
