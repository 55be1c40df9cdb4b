package simd

import (
	"github.com/kgen/kgen/cmd/kgen/internal/simd/code"
	"github.com/kgen/kgen/runtime/abi"
)

// Vec is a group of vectors. Each is in a register, or has not been loaded yet.
type Vec []code.Operand

func (x Vec) at(i int) code.Operand { return x[i%len(x)] }

// Typed picks one of two by the compute type.
func Typed[T any](f *Function, single, double T) T {
	if f.Compute == abi.F64 {
		return double
	}
	return single
}

func each(n int, element func(i int) code.Operand) []code.Operand {
	result := make([]code.Operand, n)
	for i := range result {
		result[i] = element(i)
	}
	return result
}

// copyOf returns a copy of x in a new register.
func (f *Function) copyOf(class code.Class, x code.Operand) code.Operand {
	copied := f.Code.NewRegister(class)
	f.machine.Move(copied, x)
	return copied
}

func (f *Function) loaded(class code.Class, x code.Operand) code.Operand {
	if x.InMemory() {
		return f.copyOf(class, x)
	}
	return x
}

// Keep returns x in registers.
func (f *Function) Keep(x Vec) Vec {
	return each(len(x), func(i int) code.Operand { return f.loaded(code.Vector, x[i]) })
}

// shared loads a single vector once, if it is going to be used for each of n.
func (f *Function) shared(x Vec, n int) Vec {
	if len(x) == 1 && n > 1 {
		return f.Keep(x)
	}
	return x
}

// Variable returns n registers that start as x and may be changed.
func (f *Function) Variable(n int, x Vec) Vec {
	return each(n, func(i int) code.Operand { return f.copyOf(code.Vector, x.at(i)) })
}

// Zeros returns n registers of 0 that may be changed.
func (f *Function) Zeros(n int) Vec {
	return each(n, func(int) code.Operand { return f.cleared(code.Vector) })
}

func (f *Function) cleared(class code.Class) code.Operand {
	zero := f.Code.NewRegister(class)
	f.machine.Clear(zero)
	return zero
}

// Assign sets a variable, or a spilled Vec, to x.
func (f *Function) Assign(variable, x Vec) {
	for i, to := range variable {
		from := x.at(i)
		if to.InMemory() {
			from = f.loaded(code.Vector, from)
		}
		f.machine.Move(to, from)
	}
}

// AlignSpills spends a register to keep what Spill stores within cache lines. Go aligns its
// stack to 8 bytes only, and a load is slow to see a store that straddled two lines.
func (f *Function) AlignSpills() {
	if !f.isa.Roomy(code.Vector) {
		f.alignedStack = f.Register(f.And(f.Pointer(code.Place{Offset: f.VectorBytes - 1}), -f.VectorBytes))
	}
}

// Spill returns a variable that starts as x, and may be on the stack to save its registers.
func (f *Function) Spill(x Vec) Vec {
	spilled := each(len(x), func(int) code.Operand {
		if f.isa.Roomy(code.Vector) {
			return f.Code.NewOptional(code.Vector)
		}
		if f.alignedStack == (code.Register{}) {
			return f.Code.Reserve(f.VectorBytes)
		}
		room := f.Code.Reserve(3 * f.VectorBytes) // both the base and the offset are rounded up
		return code.Place{Base: f.alignedStack, Offset: (room.Offset + f.VectorBytes - 1) &^ (f.VectorBytes - 1)}
	})
	f.Assign(spilled, x)
	return spilled
}
