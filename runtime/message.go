package runtime

import (
	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/fault"
	"github.com/kgen/kgen/runtime/internal/op"
)

// Message is a formula that gives a value for each edge and channel, together with its inputs and parameters.
// Each message of a spec has a function that returns one, such as [GINE].
//
// An input in row is [M,D] and one in col [N,D], with heads and batches as in [SpMM]. One in edge is [E,D]
// or [E,H,D], where a last axis of 1 serves all channels. A shared one is [D] or [H,D].
type Message[T Float] struct {
	formula *abi.Message
	params  abi.Params
	inputs  [abi.MaxVariables]Tensor[T]
	count   int
}

// NewMessage binds a registered message to its inputs, in the order of its spec. Generated functions
// call it, and so can a program that picks from [abi.Messages] at run time.
func NewMessage[T Float](formula *abi.Message, params abi.Params, inputs ...Tensor[T]) (m Message[T]) {
	m.formula, m.params, m.count = formula, params, len(inputs)
	copy(m.inputs[:], inputs)
	return m
}

// bind gives a call the message's tensors as the operands from first on.
func (m *Message[T]) bind(c *call, first op.Operand) {
	switch {
	case m.formula == nil:
		c.refusal = fault.New(fault.ErrShape, "the message is the zero Message")
	case m.count != len(m.formula.Arrays):
		c.refusal = fault.New(fault.ErrShape, "the message %s has %d inputs, and was given %d", m.formula.Name, len(m.formula.Arrays), m.count)
	case first == op.Input:
		c.Formula, c.Params = &m.formula.Formula, m.params
	case c.Formula != nil && c.Formula.ID != m.formula.ID:
		c.refusal = fault.New(fault.ErrShape, "the gradients are those of %s, but the message is %s", m.formula.Name, c.Formula.Name)
	}
	for i := range min(m.count, len(m.inputs)) {
		c.Set(first+op.Operand(i), m.inputs[i].view())
	}
}

// Propagate computes
//
//	dst[r] = alpha·reduce(m at e, for the edges e of row r) + beta·dst[r],
//
// with no array of the messages. dst may overlap no input. It takes the options of [SpMM].
func Propagate[O, T Float](dst Tensor[O], p *Pattern, m Message[T], opts ...Option) error {
	c := forward(op.Propagate, p)
	m.bind(c, op.Input)
	return c.run(&operands{op.Out: dst.view()}, opts)
}

// PropagateGrad computes the gradients of [Propagate]. dm is the same message with a gradient in place of
// each input, or the zero Tensor where none is wanted. Its parameters are not used.
func PropagateGrad[O, T Float](dm Message[T], p *Pattern, g Tensor[O], m Message[T], opts ...Option) error {
	c := backward(op.Propagate, p)
	m.bind(c, op.Input)
	dm.bind(c, op.DInput)
	return c.run(&operands{op.G: g.view()}, opts)
}

// ApplyEdges computes, for each edge e,
//
//	dst[e] = alpha·Σ(m at e, over the channels) + beta·dst[e].
//
// dst is [E] or [E,H], and may overlap no input. Padding gets 0. It takes [Elementwise], [Alpha] and [Beta].
func ApplyEdges[O, T Float](dst Tensor[O], p *Pattern, m Message[T], opts ...Option) error {
	c := forward(op.ApplyEdges, p)
	m.bind(c, op.Input)
	return c.run(&operands{op.Out: dst.view()}, opts)
}

// ApplyEdgesGrad computes the gradients of [ApplyEdges], with dm as in [PropagateGrad].
func ApplyEdgesGrad[O, T Float](dm Message[T], p *Pattern, g Tensor[O], m Message[T], opts ...Option) error {
	c := backward(op.ApplyEdges, p)
	m.bind(c, op.Input)
	dm.bind(c, op.DInput)
	return c.run(&operands{op.G: g.view()}, opts)
}

// Elementwise makes [ApplyEdges] keep the channels, as a last axis of its result.
func Elementwise() Option { return Option{which: op.OptElementwise} }
