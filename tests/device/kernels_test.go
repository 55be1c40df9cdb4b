package device

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"os"
	"strings"
	"testing"

	"github.com/kgen/kgen/runtime"
	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/tests/device/own"
	_ "github.com/kgen/kgen/tests/device/own/cuda"
	"github.com/kgen/kgen/tests/released/testdata/v1cuda"
	_ "github.com/kgen/kgen/tests/released/testdata/v1cuda/cuda"
	"github.com/kgen/kgen/tests/standin"
)

var (
	reductions   = []runtime.Reduction{runtime.Sum, runtime.Mean, runtime.Max, runtime.Min}
	combinations = []runtime.Combination{runtime.Dot, runtime.Add, runtime.Sub, runtime.Mul, runtime.Div}
)

// exercise makes calls that select v, for features of type T and the other operands of type O.
func exercise[C float32 | float64, O, T runtime.Float](t *trial, v *abi.Variant, p namedPattern) {
	width := cmp.Or(v.Dim, 40)
	if strings.Contains(v.Name, "attention_") && v.In.Size() == 2 { // tensor cores would take the calls of the others
		forward := strings.Replace(v.Name, "attention_grad_", "attention_", 1)
		t.named = []string{strings.Replace(forward, "attention_", "attention_grad_", 1), forward}
	}
	if v.Op == abi.OpMMAAttention || v.Op == abi.OpMMAAttentionGrad {
		needTensorCores(t)
		t.named = nil
	}
	if s := abi.ScoreOf(v.Formula); s != nil {
		scoreCalls[O, O, T](t, s, maskOf(t.T, 40, 50, 10, runtime.Causal()), 1, v.Op == abi.OpAttention || v.Op == abi.OpAttentionGrad)
		return
	}
	if exerciseRule[O, T](t, v) {
		return
	}
	switch v.Op {
	case abi.OpConvert:
		convertCalls[O, T](t, 3, width)
		convertCalls[T, O](t, 3, width)
		convertCalls[float64, T](t, width)
		convertCalls[T, float64](t, width)
		convertCalls[T, runtime.F16](t, width)
	case abi.OpSoftmax, abi.OpSoftmaxGrad:
		softmaxCalls[O, O](t, normal[T], []int{3, 2, cmp.Or(v.Dim, 600)}, -1, nil)
	case abi.OpSparseSoftmax, abi.OpSparseSoftmaxGrad:
		sparseSoftmaxCalls[O](t, normal[T], p, cmp.Or(v.Dim, 3))
	case abi.OpSpMM:
		if v.In == (own.Own16{}).Dtype() { // its entry brings SpMM only as a gradient
			sddmmCalls[O](t, normal[T], p, 1, 24, runtime.Dot)
		} else {
			spmmCalls[O, O](t, normal[T], p, 1, width, reductions[v.Reduce:v.Reduce+2]...)
		}
	case abi.OpSDDMM:
		sddmmCalls[O](t, normal[T], p, 1, width, [][]runtime.Combination{combinations[:1], combinations[1:]}[v.Combine]...)
	case abi.OpPropagate, abi.OpPropagateGrad:
		propagateCalls[O](t, v.Formula, normal[T], p, 1, width, runtime.Sum, runtime.Mean)
	case abi.OpApplyEdges, abi.OpApplyEdgesGrad:
		applyEdgesCalls[O](t, v.Formula, normal[T], p, 1, width)
	case abi.OpAttention, abi.OpAttentionGrad:
		attentionCalls[C, O, O, T](t, p, 2, 1, cmp.Or(v.Dim, 8), cmp.Or(v.Dim, 16))
	case abi.OpTiledAttention, abi.OpTiledAttentionGrad, abi.OpMMAAttention, abi.OpMMAAttentionGrad:
		newAttending[O, T](t, maskOf(t.T, 40, 50, 10, runtime.Causal()), 1, 1, 8, 16).inTiles()
	case abi.OpGAT, abi.OpGATGrad:
		gatCalls[C, O, O, T](t, p, 2, cmp.Or(v.Dim, 16))
	}
}

type exerciser func(*trial, *abi.Variant, namedPattern)

// bothTypes has results and weights of the features' type, and then of the compute type.
func bothTypes[T runtime.Float]() []exerciser {
	return []exerciser{exercise[float32, T, T], exercise[float32, float32, T]}
}

// The variants include those of own, and those that the first release generated.
func TestEveryVariant(t *testing.T) {
	exercisers := map[string][]exerciser{
		"f32": {exercise[float32, float32, float32]}, "f64": {exercise[float64, float64, float64]},
		"f16": bothTypes[runtime.F16](), "bf16": bothTypes[runtime.BF16](), "e4m3": bothTypes[runtime.E4M3](), "e5m2": bothTypes[runtime.E5M2](),
		"own8": bothTypes[own.Own8](), "own16": bothTypes[own.Own16](), "brain": bothTypes[v1cuda.Brain](),
	}
	standin.Use(t)
	hubs := patterns(t)[0]
	for _, v := range abi.Variants() {
		if v.Target != abi.CUDA || v.Baseline || v.Priority < 0 || !sampled(v) {
			continue
		}
		t.Run(v.Name[strings.LastIndex(v.Name, ".")+1:], func(t *testing.T) {
			ran := map[string]bool{}
			all := exercisers[v.In.String()]
			if v.In != v.Out {
				all = []exerciser{storedExercisers[v.In.String()]}
			}
			for i, exercise := range all {
				layouts := []layout{packed, shifted}
				if i > 0 || v.Formula != 0 && v.In != abi.F32 { // f32 has tried the formula in both, and the plain variant the dtype
					layouts = layouts[:1]
				}
				for _, layout := range layouts {
					try(t, label(i, layout), layout, func(t *trial) {
						t.ran = ran
						exercise(t, v, hubs)
					})
				}
			}
			if !ran[v.Name] {
				t.Errorf("the calls selected only %v", ran)
			}
		})
	}
}

// sampled leaves most variants to the GPU pack's suite, which CI runs on the stand-in too. There each costs a long compilation.
// So the pack runs them in shares, side by side, and names one in KGEN_TEST_SHARE, as in 3/8.
func sampled(v *abi.Variant) bool {
	var share, shares uint32
	if n, _ := fmt.Sscanf(os.Getenv("KGEN_TEST_SHARE"), "%d/%d", &share, &shares); n == 2 {
		// A gradient goes with its forward kernel, which it needs compiled too.
		return crc32.ChecksumIEEE([]byte(strings.Replace(v.Name, "_grad", "", 1)))%shares == share-1
	}
	return standin.RealGPU() || v.In == abi.F32 && v.Dim == 0 && (v.Formula == 0 || !strings.HasPrefix(v.Name, "kgen."))
}

func TestEveryPattern(t *testing.T) {
	type F = float32
	for i, p := range patterns(t) {
		for _, layout := range []layout{packed, shifted + layout(i%2)} {
			sub := func(op string, test func(*trial)) { try(t, label(op, p.name, layout), layout, test) }
			sub("sparse softmax", func(t *trial) { sparseSoftmaxCalls[F](t, spoilt[F], p, 1+i%3) })
			sub("spmm", func(t *trial) { spmmCalls[F, F](t, normal[F], p, 2, 4, reductions...) })
			sub("ties and NaN", func(t *trial) { spmmCalls[F, F](t, spoilt[F], p, 1, 4, reductions...) })
			sub("sddmm", func(t *trial) { sddmmCalls[F](t, spoilt[F], p, 2, 12, combinations...) })
			sub("attention", func(t *trial) { attentionCalls[F, F, F, F](t, p, 4, 2, 4, 8) })
			sub("gat", func(t *trial) { gatCalls[F, F, F, F](t, p, 2, 4) })
			shape := p.rows(p.Cols())
			for dim := range shape {
				sub(label("mask along", dim), func(t *trial) { softmaxCalls[F, F](t, spoilt[F], shape, dim, p.Pattern) })
			}
		}
	}
}

func TestEveryWidth(t *testing.T) {
	type F = float32
	all := patterns(t)
	for _, width := range []int{0, 1, 3, 33, 128, 260} {
		for _, p := range all[1:3] {
			try(t, label(width, p.name), packed, func(t *trial) {
				sparseSoftmaxCalls[F](t, normal[F], p, width)
				spmmCalls[F, F](t, normal[F], p, 1, width, runtime.Mean, runtime.Min)
				sddmmCalls[F](t, normal[F], p, 1, width, runtime.Dot, runtime.Mul)
			})
			try(t, label(width, p.name, "attention"), packed, func(t *trial) {
				attentionCalls[F, F, F, F](t, p, 1, 1, width, 4)
				attentionCalls[F, F, F, F](t, p, 1, 1, 4, width)
				gatCalls[F, F, F, F](t, p, 1, width)
			})
		}
	}
}

// The other tests run the same source with its options as arguments. Here each call has a kernel of its own.
func TestSpecializedKernels(t *testing.T) {
	type F = float32
	t.Setenv("KGEN_SPECIALIZE", "on")
	all := patterns(t)
	hubs, csr, neighbors := all[0], all[3], all[4]
	try(t, "products", packed, func(t *trial) {
		x, y, w := normal[F](t, hubs.cols(64)...), normal[F](t, hubs.rows(64)...), normal[F](t, hubs.Edges())
		t.both("spmm", nil, func(s side, o ...runtime.Option) error {
			return runtime.SpMM(y.on(s), hubs.Pattern, w.on(s), x.on(s), o...)
		})
		t.both("with a beta", plain(runtime.Beta(0.5)), func(s side, o ...runtime.Option) error {
			return runtime.SpMM(y.on(s), hubs.Pattern, w.on(s), x.on(s), o...)
		})
		t.both("sddmm", nil, func(s side, o ...runtime.Option) error {
			return runtime.SDDMM(w.on(s), hubs.Pattern, y.on(s), x.on(s), o...)
		})
	})
	try(t, "softmax", packed, func(t *trial) {
		x, values := normal[runtime.F16](t, 2, 32768), normal[F](t, neighbors.Edges(), 2)
		t.both("dense", nil, func(s side, o ...runtime.Option) error { return runtime.Softmax(x.on(s), x.on(s), 1, o...) })
		t.both("sparse", nil, func(s side, o ...runtime.Option) error {
			return runtime.SparseSoftmax(values.on(s), neighbors.Pattern, values.on(s), o...)
		})
	})
	try(t, "attention", packed, func(t *trial) {
		a := newAttending[F, F](t, csr, 4, 2, 12, 20)
		a.expect(false, "forward", nil, a.forward)
		a.expect(false, "gradient", nil, a.backward)
	})
}

// The shapes need teams within a warp, across warps and side by side, rows that are spilled to shared memory, and rows too long for that.
func TestSoftmaxAlongEveryAxis(t *testing.T) {
	for _, shape := range [][]int{{1}, {0, 3}, {5, 4}, {3, 2, 1, 5, 2, 2, 3, 2}, {2, 2052}, {700, 35}, {17_000}, {2100, 17}, {66_000}} {
		for dim := range shape {
			for _, layout := range []layout{packed, shifted + layout(dim%2)} {
				try(t, label(shape, dim, layout), layout, func(t *trial) {
					softmaxCalls[float32, float32](t, normal[float32], shape, dim, nil)
				})
			}
		}
	}
}
