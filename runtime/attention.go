package runtime

import "github.com/kgen/kgen/runtime/internal/op"

// Attention computes, over the edges e of each row r and with no array of scores,
//
//	dst[r] = Σ softmax(score)[e]·v[col[e]],  score[e] = scale·q[r]·k[col[e]] + bias[e].
//
// v may have another width than q and k. k and v may have fewer heads than q, and
// consecutive heads of q then share one. The rules of [Softmax] for empty rows,
// -Inf and NaN hold. q, k and v may overlap each other, but not dst. It takes
// [Scale], a score such as [Softcap], [Bias], [ALiBi], [SinkLogits], [Dropout] and [Stats].
func Attention[O, T Float](dst Tensor[O], p *Pattern, q, k, v Tensor[T], opts ...Option) error {
	return forward(op.Attention, p).run(&operands{op.Out: dst.view(), op.X: q.view(), op.Y: k.view(), op.V: v.view()}, opts)
}

// AttentionGrad computes the gradients of [Attention], whose result was out. It also
// takes [ScoreGrad], [BiasGrad], [SinkLogitsGrad] and [Accumulate].
func AttentionGrad[O, T Float](dq, dk, dv Tensor[T], p *Pattern, g, out Tensor[O], q, k, v Tensor[T], opts ...Option) error {
	return backward(op.Attention, p).run(&operands{
		op.DX: dq.view(), op.DY: dk.view(), op.DV: dv.view(), op.G: g.view(), op.Out: out.view(), op.X: q.view(), op.Y: k.view(), op.V: v.view(),
	}, opts)
}

// GAT is [Attention] with the scores of a graph attention network:
//
//	score[e] = LeakyReLU(q[r] + k[col[e]] + bias[e]).
//
// v is [N,H,D], and q and k are [M,H] and [N,H]. It takes [Slope], [Bias], [ALiBi], [Dropout] and [Stats].
func GAT[O, W, T Float](dst Tensor[O], p *Pattern, q, k Tensor[W], v Tensor[T], opts ...Option) error {
	return forward(op.GAT, p).run(&operands{op.Out: dst.view(), op.X: q.view(), op.Y: k.view(), op.V: v.view()}, opts)
}

// GATGrad computes the gradients of [GAT], whose result was out. It also takes [BiasGrad] and [Accumulate].
func GATGrad[O, W, T Float](dq, dk Tensor[W], dv Tensor[T], p *Pattern, g, out Tensor[O], q, k Tensor[W], v Tensor[T], opts ...Option) error {
	return backward(op.GAT, p).run(&operands{
		op.DX: dq.view(), op.DY: dk.view(), op.DV: dv.view(), op.G: g.view(), op.Out: out.view(), op.X: q.view(), op.Y: k.view(), op.V: v.view(),
	}, opts)
}
