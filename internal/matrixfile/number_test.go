package matrixfile

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
)

// scansLikeStrconv reports whether scanFloat takes the whole word, and fails if it then differs.
func scansLikeStrconv(t *testing.T, word string) bool {
	got, end, ok := powersOfTen().scanFloat([]byte(word+strings.Repeat("\n", overread+1)), 0)
	if !ok || end != len(word) {
		return false
	}
	if want, err := parseFloat(word); err != nil || math.Float64bits(got) != math.Float64bits(want) {
		t.Fatalf("%s: got %v, want %v, %v", word, got, want, err)
	}
	return true
}

func TestScanFloatRoundsCorrectly(t *testing.T) {
	const rounds = 50_000
	random, taken := rand.New(rand.NewPCG(3, 4)), 0
	for range rounds {
		v := math.Ldexp(random.NormFloat64(), random.IntN(1600)-800)
		if scansLikeStrconv(t, fmt.Sprint(v)) {
			taken++
		}
		scansLikeStrconv(t, fmt.Sprintf("%de%d", random.Uint64()>>random.IntN(64), random.IntN(700)-350))
		scansLikeStrconv(t, fmt.Sprintf("%.*f", random.IntN(26), random.Float64()/1e4))

		halfway := new(big.Float).SetPrec(64).Add(big.NewFloat(v), big.NewFloat(math.Nextafter(v, 0)))
		scansLikeStrconv(t, halfway.SetMantExp(halfway, -1).Text('e', 16+random.IntN(3)))
	}
	if taken < rounds*99/100 {
		t.Errorf("only %d of %d ordinary numbers took the fast path", taken, rounds)
	}
}

func TestNonFiniteValues(t *testing.T) {
	m, err := read(t, "a.mtx", market("array real general", "4 1\n-Inf\ninfinity\nNaN\n-nan"), 1<<20)
	if err != nil || fmt.Sprint(m.Float64) != "[-Inf +Inf NaN NaN]" {
		t.Error(m, err)
	}
}

func FuzzScanFloat(f *testing.F) {
	for _, word := range strings.Fields(`-0 . +.5 1.D-3 0e999 1e23 9007199254740993 9007199254740995 0.9999999999999999999
		5e-324 1.7976931348623157e308 9999999999999999999e280 1e-280 000000000000000000000.000 18446744073709551616`) {
		f.Add(word)
	}
	f.Fuzz(func(t *testing.T, word string) { scansLikeStrconv(t, word) })
}
