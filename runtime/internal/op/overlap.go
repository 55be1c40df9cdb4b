package op

import (
	"github.com/kgen/kgen/runtime/internal/fault"
	"github.com/kgen/kgen/runtime/internal/view"
)

// outputs returns a bit for each operand that the call writes.
func (c *Call) outputs() uint64 {
	if c.Backward {
		return 1<<DX | 1<<DY | 1<<DV | 1<<DW | 1<<DSinks | (1<<Operands - 1<<DInput)
	}
	return 1<<Out | 1<<Arg | 1<<Stats
}

func (c *Call) checkSelfOverlap() error {
	for left := c.present & c.outputs(); left != 0; left &= left - 1 {
		if verdict := view.SelfOverlap(&c.Views[first(left)]); verdict != view.Apart {
			return overlapError(verdict, c.name(first(left)), "itself")
		}
	}
	return nil
}

// CheckOverlap is the one part of Check that depends on where the operands lie.
func (c *Call) CheckOverlap() error {
	for left := c.present & c.outputs(); left != 0; left &= left - 1 {
		written := first(left)
		v := &c.Views[written]
		for others := c.present &^ left; others != 0; others &= others - 1 {
			other := first(others)
			verdict := view.Overlap(v, &c.Views[other])
			if verdict != view.Apart && (!c.mayCoincide(written, other) || !view.Same(v, &c.Views[other])) {
				return overlapError(verdict, c.name(written), c.name(other))
			}
		}
	}
	return nil
}

// Writes reports whether an operand is an output of the call.
func (c *Call) Writes(role Operand) bool { return c.outputs()&(1<<role) != 0 }

// mayCoincide reports whether an output may be the very same view as another operand.
func (c *Call) mayCoincide(written, other Operand) bool {
	if c.Writes(other) {
		return c.With(OptAccumulate)
	}
	softmax := c.Kind == Softmax || c.Kind == SparseSoftmax
	return softmax && (written == Out && other == X || written == DX && other <= G)
}

func overlapError(verdict view.Verdict, written, other string) error {
	if verdict == view.Undecided {
		return fault.New(fault.ErrAlias, "%s may overlap %s: their strides are too tangled to tell", written, other)
	}
	return fault.New(fault.ErrAlias, "%s overlaps %s", written, other)
}
