package scalar

import (
	"fmt"

	"github.com/mmcloughlin/avo/operand"
)

// Condition is a test that is made, anew, wherever it is used.
type Condition struct {
	known, holds bool
	// Test sets the flags. Jump is taken if the condition holds, and Skip if not.
	test       func()
	jump, skip func(operand.Op)
}

// Flags returns the condition that test leaves the zero flag clear.
func (f *Function) Flags(test func()) Condition {
	return Condition{test: test, jump: f.Asm.JNE, skip: f.Asm.JEQ}
}

// Not returns the opposite of c.
func (c Condition) Not() Condition {
	c.holds, c.jump, c.skip = !c.holds, c.skip, c.jump
	return c
}

func (f *Function) compare(a, b Int, holds bool, jump, skip func(operand.Op)) Condition {
	return Condition{known: a.op == nil && b.op == nil, holds: holds, jump: jump, skip: skip, test: func() {
		left := a
		if a.op == nil {
			left = f.Var(a)
		}
		f.Asm.CMPQ(left.op, f.source(left, b))
	}}
}

// Less returns the condition a < b.
func (f *Function) Less(a, b Int) Condition {
	return f.compare(a, b, a.value < b.value, f.Asm.JLT, f.Asm.JGE)
}

// AtMost returns the condition a ≤ b.
func (f *Function) AtMost(a, b Int) Condition {
	return f.compare(a, b, a.value <= b.value, f.Asm.JLE, f.Asm.JGT)
}

// Is is Same for a constant.
func (f *Function) Is(a Int, b int) Condition { return f.Same(a, Const(b)) }

// Same returns the condition a = b.
func (f *Function) Same(a, b Int) Condition {
	return f.compare(a, b, a.value == b.value, f.Asm.JEQ, f.Asm.JNE)
}

// SameInt32 returns the condition list[i] = list[j].
func (f *Function) SameInt32(list Int, i, j int) Condition {
	return f.Flags(func() { f.Asm.CMPL(f.Register(f.Int32(list, Const(i))).As32(), f.Address(list, Const(j), 4)) }).Not()
}

// HasBits returns the condition that x shares a bit with mask.
func (f *Function) HasBits(x Int, mask int) Condition {
	c := f.Flags(func() { f.Asm.TESTQ(operand.I32(mask), x.op) })
	c.known, c.holds = x.op == nil, x.value&mask != 0
	return c
}

// Hint returns the condition that a bool argument is set.
func (f *Function) Hint(path string) Condition {
	return f.Flags(func() { f.Asm.CMPB(f.Field(path), operand.U8(0)) })
}

// Nonzero returns the condition that a float64 argument is neither 0 nor -0.
func (f *Function) Nonzero(path string) Condition {
	return f.Flags(func() {
		bits := f.Var(f.Arg(path))
		f.Asm.ADDQ(bits.op, bits.op)
	})
}

func (f *Function) label(name string) operand.LabelRef {
	f.labels[name]++
	if f.labels[name] > 1 {
		name = fmt.Sprint(name, "_", f.labels[name])
	}
	return operand.LabelRef(name)
}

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
	end := f.label("endif")
	c.test()
	if otherwise == nil {
		c.skip(end)
		then()
	} else {
		other := f.label("else")
		c.skip(other)
		then()
		f.Asm.JMP(end)
		f.Asm.Label(string(other))
		otherwise()
	}
	f.Asm.Label(string(end))
}

// IfAll emits then where all conditions hold. They are tested in order, up to the first that fails.
func (f *Function) IfAll(conditions []Condition, then, otherwise func()) {
	other, end := f.label("else"), f.label("endif")
	for _, c := range conditions {
		if !c.known {
			c.test()
			c.skip(other)
		} else if !c.holds {
			f.Asm.JMP(other)
		}
	}
	then()
	f.Asm.JMP(end)
	f.Asm.Label(string(other))
	otherwise()
	f.Asm.Label(string(end))
}

// While emits a named loop, with the test at its foot.
func (f *Function) While(name string, c Condition, body func()) {
	done := f.label(name + "_done")
	c.test()
	c.skip(done)
	f.DoWhile(name, c, body)
	f.Asm.Label(string(done))
}

// DoWhile emits a named loop that runs at least once.
func (f *Function) DoWhile(name string, c Condition, body func()) {
	head := f.label(name)
	f.Asm.Label(string(head))
	body()
	c.test()
	c.jump(head)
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
	left := f.Var(count)
	f.DoWhile(name, f.Flags(func() { f.Asm.DECQ(left.op) }), body)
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
