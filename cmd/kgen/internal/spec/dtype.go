package spec

import (
	"fmt"
	"slices"

	"github.com/kgen/kgen/runtime/abi"
)

// The exponents of the smallest and the largest normal f32.
const minF32Exponent, maxF32Exponent = -126, 127

var (
	dtypeKeys     = []string{"go", "exponent", "mantissa", "bias", "specials", "overflow"}
	specialsNames = []string{abi.IEEE: "ieee", abi.NaNOnly: "nan-only", abi.FNUZ: "fnuz"}
	overflowNames = []string{"saturate", "inf", "nan"}
)

// dtype reads one definition. A faulty one is known all the same, so that the
// entries that use it do not fail too.
func (r *reader) dtype(def Definition, value *node) {
	d := &Dtype{Definition: def}
	r.spec.Dtypes = append(r.spec.Dtypes, d)
	r.dtypes.add(d.Name, d)
	if isQuantized(value) {
		r.quantizedDtype(d, value)
		return
	}
	fields, complete := r.fields(value, "a dtype", dtypeKeys, "exponent", "mantissa")
	d.Go = r.declare(claim{"dtype", def}, fields["go"])
	if !complete || !r.layout(d, fields) {
		return
	}
	if problem := d.layoutProblem(); problem != "" {
		r.errs.Add(d.Pos, "the dtype %q cannot be built: %s", d.Name, problem)
	}
}

// layout fills in d and reports whether each number is valid by itself.
func (r *reader) layout(d *Dtype, fields map[string]*node) bool {
	const maxMantissa, maxBias = 14, 1 << 10
	exponentOK, mantissaOK, biasOK, specialsOK := false, false, true, true
	d.Exponent, exponentOK = r.integer(fields["exponent"], "exponent", 1, F32.Exponent)
	d.Mantissa, mantissaOK = r.integer(fields["mantissa"], "mantissa", 0, maxMantissa)
	d.Bias = 1<<d.Exponent/2 - 1
	if n := fields["bias"]; n != nil {
		d.Bias, biasOK = r.integer(n, "bias", -maxBias, maxBias)
	}
	if n := fields["specials"]; n != nil {
		var name string
		if name, specialsOK = word(r, n, "specials", specialsNames); specialsOK {
			d.Specials = abi.Specials(slices.Index(specialsNames, name))
		}
	}
	if n := fields["overflow"]; n != nil {
		natural := "nan"
		if d.Specials == abi.IEEE {
			natural = "inf"
		}
		name, ok := word(r, n, "overflow", overflowNames)
		d.Saturate = name == "saturate"
		if ok && specialsOK && !d.Saturate && name != natural {
			r.errs.Add(n.pos, "with specials %s, overflow is %s or saturate", specialsNames[d.Specials], natural)
		}
	}
	return exponentOK && mantissaOK && biasOK && specialsOK
}

// layoutProblem says why the layout cannot be computed in f32, if it cannot.
//
// A layout either shares f32's exponent, and converts by a shift, or lies
// inside f32's normal range with one exponent to spare for rounding up.
func (d *Dtype) layoutProblem() string {
	smallest, largest := 1-d.Bias-d.Mantissa, d.maxExponent()
	switch {
	case d.Bits() != 8 && d.Bits() != 16:
		return fmt.Sprintf("a sign, %d exponent and %d mantissa bits make %d bits, not 8 or 16", d.Exponent, d.Mantissa, d.Bits())
	case d.Specials == abi.IEEE && d.Exponent < 2:
		return "ieee specials take the highest exponent, so normal numbers need at least 2 exponent bits"
	case d.Specials == abi.IEEE && d.Mantissa < 1:
		return "ieee specials need a mantissa bit to tell NaN from infinity"
	case d.Exponent == F32.Exponent:
		if d.Bias != F32.Bias || d.Specials != abi.IEEE {
			return "8 exponent bits fit f32 only with bias 127 and ieee specials"
		}
	case smallest < minF32Exponent:
		return fmt.Sprintf("its smallest value, 2^%d, is below the smallest normal f32, 2^%d; the bias can be at most %d",
			smallest, minF32Exponent, d.Bias+smallest-minF32Exponent)
	case largest >= maxF32Exponent:
		return fmt.Sprintf("its values reach 2^%d, and computing in f32 needs them below 2^%d; the bias must be at least %d",
			largest, maxF32Exponent, d.Bias+largest-maxF32Exponent+1)
	}
	return ""
}

// maxExponent returns the power of two of the largest finite value.
func (d *Dtype) maxExponent() int {
	top := 1<<d.Exponent - 1
	if d.Specials == abi.IEEE || d.Specials == abi.NaNOnly && d.Mantissa == 0 {
		top--
	}
	return top - d.Bias
}
