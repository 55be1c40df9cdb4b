package released_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	_ "github.com/kgen/kgen/generated/cuda"
	"github.com/kgen/kgen/runtime"
	"github.com/kgen/kgen/runtime/abi"
)

// Programs name variants. testdata/variants.txt has the first release's, each with its op, dtypes and width.
func TestEveryReleasedVariantIsRegistered(t *testing.T) {
	released, err := os.ReadFile("testdata/variants.txt")
	if err != nil {
		t.Fatal(err)
	}
	registered, hasAssembly := map[string]bool{}, false
	for _, v := range abi.Variants() {
		registered[fmt.Sprintln(v.Name, v.Op, v.In, v.Out, v.Dim)] = true
		hasAssembly = hasAssembly || v.Target == abi.AVX2
	}
	for line := range strings.Lines(string(released)) {
		if !registered[line] && (hasAssembly || !strings.Contains(line, "_avx2 ")) {
			t.Errorf("this variant is gone: %s", line)
		}
	}
}

// The first release ran these kernels for these calls, which now take others unless they name them.
func TestCallsStillTakeTheVariantsThatTheyNamed(t *testing.T) {
	if !slices.Contains(runtime.Targets(), abi.AVX2) {
		t.Skip("the first release's variants are for AVX2")
	}
	wave := func(shape ...int) runtime.Tensor[float32] {
		x := runtime.Make[float32](shape...)
		for i := range x.Data() {
			x.Data()[i] = float32(math.Sin(float64(i)))
		}
		return x
	}
	graph, err := runtime.NewCSR(3, 3, []int{0, 2, 3, 5}, []int{0, 2, 1, 0, 1})
	if err != nil {
		t.Fatal(err)
	}
	type call = func(dst runtime.Tensor[float32], option runtime.Option) error
	softmax := func(dst runtime.Tensor[float32], option runtime.Option) error {
		return runtime.Softmax(dst, wave(dst.Shape()...), 1, option)
	}
	gatGrad := func(dq runtime.Tensor[float32], option runtime.Option) error {
		q, v := wave(3, 2), wave(3, 2, 8)
		return runtime.GATGrad(dq, wave(3, 2), wave(3, 2, 8), graph, v, v, q, q, v, option)
	}
	for _, c := range []struct {
		variant string
		shape   []int
		call    call
	}{
		{"kgen.softmax_stats_f32_avx2", []int{3, 70000}, softmax},
		{"kgen.softmax_inner_stats_f32_avx2", []int{2, 3000, 8}, softmax},
		{"kgen.reweigh_f32_avx2", []int{3, 2}, gatGrad},
	} {
		got, want := wave(c.shape...), wave(c.shape...)
		if err := errors.Join(c.call(got, runtime.Variant(c.variant)), c.call(want, runtime.Option{})); err != nil {
			t.Error(err)
		} else if !slices.EqualFunc(got.Data(), want.Data(), func(a, b float32) bool { return math.Abs(float64(a-b)) <= 1e-4*math.Abs(float64(b)) }) {
			t.Errorf("%s gives another result", c.variant)
		}
	}
}
