// Package scalar builds one amd64 function on avo: its arguments, integers,
// control flow and registers.
//
// Integers fold where they are constant, so a fixed width and any width come from
// the same emitter.
package scalar

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
)

// Function is a kernel that is being emitted.
type Function struct {
	// Asm takes instructions. Only the layers use it, never an emitter.
	Asm    *build.Context
	args   Int
	layout reflect.Type
	labels map[string]int
}

// Begin starts a function whose one parameter points to a struct of the given type.
func Begin(name, doc string, args reflect.Type) *Function {
	f := &Function{Asm: build.NewContext(), layout: args, labels: map[string]int{}}
	f.Asm.Function(name)
	f.Asm.SignatureExpr("func(args *struct{})")
	f.Asm.Comment(doc)
	f.args = f.Var(Int{op: operand.NewParamAddr("args", 0)})
	return f
}

// End returns the finished function.
func (f *Function) End() (*ir.Function, error) {
	f.Asm.VZEROUPPER()
	f.Asm.RET()
	file, err := f.Asm.Result()
	if err != nil {
		return nil, err
	}
	fn := file.Functions()[0]
	const nosplitRoom = 256 // of the bytes that the linker allows a chain of unchecked frames
	if fn.LocalSize <= nosplitRoom {
		fn.Attributes = attr.NOSPLIT
	}
	err = pass.Concat(
		pass.Verify,
		pass.FunctionPass(pass.PruneDanglingLabels),
		pass.FunctionPass(allocate),
		pass.FunctionPass(pass.BindRegisters),
		pass.FunctionPass(pass.VerifyAllocation),
		pass.FunctionPass(dropSelfMoves),
		pass.FunctionPass(pass.RequiredISAExtensions),
	).Execute(file)
	return fn, err
}

// Note puts a comment in the assembly.
func (f *Function) Note(text string) { f.Asm.Comment(text) }

// Field returns the address of an argument, named as in "X.Stride". A slice has the
// fields "data" and "len".
func (f *Function) Field(path string) operand.Mem {
	offset, layout := 0, f.layout
	for name := range strings.SplitSeq(path, ".") {
		if layout.Kind() == reflect.Slice {
			offset += map[string]int{"data": 0, "len": Word}[name]
			break
		}
		var found bool
		if offset, layout, found = fieldOf(layout, name, offset); !found {
			panic(fmt.Sprintf("%v has no field %s", f.layout, path))
		}
	}
	return f.Address(f.args, Const(0), 1).Offset(offset)
}

// Word is the size of an integer or a pointer on the target.
const Word = 8

// fieldOf lays a struct out as amd64 does, whatever CPU the generator runs on.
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
	case reflect.Slice:
		return 3 * Word
	case reflect.Struct:
		end, _, _ := fieldOf(t, "", 0)
		return end
	}
	return Word
}

// Arg returns an integer or pointer argument. It stays in memory.
func (f *Function) Arg(path string) Int { return Int{op: f.Field(path)} }

// Buffer returns the address of size bytes on the stack that start on a cache line.
func (f *Function) Buffer(size int) Int {
	const line = 64
	start := f.Asm.GP64()
	f.Asm.LEAQ(f.Asm.AllocLocal(size+line).Offset(line-1), start)
	f.Asm.ANDQ(operand.I8(-line), start)
	return Int{op: start}
}
