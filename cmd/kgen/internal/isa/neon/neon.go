// Package neon is the machine for arm64, and needs no more than ARMv8.0. A mask is a vector with all bits set where it holds.
//
// Go's assembler takes the integers, the branches and the plain loads and stores. It knows hardly
// any vector arithmetic, so that is a macro for a WORD, from the table in encodings.go.
package neon

import (
	"fmt"
	"strings"

	"github.com/kgen/kgen/cmd/kgen/internal/simd"
	"github.com/kgen/kgen/cmd/kgen/internal/simd/code"
)

const vectorBytes = 16

// ISA is NEON.
var ISA = &simd.ISA{
	VectorBytes: vectorBytes, Chains: 16, Registers: [code.Classes]int{code.Integer: len(integers), code.Vector: 32},
	New: func(f *simd.Function) simd.Machine { return &machine{f: f, negated: map[code.Operand]code.Operand{}} }, Print: printFile,
}

// R18 is the system's on macOS and Windows, and those from R27 on are Go's.
var integers = [...]int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 19, 20, 21, 22, 23, 24}

const (
	cursor = "R25" // holds the address for a macro that loads or stores
	pool   = "R26" // points to the file's constants
)

type machine struct {
	f    *simd.Function
	args code.Register
	// negated has the mask that another is the negation of. Most uses can take either.
	negated map[code.Operand]code.Operand
}

// An op is a line of assembly.
type op struct {
	text  string // with %d for the number of each register that it uses
	macro *macro // that it calls, if any
}

// These mark the operand that an instruction writes, or reads and writes.
type (
	written code.Register
	updated code.Register
)

// A numbered is an integer register that an instruction reads, as the parameter of a WORD.
type numbered code.Register

// An address is a place as an instruction spells it.
type address struct {
	text      string
	registers []code.Register
}

// emit appends an instruction, whose operands fill a format. An integer register brings its letter, and a vector register does not.
func (m *machine) emit(format string, operands ...any) *code.Instruction {
	var line code.Instruction
	mention := func(r code.Register, read, written bool) string {
		if line.Uses = append(line.Uses, code.Use{Register: r, Read: read, Written: written}); r.Class == code.Integer {
			return "R%d"
		}
		return "%d"
	}
	for i, x := range operands {
		switch x := x.(type) {
		case code.Register:
			operands[i] = mention(x, true, false)
		case numbered:
			operands[i] = strings.TrimPrefix(mention(code.Register(x), true, false), "R")
		case written:
			operands[i] = mention(code.Register(x), false, true)
		case updated:
			operands[i] = mention(code.Register(x), true, true)
		case address:
			for _, r := range x.registers {
				mention(r, true, false)
			}
			operands[i] = x.text
		}
	}
	line.Op = op{text: fmt.Sprintf(format, operands...)}
	m.f.Code.Append(line)
	return m.last()
}

func (m *machine) last() *code.Instruction {
	return &m.f.Code.Instructions[len(m.f.Code.Instructions)-1]
}

// called reports whether the last instruction is a call of a macro.
func (m *machine) called(which *macro) bool {
	last, _ := m.last().Op.(op)
	return last.macro == which
}

// call appends a macro. Its operands come in Go's order, with the destination last.
func (m *machine) call(called *macro, operands ...any) *code.Instruction {
	line := m.emit(called.format, operands...)
	line.Op = op{text: line.Op.(op).text, macro: called}
	return line
}

// vector returns the new register to which a macro writes. Each source is a vector, or an int for an immediate.
func (m *machine) vector(called *macro, sources ...any) code.Register {
	return m.into(m.f.Code.NewRegister(code.Vector), called, sources...)
}

func (m *machine) into(to code.Register, called *macro, sources ...any) code.Register {
	for i, x := range sources {
		if x, isVector := x.(code.Operand); isVector {
			sources[i] = m.held(x)
		}
	}
	m.call(called, append(sources, written(to))...).Pure = true
	return to
}

// typed picks the macro for the compute type.
func (m *machine) typed(both bySize) *macro { return both[m.f.Compute.Size()] }

// copyOf returns x in a new register of a class.
func (m *machine) copyOf(class code.Class, x code.Operand) code.Register {
	copied := m.f.Code.NewRegister(class)
	m.Move(copied, x)
	return copied
}

func (m *machine) loaded(class code.Class, x code.Operand) code.Register {
	if r, ok := x.(code.Register); ok {
		return r
	}
	return m.copyOf(class, x)
}

// held returns a vector in a register, and integer an integer.
func (m *machine) held(x code.Operand) code.Register    { return m.loaded(code.Vector, x) }
func (m *machine) integer(x code.Operand) code.Register { return m.loaded(code.Integer, x) }
