// Package launch runs checked calls on a GPU.
//
// A call is first planned, as a list of launches with their arguments. Planning
// picks the variants and uploads what the pattern lacks, and touches no operand.
// A call that turns out to need scratch memory is planned again with its address.
// Then the kernels are loaded, and launched in order.
package launch

import (
	"cmp"
	"fmt"
	"sync"
	"unsafe"

	_ "github.com/kgen/kgen/generated/cuda" // the built-in variants
	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/cuda/internal/driver"
	"github.com/kgen/kgen/runtime/internal/dispatch"
	"github.com/kgen/kgen/runtime/internal/fault"
	"github.com/kgen/kgen/runtime/internal/ints"
	"github.com/kgen/kgen/runtime/internal/memory"
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/sparse"
	"github.com/kgen/kgen/runtime/internal/view"
)

// Launcher runs calls in one context. It is safe for concurrent use.
type Launcher struct {
	context *driver.Context

	// Calls take turns to be planned and queued, since they share what is uploaded of a pattern.
	turn      sync.Mutex
	residents map[*resident]struct{}
}

// New returns a launcher that holds no device memory yet.
func New(context *driver.Context) *Launcher {
	return &Launcher{context: context, residents: map[*resident]struct{}{}}
}

// Queue queues a checked call on the session's stream.
func (l *Launcher) Queue(s *driver.Session, call *op.Call) error {
	l.turn.Lock()
	defer l.turn.Unlock()
	j := l.plan(call, s, 0)
	if j.err != nil || j.scratchUsed == 0 {
		return j.queue()
	}
	return s.Borrow(j.scratchUsed, func(scratch driver.Pointer) error { return l.plan(call, s, scratch).queue() })
}

func (j *job) queue() error {
	if j.err != nil {
		return j.err
	}
	if j.call.With(op.OptExplain) {
		j.call.Choice = j.selector.Explain()
		j.call.Choice.Reason += fmt.Sprintf("; launches: %d", len(j.steps))
	}
	err := j.launcher.execute(j.session, j.steps)
	for _, r := range j.residents {
		j.session.Used(r)
	}
	if err == nil && j.check != nil {
		return j.check()
	}
	return err
}

// Close frees the device memory that the launcher holds.
func (l *Launcher) Close() error {
	l.turn.Lock()
	defer l.turn.Unlock()
	return l.context.Do(func(s *driver.Session) (err error) {
		for r := range l.residents {
			err = cmp.Or(err, r.free(s))
		}
		return err
	})
}

// A step is one launch.
type step struct {
	kernel         *abi.CUDAKernel
	args           unsafe.Pointer
	size           int
	threads, block int
	shared         int      // the bytes of dynamic shared memory
	options        []string // of the compiler
}

// blocksPerProcessor bounds a grid. Its threads then take several tasks each.
const blocksPerProcessor = 1024

func (l *Launcher) execute(s *driver.Session, steps []step) (err error) {
	functions := make([]*driver.Function, len(steps))
	for i, step := range steps {
		if functions[i], err = s.Function(step.kernel.Source, step.kernel.Entry, step.options...); err != nil {
			return err
		}
	}
	for i, step := range steps {
		blocks := min(ints.CeilDiv(step.threads, step.block), blocksPerProcessor*l.context.Multiprocessors())
		if err = s.Launch(functions[i], [3]int{blocks, 1, 1}, [3]int{step.block, 1, 1}, step.shared, step.args, step.size); err != nil {
			break
		}
	}
	return err
}

// A job is the plan of one call, and the op.Backend that makes it. After an error its methods go on harmlessly, and the first error stands.
type job struct {
	call        *op.Call
	launcher    *Launcher
	session     *driver.Session
	dtype       abi.Dtype    // of the features
	stored      abi.Dtype    // of the rows that edges gather from, where the kernels take all else in f32
	check       func() error // if set, it waits for the steps, and returns the fault that they have found
	steps       []step
	scratch     driver.Pointer
	scratchUsed int
	residents   map[*sparse.Pattern]*resident // that the steps read
	selector    dispatch.Selector
	winners     tensor                  // the call's Arg, or one in scratch
	terms       [op.Operands]*view.View // of the gradients that wait for SumTerms
	err         error
}

func (l *Launcher) plan(call *op.Call, s *driver.Session, scratch driver.Pointer) (j *job) {
	j = &job{call: call, launcher: l, session: s, scratch: scratch, residents: map[*sparse.Pattern]*resident{}, dtype: call.Features(), winners: rowsOf(&call.Views[op.Arg])}
	defer memory.Catch(&j.err)
	if j.dtype.Quantized != nil {
		j.stored, j.dtype = j.dtype, abi.F32
	}
	if j.err = j.selector.Open(call, []abi.Target{abi.CUDA}); j.err == nil {
		if call.Has(op.Sinks) {
			j.selector.Unfit = ignoresSinks
		}
		call.Lower(j)
		j.fail(j.selector.Close())
	}
	return j
}

func (j *job) fail(err error) { j.err = cmp.Or(j.err, err) }

// launch adds a step that needs no dynamic shared memory.
func launch[Args arguments](j *job, k *abi.CUDAKernel, args Args, threads int) {
	addStep(j, args, step{kernel: k, threads: threads, block: blockOf(k)})
}

// addStep adds s, unless it has no threads. It keeps a copy of args, of which the kernel gets the fields that it knows.
func addStep[Args arguments](j *job, args Args, s step) {
	k, most := s.kernel, int(unsafe.Sizeof(args))
	if s.size = cmp.Or(k.ArgumentBytes, args.releasedBytes()); s.size < 0 || s.size > most {
		j.fail(fault.New(fault.ErrDevice, "the kernel %s takes %d bytes of arguments, and this runtime has %d: generate it with the runtime's version of kgen", k.Entry, s.size, most))
	}
	if s.threads <= 0 {
		return
	}
	if s.options = append(s.options, k.Options...); k.Specialized {
		s.options = appendConstants(s.options, &args, s.size)
	}
	s.args = unsafe.Pointer(&args)
	j.steps = append(j.steps, s)
}

// temporary returns a row-major view of scratch memory.
func (j *job) temporary(dtype abi.Dtype, shape ...int) *view.View {
	const alignment = 256
	v := view.Packed(dtype, shape)
	j.fail(v.Err)
	v.Memory, v.Offset = scratchMemory(j.scratch), j.scratchUsed
	j.scratchUsed += ints.RoundUp(v.Extent(), alignment)
	return &v
}

// zeros is temporary for memory that a launch clears.
func (j *job) zeros(dtype abi.Dtype, shape ...int) *view.View {
	v := j.temporary(dtype, shape...)
	j.sum(v, v, 0, 0, 0)
	return v
}

type scratchMemory driver.Pointer

func (m scratchMemory) Address() uint64 { return uint64(m) }
func (m scratchMemory) Device() any     { return nil }
