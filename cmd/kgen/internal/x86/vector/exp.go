package vector

import (
	"math"

	"github.com/mmcloughlin/avo/operand"

	"github.com/kgen/kgen/runtime/abi"
)

// expTerms are the minimax coefficients of exp(r) on |r| ≤ ln(2)/2 for f32, from the constant
// term up. Their relative error is 9.2e-8.
var expTerms = []float64{1, 0.9999997065750423, 0.4999914833306042, 0.16667637417123335, 0.04189809322350006, 0.008290298716137276}

// Exp returns exp(x) for x ≤ 0, within 3 ULP. -Inf gives 0, and NaN gives NaN.
//
//	exp(x) = 2^n·exp(r),  n = round(x / ln 2),  r = x - n·ln 2
func (v *Vectors) Exp(x Vec) Vec {
	bias, mantissa := float64(v.Compute.Bias), int(v.Compute.Mantissa)

	// At n = -bias the exponent field of 2^n is 0, which makes the result 0. So
	// clamping x there is all the care that underflow needs.
	x = v.AtLeast(x, v.Constant("exp_floor", -bias*math.Ln2))

	// Adding 1.5·2^mantissa rounds to an integer, which lands in the low bits. With
	// the bias added as well, a shift turns those bits into 2^n.
	magic := v.Constant("exp_magic", math.Ldexp(1.5, mantissa)+bias)
	shifted := v.PlusProduct(magic, x, v.Constant("log2e", math.Log2E))
	n := v.Sub(shifted, magic)
	power := v.shift(typed(v, v.Asm.VPSLLD, v.Asm.VPSLLQ), shifted, mantissa)

	// ln 2 in two parts, the first so short that its product with n is exact.
	const high = 0x1.62e4p-1
	r := v.PlusProduct(x, n, v.Constant("minus_ln2_high", -high))
	r = v.PlusProduct(r, n, v.Constant("minus_ln2_low", high-math.Ln2))

	if v.Compute == abi.F32 {
		return v.Mul(v.polynomial("exp", r, expTerms), power)
	}
	return each(len(r), func(i int) operand.Op { return v.rationalExp(r[i:i+1], power[i:i+1])[0] })
}

// rationalExp returns power·exp(r) for f64, where a polynomial would be a chain of 11 FMAs. This
// takes 6, and a division that runs beside them. Its relative error is 1.3e-18 on |r| ≤ ln(2)/2.
//
//	exp(r) = (even + odd)/(even - odd) = 1 + 2·odd/(even - odd)
func (v *Vectors) rationalExp(r, power Vec) Vec {
	const a, b = 112.03215283233027, 504.1588748664593
	square := v.Mul(r, r)
	odd := v.Mul(r, v.polynomial("exp_odd", square, []float64{b, 14.002836843961363, 0.03331758912912359}))
	even := v.MulAdd(v.Add(square, v.Constant("exp_even", a)), square, v.Constant("exp_even", 2*b))
	ratio := v.Div(odd, v.Sub(even, odd))
	return v.MulAdd(ratio, v.Add(power, power), power)
}

// Log returns log(x) for a finite x ≥ 1. NaN gives NaN.
//
//	log(2^n·m) = n·ln 2 + 2·atanh(s),  s = (m - 1)/(m + 1),  √½ ≤ m < √2
func (v *Vectors) Log(x Vec) Vec {
	if len(x) > 1 { // once for each row: not worth the registers to interleave
		return append(v.Log(x[:1]), v.Log(x[1:])...)
	}
	x = v.Keep(x)
	mantissa := int(v.Compute.Mantissa)
	subtract := typed(v, v.Asm.VPSUBD, v.Asm.VPSUBQ)
	n := v.shift(typed(v, v.Asm.VPSRLD, v.Asm.VPSRLQ), v.binary(subtract, x, v.Constant("sqrt_half", math.Sqrt2/2)), mantissa)
	m := v.binary(subtract, x, v.shift(typed(v, v.Asm.VPSLLD, v.Asm.VPSLLQ), n, mantissa))

	// An integer in the low bits of 2^mantissa is that much added to it.
	magic := v.Constant("log_magic", math.Ldexp(1, mantissa))
	n = v.Sub(v.Or(n, magic), magic)

	s := v.Div(v.Sub(m, v.One()), v.Add(m, v.One()))
	terms := make([]float64, typed(v, 5, 11))
	for k := range terms {
		terms[k] = 2 / float64(2*k+1)
	}
	logM := v.Mul(s, v.polynomial("atanh", v.Mul(s, s), terms))
	return v.Or(v.PlusProduct(logM, n, v.Constant("ln2", math.Ln2)), v.IsNaN(x))
}

// polynomial returns Σ terms[k]·x^k by Horner's rule.
func (v *Vectors) polynomial(name string, x Vec, terms []float64) Vec {
	last := len(terms) - 1
	p := v.Constant(name, terms[last])
	for k := last - 1; k >= 0; k-- {
		p = v.MulAdd(p, x, v.Constant(name, terms[k]))
	}
	return p
}
