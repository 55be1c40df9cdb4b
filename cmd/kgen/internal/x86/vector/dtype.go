package vector

import (
	"math"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/kgen/kgen/runtime/abi"
)

// A dtype is converted by its layout alone. The steps are those of abi.Dtype's Decode
// and Encode, with selects for branches.

// likeHalf reports whether a dtype is the high bits of IEEE binary16, which F16C converts.
func likeHalf(d abi.Dtype) bool { return d.Exponent == 5 && d.Bias == 15 && d.Specials == abi.IEEE }

// likeSingle reports whether a dtype is the high bits of an f32.
func likeSingle(d abi.Dtype) bool { return d.Exponent == abi.F32.Exponent }

// widen turns one vector's worth of stored bytes into the compute type.
func (v *Vectors) widen(d abi.Dtype, stored operand.Op) operand.Op {
	switch {
	case d.Size() == v.Compute.Size():
		return stored
	case d == Bool:
		return v.emit(typed(v, v.Asm.VPMOVZXBD, v.Asm.VPMOVZXBQ), stored)
	case d == Int32:
		return v.emit(v.Asm.VPMOVZXDQ, stored)
	case likeSingle(d) && operand.IsMem(stored): // one shuffle, where extending and shifting are three steps
		both := v.Asm.YMM()
		v.Asm.VBROADCASTI128(stored, both)
		return v.emit(v.Asm.VPSHUFB, v.highHalves()[0], both)
	case likeSingle(d):
		return v.shift(v.Asm.VPSLLD, Vec{v.emit(v.Asm.VPMOVZXWD, stored)}, 16)[0]
	case likeHalf(d) && d.Size() == 1:
		half := v.Asm.YMM().AsX()
		v.Asm.VPMOVZXBW(stored, half)
		v.Asm.VPSLLW(operand.U8(8), half, half)
		return v.emit(v.Asm.VCVTPH2PS, half)
	case likeHalf(d):
		return v.emit(v.Asm.VCVTPH2PS, stored)
	case d.Size() == 1:
		return v.decode(d, Vec{v.emit(v.Asm.VPMOVSXBD, stored)})[0]
	}
	return v.decode(d, Vec{v.emit(v.Asm.VPMOVSXWD, stored)})[0]
}

// highHalves returns the shuffle that puts 16-bit element i in the high half of lane i.
func (v *Vectors) highHalves() Vec {
	if v.expected != nil {
		return v.expected
	}
	const first, next = 0x0302_8080_0100_8080, 0x0404_0000_0404_0000
	return Vec{v.pool.add("high_halves", first, first+next, first+2*next, first+3*next)}
}

// Expect keeps in a register what loading a dtype needs. It is for kernels that are bound by their loads.
func (v *Vectors) Expect(d abi.Dtype) {
	if d != abi.F32 && likeSingle(d) {
		v.expected = v.Keep(v.highHalves())
	}
}

const signBit = 1 << 31

func (v *Vectors) integer(name string, value int) Vec { return v.bits(name, uint64(value)) }

func (v *Vectors) greater(a, b Vec) Vec { return v.binary(v.Asm.VPCMPGTD, a, b) }

// rebias is the difference between the exponent fields of f32 and of d, in f32's place.
func (v *Vectors) rebias(d abi.Dtype) Vec { return v.integer("rebias", (127-int(d.Bias))<<23) }

// decode takes codes that were extended with their sign.
func (v *Vectors) decode(d abi.Dtype, code Vec) Vec {
	sign := 1 << (d.Exponent + d.Mantissa)
	magnitude := v.Only(code, v.integer("magnitude", sign-1))
	normal := v.binary(v.Asm.VPADDD, v.shift(v.Asm.VPSLLD, magnitude, 23-int(d.Mantissa)), v.rebias(d))
	subnormal := v.Mul(Vec{v.emit(v.Asm.VCVTDQ2PS, magnitude[0])}, v.Constant("least", math.Ldexp(1, 1-int(d.Bias)-int(d.Mantissa))))
	value := v.Where(v.greater(magnitude, v.integer("subnormal", 1<<d.Mantissa-1)), normal, subnormal)

	var special Vec
	if d.Specials == abi.FNUZ {
		special = v.SameInteger(code, v.integer("nan", -sign))
	} else {
		special = v.greater(magnitude, v.integer("largest", int(d.Largest())))
	}
	if d.Specials == abi.IEEE { // a full exponent, with the mantissa left to tell Inf from NaN
		special = v.Only(special, v.Infinity(1))
	}
	return v.Or(v.Or(value, special), v.Only(code, v.bits("sign", signBit)))
}

// narrow returns a register whose low bytes are x as a row of type d stores it.
func (v *Vectors) narrow(d abi.Dtype, x operand.Op) reg.VecVirtual {
	value := v.register(x)
	switch {
	case d.Size() == v.Compute.Size():
		return value
	case d == Int32:
		lows := v.emit(with(0b10_00, v.Asm.VSHUFPS), value, value)
		return v.emit(with(0b10_00, v.Asm.VPERMPD), lows)
	}
	packed := v.Asm.YMM()
	if likeHalf(d) && d.Size() == 2 && !d.Saturate {
		v.Asm.VCVTPS2PH(operand.U8(0), value, packed.AsX())
		return packed
	}
	code := v.register(v.encode(d, Vec{value})[0])
	v.Asm.VEXTRACTI128(operand.U8(1), code, packed.AsX())
	v.Asm.VPACKUSDW(packed.AsX(), code.AsX(), packed.AsX())
	if d.Size() == 1 {
		v.Asm.VPACKUSWB(packed.AsX(), packed.AsX(), packed.AsX())
	}
	return packed
}

// encode returns one code in each 32-bit lane.
func (v *Vectors) encode(d abi.Dtype, x Vec) Vec {
	if likeSingle(d) && !d.Saturate { // the sign rides along, and overflow carries into Inf
		return v.Where(v.IsNaN(x), v.integer("nan", int(d.NaN())), v.roundBits(d, x))
	}
	magnitude := v.Unless(v.bits("sign", signBit), x)
	code := v.roundBits(d, v.binary(v.Asm.VPSUBD, magnitude, v.rebias(d)))
	if !likeSingle(d) {
		units := v.Mul(magnitude, v.Constant("per_least", math.Ldexp(1, int(d.Bias)+int(d.Mantissa)-1)))
		tiny := v.greater(v.Constant("least_normal", math.Ldexp(1, 1-int(d.Bias))), magnitude)
		code = v.Where(tiny, Vec{v.emit(v.Asm.VCVTPS2DQ, units[0])}, code)
	}
	overflow := int(d.Largest()) + 1
	if d.Saturate {
		overflow--
	}
	code = v.binary(v.Asm.VPMINUD, code, v.integer("overflow", overflow))
	code = v.Where(v.IsNaN(x), v.integer("nan", int(d.NaN())), code)

	sign := v.shift(v.Asm.VPSRLD, v.Only(x, v.bits("sign", signBit)), 32-8*d.Size())
	if d.Specials == abi.FNUZ {
		sign = v.Unless(v.SameInteger(code, v.Zero()), sign)
	}
	return v.Or(code, sign)
}

// roundBits drops the mantissa bits that d lacks, to nearest and on a tie to even.
func (v *Vectors) roundBits(d abi.Dtype, bits Vec) Vec {
	dropped := 23 - int(d.Mantissa)
	odd := v.Only(v.shift(v.Asm.VPSRLD, bits, dropped), v.integer("bit", 1))
	nudge := v.binary(v.Asm.VPADDD, odd, v.integer("under_half", 1<<(dropped-1)-1))
	return v.shift(v.Asm.VPSRLD, v.binary(v.Asm.VPADDD, bits, nudge), dropped)
}
