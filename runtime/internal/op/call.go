// Package op describes one call of a public op, checks it, brings its operands to
// one normal form, and lowers it to the steps that every device runs.
package op

import (
	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/sparse"
	"github.com/kgen/kgen/runtime/internal/view"
)

// Device runs checked calls. It touches no output before it knows that it can finish.
type Device interface {
	Run(*Call) error
}

// Operand is the role of a tensor in a call.
type Operand uint8

// The operands, with the shapes that they have after Check.
//
// Convert and the softmaxes keep the caller's shape, and Keep, W (the bias) and DW
// are broadcast to it, unless it has no elements: DW is summed over the axes where its stride is 0.
//
// In the other ops all operands have rank 4. Rows are [B,N,H,D], where B is the
// pattern's samples times Repeat. Edge values are [R,E,H,D], where E is the
// pattern's edges and R is Repeat. R and H are 1, with a stride of 0, where the values
// are shared; the gradient of such values is summed.
//
// The last axis of a quantized operand counts values, and has a stride of 1.
const (
	None   Operand = iota // stands for an operand that a step lacks
	Out                   // the result; an input of the backward pass, where that needs it
	G                     // the gradient of the result
	X                     // also q; GAT's is [B,M,H,1]; ReduceEdges' is edge values
	Y                     // also k; GAT's is [B,N,H,1]
	V                     // attention's and GAT's values
	W                     // SpMM's weights, or a bias
	DX                    // the gradients of those four, each absent if not wanted
	DY                    //
	DV                    //
	DW                    //
	Keep                  // softmax: bool
	Arg                   // max and min: int32 or int64, like Out; edges count over all repeats
	Stats                 // [B,M,H,2] of the compute type: each row's maximum and sum, as in abi.Softmax
	Slopes                // ALiBi: [H] of f32 or f64
	Sinks                 // [H]
	DSinks                // their gradient
	Input                 // and those after it: the arrays of the formula, in its order

	DInput   = Input + abi.MaxVariables // their gradients
	Operands = DInput + abi.MaxVariables
)

// Call is one call of an op.
type Call struct {
	Kind     Kind
	Backward bool
	// Projecting marks the Convert or the SpMM that does the work of Project.
	Projecting bool
	// Pattern is nil in Convert. In Softmax it is the mask over the last two axes,
	// or nil; a batched one has its samples along axis 0.
	Pattern *sparse.Pattern
	// Repeat is how many times the pattern stands in the batch, which is 1 unless Repeated.
	// SparseSoftmax has Repeat times the pattern's edges along Axis.
	Repeat   int
	Repeated bool
	Axis     int // of a softmax; not negative after Check
	// Formula is the score or the message, if any, and Params has its parameters.
	Formula *abi.Formula
	Score   *abi.Score // if Formula is one
	Params  abi.Params
	Views   [Operands]view.View
	Options
	Stream any // of the option On, for the device to judge
	Choice Choice

	present  uint64 // a bit for each operand that was given
	device   any
	inValues bool // the last axis of a quantized operand counts values by now, and not bytes
}

// Options are the values of a call's options. Check fills in the defaults.
type Options struct {
	Given                     OptionSet
	Workers                   int // 0 is GOMAXPROCS
	Variant                   string
	Reduce                    abi.Reduce
	Combine                   abi.Combine
	Scale, Alpha, Beta, Slope float64
	Dropout                   float64
	Seed                      uint64
}

// Choice is what a device reports of a call, if it has the option Explain.
type Choice struct {
	Variant string
	Target  abi.Target
	Reason  string
}

// Set gives the call an operand, unless it is the zero view.
func (c *Call) Set(role Operand, v *view.View) {
	if v.Present() {
		c.Views[role] = *v
		c.present |= 1 << role
	}
}

// Has reports whether the call has an operand.
func (c *Call) Has(role Operand) bool { return c.present&(1<<role) != 0 }

// given returns an operand, or None if the call lacks it.
func (c *Call) given(role Operand) Operand {
	if c.Has(role) {
		return role
	}
	return None
}

// With reports whether the call has any of the options.
func (c *Call) With(options OptionSet) bool { return c.Given&options != 0 }

// Device returns the device that holds the operands of a checked call, or nil for the host.
func (c *Call) Device() Device {
	device, _ := c.device.(Device)
	return device
}

// Features returns the dtype of the dense inputs.
func (c *Call) Features() abi.Dtype {
	if y := c.Views[Y].Type; c.Kind == SDDMM && c.Has(Y) && c.Views[X].Type == y.Compute() {
		return y
	}
	for _, role := range [...]Operand{V, X, DX, Input, Out} {
		if c.Has(role) {
			return c.Views[role].Type
		}
	}
	return abi.F32
}

// result returns Out in a forward call and G in a backward one: the operand that has the result's shape.
func (c *Call) result() Operand {
	if c.Backward {
		return G
	}
	return Out
}

// Clear makes c the zero Call.
func (c *Call) Clear() {
	for role := range c.Each {
		c.Views[role] = view.View{}
	}
	if c.Formula != nil {
		c.Formula, c.Score, c.Params = nil, nil, abi.Params{}
	}
	c.Kind, c.Backward, c.Pattern, c.Repeat, c.Repeated, c.Axis = 0, false, nil, 0, false, 0
	c.Stream, c.inValues = nil, false
	c.Options, c.Choice, c.Projecting, c.present, c.device = Options{}, Choice{}, false, 0, nil
}
