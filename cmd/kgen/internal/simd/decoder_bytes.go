package simd

import (
	"math"
	"slices"

	"github.com/kgen/kgen/cmd/kgen/internal/simd/code"
)

// byBytes reports whether levelsOf takes the decoder's codes.
func (d *Decoder) byBytes() bool {
	_, can := d.f.machine.(ByteShuffler)
	return can && (d.Bits == 4 || d.Bits == 8 && d.Float.Size() == 0)
}

// levelsOf decodes the codes of one, two or four vectors of values, with no conversion: it works
// out the first byte of all their levels at once, then the second and so on, and interleaves those.
func (d *Decoder) levelsOf(from code.Place, vectors int) Vec {
	f, shuffler := d.f, d.f.machine.(ByteShuffler)
	codes := Vec{shuffler.LoadBytes(from, vectors*f.Lanes*d.Bits/8)}
	if d.Bits == 8 { // under the exponent of 2^23, a byte is the float 2^23 + byte
		zero := float64(1<<23 + d.Zero)
		if d.Signed {
			codes, zero = f.binary(Xor, codes, f.Pattern("signs_of_bytes", 0x8080_8080)), zero+128
		}
		exponents := f.Pattern("exponents", uint64(math.Float32bits(1<<23)>>16)*0x1_0001)
		return f.Sub(f.zip(2, f.zip(1, codes, f.Zero()), exponents)[:vectors], f.Constant("level_zero", zero))
	}
	adjacent := 1 // codes in the same half of their bytes
	if d.Halves {
		adjacent = f.Lanes
	}
	codes = f.binary(And, f.zip(adjacent, codes, f.shift(ShiftRight, codes, 4))[:1], f.Pattern("nibbles", 0x0f0f_0f0f))
	halves := func(first int) Vec { return f.zip(1, d.byteOfLevels(first, codes), d.byteOfLevels(first+1, codes)) }
	low := f.Zero()
	if slices.ContainsFunc(floatBits(d.Levels), func(level uint32) bool { return uint16(level) != 0 }) {
		low = halves(0)
	}
	return f.zip(2, low, halves(2))[:vectors]
}

// byteOfLevels returns one byte of the level of each code.
func (d *Decoder) byteOfLevels(which int, codes Vec) Vec {
	var table [2]uint64
	for i, level := range floatBits(d.Levels) {
		table[i/8] |= uint64(byte(level>>(8*which))) << (i % 8 * 8)
	}
	return Vec{d.f.machine.(ByteShuffler).LookUpBytes(d.f.Code.Table("bytes_of_levels", table[:]...), codes[0])}
}

// zip alternates the blocks of a and b, which have size bytes.
func (f *Function) zip(size int, a, b Vec) (zipped Vec) {
	a, b = f.Keep(a), f.Keep(b)
	for i := range max(len(a), len(b)) {
		low, high := f.machine.Zip(size, a.at(i), b.at(i))
		zipped = append(zipped, low, high)
	}
	return zipped
}
