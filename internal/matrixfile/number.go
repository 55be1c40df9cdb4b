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

// scanDigits appends the digits that start at text[i] to n, modulo 2^64, and says where they end.
func scanDigits(text []byte, i int, n uint64) (uint64, int) {
	for digit := text[i] - '0'; digit <= 9; digit = text[i] - '0' {
		n, i = 10*n+uint64(digit), i+1
	}
	return n, i
}

// loadOctet returns eight bytes with digits turned into 0 to 9, and the top bits of the bytes that
// are no digits: adding 0x76 sets those, and a carry spoils only the bytes after the first.
func loadOctet(text []byte, i int) (octet, others uint64) {
	const lanes = 0x0101010101010101
	octet = binary.LittleEndian.Uint64(text[i:i+8]) ^ '0'*lanes
	return octet, (octet + 0x76*lanes | octet) & (0x80 * lanes)
}

// octetValue merges neighbouring digits into numbers of 2, 4 and then 8 digits.
func octetValue(octet uint64) uint64 {
	octet = octet * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	octet = octet * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return octet * (10000<<32 + 1) >> 32
}

var smallPowers = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}

// scanRun is scanDigits for runs that tend to be long. It takes eight bytes at a time,
// so text must go on for that long after the last digit.
func scanRun(text []byte, i int, n uint64) (uint64, int) {
	for ; ; i += 8 {
		octet, others := loadOctet(text, i)
		if others != 0 {
			count := bits.TrailingZeros64(others) / 8
			return n*smallPowers[count] + octetValue(octet<<uint(64-8*count)), i + count
		}
		n = 1e8*n + octetValue(octet)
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
func (p *powerTable) scanFloat(text []byte, i int) (v float64, end int, ok bool) {
	negative, start := scanSign(text, i)
	mantissa, i := scanDigits(text, start, 0)
	digits, power := i-start, 0
	if text[i] == '.' {
		fraction := i + 1
		mantissa, i = scanRun(text, fraction, mantissa)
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
	magnitude, ok := p.nearestFloat(mantissa, power)
	return math.Float64frombits(uint64(negative)<<63 | magnitude), i, ok
}

// nearestFloat returns the bits of the float64 nearest to mantissa × 10^power, if one
// multiplication decides it (Lemire, "Number Parsing at a Gigabyte per Second", 2021).
func (p *powerTable) nearestFloat(mantissa uint64, power int) (uint64, bool) {
	if mantissa == 0 || power < -maxPower || power > maxPower {
		return 0, mantissa == 0
	}
	ten, shift := p[power+maxPower], bits.LeadingZeros64(mantissa)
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

// A powerTable holds 10^-maxPower to 10^maxPower, rounded down.
type powerTable [2*maxPower + 1]binaryPower

// A binaryPower is mantissa × 2^exponent, with the mantissa's top bit set.
type binaryPower struct {
	mantissa uint64
	exponent int
}

var powersOfTen = sync.OnceValue(func() *powerTable {
	truncated := func(exact *big.Rat) binaryPower {
		f := new(big.Float).SetPrec(64).SetMode(big.ToZero).SetRat(exact)
		exponent := f.MantExp(nil) - 64
		mantissa, _ := f.SetMantExp(f, -exponent).Uint64()
		return binaryPower{mantissa, exponent}
	}
	var table powerTable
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
		return 0, errors.New("has a comma: a number takes a decimal point, and no marks between its thousands")
	case strings.ContainsAny(word, "xX_"), errors.Is(err, strconv.ErrSyntax):
		return 0, errors.New("is not a number")
	case err != nil:
		return 0, errors.New("is too large for a float64")
	}
	return v, nil
}

func isWhole(v float64) bool { return v == math.Trunc(v) && !math.IsInf(v, 0) }
