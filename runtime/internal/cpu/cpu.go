// Package cpu runs checked calls on the host.
//
// An engine selects the kernels of one kind of work, cuts it into tasks whose bounds
// depend on the operands alone, and has the workers run them. Where an operand is not as a
// kernel needs it (strided, permuted, or of another type), a task stages its share of
// it in scratch. Only an operand that edges gather from is ever packed whole.
package cpu

import (
	"sync"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/op"
)

// float is a compute type.
type float interface{ float32 | float64 }

// A job is the state of one call that does not depend on its compute type. Jobs are
// pooled with their scratch, so a warm call allocates nothing.
type job struct {
	*op.Call
	selector
	crew
	arena   // lasts for the call
	compute abi.Dtype
	copier  copier
	padder  padder
	needed  float64 // the bytes of whole arrays that a rehearsal asked for
}

// engines holds a job and one of each engine. An engine is a field, so that handing it to the workers allocates nothing.
type engines[C float] struct {
	job
	dense    denseSoftmax[C]
	segments sparseSoftmax[C]
	reducer  reducer[C]
	averager averager[C]
	sampler  sampler[C]
	attender attender[C]
}

var (
	singles = sync.Pool{New: func() any { return new(engines[float32]) }}
	doubles = sync.Pool{New: func() any { return new(engines[float64]) }}
)

// Run runs a checked call that memo could not replay.
func Run(call *op.Call, memo *Memo) error {
	if call.Compute() == abi.F64 {
		return run[float64](&doubles, call, memo, abi.F64)
	}
	return run[float32](&singles, call, memo, abi.F32)
}

func run[C float](pool *sync.Pool, call *op.Call, memo *Memo, compute abi.Dtype) error {
	e := pool.Get().(*engines[C])
	e.Call, e.compute = call, compute
	err := e.force(call.Variant, call.With(op.OptVariant))
	if err == nil && (e.asked != "" || vast(call)) {
		err = e.rehearse()
	}
	if err == nil {
		annotateRaces(call)
		e.recording = memo.begin(pool)
		e.dispatch()
		memo.end(e.recording != nil)
		e.recording = nil
		e.forgetArguments()
		if call.With(op.OptExplain) {
			call.Choice = e.explain()
		}
	}
	e.Call = nil
	pool.Put(e)
	return err
}

func (e *engines[C]) dispatch() {
	e.reset()
	switch e.Kind {
	case op.Convert:
		e.convert()
	case op.Softmax:
		e.dense.run(&e.job)
	case op.SparseSoftmax:
		e.segments.run(&e.job)
	case op.SpMM, op.ReduceEdges:
		e.spmm()
	case op.SDDMM:
		e.sddmm()
	case op.Attention, op.GAT:
		e.attender.run(&e.job)
	}
}

// gradientBeta returns what a gradient's old value is multiplied by.
func (j *job) gradientBeta() float64 {
	if j.With(op.OptAccumulate) {
		return 1
	}
	return 0
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
