package generate

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/kgen/kgen/cmd/kgen/internal/plan"
	"github.com/kgen/kgen/cmd/kgen/internal/spec"
	"github.com/kgen/kgen/runtime/abi"
)

func variant(op abi.Op, in, out string) *plan.Variant {
	dtype := func(name string) *spec.Dtype {
		if name == "f32" {
			return spec.F32
		}
		return &spec.Dtype{Definition: spec.Definition{Name: name}, Exponent: 4, Mantissa: 3}
	}
	return &plan.Variant{Key: abi.Key{Op: op, Target: abi.AVX2}, In: dtype(in), Out: dtype(out), Pos: spec.Pos{File: in + ".yaml", Line: 1}}
}

func TestEachOpAndDtypeHasAFile(t *testing.T) {
	variants := []*plan.Variant{
		variant(abi.OpSoftmax, "linux", "f32"), variant(abi.OpSoftmax, "f32", "linux"), variant(abi.OpSoftmax, "grad_f32", "f32"),
		variant(abi.OpSoftmaxGrad, "f32", "f32"), variant(abi.OpSoftmaxGrad, "f32", "f32"), variant(abi.OpSoftmaxGrad, "test", "f32"),
		variant(abi.OpTileDot, "f32", "f32"), variant(abi.OpTileDot, "linux", "f32"),
	}
	oneByteEach := func(part []*plan.Variant) ([]byte, error) { return []byte(strings.Repeat("k", len(part))), nil }
	got, err := assemble(variants, oneByteEach)
	want := map[string][]byte{
		"softmax_linux_avx2_amd64.s": []byte("kk"), "softmax_gradf32_avx2_amd64.s": []byte("k"),
		"softmax_grad_f32_avx2_amd64.s": []byte("kk"), "softmax_grad_test_avx2_amd64.s": []byte("k"),
		"tile_dot_f32_avx2_amd64.s": []byte("k"), "tile_dot_linux_avx2_amd64.s": []byte("k"),
	}
	if err != nil || !maps.EqualFunc(got, want, slices.Equal) {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
}

func TestFaultsOfAllFilesAreReported(t *testing.T) {
	variants := []*plan.Variant{variant(abi.OpSoftmax, "b", "f32"), variant(abi.OpSpMM, "a", "f32")}
	_, err := assemble(variants, func(part []*plan.Variant) ([]byte, error) {
		return nil, spec.Errors{{Pos: part[0].Pos, Message: "100% full"}}
	})
	if want := "a.yaml:1:0: 100% full\nb.yaml:1:0: 100% full"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
	broken := errors.New("broken")
	if _, err = assemble(variants, func([]*plan.Variant) ([]byte, error) { return nil, broken }); !errors.Is(err, broken) {
		t.Errorf("got %v, want %v", err, broken)
	}
}
