// Package avx2 is the machine for x86-64 with AVX2, FMA and F16C. A mask is a vector with all bits set where it holds.
package avx2

import (
	"math"

	asm "github.com/mmcloughlin/avo/x86"

	"github.com/kgen/kgen/cmd/kgen/internal/isa/x86"
	"github.com/kgen/kgen/cmd/kgen/internal/simd"
	"github.com/kgen/kgen/cmd/kgen/internal/simd/code"
)

const vectorBytes = 32

// ISA is AVX2.
var ISA = &simd.ISA{
	VectorBytes: vectorBytes, Chains: 8, Registers: [code.Classes]int{code.Integer: x86.IntegerRegisters, code.Vector: 16},
	New: func(f *simd.Function) simd.Machine { return &machine{Core: x86.Core{F: f}} }, Print: x86.Print,
}

type machine struct {
	x86.Core
	expected code.Operand // see Expect
}

func (m *machine) Constant(name string, word uint64) code.Operand {
	return m.F.Code.Table(name, word, word, word, word)
}

func (m *machine) Binary(op simd.Op, to code.Register, a, b code.Operand) {
	switch dropping, passesNaN := x86.Dropping[op]; {
	case op == simd.MulInt64: // from products of halves, of which low·low alone matters in full
		a, b = m.Held(a), m.Held(b)
		high := func(x code.Operand) code.Operand { return m.Shift(simd.ShiftRight, x, 32) }
		across := m.Apply(simd.AddInt, m.Vector(asm.VPMULUDQ, high(a), b), m.Vector(asm.VPMULUDQ, a, high(b)))
		m.Core.Binary(simd.AddInt, to, m.Shift(simd.ShiftLeft, across, 32), m.Vector(asm.VPMULUDQ, a, b))
	case passesNaN:
		a = m.Held(a)
		m.Core.Binary(dropping, to, a, b)
		m.Core.Binary(simd.Or, to, m.Compare(simd.Unordered, a, a), to) // all bits set are a NaN
	default:
		m.Core.Binary(op, to, a, b)
	}
}

func (m *machine) Scan(by simd.Op, running code.Register, x, fresh code.Operand) {
	if by == simd.Max { // the mask makes running a NaN, which VMAXPS drops
		m.Binary(by, running, m.Apply(simd.Or, fresh, running), x)
	} else {
		m.Binary(by, running, x, m.Apply(simd.AndNot, fresh, running))
	}
}

func (m *machine) Compare(by simd.Comparison, a, b code.Operand) code.Operand {
	return m.CompareInto(code.Vector, by, a, b)
}

func (m *machine) Select(mask, then, otherwise code.Operand) code.Operand {
	switch {
	case then == nil:
		return m.Apply(simd.AndNot, mask, otherwise)
	case otherwise == nil:
		return m.Apply(simd.And, mask, then)
	}
	return m.Vector(asm.VBLENDVPS, m.Held(mask), then, m.Held(otherwise))
}

func (m *machine) Insert(x code.Operand, lane int, from code.Place) code.Operand {
	return m.Vector(m.Typed(asm.VBLENDPS, asm.VBLENDPD), 1<<lane, m.Splat(m.F.Compute, from), x)
}

func (m *machine) Bits(mask code.Operand) code.Operand { return mask }

// FirstLanes is a window on a table of ones, then zeros.
func (m *machine) FirstLanes(count simd.Int) code.Operand {
	const ones = math.MaxUint64
	f := m.F
	zeros := f.Code.Table("ones_then_zeros", ones, ones, ones, ones, 0, 0, 0, 0).Plus(vectorBytes)
	if n, ok := count.Known(); ok {
		return zeros.Plus(-n * f.Compute.Size())
	}
	window := f.Minus(f.Pointer(zeros), f.Times(count, simd.Const(f.Compute.Size())))
	return m.Held(f.Address(window, simd.Const(0), 1))
}

func (m *machine) LoadMask(bytes code.Place, parts int) code.Operand {
	if parts == 2 {
		const second = 0x0101_0101_0101_0101
		return m.Vector(asm.VPSHUFB, m.F.Code.Table("byte_to_half", 0, 0, second, second), m.Vector(asm.VPBROADCASTW, bytes))
	}
	return m.Vector(map[int]x86.Instruction{1: asm.VPBROADCASTB, 4: asm.VPMOVSXBQ, 8: asm.VPMOVSXBD}[parts], bytes)
}

func (m *machine) BranchAny(mask code.Operand, outcome bool, label string) {
	mask = m.Held(mask)
	m.Emit(asm.VTESTPS, mask, mask)
	m.JumpIfNonzero(outcome, label)
}

func (m *machine) Gather(size int, table code.Register, index code.Operand) code.Operand {
	instruction, from := m.Gathering(size, table, index)
	result, pending := m.F.Zeros(1)[0], m.Held(m.F.None()[0])
	m.Emit(instruction, x86.Low(pending, size*m.F.Lanes), from, x86.Low(result, size*m.F.Lanes))
	return result
}

// halves picks two 128-bit halves, each by one hex digit: 0 and 1 are a's, 2 and 3 are b's.
func (m *machine) halves(pick int, a, b code.Operand) code.Operand {
	return m.Vector(asm.VPERM2F128, pick, b, a)
}

func (m *machine) Swap(size int, x code.Operand) code.Operand {
	if size == 16 {
		return m.halves(0x01, x, x)
	}
	return m.Core.Swap(size, x)
}

func (m *machine) Interleave(entry, size int, a, b code.Operand) (even, odd code.Operand) {
	if size == 16 {
		return m.halves(0x20, a, b), m.halves(0x31, a, b)
	}
	return m.Core.Interleave(entry, size, a, b)
}

func (m *machine) AddPairs(size int, a, b code.Operand) code.Operand {
	return m.Sum(m.Interleave(m.F.Compute.Size(), size, a, b))
}
