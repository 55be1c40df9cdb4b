// Package simd is the language of the emitters: integers and control flow, and vector arithmetic,
// loads, stores, tails, conversions, reductions and exp. Each is written once, on top of a [Machine].
//
// Integers fold where they are constant, so a fixed width and any width come from the same emitter.
//
// A [Vec] is a group of vectors. Every operation applies to all of a group, one vector after
// another, so a loop is unrolled and its dependency chains are interleaved by making the group
// larger. A shorter group repeats to match a longer.
package simd

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/kgen/kgen/cmd/kgen/internal/simd/code"
	"github.com/kgen/kgen/runtime/abi"
)

// CacheLine is the size of a cache line, in bytes.
const CacheLine = 64

// Function is a kernel that is being emitted.
type Function struct {
	Code               *code.Function // for the machine; an emitter has no use for it
	Compute            abi.Dtype
	Lanes, VectorBytes int

	isa          *ISA
	machine      Machine
	args         Int
	layout       reflect.Type
	labels       map[string]int
	notes        []string
	alignedStack code.Register // see AlignSpills
}

// Begin starts a function whose one parameter points to a struct of the type args.
func Begin(isa *ISA, name, doc string, args reflect.Type, compute abi.Dtype) *Function {
	f := &Function{
		Code: &code.Function{Name: name, Args: args.String()}, Compute: compute, Lanes: isa.VectorBytes / compute.Size(), VectorBytes: isa.VectorBytes,
		isa: isa, layout: args, labels: map[string]int{},
	}
	f.machine = isa.New(f)
	f.Note(doc)
	f.args = Int{op: f.machine.Enter()}
	return f
}

// End returns the finished function. A class of registers that runs out of values to spill is a [code.Shortage].
func (f *Function) End(spillable [code.Classes]code.Spillable) (*code.Function, error) {
	f.machine.Return()
	var files [code.Classes]code.RegisterFile
	for class := range code.Classes {
		files[class] = code.RegisterFile{Count: f.isa.Registers[class], Bytes: f.bytesOf(class), Spillable: spillable[class]}
	}
	return f.Code, f.Code.Allocate(files, f.machine.Move)
}

func (f *Function) bytesOf(class code.Class) int {
	if class == code.Vector {
		return f.VectorBytes
	}
	return Word
}

// IntegerRegisters returns how many of them the machine has.
func (f *Function) IntegerRegisters() int { return f.isa.Registers[code.Integer] }

// VectorRegisters returns how many of them the machine has.
func (f *Function) VectorRegisters() int { return f.isa.Registers[code.Vector] }

// Chains returns how many independent sums keep the machine busy.
func (f *Function) Chains() int { return f.isa.Chains }

// Note puts a comment in the assembly, at the first of the places where a function has that code.
func (f *Function) Note(text string) {
	if !slices.Contains(f.notes, text) {
		f.notes = append(f.notes, text)
		f.Code.Append(code.Instruction{Comment: text})
	}
}

// Field returns the address of an argument, named as in "X.Stride". A slice has the
// fields "data" and "len", and an array "0", "1" and so on.
func (f *Function) Field(path string) code.Place {
	offset, layout := 0, f.layout
	for name := range strings.SplitSeq(path, ".") {
		if layout.Kind() == reflect.Slice {
			offset += map[string]int{"data": 0, "len": Word}[name]
			break
		}
		if i, err := strconv.Atoi(name); err == nil && layout.Kind() == reflect.Array && i < layout.Len() {
			offset, layout = offset+i*sizeOf(layout.Elem()), layout.Elem()
			continue
		}
		var found bool
		if offset, layout, found = fieldOf(layout, name, offset); !found {
			panic(fmt.Sprintf("%v has no field %s", f.layout, path))
		}
	}
	return f.Address(f.args, Const(0), 1).Plus(offset)
}

// Word is the size of an integer or a pointer on the target.
const Word = 8

// fieldOf lays a struct out as a 64-bit target does, whatever CPU the generator runs on.
func fieldOf(layout reflect.Type, name string, offset int) (int, reflect.Type, bool) {
	for field := range layout.Fields() {
		size := sizeOf(field.Type)
		align := min(size, Word)
		if offset = (offset + align - 1) / align * align; field.Name == name {
			return offset, field.Type, true
		}
		offset += size
	}
	return offset, nil, false
}

func sizeOf(t reflect.Type) int {
	switch t.Kind() {
	case reflect.Bool:
		return 1
	case reflect.Int32:
		return 4
	case reflect.Array:
		return t.Len() * sizeOf(t.Elem())
	case reflect.Slice:
		return 3 * Word
	case reflect.Struct:
		end, _, _ := fieldOf(t, "", 0)
		return (end + Word - 1) / Word * Word
	}
	return Word
}

// Arg returns an integer or pointer argument. It stays in memory.
func (f *Function) Arg(path string) Int { return Int{op: f.Field(path)} }

// Buffer returns the address of size bytes on the stack that start on a cache line.
func (f *Function) Buffer(size int) Int {
	return f.And(f.Pointer(f.Code.Reserve(size+CacheLine).Plus(CacheLine-1)), -CacheLine)
}
