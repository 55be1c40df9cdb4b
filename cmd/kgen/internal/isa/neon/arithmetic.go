package neon

import (
	"github.com/kgen/kgen/cmd/kgen/internal/simd"
	"github.com/kgen/kgen/cmd/kgen/internal/simd/code"
)

// An element is a vector of one lane of a register, repeated. A product takes it as it
// is, and so a factor from memory costs a load, and no vector instruction.
type element struct {
	register   code.Register
	lane, size int
}

func (element) InMemory() bool { return false }

func anySize(m *macro) bySize { return bySize{4: m, 8: m} }

// FMAX and FMIN pass on a NaN from either side.
var forms = map[simd.Op]bySize{
	simd.Add: fadd, simd.Sub: fsub, simd.Div: fdiv, simd.Sqrt: fsqrt,
	simd.Max: fmax, simd.Min: fmin, simd.Maximum: fmax, simd.Minimum: fmin,
	simd.And: anySize(and), simd.Or: anySize(orr), simd.Xor: anySize(eor),
	simd.AddInt: add, simd.SubInt: sub, simd.ShiftLeft: shl, simd.ShiftRight: ushr,
	simd.MinUint: anySize(umin), simd.MulInt32: anySize(mul), simd.MinInt32: anySize(smin), simd.MaxInt32: anySize(smax), simd.AbsInt32: anySize(abs),
}

func (m *machine) Clear(to code.Register) { m.into(to, zero) }

func (m *machine) Binary(by simd.Op, to code.Register, a, b code.Operand) {
	switch by {
	case simd.Mul:
		product, factors := m.product(fmul, fmulByElement, a, b)
		m.into(to, product, factors...)
	case simd.AndNot:
		m.except(to, a, b)
	case simd.ShiftRightEach:
		m.into(to, ushl, m.vector(neg, b), a)
	case simd.MulInt64: // from products of halves, of which low·low alone matters in full
		x, y := m.held(a), m.held(b)
		sum := m.vector(shl[8], 32, m.vector(uaddlp, m.vector(mul, m.vector(rev64, y), x)))
		m.call(umlal, m.vector(xtn[4], y), m.vector(xtn[4], x), updated(sum))
		m.Move(to, sum)
	default:
		m.into(to, m.typed(forms[by]), b, a)
	}
}

// product returns the form that suits two factors, and its sources.
func (m *machine) product(whole, byElement bySize, a, b code.Operand) (form *macro, sources []any) {
	for _, pair := range [][2]code.Operand{{a, b}, {b, a}} {
		if e, _ := pair[1].(element); e.size == m.f.Compute.Size() {
			return m.typed(byElement), []any{e.lane, e.register, m.held(pair[0])}
		}
	}
	return m.typed(whole), []any{m.held(a), m.held(b)}
}

func (m *machine) MulAdd(to code.Register, a, b, c code.Operand) {
	product, factors := m.product(fmla, fmlaByElement, a, b)
	if to != c {
		m.Move(to, c)
	}
	m.call(product, append(factors, updated(to))...)
}

func (m *machine) Shift(by simd.Op, x code.Operand, bits int) code.Operand {
	return m.vector(m.typed(forms[by]), bits, x)
}

func (m *machine) Unary(by simd.Op, x code.Operand) code.Operand {
	return m.vector(m.typed(forms[by]), x)
}

func (m *machine) Scan(by simd.Op, running code.Register, x, fresh code.Operand) {
	next := m.held(x)
	if by == simd.Max {
		m.call(bit, m.held(fresh), next, updated(running))
	} else {
		m.Binary(simd.AndNot, running, fresh, running)
	}
	m.Binary(by, running, next, running)
}

func (m *machine) Swap(size int, x code.Operand) code.Operand {
	if size == 4 {
		return m.vector(rev64, x)
	}
	return m.vector(ext, size, x, x)
}

func (m *machine) Interleave(_, size int, a, b code.Operand) (even, odd code.Operand) {
	return m.vector(trn1[size], b, a), m.vector(trn2[size], b, a)
}

func (m *machine) AddPairs(_ int, a, b code.Operand) code.Operand {
	return m.vector(m.typed(faddp), b, a)
}

func (m *machine) Zip(size int, a, b code.Operand) (low, high code.Operand) {
	return m.vector(zip1[size], b, a), m.vector(zip2[size], b, a)
}

func (m *machine) Spread(x code.Operand, lane int) code.Operand { return m.vector(dup[4], lane, x) }

// Permute looks up bytes. Those of word w are 4w to 4w + 3.
func (m *machine) Permute(x, words code.Operand) code.Operand {
	words = m.vector(and, m.Constant("last_word", 0x0000_0003_0000_0003), words)
	starts := m.vector(mul, m.Constant("word_to_bytes", 0x0404_0404_0404_0404), words)
	return m.vector(tbl, m.vector(add[4], m.Constant("bytes_of_word", 0x0302_0100_0302_0100), starts), x)
}
