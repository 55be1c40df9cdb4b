// Package cpu runs calls on the host: it plans a call, by the engine of each of its steps, and then runs the plan.
package cpu

import (
	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/cpu/plan"
	"github.com/kgen/kgen/runtime/internal/memory"
	"github.com/kgen/kgen/runtime/internal/op"
)

// A Device is the CPU as one caller at a time has it. It caches the plans of the last few small calls, since checking
// and planning such a call can take longer than its kernels do.
type Device struct {
	runner  plan.Runner
	builder plan.Builder

	cache          [cacheSize]*entry
	latest, oldest int
	next           *entry // for the call under way
	cacheable      bool
}

type entry struct {
	signature op.Signature
	plan      plan.Plan
}

const (
	cacheSize = 16
	// smallPattern bounds the rows and edges of the patterns that the cache keeps alive.
	smallPattern = 1 << 17
)

// RunCached runs a call that is not yet checked if its plan is in the cache, and reports whether it was.
// If not, it notes the call's signature for Run.
func (d *Device) RunCached(call *op.Call) (cached bool, err error) {
	p := call.Pattern
	d.cacheable = !call.With(op.OptExplain|op.OptVariant) && (p == nil || max(p.Edges, p.Samples()*p.Rows, p.Cols) <= smallPattern)
	if d.next == nil {
		d.next = new(entry)
	}
	if !d.cacheable {
		return false, nil
	}
	for i := range cacheSize {
		at := (d.latest + i) % cacheSize
		if e := d.cache[at]; e != nil && e.signature.Matches(call) {
			if d.latest, err = at, call.CheckOverlap(); err == nil {
				err = d.runner.Run(&e.plan, call)
			}
			return true, err
		}
	}
	d.next.signature.Read(call)
	return false, nil
}

// Run plans and runs the call that RunCached was last given, now checked.
func (d *Device) Run(call *op.Call) error {
	err := d.build(&d.next.plan, call)
	if err == nil {
		err = d.runner.Run(&d.next.plan, call)
	}
	if err == nil && call.With(op.OptExplain) {
		call.Choice = d.builder.Select.Explain()
	}
	if err == nil && d.cacheable {
		d.next, d.cache[d.oldest] = d.cache[d.oldest], d.next
		d.latest, d.oldest = d.oldest, (d.oldest+1)%cacheSize
	}
	if d.next != nil {
		d.builder.Recycle(&d.next.plan)
	}
	return err
}

func (d *Device) build(p *plan.Plan, call *op.Call) (err error) {
	defer memory.Catch(&err)
	if call.Compute() == abi.F64 {
		return d.builder.Build(p, &d.runner, call, lower[float64])
	}
	return d.builder.Build(p, &d.runner, call, lower[float32])
}
