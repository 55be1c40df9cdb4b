package runtime

import (
	"slices"
	"unsafe"

	"github.com/kgen/kgen/internal/quantized"
	"github.com/kgen/kgen/runtime/internal/op"
)

// Quantized is a quantized dtype that kgen generated, such as [Q8_0]. A value of it is one byte, and the
// last axis of a tensor runs over the bytes of a row, which must be adjacent. They need no alignment.
//
// [MixedConvert] quantizes and dequantizes. [MixedSpMM], [MixedSDDMM] and [MixedAttention] read such rows in place.
// Their other operands are float32, and only those have gradients.
type Quantized interface{ ~struct{ Byte uint8 } }

// Stored is what the rows can be that edges gather from.
type Stored interface{ Float | Quantized }

// ViewBytes is [View] for rows that are quantized already. The last size counts the bytes of one.
func ViewBytes[Q Quantized](data []byte, shape ...int) Tensor[Q] {
	return View(unsafe.Slice((*Q)(unsafe.Pointer(unsafe.SliceData(data))), len(data)), shape...)
}

// MakeQuantized returns room for the rows of a tensor of floats that has some shape. All its bytes are 0.
func MakeQuantized[Q Quantized](shape ...int) Tensor[Q] {
	t := shaped[Q](shape)
	v, last := t.view(), len(shape)-1
	if v.Err != nil {
		return t
	}
	if last < 0 || v.Type.Quantized == nil {
		v.Fail(ErrShape, "a quantized tensor needs a quantized dtype and an axis for its rows, and has %v and the shape %v", v.Type, v.Sizes())
		return t
	}
	if err := quantized.CheckWidth(v.Type, shape[last]); err != nil {
		v.Fail(ErrShape, "%v", err)
		return t
	}
	return Make[Q](slices.Concat(shape[:last], []int{v.Type.Quantized.Bytes(shape[last])})...)
}

// MixedSDDMM is [SDDMM] of float32 with a y that is narrow or quantized.
func MixedSDDMM[T Stored](dst Tensor[float32], p *Pattern, x Tensor[float32], y Tensor[T], opts ...Option) error {
	return forward(op.SDDMM, p).run(&operands{op.Out: dst.view(), op.X: x.view(), op.Y: y.view()}, opts)
}

// MixedSDDMMGrad computes the gradients of [MixedSDDMM].
func MixedSDDMMGrad[T Stored](dx Tensor[float32], dy Tensor[T], p *Pattern, g, x Tensor[float32], y Tensor[T], opts ...Option) error {
	return backward(op.SDDMM, p).run(&operands{op.DX: dx.view(), op.DY: dy.view(), op.G: g.view(), op.X: x.view(), op.Y: y.view()}, opts)
}

// MixedAttention is [Attention] of float32 queries with keys and values that are narrow or quantized.
func MixedAttention[T Stored](dst Tensor[float32], p *Pattern, q Tensor[float32], k, v Tensor[T], opts ...Option) error {
	return forward(op.Attention, p).run(&operands{op.Out: dst.view(), op.X: q.view(), op.Y: k.view(), op.V: v.view()}, opts)
}

// MixedAttentionGrad computes the gradients of [MixedAttention].
func MixedAttentionGrad[T Stored](dq Tensor[float32], dk, dv Tensor[T], p *Pattern, g, out, q Tensor[float32], k, v Tensor[T], opts ...Option) error {
	return backward(op.Attention, p).run(&operands{
		op.DX: dq.view(), op.DY: dk.view(), op.DV: dv.view(), op.G: g.view(), op.Out: out.view(), op.X: q.view(), op.Y: k.view(), op.V: v.view(),
	}, opts)
}
