package runtime

import (
	"fmt"
	"sync"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/cpu"
	"github.com/kgen/kgen/runtime/internal/fault"
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/view"
)

// A call gathers the arguments of an op. Calls are pooled, since workers and devices
// reach them through pointers that would otherwise move each to the heap.
type call struct {
	op.Call
	explain *Choice
	refusal error // a fault in the arguments that the op.Call cannot hold
	host    cpu.Device
}

var calls = sync.Pool{New: func() any { return new(call) }}

func forward(kind op.Kind, p *Pattern) *call {
	c := calls.Get().(*call)
	c.Kind = kind
	c.over(p)
	return c
}

func backward(kind op.Kind, p *Pattern) *call {
	c := forward(kind, p)
	c.Backward = true
	return c
}

func (c *call) over(p *Pattern) {
	c.Pattern, c.Repeat, c.Repeated = nil, 1, false
	if !p.missing() {
		c.Pattern, c.Repeat, c.Repeated = p.core, p.repeat, p.repeated
	}
}

func (c *call) apply(o *Option) {
	c.Given |= o.which
	switch o.which {
	case op.OptWorkers:
		c.Workers = o.integer
	case op.OptVariant:
		c.Variant = o.name
	case op.OptExplain:
		c.explain = o.choice
	case op.OptOn:
		c.Stream = o.stream
	case op.OptMask:
		if c.Kind == op.Softmax {
			c.over(o.pattern)
		}
	case op.OptScale:
		c.Scale = o.real
	case op.OptEdgeAxis:
		c.Axis = o.integer
	case op.OptReduce:
		c.Reduce = abi.Reduce(o.integer)
	case op.OptAlpha:
		c.Alpha = o.real
	case op.OptBeta:
		c.Beta = o.real
	case op.OptCombine:
		c.Combine = abi.Combine(o.integer)
	case op.OptDropout:
		c.Dropout, c.Seed = o.real, o.seed
	case op.OptSlope:
		c.Slope = o.real
	case op.OptScore, op.OptScoreGrad: // see bindScore
	default:
		c.Set(o.role, &o.tensor)
	}
}

// operands are the tensors that a public function takes by position.
type operands [op.DW + 1]*view.View

// run checks and runs the call, and gives it back to the pool.
func (c *call) run(given *operands, options []Option) error {
	for role, v := range given {
		if v != nil {
			c.Set(op.Operand(role), v)
		}
	}
	for i := range options {
		c.apply(&options[i])
	}
	if c.With(op.OptScore|op.OptScoreGrad) && c.Kind == op.Attention {
		c.bindScore(options)
	}
	err := c.refusal
	if err == nil {
		err = c.checkAndRun()
	}
	switch {
	case err != nil && c.Projecting:
		err = fmt.Errorf("project: %w", err)
	case err != nil && c.Backward:
		err = fmt.Errorf("%v gradient: %w", c.Kind, err)
	case err != nil:
		err = fmt.Errorf("%v: %w", c.Kind, err)
	case c.explain != nil:
		*c.explain = Choice{c.Choice.Variant, c.Choice.Target.String(), c.Choice.Reason}
	}
	c.Clear()
	c.explain, c.refusal = nil, nil
	calls.Put(c)
	return err
}

func (c *call) checkAndRun() error {
	if cached, err := c.host.RunCached(&c.Call); cached {
		return err
	}
	if err := c.Check(); err != nil {
		return err
	}
	if device := c.Device(); device != nil {
		return device.Run(&c.Call)
	}
	if c.Stream != nil {
		return fault.New(ErrDevice, "the option On is for tensors on a GPU, and these are on the host")
	}
	return c.host.Run(&c.Call)
}
