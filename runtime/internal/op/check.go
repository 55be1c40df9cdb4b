package op

import (
	"fmt"
	"math/bits"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/fault"
)

// Check returns the first fault of the call. If there is none, it leaves the
// operands in their normal form.
func (c *Call) Check() error {
	for _, check := range [...]func(*Call) error{
		(*Call).checkOptions, (*Call).checkOperands, (*Call).checkTables, (*Call).checkTypes, (*Call).checkSelfOverlap, (*Call).CheckOverlap,
		(*Call).checkQuantized, (*Call).checkShapes,
	} {
		if err := check(c); err != nil {
			return err
		}
	}
	return nil
}

// Each yields the operands that the call has.
func (c *Call) Each(yield func(Operand) bool) {
	for left := c.present; left != 0 && yield(first(left)); {
		left &= left - 1
	}
}

// name returns what the public function calls an operand.
func (c *Call) name(role Operand) string {
	if role >= DInput {
		return "d" + c.name(role-DInput+Input)
	} else if role >= Input {
		return c.Formula.Arrays[role-Input].Name
	}
	names := [Input]string{"", "dst", "g", "x", "y", "v", "w", "dx", "dy", "dv", "dw", "keep", "arg", "stats", "slopes", "sinks", "the sinks' gradient"}
	switch c.Kind {
	case Convert, SpMM:
		if c.Kind == Convert || c.Projecting {
			names[X] = "src"
		}
	case ReduceEdges:
		names[X], names[DX] = "w", "dw"
	case Softmax, SparseSoftmax:
		names[W], names[DW] = "bias", "the bias's gradient"
		if c.Backward {
			names[Out] = "y"
		}
	case Attention, GAT:
		names[X], names[Y], names[W], names[DX], names[DY], names[DW] = "q", "k", "bias", "dq", "dk", "the bias's gradient"
		if c.Backward {
			names[Out] = "out"
		}
	}
	return names[role]
}

// required returns a bit for each operand that the call must have.
func (c *Call) required() uint64 {
	roles := kinds[c.Kind].forward | 1<<Out
	if c.Backward {
		roles = kinds[c.Kind].backward | 1<<G
	}
	if c.Has(DSinks) {
		roles |= 1 << Sinks
	}
	if c.Formula != nil {
		roles |= (1<<len(c.Formula.Arrays) - 1) << Input
	}
	if c.Has(DW) && c.Kind != Softmax {
		roles |= 1 << W
	}
	return roles
}

func (c *Call) checkOperands() error {
	if missing := c.required() &^ c.present; missing != 0 {
		return fault.New(fault.ErrShape, "%s is missing: it is the zero Tensor", c.name(first(missing)))
	}
	if c.Pattern == nil && (kinds[c.Kind].pattern || c.With(OptMask)) {
		return fault.New(fault.ErrShape, "the pattern is nil")
	}
	if f := c.Formula; f != nil && f.DividesByZero != nil && f.DividesByZero(&c.Params) {
		return fault.New(fault.ErrOption, "with these parameters, %s divides an integer by zero", f.Name)
	}
	if c.hasMessage() && abi.MessageOf(c.Formula.ID) == nil {
		return fault.New(fault.ErrShape, "the message %s is not registered", c.Formula.Name)
	}
	lead := first(c.present)
	for role := range c.Each {
		v := &c.Views[role]
		if v.Err != nil {
			return fmt.Errorf("%s: %w", c.name(role), v.Err)
		}
		var device any
		if v.Memory != nil {
			device = v.Memory.Device()
		}
		if role == lead {
			c.device = device
		} else if device != c.device {
			return fault.New(fault.ErrDevice, "%s and %s are on different devices", c.name(lead), c.name(role))
		}
	}
	return nil
}

func (c *Call) checkTypes() error {
	features := c.Features()
	if c.Kind == Convert && !c.Projecting || c.Backward && c.Kind <= SparseSoftmax && !c.Has(DX) && !c.Has(DW) {
		return nil
	}
	for role := range c.Each {
		dtype := c.Views[role].Type
		switch {
		case role == Keep || role == Arg || role == Slopes || c.intTable(role) || dtype == features.Compute():
		case role == Stats:
			return fault.New(fault.ErrShape, "stats is %v, but features of %v need it as %v", dtype, features, features.Compute())
		case dtype == features:
		case role == W || role == DW:
			if c.Kind == Softmax && c.Backward && !c.Has(DX) && dtype.Compute() == features {
				continue // without dx, nothing states the features' type
			}
			fallthrough
		default:
			return fault.New(fault.ErrShape, "%s is %v, but the features are %v: each operand has their type or their compute type", c.name(role), dtype, features)
		}
	}
	return nil
}

// first returns the first of a set of operands.
func first(set uint64) Operand { return Operand(bits.TrailingZeros64(set)) }

// Compute returns the dtype in which a checked call computes.
func (c *Call) Compute() abi.Dtype { return c.Features().Compute() }
