package spec

import (
	"fmt"
	"math"
	"testing"

	"github.com/kgen/kgen/runtime/abi"
)

// extremes finds the smallest and largest positive finite values from the codes.
func extremes(d Dtype) (smallest, largest float64) {
	code := 1<<(d.Exponent+d.Mantissa) - 1
	switch d.Specials {
	case abi.IEEE:
		code -= 1 << d.Mantissa
	case abi.NaNOnly:
		code--
	}
	unit := 1 << d.Mantissa
	return math.Ldexp(1, 1-d.Bias-d.Mantissa), math.Ldexp(float64(unit+code%unit), code/unit-d.Bias-d.Mantissa)
}

func TestBuiltinDtypes(t *testing.T) {
	s := mustLoad(t, "")
	for name, want := range map[string]string{
		"f16": "F16 65504 false", "bf16": "BF16 3.3895e+38 false", "e4m3": "E4M3 448 true", "e5m2": "E5M2 57344 false",
	} {
		d := s.dtypeNamed(name)
		_, largest := extremes(*d)
		if got := fmt.Sprintf("%s %.5g %t", d.Go, largest, d.Saturate); got != want || !d.Narrow() || !d.Imported {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestALayoutIsAcceptedExactlyIfItFitsF32(t *testing.T) {
	for _, bits := range []int{8, 16} {
		for exponent := 1; exponent <= min(8, bits-1); exponent++ {
			for bias := -150; bias <= 150; bias++ {
				for specials := range abi.FNUZ + 1 {
					d := Dtype{Exponent: exponent, Mantissa: bits - 1 - exponent, Bias: bias, Specials: specials}
					smallest, largest := extremes(d)
					fits := smallest >= 0x1p-126 && largest < 0x1p127 || exponent == 8 && bias == 127 && specials == abi.IEEE
					encodable := specials != abi.IEEE || exponent >= 2 && d.Mantissa >= 1
					if problem := d.layoutProblem(); (problem == "") != (fits && encodable) {
						t.Errorf("%+v spans %g to %g; problem: %q", d, smallest, largest, problem)
					}
				}
			}
		}
	}
}
