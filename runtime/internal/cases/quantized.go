package cases

import (
	"cmp"
	"math"
	"slices"

	"github.com/kgen/kgen/internal/quantized"
	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/ints"
	"github.com/kgen/kgen/runtime/internal/shapes"
)

// coded returns quantized rows, with the gaps of a frame in bytes.
func (b *builder) coded(name string, dtype abi.Dtype, f frame) (o *Operand, bytes frame) {
	size := dtype.Quantized.Bytes(f.width)
	bytes = frame{f.rows, size, size + f.stride - f.width}
	o = b.add(Operand{Name: name, Kind: Coded, Dtype: dtype, Size: 1, Stride: bytes.stride, rows: f}, bytes.elements())
	o.fill(math.MaxUint8) // which makes most types of scale NaN
	return o, bytes
}

// codedInput quantizes drawn values, and now and then draws the codes of a block anew. A special case leaves a few blocks as the gaps are.
func (b *builder) codedInput(name string, dtype abi.Dtype, f frame, draw func() float64) *Operand {
	o, _ := b.coded(name, dtype, f)
	l := quantized.Of(dtype.Quantized)
	values := make([]float32, cmp.Or(l.Block, f.width))
	for row := range f.rows {
		for block := range slices.Chunk(o.Bytes[row*o.Stride:][:l.Bytes(f.width)], l.Bytes(len(values))) {
			if b.flavour == special && b.oneIn(16) {
				continue
			}
			size := min(1, l.Safe()/8) * choose(b, 1, 0.5, 0.1)
			for i := range values {
				values[i] = float32(size * draw())
			}
			if quantized.Encode(l, block, values); l.Float.Size() == 0 && b.oneIn(2) {
				for i := range len(values) * l.Bits / 8 {
					block[l.CodesAt+i] = byte(b.Uint32())
				}
			}
		}
	}
	return o
}

// everyByte returns rows of any bytes at all, in which each place has every value.
func (b *builder) everyByte() (frame, *Operand) {
	width := ints.RoundUp(cmp.Or(b.Dim, 32), shapes.Grain(b.Variant))
	f := frame{256, width, width}
	o, bytes := b.coded("Src", b.In, f)
	for place := range bytes.width {
		for row, value := range b.Perm(f.rows) {
			o.Bytes[row*o.Stride+place] = byte(value)
		}
	}
	return f, o
}

// quantizable returns rows that all have codes: of any size that the scale can hold, off centre, with ties, or constant.
func (b *builder) quantizable(f frame) *Operand {
	src, safe := b.finite("Src", b.In, f, b.uniform), quantized.Of(b.Out.Quantized).Safe()
	for row := range f.rows {
		draw, size, centre := b.uniform, min(1, safe/2), choose(b, 0, 0, 1, -1.0)
		if b.flavour == special {
			draw, size = choose(b, b.uniform, b.coarse), min(safe/2, choose(b, 0, 1, 1, 1e-3, 1e-7, 1e-40, 1e4, 1e37))
		}
		spread := choose(b, 1, 1, 1, 0.0)
		f.each(func(i int) { src.set(i, size*(centre+spread*draw())) }, int32(row))
	}
	return src
}

func (b *builder) codedOutput(f frame) *Operand {
	o, bytes := b.coded("Dst", b.Out, b.frame(f.rows, f.width))
	return bytes.written(o)
}

// Decoded returns the values of a Coded operand, with no gaps between its rows. A kernel may sum the offsets apart
// from the rest of the values, so with absolute each is the sum of the magnitudes of those two.
func (o *Operand) Decoded(absolute bool) []byte {
	l, width := quantized.Of(o.Dtype.Quantized), o.rows.width
	memory, n := make([]byte, 8*o.rows.rows*width), cmp.Or(l.Block, width)
	for i, values := range slices.Collect(slices.Chunk(Elements[float64](memory), n)) {
		block := o.Bytes[i*n/width*o.Stride+i%(width/n)*l.Bytes(n):][:l.Bytes(n)]
		quantized.Decode(l, values, block, n, 0)
		for _, offset := l.Factors(block); absolute && len(values) > 0; values = values[1:] {
			values[0] = math.Abs(values[0]-float64(offset)) + math.Abs(float64(offset))
		}
	}
	return memory
}
