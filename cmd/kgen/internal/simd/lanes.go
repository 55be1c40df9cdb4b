package simd

import (
	"github.com/kgen/kgen/cmd/kgen/internal/simd/code"
)

// Ints is a group of vectors of int32, which wrap. In f64 each stands in the high half of
// its lane, over zeros, so that adding and comparing whole lanes is right.
type Ints Vec

// raised moves integers from the low 32 bits of their lanes, and lowered back there, without their signs.
func (f *Function) raised(x Vec) Ints {
	if f.Compute.Size() == 4 {
		return Ints(x)
	}
	return Ints(f.shift(ShiftLeft, x, 32))
}

func (f *Function) lowered(x Ints) Vec {
	if f.Compute.Size() == 4 {
		return Vec(x)
	}
	return f.shift(ShiftRight, Vec(x), 32)
}

// ConstInts returns a vector of one integer.
func (f *Function) ConstInts(value int32) Ints {
	return Ints(f.Pattern("int", uint64(uint32(value))<<Typed(f, 0, 32)))
}

// IntsAt returns a vector of the int32 at a place, which may be the low half of a 64-bit argument.
func (f *Function) IntsAt(place code.Place) Ints {
	return f.raised(Vec{f.machine.Splat(Int32, place)})
}

// IntsOf returns a vector of the low 32 bits of x.
func (f *Function) IntsOf(x Int) Ints {
	if value, known := x.Known(); known {
		return f.ConstInts(int32(value))
	}
	if r, held := x.op.(code.Register); held {
		return f.raised(Vec{f.machine.SplatInt32(r)})
	}
	return f.IntsAt(x.op.(code.Place))
}

// Iota returns some vectors whose lanes count from 0.
func (f *Function) Iota(vectors int) Ints {
	words := make([]uint64, f.isa.VectorBytes/Word)
	for i := range uint64(len(words)) {
		words[i] = Typed(f, 2*i|(2*i+1)<<32, i<<32)
	}
	first := Ints(f.Keep(Vec{f.Code.Table("iota", words...)}))
	all := Ints{first[0]}
	for i := 1; i < vectors; i++ {
		all = append(all, f.AddInts(first, f.ConstInts(int32(i*f.Lanes)))...)
	}
	return all
}

// LoadInts is [Chunk.Load] for a list of int32.
func (c Chunk) LoadInts(list Int) Ints { return c.f.raised(c.Load(Row{list, Int32})) }

// StoreInts is [Chunk.Store] for a list of int32.
func (c Chunk) StoreInts(list Int, x Ints) { c.Store(Row{list, Int32}, c.f.lowered(x)) }

func (f *Function) ints(op Op, a, b Ints) Ints { return Ints(f.binary(op, Vec(a), Vec(b))) }

// AddInts returns a + b.
func (f *Function) AddInts(a, b Ints) Ints { return f.ints(AddInt, a, b) }

// SubInts returns a - b.
func (f *Function) SubInts(a, b Ints) Ints { return f.ints(SubInt, a, b) }

// MulInts returns a·b.
func (f *Function) MulInts(a, b Ints) Ints { return f.ints(MulInt32, a, b) }

// MinInts returns the smaller of a and b.
func (f *Function) MinInts(a, b Ints) Ints { return f.ints(MinInt32, a, b) }

// MaxInts returns the larger of a and b.
func (f *Function) MaxInts(a, b Ints) Ints { return f.ints(MaxInt32, a, b) }

// NegInts returns -x.
func (f *Function) NegInts(x Ints) Ints { return f.SubInts(Ints(f.Zeros(1)), x) }

// AbsInts returns |x|.
func (f *Function) AbsInts(x Ints) Ints { return Ints(f.unary(AbsInt32, Vec(x))) }

// Clamp returns x within 0 to last.
func (f *Function) Clamp(x, last Ints) Ints { return f.MinInts(f.MaxInts(x, Ints(f.Zero())), last) }

// FloatOf returns the floats nearest to x.
func (f *Function) FloatOf(x Ints) Vec {
	if f.Compute.Size() == 4 {
		return each(len(x), func(i int) code.Operand { return f.machine.ToFloat(x[i]) })
	}
	magic := f.Constant("int_magic", 1<<52+1<<31) // flipping the sign bit adds 2^31
	return f.Sub(f.binary(Xor, f.lowered(x), magic), magic)
}

// nearest rounds floats to integers. In f32 they are below 2^31 in size, and in f64 they wrap.
func (f *Function) nearest(x Vec) Ints {
	if f.Compute.Size() == 4 {
		return each(len(x), func(i int) code.Operand { return f.machine.ToInteger(x[i]) })
	}
	return f.raised(f.Add(x, f.Constant("round_magic", 1.5*(1<<52))))
}

// Divisor is an integer d other than 0, made ready for [Function.Divide].
type Divisor struct{ value, negative, sign, reciprocal Vec }

// Divisor prepares d, and passes what it must hold on to through keep, such as [Function.Spill].
func (f *Function) Divisor(d Ints, keep func(Vec) Vec) Divisor {
	const shrink = 1 - 0x1p-21 // so that no estimate in f32 reaches 2^31
	d = Ints(f.Keep(Vec(d)))
	return Divisor{
		value:      keep(Vec(d)),
		negative:   keep(Vec(f.NegInts(f.AbsInts(d)))),
		sign:       keep(Vec(f.MinInts(f.MaxInts(d, f.ConstInts(-1)), f.ConstInts(1)))),
		reciprocal: keep(f.Div(f.Constant("shrink", Typed(f, shrink, 1)), f.FloatOf(d))),
	}
}

// Divide returns a / d, or else a % d, as Go does. It divides -|a|, which cannot overflow. Floats estimate
// the quotient, in f32 twice, until the rest is smaller than d. A rest of the wrong sign then takes one more d.
func (f *Function) Divide(a Ints, d Divisor, remainder bool) Ints {
	a = Ints(f.Keep(Vec(a)))
	var quotient Ints
	rest := f.NegInts(f.AbsInts(a))
	for range Typed(f, 2, 1) {
		estimate := f.nearest(f.Mul(f.FloatOf(rest), d.reciprocal))
		if rest = f.SubInts(rest, f.MulInts(estimate, Ints(d.value))); quotient == nil {
			quotient = estimate
		} else if !remainder {
			quotient = f.AddInts(quotient, estimate)
		}
	}
	result, step := quotient, d.sign
	if remainder {
		result, step = rest, d.negative
	}
	result = f.AddInts(result, Ints(f.Only(f.AboveInteger(Vec(rest), f.Zero()), step)))
	return Ints(f.Where(f.AboveInteger(Vec(a), f.Zero()), Vec(f.NegInts(result)), Vec(result)))
}

// Gather returns table[index] of a table of the compute type. Every index is inside it, also in lanes that are not used.
func (f *Function) Gather(table Int, index Ints) Vec { return f.gather(f.Compute.Size(), table, index) }

// GatherInts is Gather for a table of int32.
func (f *Function) GatherInts(table Int, index Ints) Ints {
	stored := f.gather(4, table, index)
	return f.raised(each(len(stored), func(i int) code.Operand { return f.widen(Int32, stored[i]) }))
}

func (f *Function) gather(size int, table Int, index Ints) Vec {
	start, lanes := f.Register(table), f.lowered(index)
	return each(len(lanes), func(i int) code.Operand { return f.machine.Gather(size, start, lanes[i]) })
}
