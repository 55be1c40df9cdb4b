package runtime_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/kgen/kgen/runtime"
)

// Cases of attention whose results are known exactly, and which a tolerance would let through.

// explicit returns a full pattern from indices, with each row's columns in order or reversed.
func explicit(rows, cols int, reversed bool) *runtime.Pattern {
	row, col := make([]int, rows*cols), make([]int, rows*cols)
	for e := range row {
		row[e], col[e] = e/cols, either(reversed, cols-1-e%cols, e%cols)
	}
	return must(runtime.NewCOO(rows, cols, row, col))
}

func scaled(by float32, x tensor) tensor {
	for i := range x.Data() {
		x.Data()[i] *= by
	}
	return x
}

// With g = 1, a column of dv is the sum of all weights, which is the number of queries. The
// shapes have tiles by rows alone, by columns alone, in both directions and in neither.
func TestWeightsFoundAgainSumToOne(t *testing.T) {
	const width = 64
	for _, c := range []struct {
		rows, cols int
		reversed   bool
	}{{5, 64, false}, {256, 4, false}, {64, 64, true}, {64, 64, false}, {3, 3, false}} {
		for _, size := range []float32{1, 30, 1e4} {
			for _, forward := range []string{"without Stats", "with Stats", "with Stats from Go"} {
				p, all := explicit(c.rows, c.cols, c.reversed), scaled(size, noise(c.rows+c.cols, width))
				q, k, v := all.Slice(0, 0, c.rows), all.Slice(0, c.rows, c.rows+c.cols), noise(c.cols, width)
				out, dq, dk, dv := filled(0, c.rows, width), filled(0, c.rows, width), filled(0, c.cols, width), filled(0, c.cols, width)
				stats := either(forward == "without Stats", runtime.Option{}, runtime.Stats(filled(0, c.rows, 2)))
				succeed(t, runtime.Attention(out, p, q, k, v, stats, either(strings.HasSuffix(forward, "Go"), runtime.Variant("go"), runtime.Option{})))
				succeed(t, runtime.AttentionGrad(dq, dk, dv, p, filled(1, c.rows, width), out, q, k, v, stats))
				var sum float64
				for _, weight := range firstColumn(dv) {
					sum += float64(weight)
				}
				if !(math.Abs(sum/float64(c.rows)-1) < 1e-4) {
					t.Errorf("%+v, scores of size %v², forward %s: the weights sum to %v", c, size, forward, sum)
				}
			}
		}
	}
}

// The mean of 256 and 258 is no bf16. All keys are equal, so no score has a gradient.
func TestGradientsDoNotInheritTheRoundingOfOut(t *testing.T) {
	narrow := func(rows int, values ...float32) runtime.Tensor[runtime.BF16] {
		x := runtime.Make[runtime.BF16](rows, 1, 1)
		succeed(t, runtime.Convert(x, runtime.View(slices.Repeat(values, rows/len(values)), rows, 1, 1)))
		return x
	}
	for _, size := range []int{2, 64} { // by edges, and in tiles
		for _, stats := range []runtime.Option{{}, runtime.Stats(filled(0, size, 1, 2))} {
			p, q, k, v, g, out := full(size, size), narrow(size, 0), narrow(size, 64), narrow(size, 256, 258), narrow(size, 1), narrow(size, 0)
			dq, dk, dv := narrow(size, 9), narrow(size, 9), narrow(size, 9)
			succeed(t, runtime.Attention(out, p, q, k, v, stats))
			succeed(t, runtime.AttentionGrad(dq, dk, dv, p, g, out, q, k, v, stats))
			if got := dq.Data()[0].Float32(); got != 0 {
				t.Errorf("%d keys: attention's dq is %v, want 0", size, got)
			}
			ends := func(x runtime.Tensor[runtime.BF16]) runtime.Tensor[runtime.BF16] { return x.Reshape(size, 1) }
			succeed(t, runtime.GAT(out, p, ends(q), ends(k), v, stats))
			succeed(t, runtime.GATGrad(ends(dq), ends(dk), dv, p, g, out, ends(q), ends(k), v, stats))
			if got := dq.Data()[0].Float32(); got != 0 {
				t.Errorf("%d keys: GAT's dq is %v, want 0", size, got)
			}
		}
	}
}

// Row 0 has only scores of -Inf, and the last row has no edge. Whatever their q and g hold reaches no gradient.
func TestDeadAndEmptyRowsReachNoGradient(t *testing.T) {
	nan := float32(math.NaN())
	for _, size := range []int{1, 48} { // by edges, and in tiles
		for _, spoiled := range []int{0, size} {
			t.Run(fmt.Sprint(size, "/", spoiled), func(t *testing.T) {
				p, bias := must(full(size, size).Pad(size+1, size, 0, 0)), filled(0, size*size)
				for e := range size {
					bias.Data()[e] = float32(math.Inf(-1))
				}
				q, k, v, g, out := noise(size+1, 8), noise(size, 8), noise(size, 8), noise(size+1, 8), filled(0, size+1, 8)
				gradients := func() []float32 {
					dq, dk, dv, dbias := filled(9, size+1, 8), filled(9, size, 8), filled(9, size, 8), filled(9, size*size)
					succeed(t, runtime.Attention(out, p, q, k, v, runtime.Bias(bias)))
					succeed(t, runtime.AttentionGrad(dq, dk, dv, p, g, out, q, k, v, runtime.Bias(bias), runtime.BiasGrad(dbias)))
					return slices.Concat(dq.Data(), dk.Data(), dv.Data(), dbias.Data()[size:])
				}
				want := gradients()
				g.Data()[8*spoiled] = nan
				if got := gradients(); !slices.EqualFunc(got, want, func(a, b float32) bool { return a-b < 1e-5 && b-a < 1e-5 }) {
					t.Errorf("got %v, want %v", got, want)
				}
			})
		}
	}
}

func TestVeryLongRowsKeepTheirTiles(t *testing.T) {
	const rows, keys = 16, 300_000
	p, kv, out := must(runtime.NewMask(rows, keys, keys-rows, runtime.Causal())), filled(0.1, keys, 1), filled(0, rows, 1)
	var choice runtime.Choice
	succeed(t, runtime.Attention(out, p, noise(rows, 1), kv, kv, runtime.Explain(&choice)))
	if !strings.Contains(choice.Variant, "tile") || math.Abs(float64(out.Data()[rows-1])-0.1) > 1e-5 {
		t.Errorf("%s gives %v, want tiles and 0.1", choice.Variant, out.Data())
	}
}
