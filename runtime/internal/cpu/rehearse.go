package cpu

import (
	"math"

	"github.com/kgen/kgen/runtime/internal/machine"
	"github.com/kgen/kgen/runtime/internal/op"
)

// vast reports whether a call could need more scratch than the machine has. Scratch is in
// proportion to rows and elements, of which empty and broadcast ones take no memory of the caller's.
func vast(call *op.Call) bool {
	const modest = 1 << 24
	if call.Kind < op.SparseSoftmax {
		return false
	}
	for role := op.Out; role <= op.W; role++ {
		if size := &call.Views[role].Shape; size[0]*size[1]*size[2]*size[3] > modest {
			return true
		}
	}
	return max(call.Pattern.Samples()*call.Pattern.Rows, call.Pattern.Edges) > modest
}

// rehearse selects all kernels and sizes all whole arrays, but runs and allocates none, so a
// refusal comes before any output. Go would end a program that asked for too much.
func (e *engines[C]) rehearse() error {
	scheduled := e.Kind == op.SparseSoftmax || e.Kind == op.SpMM || e.Kind == op.ReduceEdges || e.Kind == op.GAT
	if scheduled && e.Views[e.Result()].Len() > 0 {
		if err := e.Pattern.ScheduleFits(); err != nil {
			return err
		}
	}
	e.rehearsing, e.needed = true, 0
	e.dispatch()
	e.rehearsing = false
	const block = 1 << 20
	if err := machine.Fits("blocks of scratch", int(min(e.needed/block, math.MaxInt32)), block); err != nil {
		return err
	}
	return e.checkForced()
}
