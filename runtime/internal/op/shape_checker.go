package op

import (
	"math"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/fault"
)

// A shapeChecker knows which of the axes of [B,N,H,D] the caller's operands have. Its methods
// check an operand against that and add the axes that it lacks. After a fault they do nothing.
type shapeChecker struct {
	*Call
	batched, headed, wide bool
	err                   error
}

// axesOf learns the axes from the leading operand, and returns its heads and its width too.
func (c *Call) axesOf(lead Operand, wide bool) (s shapeChecker, heads, width int) {
	v := &c.Views[lead]
	if !c.Pattern.Batched && !c.Repeated && v.Rank == 4 {
		c.Repeated, c.Repeat = true, v.Shape[0]
	}
	s = shapeChecker{Call: c, batched: c.Pattern.Batched || c.Repeated, wide: wide, err: c.Pattern.CheckMatrix()}
	switch s.headed = v.Rank > s.rank(); {
	case s.err != nil:
	case c.Pattern.Edges > math.MaxInt/max(1, c.Repeat):
		s.err = fault.New(fault.ErrLimit, "%d samples of %d edges are past the limit", c.Repeat, c.Pattern.Edges)
	case v.Rank == s.rank():
	case s.batched:
		s.err = fault.New(fault.ErrShape, "%s has shape %v, but a batched pattern needs [B,N,D] or [B,N,H,D]", c.name(lead), v.Sizes())
	default:
		s.err = fault.New(fault.ErrShape, "%s has shape %v, and must be [N,D], [N,H,D] or [B,N,H,D]", c.name(lead), v.Sizes())
	}
	heads, width = s.sizes(lead)
	return s, heads, width
}

// axes says which of the four axes an operand has.
func (s *shapeChecker) axes() [4]bool { return [4]bool{s.batched, true, s.headed, s.wide} }

func (s *shapeChecker) rank() (rank int) {
	for _, exists := range s.axes() {
		if exists {
			rank++
		}
	}
	return rank
}

// sizes returns the heads and the width that an operand claims.
func (s *shapeChecker) sizes(role Operand) (heads, width int) {
	v := &s.Views[role]
	if heads, width = 1, 1; s.wide {
		width = v.Shape[max(0, v.Rank-1)]
	}
	if s.headed {
		heads = v.Shape[max(0, v.Rank-2)]
	}
	return heads, width
}

// complete gives an operand all four axes, if those that it has are of the wanted sizes.
func (s *shapeChecker) complete(role Operand, want *[4]int) error {
	v, axes, at := &s.Views[role], s.axes(), 0
	fits := v.Rank == s.rank()
	for axis := 0; axis < len(axes) && fits; axis++ {
		if axes[axis] {
			fits, at = v.Shape[at] == want[axis], at+1
		}
	}
	if !fits {
		var shape []int
		for axis, exists := range axes {
			if exists {
				shape = append(shape, want[axis])
			}
		}
		return fault.New(fault.ErrShape, "%s has shape %v, and must have %v", s.name(role), v.Sizes(), shape)
	}
	for axis := len(axes) - 1; axis >= 0; axis-- {
		if axes[axis] {
			at--
			v.Shape[axis], v.Stride[axis] = v.Shape[at], v.Stride[at]
		} else {
			v.Shape[axis], v.Stride[axis] = 1, 0
		}
	}
	if v.Rank = len(axes); !s.wide {
		v.Stride[3] = v.Type.Size()
	}
	return nil
}

// rows checks operands with one row for each of the pattern's rows or columns.
func (s *shapeChecker) rows(count int, of string, heads, width int, roles ...Operand) {
	want, rowAxis := [4]int{s.Pattern.Samples() * s.Repeat, count, heads, width}, 0
	if s.batched {
		rowAxis = 1
	}
	for _, role := range roles {
		switch v := &s.Views[role]; {
		case !s.Has(role) || s.err != nil:
		case v.Shape[rowAxis] != count && v.Rank == s.rank():
			s.err = fault.New(fault.ErrShape, "%s has %d rows, the pattern has %d %s", s.name(role), v.Shape[rowAxis], count, of)
		default:
			s.err = s.complete(role, &want)
		}
	}
}

// edges checks operands with values for each edge of the whole batch.
func (s *shapeChecker) edges(heads, width int, roles ...Operand) {
	flat, edges := shapeChecker{Call: s.Call, headed: s.headed, wide: s.wide}, s.Pattern.Edges
	for _, role := range roles {
		switch v := &s.Views[role]; {
		case !s.Has(role) || s.err != nil:
		case v.Rank > 0 && v.Shape[0] != s.Repeat*edges:
			s.err = fault.New(fault.ErrShape, "%s has values for %d edges, the pattern has %d", s.name(role), v.Shape[0], s.Repeat*edges)
		default:
			if s.err = flat.complete(role, &[4]int{1, s.Repeat * edges, heads, width}); s.err == nil {
				v.Shape[0], v.Stride[0], v.Shape[1] = s.Repeat, edges*v.Stride[1], edges
			}
		}
	}
}

// weights checks edge values that heads and repeats may share.
func (s *shapeChecker) weights(heads int, roles ...Operand) {
	for _, role := range roles {
		if !s.Has(role) || s.err != nil {
			continue
		}
		v, call := &s.Views[role], s.Call
		own := shapeChecker{Call: call, headed: v.Rank > 1}
		repeat, ownHeads := call.Repeat, heads
		if v.Rank > 0 && v.Shape[0] == s.Pattern.Edges {
			call.Repeat = 1
		}
		if v.Rank == 2 && v.Shape[1] == 1 {
			ownHeads = 1
		}
		own.edges(ownHeads, 1, role)
		call.Repeat, s.err = repeat, own.err
		for _, axis := range [...]int{0, 2} {
			if v.Shape[axis] == 1 {
				v.Stride[axis] = 0
			}
		}
	}
}

// argFits checks that edge numbers fit the 32 bits in which kernels note the winners.
func (s *shapeChecker) argFits() {
	if edges := s.Repeat * s.Pattern.Edges; s.err == nil && edges > math.MaxInt32 && s.Reduce >= abi.Max && (s.Backward || s.Has(Arg)) {
		s.err = fault.New(fault.ErrLimit, "Arg and the gradients of max and min take %d edges at most, not %d", math.MaxInt32, edges)
	}
}
