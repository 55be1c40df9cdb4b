package op

import (
	"math"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/fault"
)

func (c *Call) spmmShapes() error {
	s, heads, width := c.axesOf(X, c.Views[X].Rank != 1 || c.Pattern.Batched || c.Repeated) // a vector gives a vector
	s.rows(c.Pattern.Cols, "columns", heads, width, X, DX)
	s.rows(c.Pattern.Rows, "rows", heads, width, Out, G, Arg)
	s.weights(heads, W, DW)
	s.argFits()
	return s.err
}

func (c *Call) reduceEdgesShapes() error {
	w := &c.Views[X]
	if err := c.Pattern.CheckRows(); err != nil {
		return err
	} else if w.Rank < 1 || w.Rank > 3 {
		return fault.New(fault.ErrShape, "w has shape %v, and must be [E], [E,H] or [E,H,D]", w.Sizes())
	}
	// With no weights to tell them apart, the heads of [E,H] are a width.
	s := shapeChecker{Call: c, batched: c.Pattern.Batched || c.Repeated, headed: w.Rank == 3, wide: w.Rank > 1}
	heads, width := s.sizes(X)
	s.edges(heads, width, X, DX)
	s.rows(c.Pattern.Rows, "rows", heads, width, Out, G, Arg)
	s.argFits()
	return s.err
}

func (c *Call) sddmmShapes() error {
	s, heads, width := c.axesOf(X, true)
	s.rows(c.Pattern.Rows, "rows", heads, width, X, DX)
	if _, yWidth := s.sizes(Y); yWidth != width && s.err == nil && c.Views[Y].Rank == s.rank() {
		return fault.New(fault.ErrShape, "x has width %d, but y has width %d", width, yWidth)
	}
	s.rows(c.Pattern.Cols, "columns", heads, width, Y, DY)
	s.wide = c.Combine != abi.Dot
	s.edges(heads, width, Out, G)
	return s.err
}

func (c *Call) attentionShapes() error {
	s, heads, width := c.axesOf(X, true)
	shared, keyWidth := s.sizes(Y)
	_, valueWidth := s.sizes(V)
	switch {
	case s.err != nil || c.Views[Y].Rank != s.rank():
		shared = heads
	case keyWidth != width:
		return fault.New(fault.ErrShape, "q has width %d, but k has width %d", width, keyWidth)
	case shared != heads && (shared == 0 || heads%shared != 0):
		return fault.New(fault.ErrShape, "q has %d heads, which is no multiple of the %d heads of k", heads, shared)
	}
	s.rows(c.Pattern.Rows, "rows", heads, width, X, DX)
	s.rows(c.Pattern.Cols, "columns", shared, width, Y, DY)
	s.rows(c.Pattern.Cols, "columns", shared, valueWidth, V, DV)
	if s.attended(heads, valueWidth); !c.With(OptScale) && width > 0 {
		c.Scale = 1 / math.Sqrt(float64(width))
	}
	return s.err
}

func (c *Call) gatShapes() error {
	s, heads, width := c.axesOf(V, true)
	s.rows(c.Pattern.Cols, "columns", heads, width, V, DV)
	s.attended(heads, width)
	s.wide = false
	s.rows(c.Pattern.Rows, "rows", heads, 1, X, DX)
	s.rows(c.Pattern.Cols, "columns", heads, 1, Y, DY)
	return s.err
}

// attended checks what attention and GAT share: the result, the bias, the stats and the values of each head.
func (s *shapeChecker) attended(heads, width int) {
	s.rows(s.Pattern.Rows, "rows", heads, width, Out, G)
	s.rows(s.Pattern.Rows, "rows", heads, 2, Stats)
	s.weights(heads, W, DW)
	for _, role := range [...]Operand{Slopes, Sinks, DSinks} {
		if v := &s.Views[role]; s.Has(role) && s.err == nil && (v.Rank != 1 || v.Shape[0] != heads) {
			s.err = fault.New(fault.ErrShape, "%s has shape %v, and must have [%d]", s.name(role), v.Sizes(), heads)
		}
	}
}
