package runtime_test

import (
	"math"
	"slices"
	"testing"

	"github.com/kgen/kgen/runtime"
	"github.com/kgen/kgen/runtime/internal/machine"
)

// These take the paths that only some shapes and sizes reach.

// listed returns a shuffled list of edges, with a hub in the last row.
func (t *trial) listed(rows, cols, count, hub int) *graph {
	edges := make([]edge, count)
	for i := range edges {
		edges[i] = at(either(i < hub, rows-1, t.IntN(rows)), t.IntN(cols))
	}
	t.Shuffle(count, func(i, j int) { edges[i], edges[j] = edges[j], edges[i] })
	return t.listOf("COO", rows, cols, edges)
}

func TestManyShortRowsOfASoftmax(t *testing.T) {
	trials(t, 24, 0, func(t *trial) {
		t.verify(t.sparseSoftmax(t.listed(900, 9, 900*(1+t.IntN(5)), pick(t, 0, 60, 400))))
	})
}

func TestManyShortRowsOfADenseSoftmax(t *testing.T) {
	trials(t, 60, 0, func(t *trial) {
		t.tangle = 0
		rows, length := 32+t.IntN(600), 1+t.IntN(20)
		s := t.softmax([]int{rows, length})
		s.lines = slices.Collect(slices.Chunk(places([]int{rows * length}, []int{1}), length))
		t.verify(s.along(-1))
	})
}

func TestASoftmaxThatFewElementsFollow(t *testing.T) {
	trials(t, 80, 0, func(t *trial) {
		t.tangle = 0
		length, inner := pick(t, 2+t.IntN(6), 10+t.IntN(40), 10+t.IntN(40)), 2+t.IntN(7)
		outer := 1 + t.IntN(600/length)
		if t.chance(0.04) { // several tiles of pieces
			outer, length, inner = 9, 8200+t.IntN(50), 2
		}
		s := t.softmax([]int{outer, length, inner})
		s.lines = slices.Collect(slices.Chunk(places([]int{outer, inner, length}, []int{length * inner, 1, inner}), length))
		t.verify(s.along(1))
	})
}

func (s *softmax) along(dim int) *problem {
	return &problem{
		forward: pass{func(options []runtime.Option) error {
			return runtime.Softmax(s.y.tensor(), s.x.tensor(), dim, options...)
		}, s.forward},
		backward: pass{func(options []runtime.Option) error {
			return runtime.SoftmaxGrad(s.dx.tensor(), s.g.tensor(), s.y.tensor(), dim, options...)
		}, s.backward},
	}
}

func TestExplainNamesTheShortcutThatRuns(t *testing.T) {
	if len(machine.Targets) == 1 {
		t.Skip("assembly is off")
	}
	graph, blocks := ring(500), must(runtime.NewBlocks(8, 64, 8, 8, []int{0, 3}, []int{0, 2, 5}))
	edges, w, x, y, short := noise(graph.Edges()), noise(blocks.Edges()), noise(64, 32), noise(8, 32), noise(100, 7)
	padding := runtime.Keep(runtime.View(slices.Concat(slices.Repeat([]bool{true}, 20), make([]bool, 12))))
	for i, c := range []struct {
		kernel string
		call   func(runtime.Option) error
	}{
		{"softmax_braided_f32_d1", func(o runtime.Option) error { return runtime.SparseSoftmax(edges, graph, edges, o) }},
		{"softmax_braided_f32_d1", func(o runtime.Option) error { return runtime.Softmax(short, short, 1, o) }},
		{"softmax_f32", func(o runtime.Option) error { return runtime.Softmax(x, x, 1, padding, o) }},
		{"tile_indexed_picked_f32", func(o runtime.Option) error { return runtime.SpMM(y, blocks, w, x, o) }},
		{"tile_indexed_f32", func(o runtime.Option) error { return runtime.Aggregate(y, blocks, x, o) }},
	} {
		var choice runtime.Choice
		if err := c.call(runtime.Explain(&choice)); err != nil || choice.Variant != "kgen."+c.kernel+"_"+choice.Target || c.call(runtime.Variant(choice.Variant)) != nil {
			t.Errorf("call %d ran %s, want %s, and to be able to force that; error %v", i, choice.Variant, c.kernel, err)
		}
	}
	wantError(t, runtime.Aggregate(y, blocks, x, runtime.Variant("tile_indexed_picked_f32_"+machine.Targets[0].String())), runtime.ErrOption, "does not fit")
}

func TestPaddedKeys(t *testing.T) {
	trials(t, 40, 0, func(t *trial) {
		t.tangle = 0
		shape := []int{3, 1 + t.IntN(9), 1 + t.IntN(150)}
		s, keep, length := t.softmax(shape), t.output("keep", boolean, 3, 1, shape[2]), shape[2]
		for sample := range 3 {
			first := either(t.chance(0.5), 0, t.IntN(length))
			end := first + t.IntN(length-first+1)
			for i := range length {
				keep.set(sample*length+i, either(first <= i && i < end, 1.0, 0))
			}
			for row := sample * shape[1]; row < (sample+1)*shape[1]; row++ {
				s.lines = append(s.lines, places([]int{length}, []int{1})[first:end])
				for i := range s.lines[row] {
					s.lines[row][i] += row * length
				}
			}
		}
		t.with(runtime.Keep(retyped[bool](keep.tensor())), "Keep")
		t.verify(s.along(-1))
	})
}

func TestALongListThatIsUsedOnce(t *testing.T) {
	trials(t, 24, 0, func(t *trial) {
		t.with(runtime.Once(), "Once")
		t.features = t.compute
		g := t.listed(1+t.IntN(90), 40, pick(t, 4096, 5000, 17000), pick(t, 0, 3000))
		t.verifyPass(t.spmm(frame{graph: g, headed: true, heads: 1 + t.IntN(2), width: 17}), false)
	})
}

// The hub lies in every other edge, which a count at even steps would miss. Small integers make the sums exact.
func TestAListOfMillionsThatIsUsedOnce(t *testing.T) {
	const rows, edges, width = 10_000, 5 << 19, 17
	row, col, want := make([]int32, edges), make([]int32, edges), make([]float32, rows)
	for e := range row {
		row[e] = int32(e % 2 * (e / 2 % rows))
		want[row[e]] += 8
	}
	p, dst := must(runtime.NewCOO(rows, 1, row, col)), filled(1, rows, width)
	if err := runtime.Aggregate(dst, p, filled(8, 1, width), runtime.Once()); err != nil || !slices.Equal(firstColumn(dst), want) {
		t.Errorf("the sums start with %v, want %v; error %v", firstColumn(dst)[:4], want[:4], err)
	}
	err := runtime.Aggregate(dst, p, filled(0.1, 1, width), runtime.Once())
	if mean := float64(dst.Data()[0] / want[0] * 8); err != nil || math.Abs(mean-0.1) > 1e-5 {
		t.Errorf("the mean of the hub's terms is %v, want 0.1; error %v", mean, err)
	}
}

func TestSamplingANearlyFullPattern(t *testing.T) {
	trials(t, 10, 0, func(t *trial) {
		rows, cols := 125+t.IntN(30), 30+t.IntN(100)
		share, causal := pick(t, 0.9, 0.97, 1), t.chance(0.4)
		g := t.listOf("nearly full", rows, cols, edgesWhere(rows, cols, func(row, col int) bool {
			return either(causal, col <= row+cols-20, t.chance(share))
		}))
		if causal {
			g.Pattern = must(runtime.NewMask(rows, cols, cols-20, runtime.Causal()))
		}
		t.verify(t.sddmm(frame{g, true, 1 + t.IntN(2), 24 + t.IntN(pick(t, 8, 110))}, runtime.Dot))
	})
}

// With many heads, the sweep by columns gives dq too. Chunks cut the query blocks at their breaks.
func TestAttentionOverManyQueryBlocks(t *testing.T) {
	trials(t, 20, 0, func(t *trial) {
		t.tiled = false
		size, reach := 60+t.IntN(90), 20+t.IntN(30)
		chunked := t.chance(0.5)
		edges := edgesWhere(size, size, func(row, col int) bool {
			return either(chunked, row/reach == col/reach, row-reach <= col && col <= row)
		})
		p, err := runtime.NewMask(size, size, 0, either(chunked, runtime.Chunked(reach), runtime.Window(reach, 0)))
		a := &attention{trial: t, frame: frame{t.graphOf("mask", size, size, edges, p, err), true, 24, 3}, keyHeads: 24}
		a.scale = 1 / math.Sqrt(2)
		t.verify(t.attention(a, t.features, 2))
	})
}

func TestAttentionGradientsThatAccumulateIntoOneArray(t *testing.T) {
	const n, heads, width = 64, 24, 4
	p, x, g, out := full(n, n), noise(n, heads, width), noise(n, heads, width), noise(n, heads, width)
	dq, dk, dv, all := filled(0, n, heads, width), filled(0, n, heads, width), filled(0, n, heads, width), filled(0, n, heads, width)
	succeed(t,
		runtime.Attention(out, p, x, x, x), runtime.AttentionGrad(dq, dk, dv, p, g, out, x, x, x),
		runtime.AttentionGrad(all, all, all, p, g, out, x, x, x, runtime.Accumulate()),
	)
	for i, got := range all.Data() {
		if want := dq.Data()[i] + dk.Data()[i] + dv.Data()[i]; !(math.Abs(float64(got-want)) < 1e-4) {
			t.Fatalf("element %d is %v, want %v", i, got, want)
		}
	}
}

// A result of tens of megabytes goes around the caches. Each repeat of it must be what a small call gives.
func TestLargeResults(t *testing.T) {
	skipUnderRace(t)
	defer func(detected func() bool) { machine.FastStreams = detected }(machine.FastStreams)
	machine.FastStreams = func() bool { return true }
	short, long := ring(2000), full(100, 90)
	softmax := func(p *runtime.Pattern, gradient bool) func(tensor, tensor, int) error {
		return func(dst, x tensor, repeats int) error {
			if gradient {
				return runtime.SparseSoftmaxGrad(dst, must(p.Repeat(repeats)), x, x)
			}
			return runtime.SparseSoftmax(dst, must(p.Repeat(repeats)), x)
		}
	}
	for name, c := range map[string]struct {
		rows, width int
		call        func(dst, x tensor, repeats int) error
	}{
		"dense":                {40, 264, func(dst, x tensor, _ int) error { return runtime.Softmax(dst, x, -1) }},
		"long rows":            {long.Edges(), 8, softmax(long, false)},
		"long rows, gradient":  {long.Edges(), 8, softmax(long, true)},
		"short rows, gradient": {short.Edges(), 8, softmax(short, true)},
		"SpMM of an odd width": {short.Rows(), 101, func(dst, x tensor, repeats int) error {
			return runtime.Aggregate(dst.Reshape(repeats, -1, 101), must(short.Repeat(repeats)), x.Reshape(repeats, -1, 101))
		}},
	} {
		repeats := 25*mB/(4*c.rows*c.width) + 1
		x, want, got := noise(c.rows, c.width), filled(0, c.rows, c.width), runtime.Make[float32](repeats*c.rows, c.width)
		if err := c.call(want, x, 1); err != nil {
			t.Fatal(name, err)
		}
		if err := c.call(got, runtime.View(slices.Repeat(x.Data(), repeats), got.Shape()...), repeats); err != nil {
			t.Fatal(name, err)
		}
		for part := range slices.Chunk(got.Data(), want.Len()) {
			if !slices.EqualFunc(part, want.Data(), func(a, b float32) bool { return a-b < 1e-5 && b-a < 1e-5 }) {
				t.Fatalf("%s: a repeat starts with %v, want %v", name, part[:4], want.Data()[:4])
			}
		}
	}
}
