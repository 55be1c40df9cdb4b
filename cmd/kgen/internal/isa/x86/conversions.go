package x86

import (
	"slices"

	asm "github.com/mmcloughlin/avo/x86"

	"github.com/kgen/kgen/cmd/kgen/internal/simd"
	"github.com/kgen/kgen/cmd/kgen/internal/simd/code"
	"github.com/kgen/kgen/runtime/abi"
)

// Extend implements [simd.Conversions].
func (c Core) Extend(size int, signed bool, stored code.Operand) code.Operand {
	extend := map[int]Instruction{1: c.Typed(asm.VPMOVZXBD, asm.VPMOVZXBQ), 2: asm.VPMOVZXWD, 4: asm.VPMOVZXDQ}
	if signed {
		extend = map[int]Instruction{1: asm.VPMOVSXBD, 2: asm.VPMOVSXWD}
	}
	return c.Vector(extend[size], Low(stored, size*c.F.Lanes))
}

// Widen implements [simd.Conversions].
func (c Core) Widen(d abi.Dtype, stored code.Operand) code.Operand {
	switch {
	case simd.LikeSingle(d):
		return c.Shift(simd.ShiftLeft, c.Extend(2, false, stored), 16)
	case simd.LikeHalf(d):
		return c.Vector(asm.VCVTPH2PS, Low(stored, c.F.VectorBytes/2))
	}
	return nil
}

// ShiftedBytes implements [simd.ByteWidener].
func (c Core) ShiftedBytes(stored code.Operand, vectors, bits int) code.Operand {
	bytes := 2 * vectors * c.F.Lanes
	return c.VectorOf(bytes, asm.VPSLLW, bits, Low(c.VectorOf(bytes, asm.VPMOVSXBW, Low(stored, bytes/2)), bytes))
}

// LeastInt16 implements [simd.ByteWidener]. Only that value is 1 below its maximum with the next.
func (c Core) LeastInt16(x code.Operand) code.Operand {
	return c.Vector(asm.VPSUBW, c.Vector(asm.VPMAXSW, c.Held(c.F.Pattern("above_least", 0x8001_8001)[0]), x), x)
}

// Narrow implements [simd.Conversions].
func (c Core) Narrow(d abi.Dtype, x code.Operand) code.Operand {
	if !simd.IsHalf(d) {
		return nil
	}
	const toNearest = 0
	return c.VectorOf(c.F.VectorBytes/2, asm.VCVTPS2PH, toNearest, x)
}

// ToFloat implements [simd.Conversions].
func (c Core) ToFloat(x code.Operand) code.Operand { return c.Vector(asm.VCVTDQ2PS, x) }

// ToInteger implements [simd.Conversions].
func (c Core) ToInteger(x code.Operand) code.Operand { return c.Vector(asm.VCVTPS2DQ, x) }

// SplatFloat implements [simd.Conversions].
func (c Core) SplatFloat(x simd.Int) code.Operand {
	value := Low(c.F.Zeros(1)[0], 16)
	c.Emit(c.Typed(asm.VCVTSI2SSQ, asm.VCVTSI2SDQ), c.F.Register(x), value, value)
	return c.Vector(c.Typed(asm.VBROADCASTSS, asm.VBROADCASTSD), value)
}

// SplatInt32 implements [simd.Conversions], through the stack, which spares the shuffle unit.
func (c Core) SplatInt32(x code.Register) code.Operand {
	slot := c.F.Code.Reserve(simd.Word)
	c.Move(slot, x)
	return c.Splat(simd.Int32, slot)
}

// RoundingPairs implements [simd.Conversions.PairStore] for a dtype like bf16. It parts the high and the low halves of all
// lanes, and rounds in lanes of 16 bits. It gives store groups of four values, which come from the two vectors in turn.
func (c Core) RoundingPairs(d abi.Dtype, store func(quads code.Operand, to code.Place, stream bool)) simd.PairStore {
	if !simd.IsBF16(d) {
		return nil
	}
	return func(at simd.Chunk, row simd.Row, pair simd.Vec, stream bool) {
		f := c.F
		pair = f.Variable(2, pair)
		f.If(f.Anywhere(f.Unordered(pair[:1], pair[1:])), func() { // a NaN is rare, and so gets a branch
			for i := range pair {
				f.Assign(pair[i:i+1], f.Where(f.IsNaN(pair[i:i+1]), f.Pattern("nan", uint64(d.NaN())<<16), pair[i:i+1]))
			}
		})
		parting := c.Held(f.Code.Table("lows_then_highs", slices.Repeat([]uint64{0x0d0c_0908_0504_0100, 0x0f0e_0b0a_0706_0302}, f.VectorBytes/16)...))
		first, second := c.Vector(asm.VPSHUFB, parting, pair[0]), c.Vector(asm.VPSHUFB, parting, pair[1])
		low, high := c.Vector(asm.VPUNPCKLQDQ, second, first), c.Vector(asm.VPUNPCKHQDQ, second, first)

		// The average keeps the carry of low + 0x7fff + odd, in its top bit.
		nudge := c.Apply(simd.Or, high, f.Pattern("all_but_odd", 0xfffe_fffe)[0])
		nudge = c.Apply(simd.And, nudge, f.Pattern("under_half", 0x7fff_7fff)[0])
		carry := c.Vector(asm.VPSRLW, 15, c.Vector(asm.VPAVGW, nudge, low))
		store(c.Vector(asm.VPADDW, carry, high), at.Place(row), stream)
	}
}

// StorePair stores two narrowed vectors. It streams them one by one, since a pair may start at any vector of its row.
func (c Core) StorePair(to code.Place, both code.Operand, stream bool) {
	if !stream {
		c.StoreLow(to, both, c.F.VectorBytes)
		return
	}
	half := c.F.VectorBytes / 2
	c.Stream(to, both, half)
	c.Emit(map[int]Instruction{16: asm.VEXTRACTF128, 32: asm.VEXTRACTF32X8}[half], 1, both, Low(both, half))
	c.Stream(to.Plus(half), both, half)
}
