// Package kernels emits the plan's variants, for any instruction set.
//
// There is one emitter for each op, and dtype, width and form are its parameters. Emitters
// speak to the package simd. They name no instruction, and never ask which machine they have.
package kernels

import (
	"errors"

	"github.com/kgen/kgen/cmd/kgen/internal/plan"
	"github.com/kgen/kgen/cmd/kgen/internal/simd"
	"github.com/kgen/kgen/cmd/kgen/internal/simd/code"
	"github.com/kgen/kgen/runtime/abi"
)

var emitters = map[abi.Op]func(*kernel){
	abi.OpSoftmax: softmax, abi.OpSoftmaxGrad: softmaxGrad, abi.OpSpMM: spmm, abi.OpSDDMM: sddmm, abi.OpScatter: scatter,
	abi.OpTile: tile, abi.OpTileDot: tileDot, abi.OpOnline: online, abi.OpReweigh: reweigh, abi.OpConvert: convert,
	abi.OpAdjust: adjust, abi.OpDrop: drop, abi.OpScore: score, abi.OpScoreGrad: score,
	abi.OpPropagate: messages, abi.OpPropagateGrad: messages, abi.OpApplyEdges: messages, abi.OpApplyEdgesGrad: messages,
}

func emit(k *kernel) {
	switch {
	case k.out.Quantized != nil:
		quantize(k)
	case k.variant.Decodes():
		k.Expect(k.in)
		decodingEmitters[k.op](k, k.Decoder(k.in, k.width()))
	default:
		emitters[k.op](k)
	}
}

// Compile returns a variant's code. It takes the tuning as an upper bound, and lowers that, and the number
// of values that are pinned in registers, until the kernel fits. Only what still does not fit is spilled.
// But values that the emitter offers for that are spilled before the tile is more than halved.
func Compile(v *plan.Variant, isa *simd.ISA) (*code.Function, error) {
	const working = 6 // integer registers that are never pinned
	tuning, pins := v.Tuning, isa.Registers[code.Integer]-working
	var spillable [code.Classes]code.Spillable
	for class := range code.Classes {
		if !isa.Roomy(class) { // it has no optional values, so there is nothing to try without them
			spillable[class] = code.OptionalValues
		}
	}
	for {
		f := simd.Begin(isa, v.Name(), v.Formula(), v.Args(), v.Key.In.Compute())
		emit(&kernel{
			Function: f, variant: v, op: v.Op, form: v.Form, reduce: v.Reduce, combine: v.Combine, in: v.Key.In, out: v.Key.Out,
			geometry: v.Geometry.WithDefaults(), tuning: tuning, dim: v.Dim, pins: pins, pinned: map[string]integer{},
		})
		compiled, err := f.End(spillable)
		shortage, short := errors.AsType[code.Shortage](err)
		switch class := code.Class(shortage); {
		case !short || spillable[class] == code.AllValues:
			return compiled, err
		case class == code.Integer && pins > 0:
			pins--
		case class != code.Integer && tuning.Unroll > 1:
			tuning.Unroll--
		case class == code.Vector && spillable[class] == code.NoValues && 2*(tuning.Tile-1) < v.Tile:
			tuning, spillable[class] = v.Tuning, code.OptionalValues
		case class != code.Integer && tuning.Tile > 1:
			tuning.Unroll, tuning.Tile = v.Unroll, tuning.Tile-1
		default:
			spillable[class]++
		}
	}
}
