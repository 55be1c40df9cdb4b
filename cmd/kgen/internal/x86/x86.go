// Package x86 emits the plan's variants as Go assembly for amd64.
//
// There is one emitter for each op, and dtype, width and form are its parameters.
// Emitters speak to the layers in the packages vector and scalar, and name no instruction.
package x86

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/printer"

	"github.com/kgen/kgen/cmd/kgen/internal/plan"
	"github.com/kgen/kgen/cmd/kgen/internal/spec"
	"github.com/kgen/kgen/cmd/kgen/internal/x86/scalar"
	"github.com/kgen/kgen/cmd/kgen/internal/x86/vector"
	"github.com/kgen/kgen/runtime/abi"
)

var emitters = map[abi.Op]func(*kernel){
	abi.OpSoftmax: softmax, abi.OpSoftmaxGrad: softmaxGrad, abi.OpSpMM: spmm, abi.OpSDDMM: sddmm, abi.OpScatter: scatter,
	abi.OpTile: tile, abi.OpTileDot: tileDot, abi.OpOnline: online, abi.OpReweigh: reweigh, abi.OpConvert: convert,
}

// Assemble returns one assembly file, without its header and build constraint,
// that defines the given variants under their names.
func Assemble(variants []*plan.Variant) ([]byte, error) {
	var pool vector.Pool
	var faults spec.Errors
	file := &ir.File{Includes: []string{"textflag.h"}}
	for _, variant := range variants {
		fn, err := compile(variant, &pool)
		if err != nil {
			faults.Add(variant.Pos, "cannot build %s: %v", variant.Name(), err)
			continue
		}
		file.AddSection(fn)
	}
	if err := faults.Err(); err != nil {
		return nil, err
	}
	for _, constant := range pool.Globals() {
		file.AddSection(constant)
	}
	text, err := printer.NewGoAsm(printer.Config{Name: "kgen"}).Print(file)
	_, text, _ = bytes.Cut(text, []byte("\n\n")) // avo's header
	for _, variant := range variants {
		stub := "// func " + variant.Name() + "(args *"
		text = bytes.Replace(text, []byte(stub+"struct{})"), fmt.Appendf(nil, "%sabi.%s)", stub, variant.Args().Name()), 1)
	}
	return text, err
}

// compile takes the tuning as an upper bound. It lowers that, and the number of values
// that are pinned in registers, until the kernel fits.
func compile(variant *plan.Variant, pool *vector.Pool) (*ir.Function, error) {
	emit, tuning, pins := emitters[variant.Op], variant.Tuning, mostPins
	for {
		f := scalar.Begin(variant.Name(), variant.Formula(), variant.Args())
		emit(&kernel{
			Vectors: vector.New(f, variant.Key.In.Compute(), pool),
			Key:     variant.Key, Tuning: tuning, dim: variant.Dim, pins: pins, pinned: map[string]integer{},
		})
		fn, err := f.End()
		switch {
		case errors.Is(err, scalar.ErrIntegers) && pins > 0:
			pins--
		case !errors.Is(err, scalar.ErrVectors) || tuning.Unroll == 1 && tuning.Tile == 1:
			return fn, err
		case tuning.Unroll > 1:
			tuning.Unroll--
		default:
			tuning.Unroll, tuning.Tile = variant.Unroll, tuning.Tile-1
		}
	}
}
