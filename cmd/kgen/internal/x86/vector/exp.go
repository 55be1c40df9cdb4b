package vector

import (
	"math"
)

// expTerms are the minimax coefficients of (exp(r) - 1)/r on |r| ≤ ln(2)/2, from the
// constant term up. Their relative errors in exp are 9.2e-8 and 3.4e-18.
var (
	expTerms32 = []float64{0.9999997065750423, 0.4999914833306042, 0.16667637417123335, 0.04189809322350006, 0.008290298716137276}
	expTerms64 = []float64{
		1, 0.5000000000000012, 0.16666666666666216, 0.04166666666651751, 0.008333333333550545, 0.0013888888946445735,
		0.000198412694355665, 2.4801490529161942e-05, 2.7557627310314566e-06, 2.763107583989106e-07, 2.4991377917025787e-08,
	}
)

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

	terms := append([]float64{1}, typed(v, expTerms32, expTerms64)...)
	return v.Mul(v.polynomial("exp", r, terms), power)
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
