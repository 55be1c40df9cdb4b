package run

import (
	"slices"

	"github.com/kgen/kgen/runtime"
	"github.com/kgen/kgen/runtime/abi"
)

// A message is what --message names.
type message struct {
	*abi.Message
	params abi.Params
}

func (w *workspace) readMessage() {
	if w.Message == "" {
		return
	}
	if m, params, err := parseFormula(messages, "message", w.Message); w.ok(err) {
		w.message = &message{m, params}
		for _, input := range w.message.Arrays {
			w.needInput("the message "+w.message.Name, input.Name)
		}
	}
}

// first returns the flag of the first input in one of some places, or "".
func (m *message) first(places ...abi.Place) string {
	for _, input := range m.Arrays {
		if slices.Contains(places, input.Place) {
			return inputFlag(input.Name)
		}
	}
	return ""
}

// messagePasses binds SpMM or SDDMM with a message.
func (c *calls[T]) messagePasses() {
	lead := c.message.first(abi.InRow, abi.InCol)
	shape, forward, backward := c.withRows(lead), runtime.Propagate[T, T], runtime.PropagateGrad[T, T]
	if c.Op == SpMM {
		c.reduction(shape)
	} else if shape, forward, backward = c.withEdges(lead), runtime.ApplyEdges[T, T], runtime.ApplyEdgesGrad[T, T]; c.Elementwise {
		c.both(runtime.Elementwise())
	} else if len(shape) > 1 {
		shape = shape[:len(shape)-1]
	}
	out, g := c.output("out", shape), c.input("grad")
	c.oldValues(&out)
	var inputs, gradients []runtime.Tensor[T]
	for _, input := range c.message.Arrays {
		var gradient runtime.Tensor[T]
		if c.Grad != "" {
			gradient = c.output("d"+input.Name, c.shape(inputFlag(input.Name)))
		}
		inputs, gradients = append(inputs, c.input(inputFlag(input.Name))), append(gradients, gradient)
	}
	m, dm := runtime.NewMessage(c.message.Message, c.message.params, inputs...), runtime.NewMessage(c.message.Message, c.message.params, gradients...)
	c.forward.call = func(p *runtime.Pattern, opts options) error { return forward(out, p, m, opts...) }
	c.backward.call = func(p *runtime.Pattern, opts options) error { return backward(dm, p, g, m, opts...) }
}
