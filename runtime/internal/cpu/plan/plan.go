// Package plan holds what the engines on the CPU share: a plan, the builder that they add steps to, and the runner.
//
// A plan is a call's kernels, tasks and scratch. It holds no address of an operand, so it serves every call
// with the same signature. Building one touches no output, and all that can fail is done by then.
package plan

import (
	"reflect"
	"slices"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/dispatch"
	"github.com/kgen/kgen/runtime/internal/machine"
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/stage"
	"github.com/kgen/kgen/runtime/internal/view"
)

// A Step is one piece of a plan's work. It may keep the state of the run under way, since a plan has one user at a time.
type Step interface{ Run(*Runner) }

// Steps run one after another.
type Steps []Step

// Run runs the steps.
func (s Steps) Run(r *Runner) {
	for _, step := range s {
		step.Run(r)
	}
}

// A Plan is how to run a call.
type Plan struct {
	steps, aside Steps
	conversions  stage.Conversions
	// The bytes of scratch that the call needs, and that one task may need where its operands decide that.
	// They are reals, so that they cannot overflow.
	scratch, taskScratch float64
	owned                []any
}

// A Builder makes the plans of one runner.
type Builder struct {
	Call    *op.Call
	Select  dispatch.Selector
	Compute abi.Dtype

	plan   *Plan
	runner *Runner
	inUse  float64 // of the plan's scratch
	spare  []any   // the zeroed values of plans that were recycled

	substitutes []substitute
}

// Build fills an empty plan for a checked call, with the steps that lower adds to b.
func (b *Builder) Build(p *Plan, r *Runner, call *op.Call, lower func(*Builder)) error {
	b.Call, b.Compute, b.plan, b.runner, b.inUse = call, call.Compute(), p, r, 0
	b.substitutes = b.substitutes[:0]
	if err := b.Select.Open(call, machine.Targets); err != nil {
		return err
	}
	lower(b)
	b.selectConversions()
	return b.Select.Close()
}

// Recycle empties a plan, and keeps its memory for the next. So planning allocates nothing once it is warm.
func (b *Builder) Recycle(p *Plan) {
	for _, value := range p.owned {
		reflect.ValueOf(value).Elem().SetZero()
	}
	b.spare = append(b.spare, p.owned...)
	*p = Plan{steps: p.steps[:0], aside: p.aside[:0], owned: p.owned[:0], conversions: stage.Conversions{Kernels: p.conversions.Kernels[:0]}}
}

// New returns a zero T that lasts as long as the plan.
func New[T any](b *Builder) *T {
	at := slices.IndexFunc(b.spare, func(value any) bool { _, is := value.(*T); return is })
	if at < 0 {
		at, b.spare = len(b.spare), append(b.spare, new(T))
	}
	value, last := b.spare[at], len(b.spare)-1
	b.spare[at], b.spare, b.plan.owned = b.spare[last], b.spare[:last], append(b.plan.owned, value)
	return value.(*T)
}

// Add appends a step.
func (b *Builder) Add(step Step) { b.plan.steps = append(b.plan.steps, step) }

// Aside returns the steps that build adds, for another step to run if it needs to. Their scratch lasts only while they run.
func (b *Builder) Aside(build func()) Steps {
	p, first, inUse := b.plan, len(b.plan.steps), b.inUse
	build()
	start := len(p.aside)
	p.aside, p.steps, b.inUse = append(p.aside, p.steps[first:]...), p.steps[:first], inUse
	return p.aside[start:]
}

// Kernel selects a kernel that works in the compute type alone.
func (b *Builder) Kernel(key abi.Key, width int) *abi.Variant {
	return b.Select.Use(b.Select.Best(b.Key(key), width))
}

// Mixed returns the kernel for the dot products of x in the compute type with y in another, or nil if that is not the case or there is none.
func (b *Builder) Mixed(x, y *stage.Array) *abi.Variant {
	if x.Type != b.Compute || y.Type == b.Compute {
		return nil
	}
	return b.Select.Suiting(abi.Key{Op: abi.OpSDDMM, Form: abi.Mixed, In: y.Type, Out: b.Compute}, y.Width(), nil)
}

// TypeOfX returns the dtype in which a kernel of SDDMM takes X.
func TypeOfX(v *abi.Variant) abi.Dtype {
	if v.Form == abi.Mixed {
		return v.Out
	}
	return v.In
}

// Key returns a key with the compute type for its input and result.
func (b *Builder) Key(key abi.Key) abi.Key {
	key.In, key.Out = b.Compute, b.Compute
	return key
}

// selectConversions finds all kernels that staging could need. They count as used where the main kernel lacks a narrow dtype.
func (b *Builder) selectConversions() {
	c, main := &b.plan.conversions, b.Select.Main()
	c.Compute = b.Compute
	add := func(form abi.Form, out, in abi.Dtype) *abi.Variant {
		v := b.Select.Best(abi.Key{Op: abi.OpConvert, Form: form, In: in, Out: out}, dispatch.AnyWidth)
		c.Kernels = append(c.Kernels, v)
		return v
	}
	for _, form := range [...]abi.Form{0, abi.Transposed, abi.Accumulate} {
		add(form, b.Compute, b.Compute)
	}
	var last abi.Dtype
	for role := range b.Call.Each {
		if dtype := b.Call.Views[role].Type; (view.Narrow(dtype) || dtype.Quantized != nil) && dtype != last {
			if last = dtype; dtype.Quantized == nil {
				add(abi.Accumulate, dtype, abi.F32)
			}
			if widen, round := add(0, abi.F32, dtype), add(0, dtype, abi.F32); main != nil && main.In != dtype && main.Out != dtype {
				b.Select.Use(widen)
				b.Select.Use(round)
			}
		}
	}
}
