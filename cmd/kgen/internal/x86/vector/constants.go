package vector

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"

	"github.com/kgen/kgen/cmd/kgen/internal/x86/scalar"
)

// Pool holds the constants of one file. The zero Pool is empty.
type Pool struct{ words map[string][]uint64 }

func (p *Pool) add(name string, words ...uint64) operand.Mem {
	if p.words == nil {
		p.words = map[string][]uint64{}
	}
	p.words[name] = words
	return operand.NewDataAddr(operand.NewStaticSymbol(name), 0)
}

// Globals returns the constants, by name.
func (p *Pool) Globals() []*ir.Global {
	var globals []*ir.Global
	for _, name := range slices.Sorted(maps.Keys(p.words)) {
		global := ir.NewStaticGlobal(name)
		global.Attributes = attr.RODATA | attr.NOPTR
		for _, word := range p.words[name] {
			global.Append(operand.U64(word))
		}
		globals = append(globals, global)
	}
	return globals
}

// bits returns a vector with the same bits in each lane.
func (v *Vectors) bits(name string, lane uint64) Vec {
	word := typed(v, lane&math.MaxUint32|lane<<32, lane)
	return Vec{v.pool.add(fmt.Sprintf("%s_%0*x", name, 2*v.Compute.Size(), typed(v, word>>32, word)), word, word, word, word)}
}

// Constant returns a vector of one value, under a name for the reader of the assembly.
func (v *Vectors) Constant(name string, value float64) Vec {
	return v.bits(name, typed(v, uint64(math.Float32bits(float32(value))), math.Float64bits(value)))
}

// Zero returns a vector of 0.
func (v *Vectors) Zero() Vec { return v.Constant("zero", 0) }

// One returns a vector of 1.
func (v *Vectors) One() Vec { return v.Constant("one", 1) }

// Infinity returns a vector of Inf with the given sign.
func (v *Vectors) Infinity(sign int) Vec { return v.Constant("inf", math.Inf(sign)) }

// Lowest returns a vector of the lowest finite number.
func (v *Vectors) Lowest() Vec {
	return v.Constant("lowest", typed(v, -math.MaxFloat32, -math.MaxFloat64))
}

// None returns a vector of the integer -1.
func (v *Vectors) None() Vec { return v.bits("ones", math.MaxUint64) }

// firstLanes returns the mask of the first count lanes: a window on a table of ones, then zeros.
func (v *Vectors) firstLanes(count scalar.Int) Vec {
	const ones = math.MaxUint64
	zeros := v.pool.add("ones_then_zeros", ones, ones, ones, ones, 0, 0, 0, 0).Offset(Bytes)
	if n, ok := count.Known(); ok {
		return Vec{zeros.Offset(-n * v.Compute.Size())}
	}
	window := v.Minus(v.Pointer(zeros), v.Times(count, scalar.Const(v.Compute.Size())))
	return v.Keep(Vec{v.Address(window, scalar.Const(0), 1)})
}

// Number returns a vector of a float64 argument.
func (v *Vectors) Number(path string) Vec {
	number := v.emit(v.Asm.VBROADCASTSD, v.Field(path))
	return typed(v, func() Vec {
		v.Asm.VCVTPD2PSY(number, number.AsX())
		return Vec{v.emit(v.Asm.VBROADCASTSS, number.AsX())}
	}, func() Vec { return Vec{number} })()
}

// Float returns a vector of an integer's value.
func (v *Vectors) Float(x scalar.Int) Vec {
	value := v.register(v.Zeros(1)[0]).AsX()
	typed(v, v.Asm.VCVTSI2SSQ, v.Asm.VCVTSI2SDQ)(v.Register(x), value, value)
	return Vec{v.emit(typed(v, v.Asm.VBROADCASTSS, v.Asm.VBROADCASTSD), value)}
}

// Splat returns a vector of the element at base + offset bytes, which is of the compute type.
func (v *Vectors) Splat(base, offset scalar.Int) Vec {
	return Vec{v.emit(typed(v, v.Asm.VBROADCASTSS, v.Asm.VBROADCASTSD), v.Address(base, offset, 1))}
}

// SplatInt32 returns a vector of list[index], as [Chunk.Load] gives an int32.
func (v *Vectors) SplatInt32(list, index scalar.Int) Vec {
	splat := Vec{v.emit(v.Asm.VPBROADCASTD, v.Address(list, index, 4))}
	if v.Compute.Size() == 8 {
		return v.shift(v.Asm.VPSRLQ, splat, 32)
	}
	return splat
}

// Masks returns a vector of 1, 2, 4 or 8 equal parts, each filled with one of the bytes from list + offset on, which are 0 or 255.
func (v *Vectors) Masks(list scalar.Int, offset, parts int) Vec {
	bytes := v.Address(list, scalar.Const(offset), 1)
	if parts == 2 {
		const second = 0x0101_0101_0101_0101
		return Vec{v.emit(v.Asm.VPSHUFB, v.pool.add("byte_to_half", 0, 0, second, second), v.emit(v.Asm.VPBROADCASTW, bytes))}
	}
	return Vec{v.emit(map[int]instruction{1: v.Asm.VPBROADCASTB, 4: v.Asm.VPMOVSXBQ, 8: v.Asm.VPMOVSXBD}[parts], bytes)}
}
