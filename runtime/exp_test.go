package runtime_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/machine"
)

// checkExp holds the vector layer's exp to 3 ULP on every target. It is what Reweigh computes with a top of 0 and an inverse of 1.
func checkExp[T float32 | float64](t *testing.T, dtype abi.Dtype, smallest float64, x []T, exact func(float64) (high, low float64)) {
	if machine.Targets[0] == abi.Go {
		t.Skip("assembly is off")
	}
	row, zeros := func(values []T) abi.Matrix { return abi.Matrix{Data: unsafe.Pointer(&values[0])} }, make([]T, len(x))
	high, low := make([]float64, len(x)), make([]float64, len(x))
	for i := range x {
		high[i], low[i] = exact(float64(x[i]))
	}
	for _, target := range machine.Targets[:len(machine.Targets)-1] {
		y, worst, at := slices.Clone(x), 0.0, 0
		abi.Candidates(abi.Key{Op: abi.OpReweigh, Target: target, In: dtype, Out: dtype})[0].Kernel.(func(*abi.Reweigh))(&abi.Reweigh{
			Rows: 1, Width: len(x), Scores: row(y), Grads: row(make([]T, len(x))),
			Top: row(zeros), Inverse: row(slices.Repeat([]T{1}, len(x))), Delta: row(zeros),
		})
		for i, got := range y {
			if off := ulpError(float64(got), high[i], low[i], dtype, smallest); off > worst || math.IsNaN(off) {
				worst, at = off, i
			}
		}
		if t.Logf("%v: the worst is exp(%v) = %v, off by %.3f ULP", target, x[at], y[at], worst); !(worst <= 3) {
			t.Fail()
		}
	}
}

// ulpError returns the error of got in units in the last place. A result below the smallest normal number may be 0.
func ulpError(got, want, wantLow float64, dtype abi.Dtype, smallest float64) float64 {
	if want < smallest && got == 0 {
		return 0
	}
	return math.Abs(math.Ldexp(got-want-wantLow, int(dtype.Mantissa)-math.Ilogb(max(want, smallest))))
}

func TestExpIsWithinThreeULPInF32(t *testing.T) {
	var x []float32
	for bits := uint32(0); bits <= math.Float32bits(110); bits += 1009 {
		x = append(x, -math.Float32frombits(bits))
	}
	x = append(x, -math.MaxFloat32, float32(math.Inf(-1)))
	checkExp(t, abi.F32, 0x1p-126, x, func(x float64) (high, low float64) { return math.Exp(x), 0 })
}

// preciseExp returns exp(x) as the sum of two float64, by Taylor's series at x/2^20 and 20 squarings.
func preciseExp(x float64) (high, low float64) {
	number := func(x float64) *big.Float { return big.NewFloat(x).SetPrec(128) }
	sum, small := number(1), number(x/(1<<20))
	for k := 9.0; k > 0; k-- {
		sum.Add(sum.Quo(sum.Mul(sum, small), number(k)), number(1))
	}
	for range 20 {
		sum.Mul(sum, sum)
	}
	high, _ = sum.Float64()
	low, _ = sum.Sub(sum, number(high)).Float64()
	return high, low
}

func TestExpIsWithinThreeULPInF64(t *testing.T) {
	r, x := rand.New(rand.NewPCG(5, 6)), make([]float64, int(20000**effort))
	for i := range x {
		x[i] = -r.Float64() * []float64{1e-3, 1, 30, 750}[i%4]
	}
	checkExp(t, abi.F64, 0x1p-1022, x, preciseExp)
}
