package vector

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/kgen/kgen/runtime/abi"
)

// A dtype that is the high half of an f32, as bf16 is, is rounded faster two vectors at a time.

// paired reports whether vector i is one of two whole neighbours that are rounded together.
func (c Chunk) paired(row Row, i int) bool {
	whole := c.Vectors
	if c.tail != nil || c.lastAt != nil {
		whole--
	}
	return row.Type.Size() == 2 && likeSingle(row.Type) && !row.Type.Saturate && i|1 < whole
}

// storePair writes both vectors of a pair when it is given the second.
func (c Chunk) storePair(row Row, x Vec, i int, store func(both reg.VecVirtual, to operand.Mem)) {
	if i%2 == 1 {
		store(c.v.highHalvesRounded(row.Type, Vec{x.at(i - 1), x.at(i)}), c.Single(i-1).place(row))
	}
}

// streamHalves streams a pair in two steps, since it may start at any vector of its row.
func (v *Vectors) streamHalves(both reg.VecVirtual, to operand.Mem) {
	v.Asm.VMOVNTPS(both.AsX(), to)
	v.dropLow(both, Bytes/2)
	v.Asm.VMOVNTPS(both.AsX(), to.Offset(Bytes/2))
}

// highHalvesRounded is narrow for two vectors and a dtype like bf16. It parts the high and the low halves
// of all lanes, and rounds sixteen at a time. A NaN is rare, and so gets a branch.
func (v *Vectors) highHalvesRounded(d abi.Dtype, pair Vec) reg.VecVirtual {
	pair = v.Variable(2, pair)
	v.If(v.Anywhere(v.compare(0x03, pair[:1], pair[1:])), func() {
		for i := range pair {
			v.Assign(pair[i:i+1], v.Where(v.IsNaN(pair[i:i+1]), v.integer("nan", int(d.NaN())<<16), pair[i:i+1]))
		}
	})
	const lows, highs = 0x0d0c_0908_0504_0100, 0x0f0e_0b0a_0706_0302
	parted := v.binary(v.Asm.VPSHUFB, pair, Vec{v.pool.add("lows_then_highs", lows, highs, lows, highs)})
	low, high := Vec{v.emit(v.Asm.VPUNPCKLQDQ, parted[1], parted[0])}, Vec{v.emit(v.Asm.VPUNPCKHQDQ, parted[1], parted[0])}

	// The average keeps the carry of low + 0x7fff + odd, in its top bit.
	nudge := v.Or(high, v.integer("all_but_odd", 0xfffe_fffe))
	carry := v.shift(v.Asm.VPSRLW, v.binary(v.Asm.VPAVGW, low, v.Only(nudge, v.integer("under_half", 0x7fff_7fff))), 15)
	return v.emit(with(0b11_01_10_00, v.Asm.VPERMQ), v.binary(v.Asm.VPADDW, high, carry)[0])
}
