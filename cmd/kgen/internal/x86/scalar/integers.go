package scalar

import (
	"math"
	"math/bits"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Int is an integer or a pointer: a constant, a register or a place in memory.
// The zero Int is the constant 0.
type Int struct {
	op    operand.Op
	value int
}

// Const returns a constant.
func Const(value int) Int { return Int{value: value} }

// Known returns the value of a constant.
func (x Int) Known() (value int, ok bool) { return x.value, x.op == nil }

func (x Int) operand() operand.Op {
	if x.op == nil {
		return operand.I32(x.value)
	}
	return x.op
}

// Register returns a register that holds x, and must not be changed.
func (f *Function) Register(x Int) reg.GPVirtual {
	if r, ok := x.op.(reg.GPVirtual); ok {
		return r
	}
	return f.Var(x).op.(reg.GPVirtual)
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
	v := Int{op: f.Asm.GP64()}
	f.Set(v, x)
	return v
}

// Park returns x on the stack, which saves a register. A constant stays one.
func (f *Function) Park(x Int) Int {
	if x.op == nil {
		return x
	}
	v := Int{op: f.Asm.AllocLocal(Word)}
	f.Set(v, x)
	return v
}

// source returns x as the operand of an instruction whose other operand is v.
func (f *Function) source(v, x Int) operand.Op {
	if operand.IsMem(v.operand()) && operand.IsMem(x.operand()) {
		return f.Register(x)
	}
	return x.operand()
}

// Set assigns x to the variable v.
func (f *Function) Set(v, x Int) { f.Asm.MOVQ(f.source(v, x), v.op) }

// Advance adds x to the variable v.
func (f *Function) Advance(v, x Int) {
	if x != Const(0) {
		f.Asm.ADDQ(f.source(v, x), v.op)
	}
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
	sum := f.Var(a)
	f.Advance(sum, b)
	return sum
}

// Minus returns a - b.
func (f *Function) Minus(a, b Int) Int {
	if b.op == nil {
		return f.Plus(a, Const(-b.value))
	}
	difference := f.Var(a)
	f.Asm.SUBQ(b.op, difference.op)
	return difference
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
	}
	product := f.Var(a)
	switch {
	case b.op != nil:
		f.Asm.IMULQ(b.op, product.op)
	case bits.OnesCount(uint(b.value)) == 1:
		f.Asm.SHLQ(operand.U8(bits.TrailingZeros(uint(b.value))), product.op)
	default:
		f.Asm.IMUL3Q(b.operand(), product.op, product.op)
	}
	return product
}

// Over returns x divided by a power of two, for an x that is not negative.
func (f *Function) Over(x Int, power int) Int {
	if x.op == nil {
		return Const(x.value / power)
	}
	quotient := f.Var(x)
	f.Asm.SHRQ(operand.U8(bits.TrailingZeros(uint(power))), quotient.op)
	return quotient
}

// And returns the bits that x shares with mask.
func (f *Function) And(x Int, mask int) Int {
	if x.op == nil {
		return Const(x.value & mask)
	}
	masked := f.Var(x)
	f.Asm.ANDQ(operand.I32(mask), masked.op)
	return masked
}

// Either returns the bits of a or b.
func (f *Function) Either(a, b Int) Int {
	either := f.Var(a)
	f.Asm.ORQ(b.operand(), either.op)
	return either
}

// UnlessOne returns 0 if a float64 argument is 1, and else some other integer.
func (f *Function) UnlessOne(path string) Int {
	difference := f.Asm.GP64()
	f.Asm.MOVQ(operand.U64(math.Float64bits(1)), difference)
	f.Asm.XORQ(f.Field(path), difference)
	return Int{op: difference}
}

// Least returns the smaller of a and b.
func (f *Function) Least(a, b Int) Int { return f.pick(f.Asm.CMOVQGT, a, b) }

// Most returns the larger of a and b.
func (f *Function) Most(a, b Int) Int { return f.pick(f.Asm.CMOVQLT, a, b) }

func (f *Function) pick(replace func(from, to operand.Op), a, b Int) Int {
	picked, other := f.Var(a), f.Register(b)
	f.Asm.CMPQ(picked.op, other)
	replace(other, picked.op)
	return picked
}

// Address returns the place base + index·scale, for a scale of 1, 2, 4 or 8.
func (f *Function) Address(base, index Int, scale int) operand.Mem {
	if index.op == nil {
		return operand.Mem{Base: f.Register(base), Disp: index.value * scale}
	}
	return operand.Mem{Base: f.Register(base), Index: f.Register(index), Scale: uint8(scale)}
}

// Pointer returns the address of a place.
func (f *Function) Pointer(place operand.Mem) Int {
	pointer := f.Asm.GP64()
	f.Asm.LEAQ(place, pointer)
	return Int{op: pointer}
}

// Int32 returns list[index], for a list of int32 that are not negative.
func (f *Function) Int32(list, index Int) Int { return f.Int32After(list, index, 0) }

// Int32After returns list[index + ahead].
func (f *Function) Int32After(list, index Int, ahead int) Int {
	place, value := f.Address(list, index, 4).Offset(4*ahead), f.Asm.GP64()
	f.Asm.MOVL(place, value.As32())
	return Int{op: value}
}
