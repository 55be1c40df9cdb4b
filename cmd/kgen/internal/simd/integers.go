package simd

import (
	"math"
	"math/bits"

	"github.com/kgen/kgen/cmd/kgen/internal/simd/code"
)

// Int is an integer or a pointer: a constant, a register or a place in memory.
// The zero Int is the constant 0.
type Int struct {
	op    code.Operand
	value int
}

// Const returns a constant.
func Const(value int) Int { return Int{value: value} }

// Known returns the value of a constant.
func (x Int) Known() (value int, ok bool) { return x.value, x.op == nil }

func (x Int) operand() code.Operand {
	if x.op == nil {
		return code.Immediate(x.value)
	}
	return x.op
}

// Register returns a register that holds x, and must not be changed.
func (f *Function) Register(x Int) code.Register {
	if r, ok := x.op.(code.Register); ok {
		return r
	}
	return f.Var(x).op.(code.Register)
}

// Hold returns x in a register, unless it is constant.
func (f *Function) Hold(x Int) Int {
	if x.op == nil {
		return x
	}
	return Int{op: f.Register(x)}
}

// Var returns a variable that starts as x, in a register.
func (f *Function) Var(x Int) Int {
	v := Int{op: f.Code.NewRegister(code.Integer)}
	f.Set(v, x)
	return v
}

// SpillInt returns a variable that starts as x, and may be on the stack to save a register. A constant stays one.
func (f *Function) SpillInt(x Int) Int {
	var v Int
	switch {
	case x.op == nil:
		return x
	case f.isa.Roomy(code.Integer):
		v.op = f.Code.NewOptional(code.Integer)
	default:
		v.op = f.Code.Reserve(Word)
	}
	f.Set(v, x)
	return v
}

// Set assigns x to the variable v.
func (f *Function) Set(v, x Int) { f.machine.Move(v.op, x.operand()) }

// Advance adds x to the variable v.
func (f *Function) Advance(v, x Int) {
	if x != Const(0) {
		f.machine.Integer(Add, v.op, v.op, x.operand())
	}
}

func (f *Function) calculate(op Op, a, b Int) Int {
	result := f.Code.NewRegister(code.Integer)
	f.machine.Integer(op, result, a.operand(), b.operand())
	return Int{op: result}
}

// Plus returns a + b.
func (f *Function) Plus(a, b Int) Int {
	switch {
	case a.op == nil && b.op == nil:
		return Const(a.value + b.value)
	case a == Const(0):
		return b
	case b == Const(0):
		return a
	}
	return f.calculate(Add, a, b)
}

// Minus returns a - b.
func (f *Function) Minus(a, b Int) Int {
	if b.op == nil {
		return f.Plus(a, Const(-b.value))
	}
	return f.calculate(Sub, a, b)
}

// Times returns a·b.
func (f *Function) Times(a, b Int) Int {
	switch {
	case a.op == nil && b.op == nil:
		return Const(a.value * b.value)
	case a.op == nil:
		return f.Times(b, a)
	case b == Const(1):
		return a
	case b.op == nil && bits.OnesCount(uint(b.value)) == 1:
		return f.calculate(ShiftLeft, a, Const(bits.TrailingZeros(uint(b.value))))
	}
	return f.calculate(Mul, a, b)
}

// Over returns x divided by a power of two, for an x that is not negative.
func (f *Function) Over(x Int, power int) Int {
	if x.op == nil {
		return Const(x.value / power)
	}
	return f.calculate(ShiftRight, x, Const(bits.TrailingZeros(uint(power))))
}

// And returns the bits that x shares with mask.
func (f *Function) And(x Int, mask int) Int {
	if x.op == nil {
		return Const(x.value & mask)
	}
	return f.calculate(And, x, Const(mask))
}

// Or returns the bits of a or b.
func (f *Function) Or(a, b Int) Int { return f.calculate(Or, a, b) }

// UnlessOne returns 0 if a float64 argument is 1, and else some other integer.
func (f *Function) UnlessOne(path string) Int {
	difference := f.Code.NewRegister(code.Integer)
	f.machine.Integer(Xor, difference, code.Immediate(math.Float64bits(1)), f.Field(path))
	return Int{op: difference}
}

// Least returns the smaller of a and b.
func (f *Function) Least(a, b Int) Int { return f.calculate(Min, a, b) }

// Most returns the larger of a and b.
func (f *Function) Most(a, b Int) Int { return f.calculate(Max, a, b) }

// Address returns the place base + index·scale, for a scale that is a power of two.
func (f *Function) Address(base, index Int, scale int) code.Place {
	if index.op == nil {
		return code.Place{Base: f.Register(base), Offset: index.value * scale}
	}
	if scale > Word {
		index, scale = f.Times(index, Const(scale)), 1
	}
	return code.Place{Base: f.Register(base), Index: f.Register(index), Scale: scale}
}

// Pointer returns the address of a place.
func (f *Function) Pointer(place code.Place) Int {
	pointer := f.Code.NewRegister(code.Integer)
	f.machine.AddressOf(pointer, place)
	return Int{op: pointer}
}

// Int32 returns list[index], for a list of int32 that are not negative.
func (f *Function) Int32(list, index Int) Int { return f.Int32After(list, index, 0) }

// Int32After returns list[index + ahead].
func (f *Function) Int32After(list, index Int, ahead int) Int {
	value := f.Code.NewRegister(code.Integer)
	f.machine.LoadUint32(value, f.Address(list, index, 4).Plus(4*ahead))
	return Int{op: value}
}

// Int64After is Int32After for a list of int64. The result stays in memory.
func (f *Function) Int64After(list, index Int, ahead int) Int {
	return Int{op: f.Address(list, index, Word).Plus(Word * ahead)}
}
