package runtime_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/kgen/kgen/runtime"
	"github.com/kgen/kgen/runtime/abi"
)

func TestAParallelCallEndsUnderAFakeClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		x := filled(1, 256, 256)
		if err := runtime.Softmax(x, x, -1, runtime.Workers(2)); err != nil || x.Data()[0] != 1.0/256 {
			t.Errorf("got %v, %v", x.Data()[0], err)
		}
	})
}

// Padding by a bias of -Inf is common, and the padded rows then often hold garbage.
func TestARowOfMinusInfTakesNoPartInAttention(t *testing.T) {
	nan := float32(math.NaN())
	for name, size := range map[string][2]int{"edges": {3, 3}, "tiles": {48, 48}, "pieces": {2, 3000}} {
		rows, cols, width := size[0], size[1], 8
		p, bias := full(rows, cols), filled(0, rows*cols)
		copy(bias.Data(), filled(float32(math.Inf(-1)), cols).Data())
		q, k, v, out := filled(1, rows, width), filled(1, cols, width), filled(1, cols, width), filled(1, rows, width)

		spoiled := filled(nan, cols, width)
		if err := runtime.Attention(out, p, q, k, spoiled, runtime.Bias(bias)); err != nil || out.Data()[0] != 0 || out.Data()[width] == out.Data()[width] {
			t.Errorf("%s: the first row starts with %v and the second with %v, want 0 and NaN; error %v", name, out.Data()[0], out.Data()[width], err)
		}

		g, dq, dk, dv, dbias := filled(1, rows, width), filled(1, rows, width), filled(1, cols, width), filled(1, cols, width), filled(1, rows*cols)
		copy(g.Data(), filled(nan, width).Data())
		q.Data()[0] = float32(math.Inf(-1))
		succeed(t, runtime.Attention(out, p, q, k, v, runtime.Bias(bias)))
		succeed(t, runtime.AttentionGrad(dq, dk, dv, p, g, out, q, k, v, runtime.Bias(bias), runtime.BiasGrad(dbias)))
		for _, zero := range slices.Concat(dq.Data(), dk.Data(), dbias.Data()) { // all values are alike, so no score matters
			if !(math.Abs(float64(zero)) < 1e-3) {
				t.Fatalf("%s: a gradient of the scores is %v, want 0", name, zero)
			}
		}
		if got, want := float64(dv.Data()[0]), float64(rows-1)/float64(cols); !(math.Abs(got/want-1) < 1e-4) {
			t.Errorf("%s: dv is %v, want %v", name, got, want)
		}
	}
}

func TestAGradientSummedOverManyRepeatsIsBlocked(t *testing.T) {
	const repeats = 1 << 18
	dw, g, x := filled(0, 1), filled(0.1, 1).Broadcast(repeats, 1, 1, 1), filled(1, 1).Broadcast(repeats, 1, 1, 1)
	err := runtime.SpMMGrad(dw, runtime.Tensor[float32]{}, full(1, 1), g, filled(1, 1), x)
	if mean := float64(dw.Data()[0]) / repeats; err != nil || math.Abs(mean-0.1) > 1e-6 {
		t.Errorf("the mean of the terms is %v, want 0.1; error %v", mean, err)
	}
}

func TestAVariantOfAnyNameAndWidthGetsItsWholeRow(t *testing.T) {
	const name, width = "go.example.com/mine.dot", 8192
	if !slices.ContainsFunc(abi.Variants(), func(v *abi.Variant) bool { return v.Name == name }) {
		abi.Register(abi.Variant{
			Name: name, Key: abi.Key{Op: abi.OpSDDMM, In: abi.F32, Out: abi.F32}, Dim: width, Baseline: true,
			Kernel: func(a *abi.SDDMM) { *(*float32)(a.Dst.Data) = float32(a.Width) },
		})
	}
	dot, x := filled(0, 1), filled(1, 1, width)
	if err := runtime.SDDMM(dot, full(1, 1), x, x, runtime.Variant(name)); err != nil || dot.Data()[0] != width {
		t.Errorf("the kernel was given a width of %v, want %d; error %v", dot.Data()[0], width, err)
	}
}

// Small integers make the sums exact in any order.
func TestTilesOverSlicesOfAWideOperand(t *testing.T) {
	const rows, cols, heads, width = 300, 150, 2, 173
	p, x, y := full(rows, cols), runtime.Make[float32](cols, heads, width), runtime.Make[float32](rows, heads, width)
	want := make([]float32, heads*width)
	for i := range x.Data() {
		x.Data()[i] = float32(i * i % 11)
		want[i%len(want)] += x.Data()[i]
	}
	var choice runtime.Choice
	if err := runtime.SpMM(y, p, filled(1, p.Edges(), heads), x, runtime.Explain(&choice)); err != nil || !strings.Contains(choice.Variant, "tile") {
		t.Fatalf("ran %+v; error %v", choice, err)
	}
	if !slices.Equal(y.Data(), slices.Repeat(want, rows)) {
		t.Errorf("the first row is %v, want %v", y.Data()[:len(want)], want)
	}
}

func TestARowOfInfiniteKeysHasNoGradient(t *testing.T) {
	for name, size := range map[string][2]int{"edges": {3, 3}, "tiles": {48, 48}, "pieces": {2, 3000}} {
		const width = 8
		rows, cols := size[0], size[1]
		p, q, k, v := full(rows, cols), filled(1, rows, width), filled(float32(math.Inf(-1)), cols, width), filled(1, cols, width)
		for want, option := range []runtime.Option{{}, runtime.Accumulate()} {
			dq, out := filled(1, rows, width), filled(0, rows, width)
			err := runtime.AttentionGrad(dq, tensor{}, tensor{}, p, q, out, q, k, v, option)
			if err != nil || !slices.Equal(dq.Data(), filled(float32(want), rows, width).Data()) {
				t.Errorf("%s: dq starts with %v, want %v; error %v", name, dq.Data()[0], want, err)
			}
		}
	}
}

// The matrix product has a copy of y in scratch, which the first call leaves full of NaN.
func TestDotProductsOfNoTermsReadNoScratch(t *testing.T) {
	const rows, cols = 100, 300
	p, dst := full(rows, cols), filled(7, rows*cols)
	var choice runtime.Choice
	succeed(t, runtime.SDDMM(dst, p, filled(1, rows, 64), filled(float32(math.NaN()), cols, 64), runtime.Explain(&choice)))
	err := runtime.SDDMM(dst, p, filled(1, rows, 0), filled(1, cols, 0), runtime.Variant(choice.Variant))
	if err != nil {
		wantError(t, err, runtime.ErrOption, "does not fit")
	} else if i := slices.IndexFunc(dst.Data(), func(dot float32) bool { return dot != 0 }); i >= 0 {
		t.Errorf("%s gives %v for edge %d", choice.Variant, dst.Data()[i], i)
	}
}
