package cases

import (
	"math"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/ints"
)

// wholeVectors returns the shape's width, for a kernel that has no tails.
func (b *builder) wholeVectors() int {
	return ints.RoundUp(b.width, b.Geometry.VectorBytes/b.In.Compute().Size())
}

func (b *builder) adjust() {
	rows, width, dtype := max(b.length, 1), b.wholeVectors(), b.In.Compute()
	values := b.output("Values", dtype, b.frame(rows, width), b.coarse)
	var factor, bias, keep *Operand
	if b.oneIn(2) {
		factor = b.input("Factor", dtype, b.frame(rows, width), b.coarse)
	}
	if !b.oneIn(2) {
		bias = b.input("Bias", dtype, b.frame(rows, width), b.coarse)
	}
	if words := b.frame(rows, ints.CeilDiv(width, 32)); !b.toggle {
		keep = b.randomBits("Keep", words.elements())
		keep.Stride = words.stride
	}
	hole := choose(b, -inf, 0)
	bind(b.Case, func(at Binding) *abi.Adjust {
		return &abi.Adjust{Rows: rows, Width: width, Values: at.matrix(values), Factor: at.matrix(factor), Bias: at.matrix(bias), Keep: at.matrix(keep), Hole: hole}
	})
}

func (b *builder) drop() {
	rows := max(b.length, 1)
	ofRow, ofCol, dst := b.randomBits("RowKey", 2*rows), b.randomBits("ColKey", 2*b.width), b.output("Dst", b.In.Compute(), b.frame(rows, b.width), nil)
	below := choose(b, b.Uint64N(1<<32), 1<<31, 0, math.MaxUint32)
	bind(b.Case, func(at Binding) *abi.Drop {
		return &abi.Drop{RowKey: Elements[uint64](at.Memory[ofRow]), ColKey: Elements[uint64](at.Memory[ofCol]), Dst: at.matrix(dst), Below: below, Boost: 1.1}
	})
}
