package neon

import (
	"math"
	"math/bits"

	"github.com/kgen/kgen/cmd/kgen/internal/simd"
	"github.com/kgen/kgen/cmd/kgen/internal/simd/code"
)

func (m *machine) Enter() code.Register {
	m.args = m.f.Code.NewRegister(code.Integer)
	m.emit("MOVD args+0(FP),%v", written(m.args))
	return m.args
}

func (m *machine) Return() { m.emit("RET") }

func (m *machine) Move(to, from code.Operand) {
	target, toRegister := to.(code.Register)
	if !toRegister {
		m.spill(to.(code.Place), from)
		return
	}
	switch from := from.(type) {
	case code.Immediate:
		m.emit("MOVD $%v,%v", from, written(target)).Pure = true
	case element:
		m.into(target, dup[from.size], from.lane, from.register)
	case code.Place:
		if target.Class == code.Vector {
			m.loadInto(target, from, vectorBytes)
		} else {
			m.loadInteger("MOVD", simd.Word, target, from)
		}
	case code.Register:
		if target.Class == code.Vector {
			m.call(mov, from, written(target)).Copy = true
		} else {
			m.emit("MOVD %v,%v", from, written(target)).Copy = true
		}
	}
}

func (m *machine) spill(to code.Place, x code.Operand) {
	_, isElement := x.(element)
	if r, _ := x.(code.Register); isElement || r.Class == code.Vector {
		m.store(to, x, vectorBytes)
	} else {
		m.emit("MOVD %v,%v", m.integer(x), m.address(to, simd.Word)).Stores = true
	}
}

func (m *machine) loadInteger(mnemonic string, size int, to code.Register, from code.Place) code.Register {
	m.emit(mnemonic+" %v,%v", m.address(from, size), written(to)).Pure = m.unchanging(from)
	m.last().Loads = true
	if size > 1 {
		m.access(from, size)
	}
	return to
}

func (m *machine) LoadUint32(to code.Register, from code.Place) { m.loadInteger("MOVWU", 4, to, from) }

// second returns the operand of an instruction that may be an immediate.
func (m *machine) second(x code.Operand) any {
	if value, constant := x.(code.Immediate); constant {
		return immediate(value)
	}
	return m.integer(x)
}

var integerOps = map[simd.Op]string{
	simd.Add: "ADD", simd.Sub: "SUB", simd.And: "AND", simd.Or: "ORR", simd.Xor: "EOR",
	simd.ShiftLeft: "LSL", simd.ShiftRight: "LSR", simd.Min: "LT", simd.Max: "GT",
}

func (m *machine) Integer(by simd.Op, to, a, b code.Operand) {
	result, inRegister := to.(code.Register)
	if !inRegister {
		result = m.f.Code.NewRegister(code.Integer)
		defer m.Move(to, result)
	}
	// A product that has just been made is fused with its sum, which mostly leaves it unused.
	if before := *m.last(); by == simd.Add && before.Op == (op{text: "MUL R%d,R%d,R%d"}) {
		x, y, product := before.Uses[0].Register, before.Uses[1].Register, before.Uses[2].Register
		if b == product {
			a, b = b, a
		}
		if a == product && x != product && y != product {
			m.emit("MADD %v,%v,%v,%v", x, m.integer(b), y, written(result)).Pure = true
			return
		}
	}
	if value, _ := b.(code.Immediate); by == simd.Add && value < 0 { // Go's assembler would load it into a register
		by, b = simd.Sub, -value
	}
	switch by {
	case simd.Mul:
		m.emit("MUL %v,%v,%v", m.integer(b), m.integer(a), written(result)).Pure = true
	case simd.Min, simd.Max:
		x, y := m.integer(a), m.integer(b)
		m.emit("CMP %v,%v", y, x)
		m.emit("CSEL "+integerOps[by]+",%v,%v,%v", x, y, written(result))
	default:
		m.emit(integerOps[by]+" %v,%v,%v", m.second(b), m.integer(a), written(result)).Pure = true
	}
}

func (m *machine) Branch(test simd.Test, a, b code.Operand, outcome bool, label string) {
	branch := func(ifTrue, ifFalse string, operands ...any) {
		if !outcome {
			ifTrue = ifFalse
		}
		m.emit(ifTrue+label, operands...).Jump = label
	}
	load := func(mnemonic string, size int, from code.Operand) code.Register {
		return m.loadInteger(mnemonic, size, m.f.Code.NewRegister(code.Integer), from.(code.Place))
	}
	switch mask, _ := b.(code.Immediate); {
	case test == simd.Same && b == code.Immediate(0):
		branch("CBZ %v,", "CBNZ %v,", m.integer(a))
	case test == simd.True:
		branch("CBNZ %v,", "CBZ %v,", load("MOVBU", 1, a))
	case test == simd.SharesBits && bits.OnesCount64(uint64(mask)) == 1:
		branch("TBNZ $%v,%v,", "TBZ $%v,%v,", bits.TrailingZeros64(uint64(mask)), m.integer(a))
	case test == simd.SharesBits:
		m.emit("TST %v,%v", m.second(b), m.integer(a))
		branch("BNE ", "BEQ ")
	case test == simd.NonzeroFloat:
		m.emit("TST $%#x,%v", uint64(math.MaxInt64), m.integer(a))
		branch("BNE ", "BEQ ")
	case test == simd.CountDown:
		m.emit("SUBS $1,%v", updated(a.(code.Register)))
		branch("BNE ", "BEQ ")
	case test == simd.SameInt32:
		m.emit("CMP %v,%v", load("MOVWU", 4, b), load("MOVWU", 4, a))
		branch("BEQ ", "BNE ")
	default:
		m.emit("CMP %v,%v", m.second(b), m.integer(a))
		branch(conditions[test][0], conditions[test][1])
	}
}

// conditions has the branches after a comparison, for a test that holds and for one that does not.
var conditions = map[simd.Test][2]string{simd.Less: {"BLT ", "BGE "}, simd.AtMost: {"BLE ", "BGT "}, simd.Same: {"BEQ ", "BNE "}}

func (m *machine) Jump(label string) { m.emit("B %v", label).Jump = label }
