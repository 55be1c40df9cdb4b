package abi

import (
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestArithmeticAgreesWithBigIntegers(t *testing.T) {
	operands := []int64{math.MinInt64, math.MinInt64 + 1}
	random := rand.New(rand.NewPCG(3, 4))
	for _, n := range []int64{0, 1, 2, 3, 62, 63, 64, 65, 1 << 31, 1 << 32, 3037000499, 3037000500, 1 << 62, math.MaxInt64} {
		operands = append(operands, n, -n, random.Int64()>>random.IntN(63), -random.Int64()>>random.IntN(63))
	}
	// A count of 200 already shifts every bit out.
	shift := func(by func(z, a *big.Int, n uint) *big.Int) func(z, a, b *big.Int) *big.Int {
		return func(z, a, b *big.Int) *big.Int { return by(z, a, uint(min(b.Int64(), 200))) }
	}
	for name, op := range map[string]struct {
		checked func(*Ranges, int64, int64) int64
		exact   func(z, a, b *big.Int) *big.Int
		refusal error
	}{
		"+":  {(*Ranges).Add, (*big.Int).Add, nil},
		"-":  {(*Ranges).Sub, (*big.Int).Sub, nil},
		"*":  {(*Ranges).Mul, (*big.Int).Mul, nil},
		"/":  {(*Ranges).Div, (*big.Int).Quo, errZero},
		"%":  {(*Ranges).Rem, (*big.Int).Rem, errZero},
		"<<": {(*Ranges).Shl, shift((*big.Int).Lsh), errShift},
		">>": {(*Ranges).Shr, shift((*big.Int).Rsh), errShift},
	} {
		for _, a := range operands {
			for _, b := range operands {
				var r Ranges
				var wantErr error
				got, want := op.checked(&r, a, b), new(big.Int)
				if b == 0 && errors.Is(op.refusal, errZero) || b < 0 && errors.Is(op.refusal, errShift) {
					wantErr = op.refusal
				} else if !op.exact(want, big.NewInt(a), big.NewInt(b)).IsInt64() {
					wantErr = errOverflow
				}
				if !errors.Is(r.Err, wantErr) || wantErr == nil && got != want.Int64() {
					t.Errorf("%d %s %d = %d (%v), want %v (%v)", a, name, b, got, r.Err, want, wantErr)
				}
			}
		}
	}
}

func TestKeepRefusesAStepBelowOneAndTheFirstErrorStays(t *testing.T) {
	var r Ranges
	r.Keep(2, 9, 3)
	r.Keep(0, 5, 0)
	r.Div(1, 0)
	if !slices.Equal(r.Kept, []Range{{2, 9, 3}}) || r.Err == nil || r.Err.Error() != "a step is 0, and must be at least 1" {
		t.Errorf("got %+v", r)
	}
}
