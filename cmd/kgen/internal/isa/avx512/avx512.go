// Package avx512 is the machine for x86-64 with AVX-512 F, BW, DQ and VL. A mask is a K register, and a constant one element.
package avx512

import (
	asm "github.com/mmcloughlin/avo/x86"

	"github.com/kgen/kgen/cmd/kgen/internal/isa/x86"
	"github.com/kgen/kgen/cmd/kgen/internal/simd"
	"github.com/kgen/kgen/cmd/kgen/internal/simd/code"
)

// ISA is AVX-512.
var ISA = &simd.ISA{
	VectorBytes: 64, Chains: 8, Halves: true,
	Registers: [code.Classes]int{code.Integer: x86.IntegerRegisters, code.Vector: 32, code.Predicate: 7},
	New:       func(f *simd.Function) simd.Machine { return machine{x86.Core{F: f}} }, Print: x86.Print,
}

type machine struct{ x86.Core }

func (m machine) Constant(name string, word uint64) code.Operand {
	return m.Broadcast(m.F.Code.Table(name, word))
}

func (machine) Broadcast(from code.Place) code.Operand { return x86.Broadcast{Place: from} }

func (m machine) Clear(to code.Register) {
	if to.Class == code.Predicate {
		m.Emit(asm.KXORW, to, to, to)
	} else {
		m.Core.Clear(to)
	}
}

func (m machine) Binary(op simd.Op, to code.Register, a, b code.Operand) {
	switch dropping, passesNaN := x86.Dropping[op]; {
	case to.Class == code.Predicate:
		m.Emit(map[simd.Op]x86.Instruction{simd.And: asm.KANDW, simd.AndNot: asm.KANDNW, simd.Or: asm.KORW}[op], m.k(b), m.k(a), to)
	case passesNaN:
		a = m.Held(a)
		m.Core.Binary(dropping, to, a, b)
		m.Emit(m.Typed(asm.VMOVAPS, asm.VMOVAPD), a, m.Compare(simd.Unordered, a, a), to)
	default:
		m.Core.Binary(op, to, a, b)
	}
}

// Scan merges into a copy of x, so that each step adds just one instruction to the chain.
func (m machine) Scan(by simd.Op, running code.Register, x, fresh code.Operand) {
	next := m.F.Variable(1, simd.Vec{x})[0]
	m.Emit(m.InstructionFor(by), next, running, m.predicate(asm.KNOTW, m.k(fresh)), next)
	m.Move(running, next)
}

func (m machine) Ldexp(x, n, mask code.Operand) code.Operand {
	return m.Vector(m.Typed(asm.VSCALEFPS_Z, asm.VSCALEFPD_Z), n, m.Held(x), m.k(mask))
}

func (m machine) Swap(size int, x code.Operand) code.Operand {
	if size < 16 {
		return m.Core.Swap(size, x)
	}
	if size == 32 {
		return m.Vector(asm.VSHUFF32X4, 0b01_00_11_10, x, x)
	}
	return m.Vector(asm.VSHUFF32X4, 0b10_11_00_01, x, x) // a half vector heeds the last two bits, which do the same
}

func (m machine) Interleave(entry, size int, a, b code.Operand) (even, odd code.Operand) {
	switch {
	case size < 16:
		return m.Core.Interleave(entry, size, a, b)
	case m.F.VectorBytes == 32:
		return m.Vector(asm.VSHUFF32X4, 0b00, b, a), m.Vector(asm.VSHUFF32X4, 0b11, b, a)
	case entry == 32:
		return m.Vector(asm.VSHUFF32X4, 0b01_00_01_00, b, a), m.Vector(asm.VSHUFF32X4, 0b11_10_11_10, b, a)
	}
	return m.Vector(asm.VSHUFF32X4, x86.Evens, b, a), m.Vector(asm.VSHUFF32X4, x86.Odds, b, a)
}

func (m machine) AddPairs(size int, a, b code.Operand) code.Operand {
	return m.Sum(m.Interleave(m.F.Compute.Size(), size, a, b))
}
