package simd

import (
	"fmt"

	"github.com/kgen/kgen/cmd/kgen/internal/simd/code"
)

// Condition is a test that is made, anew, wherever it is used.
type Condition struct {
	known, holds bool
	negated      bool
	branch       func(outcome bool, label string)
}

// Not returns the opposite of c.
func (c Condition) Not() Condition {
	c.holds, c.negated = !c.holds, !c.negated
	return c
}

func (c Condition) jumpIf(label string)     { c.branch(!c.negated, label) }
func (c Condition) jumpUnless(label string) { c.branch(c.negated, label) }

// test returns a condition on two integers. If both are constant, holds is its outcome.
func (f *Function) test(test Test, a, b Int, holds bool) Condition {
	return Condition{known: a.op == nil && b.op == nil, holds: holds, branch: func(outcome bool, label string) {
		f.machine.Branch(test, a.operand(), b.operand(), outcome, label)
	}}
}

// Less returns the condition a < b.
func (f *Function) Less(a, b Int) Condition { return f.test(Less, a, b, a.value < b.value) }

// AtMost returns the condition a ≤ b.
func (f *Function) AtMost(a, b Int) Condition { return f.test(AtMost, a, b, a.value <= b.value) }

// Is is Same for a constant.
func (f *Function) Is(a Int, b int) Condition { return f.Same(a, Const(b)) }

// Same returns the condition a = b.
func (f *Function) Same(a, b Int) Condition { return f.test(Same, a, b, a.value == b.value) }

// SameInt32 returns the condition list[i] = list[j].
func (f *Function) SameInt32(list Int, i, j int) Condition {
	return f.test(SameInt32, Int{op: f.Address(list, Const(i), 4)}, Int{op: f.Address(list, Const(j), 4)}, false)
}

// HasBits returns the condition that x shares a bit with mask.
func (f *Function) HasBits(x Int, mask int) Condition {
	return f.test(SharesBits, x, Const(mask), x.value&mask != 0)
}

// Hint returns the condition that a bool argument is set.
func (f *Function) Hint(path string) Condition { return f.test(True, f.Arg(path), Int{}, false) }

// Nonzero returns the condition that a float64 argument is neither 0 nor -0.
func (f *Function) Nonzero(path string) Condition {
	return f.test(NonzeroFloat, f.Arg(path), Int{}, false)
}

func (f *Function) newLabel(name string) string {
	if f.labels[name]++; f.labels[name] > 1 {
		return fmt.Sprint(name, "_", f.labels[name])
	}
	return name
}

func (f *Function) label(name string) { f.Code.Append(code.Instruction{Label: name}) }

// If emits then under a condition.
func (f *Function) If(c Condition, then func()) { f.IfElse(c, then, nil) }

// IfElse emits a branch. Of a constant condition, only the side that holds is emitted.
func (f *Function) IfElse(c Condition, then, otherwise func()) {
	switch {
	case c.known && c.holds:
		then()
		return
	case c.known && otherwise != nil:
		otherwise()
		return
	case c.known:
		return
	}
	end := f.newLabel("end")
	if otherwise == nil {
		c.jumpUnless(end)
		then()
	} else {
		other := f.newLabel("else")
		c.jumpUnless(other)
		then()
		f.machine.Jump(end)
		f.label(other)
		otherwise()
	}
	f.label(end)
}

// IfHalves emits halved where c holds, with vectors of half the size, and else whole. It is for rows so short that wide vectors
// only cost more shuffles and cache lines. A vector from outside stands for its low half. Without such vectors it emits just whole.
func (f *Function) IfHalves(c Condition, halved, whole func()) {
	if !f.isa.Halves {
		whole()
		return
	}
	f.IfElse(c, func() {
		f.Lanes, f.VectorBytes = f.Lanes/2, f.VectorBytes/2
		halved()
		f.Lanes, f.VectorBytes = 2*f.Lanes, 2*f.VectorBytes
	}, whole)
}

// IfAll emits then where all conditions hold. They are tested in order, up to the first that fails.
func (f *Function) IfAll(conditions []Condition, then, otherwise func()) {
	other, end := f.newLabel("else"), f.newLabel("end")
	for _, c := range conditions {
		if !c.known {
			c.jumpUnless(other)
		} else if !c.holds {
			f.machine.Jump(other)
		}
	}
	then()
	f.machine.Jump(end)
	f.label(other)
	otherwise()
	f.label(end)
}

// While emits a named loop, with the test at its foot.
func (f *Function) While(name string, c Condition, body func()) {
	done := f.newLabel(name + "_done")
	c.jumpUnless(done)
	f.DoWhile(name, c, body)
	f.label(done)
}

// DoWhile emits a named loop that runs at least once.
func (f *Function) DoWhile(name string, c Condition, body func()) {
	head := f.newLabel(name)
	f.label(head)
	body()
	c.jumpIf(head)
}

// Count emits a named loop over 0, step, 2·step, … below count, which is positive.
func (f *Function) Count(name string, count Int, step int, body func(i Int)) {
	i := f.Var(Const(0))
	f.DoWhile(name, f.Less(i, count), func() {
		body(i)
		f.Advance(i, Const(step))
	})
}

// Repeat emits a named loop that runs count times, which is positive.
func (f *Function) Repeat(name string, count Int, body func()) {
	f.DoWhile(name, f.test(CountDown, f.Var(count), Int{}, false), body)
}

// Switch emits body(n) for the n from low to high for which x lies above (n-1)·unit and
// at most at n·unit. It finds the case by halving.
func (f *Function) Switch(x Int, unit, low, high int, body func(n int)) {
	if low == high {
		body(low)
		return
	}
	middle := (low + high) / 2
	f.IfElse(f.AtMost(x, Const(middle*unit)),
		func() { f.Switch(x, unit, low, middle, body) },
		func() { f.Switch(x, unit, middle+1, high, body) })
}
