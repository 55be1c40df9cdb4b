package cpu

import (
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/op"
)

// A recipe is what a call came down to, if that was one list of a few tasks, each of which
// was one kernel on the operands themselves.
type recipe struct {
	signature
	pool    *sync.Pool // of the engines, whose seats it borrows
	steps   []step
	work    int
	spoiled atomic.Bool
}

// mostSteps bounds the size of the patterns whose schedules a recipe can keep alive.
const mostSteps = 64

// A step is a task, which has no kernel if it was idle. Its arguments lack the operands and scratch, so they keep none of the caller's memory alive.
type step struct {
	repeatable
	offsets [memoRoles]int // into the operands, or -1 for a constant
	scratch int
	// These are copies, where the task made its own.
	rows   []abi.Row
	starts []uint8
}

// repeatable is the arguments of the kernels that a recipe can hold.
type repeatable struct {
	softmax abi.Softmax
	spmm    abi.SpMM
	sddmm   abi.SDDMM
	kernel  *abi.Variant
}

// places returns where the operands go in the kernel's arguments.
func (a *repeatable) places() [memoRoles]*unsafe.Pointer {
	switch a.kernel.Op {
	case abi.OpSpMM:
		return [...]*unsafe.Pointer{&a.spmm.Dst.Data, &a.spmm.X.Data, &a.spmm.W.Data}
	case abi.OpSDDMM:
		return [...]*unsafe.Pointer{&a.sddmm.Dst.Data, &a.sddmm.X.Data, &a.sddmm.Y.Data}
	}
	return [...]*unsafe.Pointer{&a.softmax.Dst.Data, &a.softmax.X.Data, &a.softmax.G.Data}
}

// run calls a kernel on its arguments in w. A task that does nothing else to the operands may use it.
func (w *worker) run(v *abi.Variant) {
	w.kernel = v
	w.runs++
	switch kernel := v.Kernel.(type) {
	case func(*abi.SpMM):
		kernel(&w.spmm)
	case func(*abi.SDDMM):
		kernel(&w.sddmm)
	case func(*abi.Softmax):
		kernel(&w.softmax)
	}
}

// open starts the recipe with a list of tasks, and reports whether it can hold them.
func (r *recipe) open(count, work int) bool {
	if len(r.steps) > 0 || count > mostSteps {
		return false
	}
	if cap(r.steps) < count {
		r.steps = make([]step, count)
	}
	r.steps, r.work = r.steps[:count], work
	r.spoiled.Store(false)
	return true
}

// record notes the task that w has just done.
func (r *recipe) record(w *worker, task int) {
	if w.idle {
		return
	}
	indicesAreOwn := w.holds(pointer(w.spmm.Col)) || w.holds(pointer(w.sddmm.Row)) || w.holds(pointer(w.sddmm.Col)) // a mask's are made anew
	needsAlignment := w.spmm.Stream || w.softmax.Stream
	if w.runs != 1 || w.slab > 0 || indicesAreOwn || needsAlignment {
		r.spoiled.Store(true)
		return
	}
	s := &r.steps[task]
	s.repeatable, s.scratch = w.repeatable, w.used
	s.softmax.Scratch = nil
	for i, place := range s.places() {
		s.offsets[i] = -1
		if i >= len(r.operands()) || *place == w.job.address(one) {
			continue
		}
		offset := uintptr(*place) - uintptr(w.job.Views[r.layouts[i].role].Data)
		*place, s.offsets[i] = nil, int(offset)
		if offset >= uintptr(r.layouts[i].extent) { // it was staged
			r.spoiled.Store(true)
		}
	}
	if w.holds(pointer(s.softmax.Rows)) {
		s.rows, s.starts = append(s.rows[:0], s.softmax.Rows...), append(s.starts[:0], s.softmax.Starts...)
		s.softmax.Rows, s.softmax.Starts = s.rows, s.starts
	}
}

// erase drops what the steps have of a pattern, and keeps their room.
func (r *recipe) erase() {
	for i := range r.steps {
		r.steps[i].repeatable = repeatable{}
	}
	r.steps = r.steps[:0]
}

func (r *recipe) replay(c *op.Call) {
	annotateRaces(c)
	e := r.pool.Get().(interface{ asJob() *job })
	j := e.asJob()
	j.Call = c
	j.parallel(r, len(r.steps), r.work)
	j.Call = nil
	r.pool.Put(e)
}

func (j *job) asJob() *job { return j }

func (r *recipe) do(w *worker, task int) {
	s := &r.steps[task]
	if s.kernel == nil {
		return
	}
	switch w.kernel = s.kernel; s.kernel.Op {
	case abi.OpSpMM:
		w.spmm = s.spmm
	case abi.OpSDDMM:
		w.sddmm = s.sddmm
	default:
		w.softmax = s.softmax
		w.softmax.Scratch = w.take(s.scratch)
	}
	places := w.places()
	for i, place := range places {
		if s.offsets[i] >= 0 {
			*place = unsafe.Add(w.job.Views[r.layouts[i].role].Data, s.offsets[i])
		}
	}
	w.run(s.kernel)
	for _, place := range places {
		*place = nil
	}
}
