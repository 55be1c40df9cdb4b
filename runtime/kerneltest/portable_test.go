package kerneltest

import (
	"testing"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/cases"
	"github.com/kgen/kgen/runtime/internal/portable"
)

var (
	f16      = abi.Dtype{Exponent: 5, Mantissa: 10, Bias: 15}
	bf16     = abi.Dtype{Exponent: 8, Mantissa: 7, Bias: 127}
	e4m3     = abi.Dtype{Exponent: 4, Mantissa: 3, Bias: 7, Specials: abi.NaNOnly, Saturate: true}
	e3m4     = abi.Dtype{Exponent: 3, Mantissa: 4, Bias: 3}
	e4m3fnuz = abi.Dtype{Exponent: 4, Mantissa: 3, Bias: 8, Specials: abi.FNUZ}

	narrowDtypes = []abi.Dtype{f16, bf16, e4m3, e3m4, e4m3fnuz}
)

// broadKeys returns every form in f32, and a spread of them in the other dtypes.
func broadKeys() []abi.Key {
	var forms, keys []abi.Key
	for form := range abi.Stats << 1 {
		forms = append(forms, abi.Key{Op: abi.OpSoftmax, Form: form})
		if form&abi.Bias == 0 {
			forms = append(forms, abi.Key{Op: abi.OpSoftmaxGrad, Form: form})
		}
	}
	for reduce := range abi.Min + 1 {
		forms = append(forms, abi.Key{Op: abi.OpSpMM, Reduce: reduce})
	}
	for combine := range abi.Rectify + 1 {
		forms = append(forms, abi.Key{Op: abi.OpSDDMM, Combine: combine})
	}
	forms = append(forms,
		abi.Key{Op: abi.OpSpMM, Reduce: abi.Max, Form: abi.Arg}, abi.Key{Op: abi.OpSpMM, Reduce: abi.Min, Form: abi.Arg},
		abi.Key{Op: abi.OpSpMM, Form: abi.Select}, abi.Key{Op: abi.OpSDDMM, Form: abi.Select},
		abi.Key{Op: abi.OpSDDMM, Combine: abi.Mul, Form: abi.Select}, abi.Key{Op: abi.OpScatter})
	typed := func(key abi.Key, in, out abi.Dtype) {
		key.In, key.Out = in, out
		keys = append(keys, key)
	}
	for i, key := range forms {
		typed(key, abi.F32, abi.F32)
		isSoftmax := key.Op == abi.OpSoftmax || key.Op == abi.OpSoftmaxGrad
		if !isSoftmax || i%5 == 0 {
			typed(key, abi.F64, abi.F64)
		}
		switch narrow := narrowDtypes[i%len(narrowDtypes)]; {
		case isSoftmax && key.Form&abi.Stats != 0:
		case key.Op == abi.OpSDDMM || key.Op == abi.OpScatter || i%3 == 0:
			typed(key, narrow, abi.F32)
		default:
			typed(key, narrow, narrow)
		}
	}
	for _, key := range []abi.Key{
		{Op: abi.OpTile}, {Op: abi.OpTile, Form: abi.Indexed}, {Op: abi.OpTileDot}, {Op: abi.OpOnline}, {Op: abi.OpReweigh}, {Op: abi.OpReweigh, Form: abi.Indexed}, {Op: abi.OpAdjust}, {Op: abi.OpDrop},
		{Op: abi.OpConvert, Form: abi.Accumulate}, {Op: abi.OpConvert, Form: abi.Transposed},
	} {
		typed(key, abi.F32, abi.F32)
		typed(key, abi.F64, abi.F64)
	}
	for _, narrow := range narrowDtypes {
		typed(abi.Key{Op: abi.OpConvert}, narrow, abi.F32)
		typed(abi.Key{Op: abi.OpConvert}, abi.F32, narrow)
		typed(abi.Key{Op: abi.OpConvert, Form: abi.Accumulate}, abi.F32, narrow)
	}
	return keys
}

func TestPortableKernelsPassAndAllocateNothing(t *testing.T) {
	for _, key := range broadKeys() {
		v := portable.Variant(key)
		t.Run(v.Name, func(t *testing.T) {
			maxError, err := Verify(v)
			if err != nil {
				t.Fatal(err)
			}
			if limit := newJudge(v).tolerance; maxError > 2*limit {
				t.Errorf("it passes with an error of %g, and the tolerance is %g", maxError, limit)
			}
			c, _ := cases.Realistic(v)
			at := cases.Binding{Memory: map[*cases.Operand][]byte{}}
			for _, o := range c.Operands {
				at.Memory[o] = o.Bytes
			}
			if _, call := c.Bind(v.Kernel, at); testing.AllocsPerRun(1, call) != 0 {
				t.Error("a call allocates")
			}
		})
	}
}
