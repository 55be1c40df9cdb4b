// Package portable has every kernel of package abi in plain Go, for any key. They
// run where no generated kernel does, and in float64 they are the reference that
// other kernels are checked against.
package portable

import (
	"reflect"
	"strings"
	"sync"

	"github.com/kgen/kgen/runtime/abi"
)

var cache = struct {
	sync.RWMutex
	variants map[abi.Key]*abi.Variant
}{variants: map[abi.Key]*abi.Variant{}}

// Variant returns the portable variant of key, whatever its Target. The caller
// must not change it.
func Variant(key abi.Key) *abi.Variant {
	key.Target = abi.Go
	cache.RLock()
	known := cache.variants[key]
	if cache.RUnlock(); known != nil {
		return known
	}
	build := function[float32]
	if key.In == abi.F64 {
		build = function[float64]
	}
	cache.Lock()
	defer cache.Unlock()
	if cache.variants[key] == nil {
		cache.variants[key] = &abi.Variant{Name: name(key), Key: key, Kernel: build(key, abi.Geometry{})}
	}
	return cache.variants[key]
}

// Reference returns the kernel of a key and a geometry that computes in float64 throughout.
// Its operands of type In are as they were, and those of the compute type or of type
// Out are float64, unless they are quantized.
func Reference(key abi.Key, geometry abi.Geometry) any {
	if key.Out.Quantized == nil {
		key.Out = abi.F64
	}
	return function[float64](key, geometry)
}

// kernel is a key, made ready for the compute type C.
type kernel[C float] struct {
	abi.Key
	abi.Geometry
	in, out, compute codec[C]
}

func (k *kernel[C]) has(form abi.Form) bool { return k.Form&form != 0 }

func newKernel[C float](key abi.Key, geometry abi.Geometry) *kernel[C] {
	return &kernel[C]{key, geometry.WithDefaults(), newCodec[C](key.In), newCodec[C](key.Out), newCodec[C](dtypeOf[C]())}
}

// function returns nil for an unknown op.
func function[C float](key abi.Key, geometry abi.Geometry) any {
	k := newKernel[C](key, geometry)
	if message := abi.MessageOf(key.Formula); message != nil && key.Op.Args() == reflect.TypeFor[abi.Propagate]() {
		return k.messages(message)
	}
	if score := Score(key.Formula); score != nil && key.Op.Args() == reflect.TypeFor[abi.Scoring]() {
		return k.scoring(score)
	}
	return map[abi.Op]any{
		abi.OpSoftmax: k.softmax, abi.OpSoftmaxGrad: k.softmaxGrad,
		abi.OpSpMM: k.spmm, abi.OpSDDMM: k.sddmm, abi.OpScatter: k.scatter,
		abi.OpTile: k.tile, abi.OpTileDot: k.tileDot,
		abi.OpOnline: k.online, abi.OpReweigh: k.reweigh, abi.OpConvert: k.convert,
		abi.OpAdjust: k.adjust, abi.OpDrop: k.drop,
	}[key.Op]
}

func name(key abi.Key) string {
	words := []string{strings.ReplaceAll(key.Op.String(), "-", "_")}
	if key.Op == abi.OpSpMM || key.Op == abi.OpPropagate {
		words = append(words, key.Reduce.String())
	}
	if key.Op == abi.OpSDDMM || key.Op == abi.OpApplyEdges {
		words = append(words, key.Combine.String())
	}
	if formula := Formula(key.Formula); formula != nil {
		words = append(words, formula.Name)
	}
	words = append(words, key.Form.String(), key.In.String())
	if key.Out != key.In {
		words = append(words, "to", key.Out.String())
	}
	isBreak := func(r rune) bool { return strings.ContainsRune(" ()", r) }
	return "go." + strings.Join(strings.FieldsFunc(strings.Join(words, " "), isBreak), "_")
}
