package neon

import (
	"math"

	"github.com/kgen/kgen/cmd/kgen/internal/simd"
	"github.com/kgen/kgen/cmd/kgen/internal/simd/code"
)

var comparisons = map[simd.Comparison]bySize{
	simd.Equal: fcmeq, simd.Above: fcmgt, simd.AboveOrEqual: fcmge, simd.SameInteger: cmeq, simd.AboveInteger: cmgt,
}

// Compare negates where NaN is to hold, since every comparison of floats fails for it.
func (m *machine) Compare(by simd.Comparison, a, b code.Operand) code.Operand {
	switch by {
	case simd.Differs:
		return m.not(m.Compare(simd.Equal, a, b))
	case simd.AboveOrNaN:
		return m.not(m.Compare(simd.AboveOrEqual, b, a))
	case simd.Unordered:
		if a != b {
			a = m.vector(m.typed(fmax), b, a)
		}
		return m.Compare(simd.Differs, a, a)
	}
	return m.vector(m.typed(comparisons[by]), b, a)
}

// not negates a comparison's result. The instruction is dropped if every use takes the mask that it negates.
func (m *machine) not(mask code.Operand) code.Operand {
	negation := m.vector(mvn, mask)
	m.negated[negation] = mask
	return negation
}

// except sets to = b without the bits of a.
func (m *machine) except(to code.Register, a, b code.Operand) {
	switch notA, notB := m.negated[a], m.negated[b]; {
	case notA != nil && notB != nil:
		m.into(to, bic, notB, notA)
	case notA != nil:
		m.into(to, and, notA, b)
	default:
		m.into(to, bic, a, b)
	}
}

// Select overwrites one of its three operands, and prefers one that has to be loaded anyway.
func (m *machine) Select(mask, then, otherwise code.Operand) code.Operand {
	overwrite := func(form *macro, x, y, kept code.Operand) code.Operand {
		x, y = m.held(x), m.held(y)
		result := m.copyOf(code.Vector, kept)
		m.call(form, x, y, updated(result))
		return result
	}
	if opposite := m.negated[mask]; opposite != nil {
		mask, then, otherwise = opposite, otherwise, then
	}
	switch {
	case then == nil:
		return m.vector(bic, mask, otherwise)
	case otherwise == nil:
		return m.vector(and, mask, then)
	case otherwise.InMemory():
		return overwrite(bit, mask, then, otherwise)
	case then.InMemory():
		return overwrite(bif, mask, otherwise, then)
	}
	return overwrite(bsl, otherwise, then, mask)
}

func (m *machine) Bits(mask code.Operand) code.Operand { return mask }

// FirstLanes is a window on a table of ones, then zeros.
func (m *machine) FirstLanes(count simd.Int) code.Operand {
	f := m.f
	zeros := f.Code.Table("ones_then_zeros", math.MaxUint64, math.MaxUint64, 0, 0).Plus(vectorBytes)
	if n, ok := count.Known(); ok {
		return zeros.Plus(-n * f.Compute.Size())
	}
	end, window := f.Register(f.Pointer(zeros)), f.Code.NewRegister(code.Integer)
	m.emit("SUB %v,%v,%v", address{scaled(f.Compute.Size()), []code.Register{f.Register(count)}}, end, written(window)).Pure = true
	mask := m.held(code.Place{Base: window})
	m.last().Pure = true // most tails never use their mask
	return mask
}

// LoadMask repeats each byte over its part.
func (m *machine) LoadMask(bytes code.Place, parts int) code.Operand {
	var sources [2]uint64
	for i := range vectorBytes {
		sources[i/8] |= uint64(i*parts/vectorBytes) << (i % 8 * 8)
	}
	return m.vector(tbl, m.f.Code.Table("spread", sources[:]...), m.load(bytes, parts))
}

func (m *machine) BranchAny(mask code.Operand, outcome bool, label string) {
	mask = m.held(mask)
	folded := m.f.Code.NewRegister(code.Integer)
	m.emit("FMOVD F%v,%v", m.vector(umaxp, mask, mask), written(folded))
	m.Branch(simd.Same, folded, code.Immediate(0), !outcome, label)
}
