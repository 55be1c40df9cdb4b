package run

import (
	"fmt"
	"math"
	"slices"

	"github.com/kgen/kgen/runtime"
)

func (c *calls[T]) softmax() {
	x, y, dim := c.input("x"), c.output("out", c.shape("x")), c.Dim
	g, dx := c.input("grad"), c.gradient("x")
	c.both(c.keep())
	c.bias()
	c.warnOfLostInfinity("x")
	c.forward.call = func(_ *runtime.Pattern, opts options) error { return runtime.Softmax(y, x, dim, opts...) }
	c.backward.call = func(_ *runtime.Pattern, opts options) error { return runtime.SoftmaxGrad(dx, g, y, dim, opts...) }
}

func (c *calls[T]) sparseSoftmax() {
	x, y := c.input("x"), c.output("out", c.shape("x"))
	g, dx := c.input("grad"), c.gradient("x")
	if c.sparseGrad() {
		g = c.projectedGrad()
	}
	c.both(runtime.EdgeAxis(c.Dim))
	c.warnOfLostInfinity("x")
	c.forward.call = func(p *runtime.Pattern, opts options) error { return runtime.SparseSoftmax(y, p, x, opts...) }
	c.backward.call = func(p *runtime.Pattern, opts options) error { return runtime.SparseSoftmaxGrad(dx, p, g, y, opts...) }
}

func (c *calls[T]) spmm() { bindSpMM(c, c.input, c.gradient) }

// A source gives the tensor of a flag's array, or of its gradient.
type source[S runtime.Stored] func(flag string) runtime.Tensor[S]

func bindSpMM[T runtime.Float, S runtime.Stored](c *calls[T], rows, gradient source[S]) {
	shape := c.withRows("x")
	x, w, out := rows("x"), c.input("w"), c.output("out", shape)
	g, dx, dw := c.input("grad"), gradient("x"), c.gradient("w")
	if c.W == "" && !c.Unweighted && slices.ContainsFunc(c.samples, (*sample).weighted) {
		w = onDevice(c.workspace, storedValues[T](c.workspace, c.samples))
		if c.Grad != "" {
			dw = c.output("dw", w.Shape())
		}
	}
	c.reduction(shape)
	c.forward.call = func(p *runtime.Pattern, opts options) error { return runtime.MixedSpMM(out, p, w, x, opts...) }
	c.backward.call = func(p *runtime.Pattern, opts options) error {
		return runtime.MixedSpMMGrad(dw, dx, p, g, w, x, opts...)
	}
}

// reduction binds --reduce, for a result of some shape.
func (c *calls[T]) reduction(shape []int) {
	c.both(runtime.Reduce(c.Reduce))
	if c.Grad != "" && (c.Reduce == runtime.Max || c.Reduce == runtime.Min) {
		c.both(runtime.Arg(zeros[int32](c.workspace, "the winning edges", shape)))
	}
}

func (c *calls[T]) sddmm() {
	bindSDDMM(c, c.input, c.gradient, runtime.SDDMM[T, T], runtime.SDDMMGrad[T, T])
}

func bindSDDMM[T runtime.Float, S runtime.Stored](
	c *calls[T], rows, gradient source[S],
	forward func(dst runtime.Tensor[T], p *runtime.Pattern, x runtime.Tensor[T], y runtime.Tensor[S], opts ...runtime.Option) error,
	backward func(dx runtime.Tensor[T], dy runtime.Tensor[S], p *runtime.Pattern, g, x runtime.Tensor[T], y runtime.Tensor[S], opts ...runtime.Option) error,
) {
	shape := c.withEdges("x")
	if c.Combine == runtime.Dot && len(shape) > 1 {
		shape = shape[:len(shape)-1]
	}
	x, y, out := c.input("x"), rows("y"), c.output("out", shape)
	g, dx, dy := c.input("grad"), c.gradient("x"), gradient("y")
	c.oldValues(&out)
	c.both(runtime.Combine(c.Combine))
	c.forward.call = func(p *runtime.Pattern, opts options) error { return forward(out, p, x, y, opts...) }
	c.backward.call = func(p *runtime.Pattern, opts options) error { return backward(dx, dy, p, g, x, y, opts...) }
}

// oldValues puts --w into the result before each call.
func (c *calls[T]) oldValues(out *runtime.Tensor[T]) {
	if shape := out.Shape(); c.W != "" {
		if got := c.shape("w"); !slices.Equal(got, shape) {
			c.ok(fmt.Errorf("%s: --w has shape %v, but the result that it is added to has %v", c.W, got, shape))
		}
		old := rounded[T](c.workspace, "w")
		c.forward.restore = func() error {
			*out = overwritten(c.workspace, *out, old)
			c.results[0].tensor = *out
			return c.err
		}
	}
}

func (c *calls[T]) matMul() {
	shape := withSize(c.shape("x"), len(c.shape("x"))-1, max(0, c.along("y", -1)))
	x, y, out := c.input("x"), c.input("y"), c.output("out", shape)
	g, dx, dy := c.input("grad"), c.gradient("x"), c.gradient("y")
	c.forward.call = func(_ *runtime.Pattern, opts options) error { return runtime.MatMul(out, x, y, opts...) }
	c.backward.call = func(_ *runtime.Pattern, opts options) error { return runtime.MatMulGrad(dx, dy, g, x, y, opts...) }
}

func (c *calls[T]) attention() {
	bindAttention(c, c.attentionShape(), c.input, c.gradient, runtime.Attention[T, T], runtime.AttentionGrad[T, T])
	c.scoreAndSinks()
}

// attentionShape returns the shape of attention's result.
func (c *calls[T]) attentionShape() []int {
	shape := c.withRows("q")
	if v := c.shape("v"); len(v) > 0 {
		shape = withSize(shape, len(shape)-1, v[len(v)-1])
	}
	return shape
}

func (c *calls[T]) scoreAndSinks() {
	c.score()
	c.both(runtime.SinkLogits(c.input("sinks")))
	c.backward.add(runtime.SinkLogitsGrad(c.gradient("sinks")))
}

func (c *calls[T]) gat() {
	bindAttention(c, c.withRows("v"), c.input, c.gradient, runtime.GAT[T, T, T], runtime.GATGrad[T, T, T])
	c.warnOfLostInfinity("q", "k")
}

// bindAttention binds what attention and GAT share, which is all but the score.
func bindAttention[T runtime.Float, S runtime.Stored](
	c *calls[T], shape []int, rows, gradient source[S],
	forward func(dst runtime.Tensor[T], p *runtime.Pattern, q runtime.Tensor[T], k, v runtime.Tensor[S], opts ...runtime.Option) error,
	backward func(dq runtime.Tensor[T], dk, dv runtime.Tensor[S], p *runtime.Pattern, g, out, q runtime.Tensor[T], k, v runtime.Tensor[S], opts ...runtime.Option) error,
) {
	q, k, v, out := c.input("q"), rows("k"), rows("v"), c.output("out", shape)
	g, dq, dk, dv := c.input("grad"), c.gradient("q"), gradient("k"), gradient("v")
	c.bias()
	if c.Dtype == "f64" {
		c.both(slopesAndStats[float64](c.workspace, shape))
	} else {
		c.both(slopesAndStats[float32](c.workspace, shape))
	}
	c.forward.call = func(p *runtime.Pattern, opts options) error { return forward(out, p, q, k, v, opts...) }
	c.backward.call = func(p *runtime.Pattern, opts options) error { return backward(dq, dk, dv, p, g, out, q, k, v, opts...) }
}

// slopesAndStats returns the options whose tensors have the compute type C.
func slopesAndStats[C float32 | float64](w *workspace, result []int) (slopes, stats runtime.Option) {
	if w.ALiBi != "" {
		slopes = runtime.ALiBi(onDevice(w, rounded[C](w, "alibi")))
	}
	if w.Grad != "" {
		stats = runtime.Stats(zeros[C](w, "the rows' statistics", withSize(result, len(result)-1, 2)))
	}
	return slopes, stats
}

// bias binds --bias and its gradient. A bias of -Inf leaves an entry out, so it stays in f32 where T would lose that.
func (c *calls[T]) bias() {
	if c.Bias != "" && !keepsInfinity[T]() {
		c.both(runtime.Bias(onDevice(c.workspace, rounded[float32](c.workspace, "bias"))))
	} else {
		c.both(runtime.Bias(c.input("bias")))
	}
	c.backward.add(runtime.BiasGrad(c.gradient("bias")))
}

// warnOfLostInfinity warns of a -Inf that T loses in the arrays of some flags, where it would leave an entry out of a softmax.
func (c *calls[T]) warnOfLostInfinity(flags ...string) {
	for _, flag := range flags {
		if keepsInfinity[T]() || c.err != nil {
			return
		}
		if values, err := c.arrays[flag].Float32s(); c.ok(err) && slices.Contains(values, float32(math.Inf(-1))) {
			c.warnf("--%s holds -Inf, which %s lacks, so those entries still take part; leave them out of the pattern, or use another --dtype", flag, c.Dtype)
		}
	}
}

func (c *calls[T]) keep() runtime.Option {
	if c.Keep == "" {
		return runtime.Option{}
	}
	return runtime.Keep(onDevice(c.workspace, rounded[bool](c.workspace, "keep")))
}

// projectedGrad brings the values of a sparse --grad to the edges of the pattern.
func (c *calls[T]) projectedGrad() runtime.Tensor[T] {
	source, edges := c.readMatrix("grad", c.Grad, c.samples[0].size), c.pattern.Edges()
	switch {
	case c.err != nil:
	case !source.weighted():
		c.ok(fmt.Errorf("%s: a gradient needs values, and this file has only a pattern", c.Grad))
	case product(c.shape("x")...) != edges:
		c.ok(fmt.Errorf("%s: a sparse gradient has one value for each of the pattern's %d edges, but --x has shape %v", c.Grad, edges, c.shape("x")))
	}
	from := c.firstBuild([]*sample{source})
	if c.err != nil || !c.reserve("the projection of "+c.Grad, edges+from.Edges(), bytesPerMatch) {
		return runtime.Tensor[T]{}
	}
	values, g := storedValues[T](c.workspace, []*sample{source}), onHost[T](c.workspace, "--grad", c.shape("x")...)
	if c.err == nil {
		if err := runtime.Project(g.Reshape(edges), c.pattern, values, from); err != nil {
			c.ok(fmt.Errorf("%s: %w", c.Grad, err))
		}
	}
	return onDevice(c.workspace, g)
}
