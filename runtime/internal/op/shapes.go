package op

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kgen/kgen/runtime/internal/fault"
)

// checkShapes checks that each gradient has the shape of its operand, and leaves the rest to the kind.
func (c *Call) checkShapes() error {
	for gradient := range c.Each {
		of := None
		if DX <= gradient && gradient <= DW {
			of = gradient - DX + X
		} else if gradient >= DInput {
			of = gradient - DInput + Input
		}
		if c.Has(of) {
			if err := c.alike(of, gradient); err != nil {
				return err
			}
		}
	}
	return kinds[c.Kind].shapes(c)
}

func (c *Call) convertShapes() error { return c.alike(X, Out) }

// alike checks that the others, where present, have the shape of model.
func (c *Call) alike(model Operand, others ...Operand) error {
	want := &c.Views[model]
	for _, role := range others {
		if got := &c.Views[role]; c.Has(role) && !slices.Equal(got.Shape[:got.Rank], want.Shape[:want.Rank]) {
			return fault.New(fault.ErrShape, "%s has shape %v, but %s has shape %v", c.name(role), got.Sizes(), c.name(model), want.Sizes())
		}
	}
	return nil
}

// softmaxAxis checks what both softmaxes share, and returns the operand that gives the shape.
func (c *Call) softmaxAxis() (Operand, error) {
	model := X
	if c.Backward {
		model = Out
	}
	v := &c.Views[model]
	axis, ok := v.Axis(c.Axis)
	if !ok {
		return model, fault.New(fault.ErrShape, "%s has shape %v, and so no dim %d", c.name(model), v.Sizes(), c.Axis)
	}
	c.Axis = axis
	return model, c.alike(model, Out, G, DX)
}

func (c *Call) softmaxShapes() error {
	model, err := c.softmaxAxis()
	if err != nil {
		return err
	}
	x := &c.Views[model]
	for _, role := range [...]Operand{Keep, W, DW} {
		if !c.Has(role) {
			continue
		}
		v := c.Views[role]
		if v.Broadcast(x.Shape[:x.Rank]); v.Err != nil {
			return fmt.Errorf("%s: %w", c.name(role), v.Err)
		}
		if x.Len() > 0 { // a sum over nothing is 0, but the broadcast view would have no elements to say so
			c.Views[role] = v
		}
	}
	switch p := c.Pattern; {
	case p == nil:
	case p.CheckMatrix() != nil:
		return fmt.Errorf("%w, and is no mask", p.CheckMatrix())
	case x.Rank < 2 || x.Shape[x.Rank-2] != p.Rows || x.Shape[x.Rank-1] != p.Cols:
		return fault.New(fault.ErrShape, "%s has shape %v, but the mask over its last two axes is %d by %d", c.name(model), x.Sizes(), p.Rows, p.Cols)
	case (p.Batched || c.Repeated) && (x.Rank < 3 || x.Shape[0] != p.Samples()*c.Repeat):
		return fault.New(fault.ErrShape, "%s has shape %v, but the mask has %d samples, which go along a first axis", c.name(model), x.Sizes(), p.Samples()*c.Repeat)
	}
	return nil
}

func (c *Call) sparseSoftmaxShapes() error {
	model, err := c.softmaxAxis()
	if err := cmp.Or(err, c.Pattern.CheckRows()); err != nil {
		return err
	}
	if got, want := c.Views[model].Shape[c.Axis], c.Repeat*c.Pattern.Edges; got != want {
		return fault.New(fault.ErrShape, "%s has %d entries along dim %d, the pattern has %d edges", c.name(model), got, c.Axis, want)
	}
	return nil
}
