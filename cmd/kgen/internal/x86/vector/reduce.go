package vector

import (
	"slices"

	"github.com/mmcloughlin/avo/operand"
)

// Reduction is a way to join values. Max and Min may drop a NaN.
type Reduction uint8

// The reductions. Any joins masks.
const (
	Sum Reduction = iota
	Max
	Min
	Any
)

func (v *Vectors) instructionOf(by Reduction) instruction {
	return [...]instruction{
		Sum: typed(v, v.Asm.VADDPS, v.Asm.VADDPD),
		Max: typed(v, v.Asm.VMAXPS, v.Asm.VMAXPD),
		Min: typed(v, v.Asm.VMINPS, v.Asm.VMINPD),
		Any: v.Asm.VORPS,
	}[by]
}

// Join folds x into a variable. On a tie, and if either is NaN, Max and Min keep the variable.
func (v *Vectors) Join(by Reduction, variable, x Vec) {
	for i, part := range v.Tree(by, x, len(variable)) {
		v.instructionOf(by)(variable[i], v.register(part), variable[i])
	}
}

// Tree reduces a group to n vectors at most, in pairs. Vector i ends up in i mod n.
func (v *Vectors) Tree(by Reduction, x Vec, n int) Vec {
	for len(x) > n {
		half := (len(x) + 2*n - 1) / (2 * n) * n
		joined := v.binary(v.instructionOf(by), x[:len(x)-half], x[half:])
		x = slices.Concat(joined, x[len(joined):half])
	}
	return x
}

// Across reduces all lanes of a group, and returns the result in every lane.
func (v *Vectors) Across(by Reduction, x Vec) Vec {
	x = v.Keep(v.Tree(by, x, 1))
	x = v.binary(v.instructionOf(by), x, Vec{v.halves(0x01, x[0], x[0])})
	for _, swap := range typed(v, []uint8{0b01_00_11_10, 0b10_11_00_01}, []uint8{0b01_00_11_10}) {
		x = v.binary(v.instructionOf(by), x, Vec{v.emit(with(swap, v.Asm.VSHUFPS), x[0], x[0])})
	}
	return x
}

// halves picks two 128-bit halves, each by one hex digit: 0 and 1 are a's, 2 and 3 are b's.
func (v *Vectors) halves(pick uint8, a, b operand.Op) operand.Op {
	first, result := v.register(a), v.Asm.YMM()
	v.Asm.VPERM2F128(operand.U8(pick), b, first, result)
	return result
}

// interleave is one round of a transpose. It swaps the odd blocks of a with the even
// blocks of b, where a block is size bytes.
func (v *Vectors) interleave(size int, a, b operand.Op) (even, odd operand.Op) {
	a, b = v.register(a), v.register(b)
	switch size {
	case 16:
		return v.halves(0x20, a, b), v.halves(0x31, a, b)
	case 8:
		return v.emit(v.Asm.VUNPCKLPD, b, a), v.emit(v.Asm.VUNPCKHPD, b, a)
	}
	blend := func(ops ...operand.Op) { v.Asm.VBLENDPS(operand.U8(0b1010_1010), ops[0], ops[1], ops[2]) }
	return v.emit(blend, v.emit(v.Asm.VMOVSLDUP, b), a), v.emit(blend, b, v.emit(v.Asm.VMOVSHDUP, a))
}

// Transpose returns the columns of Lanes vectors.
func (v *Vectors) Transpose(rows Vec) Vec {
	rows = slices.Clone(rows)
	for apart := 1; apart < v.Lanes; apart *= 2 {
		for i := range rows {
			if i&apart == 0 {
				rows[i], rows[i+apart] = v.interleave(apart*v.Compute.Size(), rows[i], rows[i+apart])
			}
		}
	}
	return rows
}

// Sums returns the sum of each vector of x, Lanes sums to a vector. It is a transpose
// that adds as it goes, and so halves its work in each round.
func (v *Vectors) Sums(x Vec) Vec {
	for apart := 1; apart < v.Lanes; apart *= 2 {
		pairs := x
		x = each(len(pairs)/2, func(i int) operand.Op {
			even, odd := v.interleave(apart*v.Compute.Size(), pairs[2*i], pairs[2*i+1])
			return v.Add(Vec{even}, Vec{odd})[0]
		})
	}
	return x
}
