package cpu

import (
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/machine"
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/view"
)

// A Memo remembers the last few calls that came down to one call of one kernel on the operands
// themselves. Checks and planning take many times as long as such a kernel does, and they depend on
// all but where the operands lie. So a call that differs in no more than that just runs the kernel.
type Memo struct {
	recipes [memoSize]recipe
	oldest  int
	draft   signature // of the call under way, if it is small
	drafted bool
	scratch unsafe.Pointer
}

const (
	memoSize = 8
	// No larger operand is worth a look.
	memoElements = 1 << 14
	memoScratch  = 32 << 10
	memoRoles    = 3
	memoOptions  = op.OptWorkers | op.OptScale | op.OptLog | op.OptEdgeAxis | op.OptReduce | op.OptAlpha | op.OptBeta | op.OptCombine
)

// A signature is a call as its caller made it, but for the addresses.
type signature struct {
	settings
	layouts [memoRoles]layout
}

type settings struct {
	pattern, scale, alpha, beta uint64
	registry                    **abi.Variant // its first, which moves when a variant is added
	repeat, axis, workers       int
	given                       op.OptionSet
	roles                       uint16
	kind                        op.Kind
	reduce                      abi.Reduce
	combine                     abi.Combine
	backward, repeated          bool
}

type layout struct {
	role          op.Operand
	dtype         abi.Dtype
	rank, extent  int
	shape, stride [view.MaxRank]int
}

// A recipe is what a call came down to.
type recipe struct {
	signature
	kernel   any
	args     memoArgs
	pointers [memoRoles]*unsafe.Pointer // where in args each operand goes
	written  int                        // among the operands
	inPlace  [memoRoles]bool            // the checks have passed this operand as the same view as the written one
	rows     []abi.Row
}

type memoArgs struct {
	softmax abi.Softmax
	spmm    abi.SpMM
	sddmm   abi.SDDMM
}

// Replay runs an unchecked call if m has a recipe for it, and reports whether it did.
func (m *Memo) Replay(c *op.Call) bool {
	m.drafted = false
	roles := c.Roles()
	if c.Given&^memoOptions != 0 || bits.OnesCount16(roles) > memoRoles || c.Projecting {
		return false
	}
	s := settings{
		scale: math.Float64bits(c.Scale), alpha: math.Float64bits(c.Alpha), beta: math.Float64bits(c.Beta),
		repeat: c.Repeat, axis: c.Axis, workers: c.Workers, given: c.Given, roles: roles,
		kind: c.Kind, reduce: c.Reduce, combine: c.Combine, backward: c.Backward, repeated: c.Repeated,
	}
	if all := abi.Variants(); len(all) > 0 {
		s.registry = &all[0]
	}
	if c.Pattern != nil {
		s.pattern = c.Pattern.Serial()
	}
	for i := range m.recipes {
		if r := &m.recipes[i]; r.pattern == s.pattern && r.kind == s.kind && r.kernel != nil && r.settings == s && r.takes(c) {
			annotateRaces(c)
			r.run(c)
			return true
		}
	}
	m.drafted = m.draft.read(s, c)
	return false
}

// read fills the signature, unless the call is large or not on the host.
func (s *signature) read(settings settings, c *op.Call) bool {
	s.settings = settings
	for i, left := 0, s.roles; left != 0; i, left = i+1, left&(left-1) {
		role := op.Operand(bits.TrailingZeros16(left))
		v := &c.Views[role]
		if count := v.Len(); count == 0 || count > memoElements || v.Memory != nil {
			return false
		}
		s.layouts[i] = layout{role, v.Type, v.Rank, v.Extent(), v.Shape, v.Stride}
	}
	return true
}

func (s *signature) operands() []layout { return s.layouts[:bits.OnesCount16(s.roles)] }

// takes reports whether a call has the recipe's layouts, and its result is clear of its inputs.
func (r *recipe) takes(c *op.Call) bool {
	result := &r.layouts[r.written]
	start := uintptr(c.Views[result.role].Data)
	for i := range r.operands() {
		l := &r.layouts[i]
		v := &c.Views[l.role]
		if v.Type != l.dtype || v.Rank != l.rank || v.Memory != nil || v.Err != nil {
			return false
		}
		for axis := range l.rank {
			if v.Shape[axis] != l.shape[axis] || v.Stride[axis] != l.stride[axis] {
				return false
			}
		}
		other := uintptr(v.Data)
		if apart := start+uintptr(result.extent) <= other || other+uintptr(l.extent) <= start; !apart && (other != start || !r.inPlace[i]) {
			return false
		}
	}
	return true
}

func (r *recipe) run(c *op.Call) {
	for i := range r.operands() {
		*r.pointers[i] = c.Views[r.layouts[i].role].Data
	}
	switch kernel := r.kernel.(type) {
	case func(*abi.Softmax):
		kernel(&r.args.softmax)
	case func(*abi.SpMM):
		kernel(&r.args.spmm)
	case func(*abi.SDDMM):
		kernel(&r.args.sddmm)
	}
	r.forgetOperands()
}

func (r *recipe) forgetOperands() {
	for i := range r.operands() {
		*r.pointers[i] = nil
	}
}

// note makes a recipe of a call that was one task, if the last kernel call in it was on the operands
// themselves. A task goes through its result from the start, so that one was also the first.
func (m *Memo) note(j *job) {
	w := j.seats[0]
	if w.ran == nil || w.slab > 0 || w.used > memoScratch || j.Pattern != nil && (len(j.Pattern.Parts) != 1 || j.Pattern.Parts[0].Transposed || j.Pattern.Parts[0].Leaf.Implicit()) {
		return
	}
	made := memoArgs{w.softmax, w.spmm, w.sddmm}
	for _, l := range m.draft.operands() {
		if place := made.place(j, w.ran.Op, l.role); place == nil || *place != j.Views[l.role].Data {
			return
		}
	}
	r := &m.recipes[m.oldest]
	m.oldest = (m.oldest + 1) % memoSize
	r.signature, r.kernel, r.args = m.draft, w.ran.Kernel, made
	for i, l := range r.operands() {
		if r.pointers[i] = r.args.place(j, w.ran.Op, l.role); j.Writes(l.role) {
			r.written = i
		}
	}
	for i := range r.operands() {
		r.inPlace[i] = *r.pointers[i] == *r.pointers[r.written]
	}
	r.forgetOperands()
	if a := &r.args.softmax; a.Rows != nil { // they and Scratch were the task's
		r.rows = append(r.rows[:0], a.Rows...)
		if m.scratch == nil {
			m.scratch = machine.Allocate(memoScratch)
		}
		a.Rows, a.Scratch = r.rows, m.scratch
	}
}

// place returns where an operand goes in the arguments of a kernel, or nil if it has no place there.
func (a *memoArgs) place(j *job, kernel abi.Op, role op.Operand) *unsafe.Pointer {
	var roles []op.Operand
	var places []*unsafe.Pointer
	switch {
	case kernel == abi.OpSoftmax && j.Kind <= op.SparseSoftmax:
		roles, places = []op.Operand{op.Out, op.X}, []*unsafe.Pointer{&a.softmax.Dst.Data, &a.softmax.X.Data}
	case kernel == abi.OpSoftmaxGrad:
		roles, places = []op.Operand{op.DX, op.Out, op.G}, []*unsafe.Pointer{&a.softmax.Dst.Data, &a.softmax.X.Data, &a.softmax.G.Data}
	case kernel == abi.OpSpMM && j.Kind == op.SpMM && !j.Backward:
		roles, places = []op.Operand{op.Out, op.X, op.W}, []*unsafe.Pointer{&a.spmm.Dst.Data, &a.spmm.X.Data, &a.spmm.W.Data}
	case kernel == abi.OpSDDMM && j.Kind == op.SDDMM && !j.Backward:
		roles, places = []op.Operand{op.Out, op.X, op.Y}, []*unsafe.Pointer{&a.sddmm.Dst.Data, &a.sddmm.X.Data, &a.sddmm.Y.Data}
	}
	if i := slices.Index(roles, role); i >= 0 {
		return places[i]
	}
	return nil
}
