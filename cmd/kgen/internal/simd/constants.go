package simd

import (
	"math"
	"slices"

	"github.com/kgen/kgen/runtime/abi"
)

// Pattern returns a vector with the same bits in each lane, under a name for the reader of the assembly.
func (f *Function) Pattern(name string, lane uint64) Vec {
	word := Typed(f, lane&math.MaxUint32|lane<<32, lane)
	return Vec{f.machine.Constant(name, word)}
}

func (f *Function) integer(name string, value int) Vec { return f.Pattern(name, uint64(value)) }

// Constant is Pattern for a float.
func (f *Function) Constant(name string, value float64) Vec { return f.Pattern(name, f.bitsOf(value)) }

func (f *Function) bitsOf(value float64) uint64 {
	return Typed(f, uint64(math.Float32bits(float32(value))), math.Float64bits(value))
}

// Zero returns a vector of 0.
func (f *Function) Zero() Vec { return f.Constant("zero", 0) }

// One returns a vector of 1.
func (f *Function) One() Vec { return f.Constant("one", 1) }

// Infinity returns a vector of Inf with the given sign.
func (f *Function) Infinity(sign int) Vec { return f.Constant("inf", math.Inf(sign)) }

// Lowest returns a vector of the lowest finite number.
func (f *Function) Lowest() Vec {
	return f.Constant("lowest", Typed(f, -math.MaxFloat32, -math.MaxFloat64))
}

// None returns a vector of the integer -1.
func (f *Function) None() Vec { return f.integer("ones", -1) }

// Number returns a vector of a float64 argument.
func (f *Function) Number(path string) Vec { return Vec{f.machine.Splat(abi.F64, f.Field(path))} }

// Float returns a vector of an integer's value.
func (f *Function) Float(x Int) Vec { return Vec{f.machine.SplatFloat(x)} }

// Splat returns a vector of the element at base + offset bytes, which is of the compute type.
func (f *Function) Splat(base, offset Int) Vec { return f.SplatAfter(base, offset, 0) }

// SplatAfter is Splat for the element that comes some elements after that one.
func (f *Function) SplatAfter(base, offset Int, elements int) Vec {
	return Vec{f.machine.Splat(f.Compute, f.Address(base, offset, 1).Plus(elements*f.Compute.Size()))}
}

// SplatEach is SplatAfter for a factor of a group of vectors, in a loop that has loads to spare. Each
// product may load the element by itself, which saves an instruction unless the address has an index.
func (f *Function) SplatEach(vectors int, base, offset Int, elements int) Vec {
	if broadcaster, can := f.machine.(Broadcaster); can && offset.op == nil {
		return slices.Repeat(Vec{broadcaster.Broadcast(f.Address(base, offset, 1).Plus(elements * f.Compute.Size()))}, vectors)
	}
	return f.SplatAfter(base, offset, elements)
}

// MultipliesByLane reports whether the machine has [Function.Factors].
func (f *Function) MultipliesByLane() bool {
	_, can := f.machine.(LaneMultiplier)
	return can
}

// Factors is Splat for each of some adjacent elements. In products, they all take one register and one load.
func (f *Function) Factors(base, offset Int, count int) Vec {
	return f.machine.(LaneMultiplier).Factors(f.Address(base, offset, 1), count)
}

// SplatInt32 returns a vector of list[index], as [Chunk.Load] gives an int32.
func (f *Function) SplatInt32(list, index Int) Vec {
	return Vec{f.machine.Splat(Int32, f.Address(list, index, 4))}
}
