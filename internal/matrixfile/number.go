package matrixfile

import (
	"encoding/binary"
	"errors"
	"math"
	"math/big"
	"math/bits"
	"strconv"
	"strings"
	"sync"
)

const (
	// maxDigits decimal digits always fit a uint64.
	maxDigits = 19
	// maxPower keeps maxDigits digits × 10^±maxPower clear of overflow and of subnormal numbers.
	maxPower = 280
)

var smallPowers = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}

// scanDigits appends the digits that start at text[i] to n, modulo 2^64, and says where they end.
// It takes eight bytes at a time, so text must go on for that long after the last digit.
func scanDigits(text []byte, i int, n uint64) (uint64, int) {
	const lanes = 0x0101010101010101
	for {
		// Digits become 0 to 9. Adding 0x76 sets the top bit of any larger byte, and a carry
		// spoils only the bytes after it.
		w := binary.LittleEndian.Uint64(text[i:]) ^ '0'*lanes
		count := bits.TrailingZeros64((w+0x76*lanes|w)&(0x80*lanes)) / 8
		// Zeros move in before the digits; then neighbours merge into 2, 4 and 8 digits.
		w <<= uint(64 - 8*count)
		w = w * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
		w = w * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
		w = w * (10000<<32 + 1) >> 32
		n, i = n*smallPowers[count]+w, i+count
		if count < 8 {
			return n, i
		}
	}
}

// scanSign returns 1 for a minus and 0 otherwise. It does not branch, since signs are hard to predict.
func scanSign(text []byte, i int) (negative, end int) {
	positive := 0
	if text[i] == '-' {
		negative = 1
	}
	if text[i] == '+' {
		positive = 1
	}
	return negative, i + negative + positive
}

// scanFloat converts the decimal number that starts at text[i], correctly rounded. It gives up on
// the rare ones that need parseFloat: long, extreme, or almost halfway between two floats.
func scanFloat(text []byte, i int) (v float64, end int, ok bool) {
	negative, start := scanSign(text, i)
	mantissa, i := scanDigits(text, start, 0)
	digits, power := i-start, 0
	if text[i] == '.' {
		fraction := i + 1
		mantissa, i = scanDigits(text, fraction, mantissa)
		digits, power = digits+i-fraction, fraction-i
	}
	if digits == 0 {
		return 0, i, false
	}
	for ; digits > maxDigits; start++ { // leading zeros cannot overflow
		if text[start] == '0' {
			digits--
		} else if text[start] != '.' {
			return 0, i, false
		}
	}
	if letter := text[i] | 0x20; letter == 'e' || letter == 'd' {
		down, first := scanSign(text, i+1)
		var exponent uint64
		if exponent, i = scanDigits(text, first, 0); i == first || i > first+4 {
			return 0, i, false
		}
		power += (1 - 2*down) * int(exponent)
	}
	magnitude, ok := nearestFloat(mantissa, power)
	return math.Float64frombits(uint64(negative)<<63 | magnitude), i, ok
}

// nearestFloat returns the bits of the float64 nearest to mantissa × 10^power, if one
// multiplication decides it (Lemire, "Number Parsing at a Gigabyte per Second", 2021).
func nearestFloat(mantissa uint64, power int) (uint64, bool) {
	if mantissa == 0 || power < -maxPower || power > maxPower {
		return 0, mantissa == 0
	}
	ten, shift := powersOfTen()[power+maxPower], bits.LeadingZeros64(mantissa)
	// The factor and the product are both truncated, so the exact value is in [top, top+2).
	top, _ := bits.Mul64(mantissa<<shift, ten.mantissa)
	spare := 10 + top>>63 // the bits below the 53 that are kept
	half := uint64(1) << (spare - 1)
	if rest := top & (2*half - 1); rest == half-1 || rest == half {
		return 0, false
	}
	rounded := (top>>(spare-1) + 1) >> 1
	exponent := ten.exponent - shift + 64 + int(spare) + 52
	// The leading bit of rounded adds the last 1 of the bias 1023, or 2 if rounding carried.
	return uint64(exponent+1022)<<52 + rounded, true
}

// A binaryPower is mantissa × 2^exponent, with the mantissa's top bit set.
type binaryPower struct {
	mantissa uint64
	exponent int
}

// powersOfTen holds 10^-maxPower to 10^maxPower, rounded down.
var powersOfTen = sync.OnceValue(func() *[2*maxPower + 1]binaryPower {
	truncated := func(exact *big.Rat) binaryPower {
		f := new(big.Float).SetPrec(64).SetMode(big.ToZero).SetRat(exact)
		exponent := f.MantExp(nil) - 64
		mantissa, _ := f.SetMantExp(f, -exponent).Uint64()
		return binaryPower{mantissa, exponent}
	}
	var table [2*maxPower + 1]binaryPower
	exact, ten := big.NewRat(1, 1), big.NewRat(10, 1)
	for power := range maxPower + 1 {
		table[maxPower+power] = truncated(exact)
		table[maxPower-power] = truncated(new(big.Rat).Inv(exact))
		exact.Mul(exact, ten)
	}
	return &table
})

var fortranExponent = strings.NewReplacer("d", "e", "D", "e")

// parseFloat converts any decimal number, infinity or NaN. Its errors read on from the word.
func parseFloat(word string) (float64, error) {
	if strings.EqualFold(word, "-nan") { // as C's printf writes it
		return math.NaN(), nil
	}
	v, err := strconv.ParseFloat(fortranExponent.Replace(word), 64)
	switch {
	case strings.Contains(word, ","):
		return 0, errors.New("has a comma: write a decimal point, and blanks between numbers")
	case strings.ContainsAny(word, "xX_"), errors.Is(err, strconv.ErrSyntax):
		return 0, errors.New("is not a number")
	case err != nil:
		return 0, errors.New("is too large for a float64")
	}
	return v, nil
}

func isWhole(v float64) bool { return v == math.Trunc(v) && !math.IsInf(v, 0) }
