package simd

import (
	"math"

	"github.com/kgen/kgen/cmd/kgen/internal/simd/code"
	"github.com/kgen/kgen/runtime/abi"
)

// A dtype is converted by its layout alone. The steps are those of abi.Dtype's Decode
// and Encode, with selects for branches.

// LikeHalf reports whether a dtype is the high bits of IEEE binary16.
func LikeHalf(d abi.Dtype) bool { return d.Exponent == 5 && d.Bias == 15 && d.Specials == abi.IEEE }

// IsHalf reports whether a dtype is IEEE binary16, and overflows as that does.
func IsHalf(d abi.Dtype) bool { return LikeHalf(d) && d.Size() == 2 && !d.Saturate }

// FitsHalf reports whether the exponents and mantissas of an 8-bit float are among those of binary16.
func FitsHalf(d abi.Dtype) bool {
	return d.Size() == 1 && d.Exponent > 0 && (d.Exponent < 5 || d.Exponent == 5 && d.Specials == abi.IEEE)
}

var binary16 = abi.Dtype{Exponent: 5, Mantissa: 10, Bias: 15}

// LikeSingle reports whether a dtype is the high bits of an f32.
func LikeSingle(d abi.Dtype) bool { return d.Exponent == abi.F32.Exponent }

// IsBF16 reports whether a dtype is the high half of an f32, and overflows as that does.
func IsBF16(d abi.Dtype) bool { return LikeSingle(d) && d.Size() == 2 && !d.Saturate }

// widen turns one vector's worth of stored bytes into the compute type.
func (f *Function) widen(d abi.Dtype, stored code.Operand) code.Operand {
	switch {
	case d.Size() == f.Compute.Size():
		return stored
	case d == Bool || d == Int32:
		return f.machine.Extend(d.Size(), false, stored)
	}
	if f.byHalves(d) {
		return f.rebiased(d, f.widenBytes(d, stored, 1))[0]
	}
	if value := f.machine.Widen(d, stored); value != nil {
		return value
	}
	return f.decode(d, Vec{f.machine.Extend(d.Size(), true, stored)})[0]
}

// byHalves reports whether widenBytes takes a dtype.
func (f *Function) byHalves(d abi.Dtype) bool {
	_, can := f.machine.(ByteWidener)
	return can && FitsHalf(d)
}

// widenBytes converts one vector of 8-bit floats or two, but leaves out the factor that rebiased applies.
func (f *Function) widenBytes(d abi.Dtype, stored code.Operand, vectors int) Vec {
	halves := f.toBinary16(d, stored, vectors)[0]
	values := Vec{f.machine.Widen(binary16, halves)}
	if vectors == 2 {
		values = append(values, f.machine.Widen(binary16, f.machine.Swap(f.VectorBytes/2, halves)))
	}
	return values
}

// toBinary16 ignores the dtype's bias, as if that were 15. A shift aligns the mantissas, and copies of
// the sign then stand in the exponent bits that d lacks. Those must be 0, or in Inf and NaN 1.
func (f *Function) toBinary16(d abi.Dtype, stored code.Operand, vectors int) Vec {
	widener, shift := f.machine.(ByteWidener), 10-int(d.Mantissa)
	both := func(name string, half int) Vec { return f.Pattern(name, uint64(half)*0x1_0001) }
	x := Vec{widener.ShiftedBytes(stored, vectors, shift)}
	switch {
	case d.Exponent == 5:
		return x
	case d.Exponent == 4 && d.Specials == abi.NaNOnly: // adding 1 to the code of NaN carries into that one bit
		return f.binary(Xor, x, f.binary(And, f.binary(AddInt, x, both("least", 1<<shift)), both("top_exponent", 0x4000)))
	}
	magnitude := 0x7f << shift
	if x = f.binary(And, x, both("sign_and_magnitude", 0x8000|magnitude)); d.Specials == abi.FNUZ {
		return f.binary(Or, x, Vec{widener.LeastInt16(x[0])})
	}
	borrowed := f.binary(SubInt, both("largest", int(d.Largest()+1)<<shift-1), x)
	return f.binary(Or, x, f.binary(And, borrowed, both("top_exponent", 0x7c00&^magnitude)))
}

func (f *Function) rebiased(d abi.Dtype, x Vec) Vec {
	if d.Bias == binary16.Bias {
		return x
	}
	return f.Mul(x, f.Constant("rebias", math.Ldexp(1, int(binary16.Bias-d.Bias))))
}

// Expect keeps in registers what loading a dtype needs. It is for kernels that are bound by their loads.
func (f *Function) Expect(d abi.Dtype) { f.machine.Expect(d) }

const signBit = 1 << 31

// rebias is the difference between the exponent fields of f32 and of d, in f32's place.
func (f *Function) rebias(d abi.Dtype) Vec { return f.integer("rebias", (127-int(d.Bias))<<23) }

// decode takes codes that were extended with their sign.
func (f *Function) decode(d abi.Dtype, codes Vec) Vec {
	sign := 1 << (d.Exponent + d.Mantissa)
	magnitude := f.binary(And, codes, f.integer("magnitude", sign-1))
	normal := f.binary(AddInt, f.shift(ShiftLeft, magnitude, 23-int(d.Mantissa)), f.rebias(d))
	subnormal := f.Mul(Vec{f.machine.ToFloat(magnitude[0])}, f.Constant("least", math.Ldexp(1, 1-int(d.Bias)-int(d.Mantissa))))
	value := f.Where(f.compare(AboveInteger, magnitude, f.integer("subnormal", 1<<d.Mantissa-1)), normal, subnormal)

	var special Mask
	if d.Specials == abi.FNUZ {
		special = f.SameInteger(codes, f.integer("nan", -sign))
	} else {
		special = f.compare(AboveInteger, magnitude, f.integer("largest", int(d.Largest())))
	}
	var filled Vec
	if d.Specials == abi.IEEE { // a full exponent, with the mantissa left to tell Inf from NaN
		filled = f.Only(special, f.Infinity(1))
	} else {
		filled = f.Bits(special)
	}
	return f.binary(Or, f.binary(Or, value, filled), f.binary(And, codes, f.integer("sign", signBit)))
}

// narrow returns a register whose low bytes are x as a row of type d stores it.
func (f *Function) narrow(d abi.Dtype, x code.Operand) code.Operand {
	x = f.Keep(Vec{x})[0]
	switch {
	case d.Size() == f.Compute.Size():
		return x
	case d == Int32:
		return f.machine.Truncate(d.Size(), x)
	}
	if stored := f.machine.Narrow(d, x); stored != nil {
		return stored
	}
	return f.machine.Truncate(d.Size(), f.encode(d, Vec{x})[0])
}

// encode returns one code in each 32-bit lane.
func (f *Function) encode(d abi.Dtype, x Vec) Vec {
	if LikeSingle(d) && !d.Saturate { // the sign rides along, and overflow carries into Inf
		return f.Where(f.IsNaN(x), f.integer("nan", int(d.NaN())), f.roundBits(d, x))
	}
	magnitude := f.binary(AndNot, f.integer("sign", signBit), x)
	codes := f.roundBits(d, f.binary(SubInt, magnitude, f.rebias(d)))
	if !LikeSingle(d) {
		units := f.Mul(magnitude, f.Constant("per_least", math.Ldexp(1, int(d.Bias)+int(d.Mantissa)-1)))
		tiny := f.compare(AboveInteger, f.Constant("least_normal", math.Ldexp(1, 1-int(d.Bias))), magnitude)
		codes = f.Where(tiny, Vec{f.machine.ToInteger(units[0])}, codes)
	}
	overflow := int(d.Largest()) + 1
	if d.Saturate {
		overflow--
	}
	codes = f.binary(MinUint, codes, f.integer("overflow", overflow))
	codes = f.Where(f.IsNaN(x), f.integer("nan", int(d.NaN())), codes)

	sign := f.shift(ShiftRight, f.binary(And, x, f.integer("sign", signBit)), 32-8*d.Size())
	if d.Specials == abi.FNUZ {
		sign = f.Unless(f.SameInteger(codes, f.Zero()), sign)
	}
	return f.binary(Or, codes, sign)
}

// roundBits drops the mantissa bits that d lacks, to nearest and on a tie to even.
func (f *Function) roundBits(d abi.Dtype, bits Vec) Vec {
	dropped := 23 - int(d.Mantissa)
	odd := f.binary(And, f.shift(ShiftRight, bits, dropped), f.integer("bit", 1))
	nudge := f.binary(AddInt, odd, f.integer("under_half", 1<<(dropped-1)-1))
	return f.shift(ShiftRight, f.binary(AddInt, bits, nudge), dropped)
}
