package neon

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/kgen/kgen/cmd/kgen/internal/simd"
	"github.com/kgen/kgen/cmd/kgen/internal/simd/code"
)

// printFile returns the body of an assembly file: the macros that some functions call, their constants, and the functions.
func printFile(functions []*code.Function) ([]byte, error) {
	var file, bodies bytes.Buffer
	called := map[*macro]bool{}
	for _, f := range functions {
		printFunction(&bodies, f, called)
	}
	file.WriteString("#include \"textflag.h\"\n\n// The operands of these macros come in Go's order. d, n and m are the numbers of registers.\n")
	for m := range called {
		for _, needed := range m.needs {
			called[needed] = true
		}
	}
	for _, m := range macros {
		if called[m] {
			fmt.Fprintln(&file, m.definition)
		}
	}
	tables, names := code.Tables(functions)
	printConstants(&file, tables)
	return append(file.Bytes(), names.Replace(bodies.String())...), nil
}

// printConstants puts all tables in one symbol. A load from there takes one instruction, where a symbol of its own would take three.
func printConstants(file *bytes.Buffer, tables []code.Table) {
	offset := 0
	for _, table := range tables {
		fmt.Fprintf(file, "\n#define %s %d(%s)\n", tablePrefix+table.Name, offset, pool)
		for i, word := range table.Words {
			fmt.Fprintf(file, "DATA pool<>+%d(SB)/8, $%#x\n", offset+i*simd.Word, word)
		}
		offset += (len(table.Words) + 1) / 2 * vectorBytes
	}
	if offset > 0 {
		fmt.Fprintf(file, "GLOBL pool<>(SB), RODATA|NOPTR, $%d\n", offset)
	}
}

func printFunction(file *bytes.Buffer, f *code.Function, called map[*macro]bool) {
	flags, frame := "", 0
	if f.Frame > 0 {
		frame = f.Frame + frameStart - simd.Word
	}
	if frame <= simd.NosplitFrame {
		flags = "NOSPLIT, "
	}
	fmt.Fprintf(file, "\n// func %s(args *%s)\nTEXT ·%[1]s(SB), %[3]s$%d-8\n", f.Name, f.Args, flags, frame)
	if len(f.Tables) > 0 {
		fmt.Fprintf(file, "\tMOVD $pool<>(SB),%s\n", pool)
	}
	for lines := f.Instructions; len(lines) > 0; lines = lines[1:] {
		switch o, isOp := lines[0].Op.(op); {
		case lines[0].Label != "":
			fmt.Fprintf(file, "%s:\n", lines[0].Label)
		case !isOp:
			fmt.Fprintf(file, "\t// %s\n", lines[0].Comment)
		case lines[0].Bytes > 0 && printPair(file, lines[0], lines[1]):
			lines = lines[1:]
		default:
			if fmt.Fprintf(file, "\t"+o.text+"\n", numbers(lines[0])...); o.macro != nil {
				called[o.macro] = true
			}
		}
	}
}

// pairs has the mnemonics that load two registers, by their class and bytes. Those that store have ST for LD.
var pairs = [...]map[int]string{code.Integer: {4: "LDPW", 8: "LDP"}, code.Vector: {4: "FLDPS", 8: "FLDPD", 16: "FLDPQ"}}

// printPair prints two moves as one, if they are of adjacent places.
func printPair(file *bytes.Buffer, first, second code.Instruction) bool {
	if !first.Precedes(second) {
		return false
	}
	base, low := first.BaseAndValue()
	_, high := second.BaseAndValue()
	if low.Physical == high.Physical && first.Loads {
		return false
	}
	mnemonic, letter := pairs[low.Class][first.Bytes], "RF"[low.Class]
	place, values := fmt.Sprintf("%d(R%d)", first.Offset, number(base)), fmt.Sprintf("(%c%d,%[1]c%[3]d)", letter, number(low), number(high))
	if first.Stores {
		fmt.Fprintf(file, "\t%s %s,%s\n", strings.Replace(mnemonic, "LD", "ST", 1), values, place)
	} else {
		fmt.Fprintf(file, "\t%s %s,%s\n", mnemonic, place, values)
	}
	return true
}

// numbers returns those of the registers that an instruction uses.
func numbers(line code.Instruction) []any {
	all := make([]any, len(line.Uses))
	for i, use := range line.Uses {
		all[i] = number(use)
	}
	return all
}

func number(use code.Use) int {
	if use.Class == code.Integer {
		return integers[use.Physical]
	}
	return use.Physical
}
