package cpu

import (
	"math"
	"math/bits"
	"sync"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/view"
)

// A Memo has the recipes of the last few small calls. Checking and planning such a call can take longer
// than its kernels do, and depends on all but where the operands lie. So a call that differs from an
// earlier one in no more than that just runs the same kernels.
type Memo struct {
	recipes [memoSize]*recipe
	oldest  int
	draft   *recipe // for the call under way, if drafted
	drafted bool
}

const (
	memoSize    = 8
	memoRoles   = 3
	memoOptions = op.OptWorkers | op.OptScale | op.OptLog | op.OptEdgeAxis | op.OptReduce | op.OptAlpha | op.OptBeta | op.OptCombine
)

// A signature is a call as its caller made it, but for the addresses.
type signature struct {
	settings
	layouts [memoRoles]layout // in the order of rolesOf
	inPlace [memoRoles]bool   // the operand was the same view as the result
}

type settings struct {
	pattern, scale, alpha, beta uint64
	registry                    **abi.Variant // it moves when a variant is added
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

// rolesOf returns the operands of a call that can have a recipe, in the order of their places in a step.
func rolesOf(c *op.Call) (roles [memoRoles]op.Operand, ok bool) {
	switch softmax := c.Kind == op.Softmax || c.Kind == op.SparseSoftmax; {
	case softmax && c.Backward:
		return [...]op.Operand{op.DX, op.Out, op.G}, true
	case softmax:
		return [...]op.Operand{op.Out, op.X, op.G}, true
	case c.Backward || c.Projecting:
		return roles, false
	case c.Kind == op.SpMM:
		return [...]op.Operand{op.Out, op.X, op.W}, true
	}
	return [...]op.Operand{op.Out, op.X, op.Y}, c.Kind == op.SDDMM
}

// Replay runs an unchecked call if m has a recipe for it, and reports whether it did.
func (m *Memo) Replay(c *op.Call) bool {
	m.drafted = false
	roles, ok := rolesOf(c)
	if !ok || c.Given&^memoOptions != 0 {
		return false
	}
	s := settings{
		scale: math.Float64bits(c.Scale), alpha: math.Float64bits(c.Alpha), beta: math.Float64bits(c.Beta),
		repeat: c.Repeat, axis: c.Axis, workers: c.Workers, given: c.Given, roles: c.Roles(),
		kind: c.Kind, reduce: c.Reduce, combine: c.Combine, backward: c.Backward, repeated: c.Repeated,
	}
	if all := abi.Variants(); len(all) > 0 {
		s.registry = &all[0]
	}
	if c.Pattern != nil {
		s.pattern = c.Pattern.Serial()
	}
	for _, r := range m.recipes {
		if r != nil && r.pattern == s.pattern && r.kind == s.kind && r.settings == s && r.takes(c) {
			r.replay(c)
			return true
		}
	}
	if m.draft == nil {
		m.draft = new(recipe)
	}
	m.drafted = m.draft.read(s, roles, c)
	return false
}

// begin returns the recipe in which to record the call under way, or nil.
func (m *Memo) begin(pool *sync.Pool) *recipe {
	if !m.drafted {
		return nil
	}
	m.draft.pool = pool
	return m.draft
}

// end puts the draft in the place of the oldest recipe, if it was recorded to the end and is good.
func (m *Memo) end(recorded bool) {
	if recorded && len(m.draft.steps) > 0 && !m.draft.spoiled.Load() {
		m.draft, m.recipes[m.oldest] = m.recipes[m.oldest], m.draft
		m.oldest = (m.oldest + 1) % memoSize
	}
	if m.draft != nil {
		m.draft.erase()
	}
}

// read fills the signature, unless an operand is missing, empty or not on the host.
func (s *signature) read(settings settings, roles [memoRoles]op.Operand, c *op.Call) bool {
	s.settings = settings
	for i := range s.operands() {
		v := &c.Views[roles[i]]
		if v.Len() == 0 || v.Memory != nil {
			return false
		}
		s.layouts[i], s.inPlace[i] = layout{roles[i], v.Type, v.Rank, v.Extent(), v.Shape, v.Stride}, v.Data == c.Views[roles[0]].Data
	}
	return true
}

func (s *signature) operands() []layout { return s.layouts[:bits.OnesCount16(s.roles)] }

// takes reports whether a call has the signature's layouts, and a result that is as clear of its inputs.
func (s *signature) takes(c *op.Call) bool {
	start := uintptr(c.Views[s.layouts[0].role].Data)
	for i := range s.operands() {
		l := &s.layouts[i]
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
		if apart := start+uintptr(s.layouts[0].extent) <= other || other+uintptr(l.extent) <= start; !apart && (other != start || !s.inPlace[i]) {
			return false
		}
	}
	return true
}
