package op

import (
	"slices"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/fault"
	"github.com/kgen/kgen/runtime/internal/sparse"
)

// A Pass evaluates the call's message, or some of its gradients, at every edge: see [abi.Propagate].
// An edge value whose width is 1 stands for all channels, and as a result is summed over them.
type Pass struct {
	Op         abi.Op
	Transposed bool
	Pattern    *sparse.Pattern // that is walked by rows
	// Results is None where one is not wanted, or is another pass's. A forward pass has the first alone.
	Results     [abi.MaxVariables]Result
	By          abi.Reduce
	Alpha, Beta float64
	// Arg records the edges that won. If the call has no Arg, the pass has no result, and the backend keeps one for the passes to come.
	Arg   Operand
	Share Share // of G
}

// A Result is where a pass leaves a value.
type Result struct {
	Operand
	Place abi.Place // as the pass sees it
	// Computed says that the pass's kernel has this result, wanted or not.
	Computed bool
}

// Form returns Transposed, if the pass is.
func (p *Pass) Form() abi.Form {
	if p.Transposed {
		return abi.Transposed
	}
	return 0
}

// hasMessage reports whether the call's formula is a message.
func (c *Call) hasMessage() bool { return c.Kind == Propagate || c.Kind == ApplyEdges }

// Lead returns the first input in row or col, which gives a message its heads and its width.
func (c *Call) Lead() Operand {
	return Input + Operand(slices.IndexFunc(c.Formula.Arrays, func(a abi.Array) bool { return a.Place <= abi.InCol }))
}

// ResultPlace returns where Out and G live.
func (c *Call) ResultPlace() abi.Place {
	if c.Kind == ApplyEdges {
		return abi.InEdge
	}
	return abi.InRow
}

// lowerMessage takes the gradients in two passes at most: over the pattern, and over its transpose.
func (c *Call) lowerMessage(to Backend) {
	pass, backward := Pass{Op: abi.OpPropagate, Pattern: c.Pattern, By: c.Reduce, Alpha: c.Alpha}, abi.OpPropagateGrad
	if c.Kind == ApplyEdges {
		pass.Op, backward = abi.OpApplyEdges, abi.OpApplyEdgesGrad
	}
	pass.Results[0] = Result{None, c.ResultPlace(), true}
	switch {
	case !c.Backward:
		pass.Results[0].Operand, pass.Beta, pass.Arg = Out, c.Beta, c.given(Arg)
		to.Pass(pass)
		return
	case c.Reduce >= abi.Max && !c.Has(Arg):
		pass.Arg = Arg
		to.Pass(pass)
	}
	for _, transposed := range [...]bool{false, true} {
		pass = Pass{Op: backward, Transposed: transposed, Pattern: c.Pattern, Alpha: c.Alpha, Beta: c.GradientBeta(), Share: shares[c.Reduce]}
		wanted := false
		for i, input := range c.Formula.Arrays {
			r := &pass.Results[i]
			if r.Place, r.Computed = input.Place.Seen(pass.Form()), c.Formula.ByColumns(i) == transposed; r.Computed && c.Has(DInput+Operand(i)) {
				r.Operand, wanted = DInput+Operand(i), true
			}
		}
		if wanted && transposed {
			pass.Pattern = c.Pattern.T()
		}
		if wanted {
			to.Pass(pass)
		}
	}
}

func (c *Call) messageShapes() error {
	s, heads, width := c.axesOf(c.Lead(), true)
	for i, input := range c.Formula.Arrays {
		role, gradient := Input+Operand(i), DInput+Operand(i)
		switch _, ownWidth := s.sizes(role); {
		case input.Place == abi.InRow:
			s.rows(c.Pattern.Rows, "rows", heads, width, role, gradient)
		case input.Place == abi.InCol:
			s.rows(c.Pattern.Cols, "columns", heads, width, role, gradient)
		case input.Place == abi.InEdge && ownWidth == 1:
			s.edges(heads, 1, role, gradient)
		case input.Place == abi.InEdge:
			s.edges(heads, width, role, gradient)
		default:
			s.shared(heads, width, role, gradient)
		}
	}
	if c.Kind == Propagate {
		s.rows(c.Pattern.Rows, "rows", heads, width, Out, G, Arg)
		s.argFits()
	} else {
		s.wide = c.With(OptElementwise)
		s.edges(heads, width, Out, G)
	}
	return s.err
}

// shared checks operands of [D] or [H,D]. They become [1,1,H,D], where H is 1 if the heads share them.
func (s *shapeChecker) shared(heads, width int, roles ...Operand) {
	for _, role := range roles {
		switch v := &s.Views[role]; {
		case !s.Has(role) || s.err != nil:
		case slices.Equal(v.Shape[:v.Rank], []int{width}):
			v.Rank, v.Shape, v.Stride = 4, [...]int{1, 1, 1, width, 7: 0}, [...]int{3: v.Stride[0], 7: 0}
		case s.headed && slices.Equal(v.Shape[:v.Rank], []int{heads, width}):
			v.Rank, v.Shape, v.Stride = 4, [...]int{1, 1, heads, width, 7: 0}, [...]int{2: v.Stride[0], v.Stride[1], 7: 0}
		case s.headed:
			s.err = fault.New(fault.ErrShape, "%s has shape %v, and must have [%d] or [%d %[3]d]", s.name(role), v.Sizes(), width, heads)
		default:
			s.err = fault.New(fault.ErrShape, "%s has shape %v, and must have [%d]", s.name(role), v.Sizes(), width)
		}
	}
}
