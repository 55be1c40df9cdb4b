package runtime_test

import (
	goruntime "runtime"
	"runtime/debug"
	"testing"

	"github.com/kgen/kgen/runtime"
)

const (
	kB = 1 << 10
	mB = 1 << 20
)

// everyOp returns calls that between them take every engine.
func everyOp(n int, workers runtime.Option) map[string]func() error {
	graph, window := ring(n), must(runtime.NewMask(n, n, 0, runtime.Window(40, 0)))
	x, y, z, u, v := noise(n, 2, 32), noise(n, 2, 32), noise(n, 2, 32), noise(n, 2, 32), noise(n, 2, 32)
	narrow, arg, stats := runtime.Make[runtime.BF16](n, 2, 32), runtime.Make[int64](n, 2, 32), noise(n, 2, 2)
	w, dw, bias, dbias, keep := noise(graph.Edges(), 2), noise(graph.Edges(), 2), noise(32), noise(32), runtime.Make[bool](2, 32)
	ends, dq, dk, mask := noise(n, 2), noise(n, 2), noise(n, 2), must(runtime.NewMask(2, 32, 9, runtime.Dilated(3, 3, 2)))
	scores, wide, extreme := noise(window.Edges(), 2), noise(graph.Edges(), 2, 32), runtime.Reduce(runtime.Max)
	relative, dtable := runtime.Relative(noise(2, 9), 4), runtime.ScoreGrad(runtime.Relative(noise(2, 9), 4))
	last := must(runtime.NewMask(3, n, n-3, runtime.Causal()))
	square, dsquare := noise(32, 32), noise(32, 32)
	return map[string]func() error{
		"MatMul":        func() error { return runtime.MatMul(y, x, square, workers) },
		"MatMulGrad":    func() error { return runtime.MatMulGrad(z, dsquare, y, x, square, workers) },
		"Convert":       func() error { return runtime.Convert(narrow, x, workers) },
		"Project":       func() error { return runtime.Project(dw, graph.T(), w, graph, workers) },
		"Softmax":       func() error { return runtime.Softmax(y, x, -1, workers, runtime.Keep(keep), runtime.Bias(bias)) },
		"Softmax inner": func() error { return runtime.Softmax(narrow, narrow, 0, workers, runtime.Log()) },
		"Softmax mask":  func() error { return runtime.Softmax(y, x, -1, workers, runtime.Mask(mask)) },
		"SoftmaxGrad": func() error {
			return runtime.SoftmaxGrad(z, x, y, -1, workers, runtime.BiasGrad(dbias), runtime.Accumulate())
		},
		"SparseSoftmax":     func() error { return runtime.SparseSoftmax(scores, window.T(), scores, workers) },
		"SparseSoftmaxGrad": func() error { return runtime.SparseSoftmaxGrad(dw, graph, w, w, workers) },
		"SpMM":              func() error { return runtime.SpMM(y, graph, w, narrow, workers) },
		"SpMM once":         func() error { return runtime.SpMM(y, graph, w, x, workers, runtime.Once()) },
		"SpMM tiles":        func() error { return runtime.SpMM(y, window, scores, x, workers) },
		"SpMMGrad":          func() error { return runtime.SpMMGrad(dw, z, graph, y, w, x, workers, extreme) },
		"Aggregate":         func() error { return runtime.Aggregate(y, graph, x, workers, extreme, runtime.Arg(arg)) },
		"AggregateGrad":     func() error { return runtime.AggregateGrad(z, graph, y, x, workers, runtime.Reduce(runtime.Mean)) },
		"ReduceEdges":       func() error { return runtime.ReduceEdges(y, graph, wide, workers) },
		"ReduceEdgesGrad":   func() error { return runtime.ReduceEdgesGrad(dw, graph, ends, w, workers) },
		"SDDMM":             func() error { return runtime.SDDMM(dw, graph, x, y, workers) },
		"SDDMM tiles":       func() error { return runtime.SDDMM(scores, window, x, y, workers) },
		"SDDMMGrad":         func() error { return runtime.SDDMMGrad(z, u, graph, wide, x, y, workers, runtime.Combine(runtime.Div)) },
		"Propagate":         func() error { return runtime.Propagate(y, graph, runtime.Gated(x, x, x), workers) },
		"PropagateGrad": func() error {
			return runtime.PropagateGrad(runtime.Filter(z, tensor{}), graph, y, runtime.Filter(x, wide), workers, extreme)
		},
		"ApplyEdges": func() error { return runtime.ApplyEdges(dw, graph, runtime.GATv2(x, y, bias, 0.2), workers) },
		"ApplyEdgesGrad": func() error {
			return runtime.ApplyEdgesGrad(runtime.GATv2(z, u, dbias, 0), graph, w, runtime.GATv2(x, y, bias, 0.2), workers)
		},
		"Attention": func() error { return runtime.Attention(y, graph, x, x, x, workers, runtime.Stats(stats)) },
		"Attention tiles": func() error {
			return runtime.Attention(y, window, x, x, x, workers, runtime.Bias(scores), runtime.Dropout(0.1, 1), runtime.ALiBi(bias.Slice(0, 0, 2)))
		},
		"AttentionGrad":       func() error { return runtime.AttentionGrad(z, u, v, graph, x, y, x, x, x, workers) },
		"AttentionGrad tiles": func() error { return runtime.AttentionGrad(z, u, v, window, x, y, x, x, x, workers) },
		"Attention score":     func() error { return runtime.Attention(y, window, x, x, x, workers, runtime.Softcap(30)) },
		"AttentionGrad score": func() error {
			return runtime.AttentionGrad(z, u, v, graph, x, y, x, x, x, workers, relative, dtable, runtime.SinkLogits(bias.Slice(0, 0, 2)), runtime.SinkLogitsGrad(dbias.Slice(0, 0, 2)))
		},
		"Attention decoding": func() error { return runtime.Attention(y.Slice(0, 0, 3), last, x.Slice(0, 0, 3), x, x, workers) },
		"GAT":                func() error { return runtime.GAT(y, graph, ends, ends, x, workers) },
		"GATGrad": func() error {
			return runtime.GATGrad(dq, dk, z, graph, x, y, ends, ends, x, workers, runtime.Bias(w), runtime.BiasGrad(dw))
		},
	}
}

func TestAWarmCallAllocatesNothing(t *testing.T) {
	skipUnderRace(t)
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // a collection empties the pools
	for workers, n := range map[int]int{1: 100, 4: 2100} {
		for name, call := range everyOp(n, runtime.Workers(workers)) {
			// The average is rounded down, which allows for a worker's first task of a kind.
			allocations := testing.AllocsPerRun(10, func() {
				succeed(t, call())
			})
			if allocations != 0 {
				t.Errorf("%s with %d workers allocates %v times", name, workers, allocations)
			}
		}
	}
}

// atMost checks all that some calls allocate, with no scratch left from earlier ones.
func atMost(t *testing.T, what string, limit int, calls ...func() error) {
	t.Helper()
	goruntime.GC()
	goruntime.GC()
	var before, after goruntime.MemStats
	goruntime.ReadMemStats(&before)
	for _, call := range calls {
		succeed(t, call())
	}
	goruntime.ReadMemStats(&after)
	used := int(after.TotalAlloc - before.TotalAlloc)
	if t.Logf("%s: %d kB, and the limit is %d", what, used/kB, limit/kB); used > limit {
		t.Fail()
	}
}

var alone = runtime.Workers(1)

func TestASoftmaxNeedsLittleMemoryAtAnySize(t *testing.T) {
	skipUnderRace(t)
	const n = 1024
	x, keep, bias := noise(4, n, n), runtime.Make[bool](n), runtime.Make[float32](n, 1) // x takes 16 MB
	causal, dilated := must(runtime.NewMask(n, n, 0, runtime.Causal())), must(runtime.NewMask(n, n, 0, runtime.Dilated(n, 0, 3)))
	for name, c := range map[string]struct {
		x      tensor
		dim    int
		option runtime.Option
	}{
		"rows": {x, 2, runtime.Keep(keep)}, "inner": {x, 1, runtime.Bias(bias)}, "one row": {x.Reshape(-1), 0, runtime.Log()},
		"long inner": {x.Reshape(-1, 16), 0, runtime.Log()}, "strided": {x.Reshape(-1, 2).Slice(1, 0, 1), 0, runtime.Log()},
		"causal": {x, 2, runtime.Mask(causal)}, "dilated columns": {x, 1, runtime.Mask(dilated)},
	} {
		atMost(t, name, 2*mB,
			func() error { return runtime.Softmax(c.x, c.x, c.dim, c.option, alone) },
			func() error { return runtime.SoftmaxGrad(c.x, c.x, c.x, c.dim, c.option, alone) })
	}
}

func TestProductsNeverHoldEdgesTimesWidth(t *testing.T) {
	skipUnderRace(t)
	const n, edges, width = 512, 1 << 16, 256 // edges × width is 64 MB
	row, col := make([]int, edges), make([]int, edges)
	for e := range row {
		row[e], col[e] = e*31%n, (e/7+e/n*5)%n
	}
	x, y, dx, dy, w, dw := noise(n, width), noise(n, width), noise(n, width), noise(n, width), noise(edges), noise(edges)
	g := noise(width).Broadcast(edges, width)
	for name, call := range map[string]func(p *runtime.Pattern) error{
		"SpMM once": func(p *runtime.Pattern) error { return runtime.SpMM(y, p.T(), w, x, alone, runtime.Once()) },
		"SpMMGrad": func(p *runtime.Pattern) error {
			return runtime.SpMMGrad(dw, dx, p, y, w, x, alone, runtime.Reduce(runtime.Max))
		},
		"PropagateGrad": func(p *runtime.Pattern) error {
			return runtime.PropagateGrad(runtime.GINE(dx, tensor{}), p, y, runtime.GINE(x, g), alone, runtime.Reduce(runtime.Max))
		},
		"ApplyEdgesGrad": func(p *runtime.Pattern) error {
			return runtime.ApplyEdgesGrad(runtime.GATv2(dx, dy, dw.Slice(0, 0, width), 0), p, w, runtime.GATv2(x, y, w.Slice(0, 0, width), 0.2), alone)
		},
		"ReduceEdges": func(p *runtime.Pattern) error { return runtime.ReduceEdges(y, p, g, alone) },
		"SDDMMGrad": func(p *runtime.Pattern) error {
			return runtime.SDDMMGrad(dx, dy, p, g, x, y, alone, runtime.Combine(runtime.Div))
		},
		"Attention": func(p *runtime.Pattern) error {
			return runtime.AttentionGrad(dx, dy, tensor{}, p, y, y, x, x, x, alone)
		},
	} {
		p := must(runtime.NewCOO(n, n, row, col))
		atMost(t, name, 64*edges+4*4*n*width+2*mB, func() error { return call(p) })
	}
}

// The graph has 50 edges for each node, so one array of edges × width would be 50 times a node operand.
func TestAFormulasBackwardPassNeedsNoMoreThanItsNodeOperands(t *testing.T) {
	skipUnderRace(t)
	const n, edges, width = 2000, 100_000, 128
	row, col := make([]int, edges), make([]int, edges)
	for e := range row {
		row[e], col[e] = e*e%(2*n-3)%n, (e/7+e/n*5)%n
	}
	p, none := must(runtime.NewCOO(n, n, row, col)), tensor{}
	x, dx, dy, dz, a, da := noise(n, width), noise(n, width), noise(n, width), noise(n, width), noise(width), noise(width)
	w, dw, wide, table, dtable := noise(edges, 1), noise(edges, 1), noise(width).Broadcast(edges, width), noise(1, 65), noise(1, 65)
	propagate := func(dm, m runtime.Message[float32], by runtime.Option) func() error {
		return func() error { return runtime.PropagateGrad(dm, p, x, m, by, alone) }
	}
	for name, c := range map[string]struct {
		operands int // that it reads, in row or col
		call     func() error
	}{
		"filter by mean": {2, propagate(runtime.Filter(dx, dw), runtime.Filter(x, w), runtime.Reduce(runtime.Mean))},
		"gine by max":    {2, propagate(runtime.GINE(dx, none), runtime.GINE(x, wide), runtime.Reduce(runtime.Max))},
		"gated":          {4, propagate(runtime.Gated(dx, dy, dz), runtime.Gated(x, x, x), runtime.Reduce(runtime.Sum))},
		"gatv2": {2, func() error {
			return runtime.ApplyEdgesGrad(runtime.GATv2(dx, dy, da, 0), p, w.Reshape(edges), runtime.GATv2(x, x, a, 0.2), alone)
		}},
		"relative": {5, func() error {
			return runtime.AttentionGrad(dx, dy, dz, p, x, x, x, x, x, runtime.Relative(table, 32), runtime.ScoreGrad(runtime.Relative(dtable, 32)), alone)
		}},
	} {
		must(0, c.call()) // fills the pattern's caches
		atMost(t, name, c.operands*4*n*width, c.call)
	}
}

func TestAMaskHoldsNothingForEachEdge(t *testing.T) {
	skipUnderRace(t)
	const n = 4096 // each mask has n²/2 edges
	x, y := noise(2*n+1, 1), noise(2*n+1, 1)
	atMost(t, "a padded pair of causal masks", n*n/2, func() error {
		causal := must(runtime.NewMask(n, n, 0, runtime.Causal()))
		return runtime.Aggregate(y, must(must(runtime.BlockDiag(causal, causal.T())).Pad(2*n+1, 2*n+1, 1, 0)), x, alone)
	})
}

func TestLongWindowAttentionNeedsLessThanItsOperands(t *testing.T) {
	skipUnderRace(t)
	const n, width = 131072, 8
	q, k, v, g, out := noise(n, width), noise(n, width), noise(n, width), noise(n, width), noise(n, width)
	dq, dk, dv := noise(n, width), noise(n, width), noise(n, width)
	var p *runtime.Pattern
	atMost(t, "the mask, forward and backward", 8*4*n*width,
		func() (err error) { p, err = runtime.NewMask(n, n, 0, runtime.Window(31, 0)); return err },
		func() error { return runtime.Attention(out, p, q, k, v, runtime.Workers(2)) },
		func() error { return runtime.AttentionGrad(dq, dk, dv, p, g, out, q, k, v, runtime.Workers(2)) })
}

func TestAFewEdgesStageOnlyTheRowsThatTheyTouch(t *testing.T) {
	skipUnderRace(t)
	const n, width = 1 << 16, 64 // x takes 16 MB
	x := noise(width, n).Permute(1, 0)
	p, y, dots := must(runtime.NewCOO(2, n, []int{0, 1, 1}, []int{5, n - 1, 7})), filled(0, 2, width), filled(0, 3)
	atMost(t, "SpMM and SDDMM", 2*mB, func() error { return runtime.Aggregate(y, p, x) }, func() error { return runtime.SDDMM(dots, p, y, x) })
	if want := x.Data()[n-1] + x.Data()[7]; y.Data()[width] != want {
		t.Errorf("the second row starts with %v, want %v", y.Data()[width], want)
	}
	out, kv := filled(0, 2, 1, width), noise(width, 1, n).Permute(2, 1, 0)
	atMost(t, "Attention", 2*mB, func() error { return runtime.Attention(out, p, noise(2, 1, width), kv, kv) })
	if want := kv.Data()[5]; out.Data()[0] != want {
		t.Errorf("a query with one key gets %v, want %v", out.Data()[0], want)
	}
}
