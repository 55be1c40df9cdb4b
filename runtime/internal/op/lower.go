package op

import (
	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/sparse"
)

// A Backend plans steps on one device, to run in the order in which it is given them.
type Backend interface {
	// Convert copies X to Out.
	Convert()
	// Zero clears an operand.
	Zero(Operand)
	Normalize(Normalization)
	Reduce(Reduction)
	Sample(Sampling)
	Multiply(Product)
	Pass(Pass)
	// Attend chooses a way to run attention or GAT. Backward, it gives that way's [Sweeps] to [Call.LowerGradient].
	Attend()
}

// A Normalization is the call's softmax, or from G its gradient: Dst = Scale·that + Beta·Dst, with a Beta of 0 or 1.
// Dst is summed over the axes where its stride is 0.
type Normalization struct {
	Dst, X, Bias Operand // the X of a gradient is the forward result
	Scale, Beta  float64
}

// A Reduction takes edges to rows: Dst[r] = Alpha·reduce(W[e]·X[col[e]]) + Beta·Dst[r].
type Reduction struct {
	Pattern     *sparse.Pattern
	Dst, W, X   Operand
	By          abi.Reduce
	Alpha, Beta float64
	// Arg records the edges that won. If the call has no Arg, the step has no Dst, and the backend keeps one for the steps to come.
	Arg Operand
	// FromEdges says that X is edge values, and the term is X[e] combined with each of the Factors.
	FromEdges bool
	Factors   [3]Factor
	Share     Share // of X
}

// A Factor is rows that an edge's column, or its own row, picks from.
type Factor struct {
	Rows   Operand
	By     abi.Combine
	OwnRow bool
}

// A Sampling takes rows to the edges of the call's pattern: Dst[e] = Alpha·combine(X[row[e]], Y[col[e]]) + Beta·Dst[e].
// A dot product is also summed over the heads and repeats that Dst lacks. With no Y, the term is X[row[e]].
type Sampling struct {
	Dst, X, Y   Operand
	By          abi.Combine
	Alpha, Beta float64
	Share       Share // of X
}

// Share says what each edge of a row of the call's pattern gets of that row's gradient.
type Share uint8

// The shares.
const (
	Whole    Share = iota // as in a sum
	ByDegree              // an equal part, as in a mean
	ToWinner              // the elements for which Arg names the edge
)

var shares = [...]Share{abi.Sum: Whole, abi.Mean: ByDegree, abi.Max: ToWinner, abi.Min: ToWinner}

// GradientBeta returns what a gradient's old value is multiplied by.
func (c *Call) GradientBeta() float64 {
	if c.With(OptAccumulate) {
		return 1
	}
	return 0
}

// Lower gives a backend the steps of a checked call.
func (c *Call) Lower(to Backend) {
	if c.present&c.outputs() != 0 {
		kinds[c.Kind].lower(c, to)
	}
}

func (c *Call) lowerAttention(to Backend) { to.Attend() }

func (c *Call) lowerSoftmax(to Backend) {
	if !c.Backward {
		to.Normalize(Normalization{Dst: Out, X: X, Bias: W, Scale: c.Scale})
		return
	}
	switch beta := c.GradientBeta(); { // the bias comes first, since dx may be g or y
	case !c.Has(DW):
	case c.Views[Out].Len() > 0:
		to.Normalize(Normalization{Dst: DW, X: Out, Scale: 1, Beta: beta})
	case beta == 0:
		to.Zero(DW)
	}
	if c.Has(DX) {
		to.Normalize(Normalization{Dst: DX, X: Out, Scale: c.Scale, Beta: c.GradientBeta()})
	}
}

// lowerSpMM has dx[c] = Σ w[e]·g[row[e]] over the edges of column c, and dw[e] = g[row[e]]·x[col[e]].
func (c *Call) lowerSpMM(to Backend) {
	forward := Reduction{Pattern: c.Pattern, W: W, X: X, By: c.Reduce, Alpha: c.Alpha, Arg: Arg, FromEdges: c.Kind == ReduceEdges}
	if !c.Backward {
		forward.Dst, forward.Beta, forward.Arg = Out, c.Beta, c.given(Arg)
		to.Reduce(forward)
		return
	}
	share, beta := shares[c.Reduce], c.GradientBeta()
	if share == ToWinner && !c.Has(Arg) {
		to.Reduce(forward)
	}
	if c.Kind == ReduceEdges {
		to.Sample(Sampling{Dst: DX, X: G, Alpha: c.Alpha, Beta: beta, Share: share})
		return
	}
	if c.Has(DX) {
		to.Reduce(Reduction{Pattern: c.Pattern.T(), Dst: DX, W: W, X: G, Alpha: c.Alpha, Beta: beta, Share: share})
	}
	if c.Has(DW) {
		to.Sample(Sampling{Dst: DW, X: G, Y: X, By: abi.Dot, Alpha: c.Alpha, Beta: beta, Share: share})
	}
}

// lowerSDDMM sums g[e] times the derivative of the combination, by rows for dx and by columns for dy.
func (c *Call) lowerSDDMM(to Backend) {
	if !c.Backward {
		to.Sample(Sampling{Dst: Out, X: X, Y: Y, By: c.Combine, Alpha: c.Alpha, Beta: c.Beta})
		return
	}
	dx := Reduction{Pattern: c.Pattern, Dst: DX, X: G, FromEdges: true, Alpha: c.Alpha, Beta: c.GradientBeta()}
	dy := dx
	dy.Pattern, dy.Dst = c.Pattern.T(), DY
	switch c.Combine {
	case abi.Dot:
		dx.W, dx.X, dx.FromEdges = G, Y, false
		dy.W, dy.X, dy.FromEdges = G, X, false
	case abi.Sub:
		dy.Alpha = -c.Alpha
	case abi.Mul:
		dx.Factors[0], dy.Factors[0] = Factor{Rows: Y, By: abi.Mul}, Factor{Rows: X, By: abi.Mul}
	case abi.Div: // ∂(x/y) = ∂x/y - ∂y·x/y/y
		own := Factor{Rows: Y, By: abi.Div, OwnRow: true}
		dx.Factors[0] = Factor{Rows: Y, By: abi.Div}
		dy.Factors, dy.Alpha = [...]Factor{{Rows: X, By: abi.Mul}, own, own}, -c.Alpha
	}
	if c.Has(DX) {
		to.Reduce(dx)
	}
	if c.Has(DY) {
		to.Reduce(dy)
	}
}
