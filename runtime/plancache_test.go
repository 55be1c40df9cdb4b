package runtime_test

import (
	"math"
	goruntime "runtime"
	"slices"
	"testing"

	"github.com/kgen/kgen/runtime"
	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/portable"
)

// A small call that is like an earlier one skips its checks and planning. One with Explain never does.

func TestACallThatIsRepeatedGivesTheSameBits(t *testing.T) {
	eachFamily(t, 150, func(t *trial, build func(*trial) *problem) {
		p := build(t)
		for _, backward := range []bool{false, true} {
			before := t.snapshot()
			t.must(t.call(p, backward, runtime.Explain(new(runtime.Choice))))
			want := t.snapshot()
			for range 2 {
				t.restore(before)
				if t.must(t.call(p, backward)); !t.unchanged(want) {
					t.Fatal("a repeated call gives other bits")
				}
			}
		}
	})
}

func TestACallThatIsNearlyRepeatedGetsItsOwnResult(t *testing.T) {
	const n = 300
	p := ring(n)
	row, col := p.Indices()
	slices.Reverse(col)
	twin, w := must(runtime.NewCOO(n, n, row, col)), noise(p.Edges())
	x, other := noise(n, n), noise(n+1, n).Slice(0, 1, n+1)
	type call = func(dst tensor, options ...runtime.Option) error
	spmm := func(p *runtime.Pattern, w, x tensor, own ...runtime.Option) call {
		return func(dst tensor, options ...runtime.Option) error {
			return runtime.SpMM(dst, p, w, x, append(options, own...)...)
		}
	}
	sddmm := func(p *runtime.Pattern, x, y tensor) call {
		return func(dst tensor, options ...runtime.Option) error {
			return runtime.SDDMM(dst.Reshape(-1).Slice(0, 0, p.Edges()), p, x, y, options...)
		}
	}
	softmax := func(x tensor, dim int, own ...runtime.Option) call {
		return func(dst tensor, options ...runtime.Option) error {
			return runtime.Softmax(dst, x, dim, append(options, own...)...)
		}
	}
	calls := []call{
		spmm(p, w, x), spmm(p, w, other), spmm(twin, w, x), spmm(p, tensor{}, x), spmm(p, w, x.Permute(1, 0)),
		spmm(p, w, x, runtime.Alpha(0)), spmm(p, w, x, runtime.Alpha(math.Copysign(0, -1))), spmm(p, w, x, runtime.Reduce(runtime.Max)),
		sddmm(p, x, x), sddmm(p, x, other), sddmm(p.T(), x, x), sddmm(p.T(), x, other),
		softmax(x, 1), softmax(other, 1), softmax(x, 0), softmax(x, 1, runtime.Log()), softmax(x, 1, runtime.Scale(2)),
	}
	for i, call := range calls {
		got, want := runtime.Make[float32](n, n), runtime.Make[float32](n, n)
		if err := call(got); err != nil || call(want, runtime.Explain(new(runtime.Choice))) != nil {
			t.Fatal(i, err)
		}
		if !slices.EqualFunc(got.Data(), want.Data(), func(a, b float32) bool { return math.Float32bits(a) == math.Float32bits(b) }) {
			t.Errorf("call %d starts with %v, want %v", i, got.Data()[:4], want.Data()[:4])
		}
	}
}

func TestARepeatedCallIsStillCheckedForOverlap(t *testing.T) {
	p, all := ring(4), noise(12, 8)
	x, apart, across := all.Slice(0, 0, 4), all.Slice(0, 4, 8), all.Slice(0, 3, 7)
	for range 2 {
		for _, err := range []error{runtime.Aggregate(apart, p, x), runtime.Softmax(apart, x, 1), runtime.Softmax(x, x, 1)} {
			if err != nil {
				t.Fatal(err)
			}
		}
		for _, err := range []error{runtime.Aggregate(x, p, x), runtime.Aggregate(across, p, x), runtime.Aggregate(x, p, across), runtime.Softmax(across, x, 1)} {
			wantError(t, err, runtime.ErrAlias, "overlaps")
		}
	}
}

func TestARepeatedCallFindsAVariantThatCameSince(t *testing.T) {
	const name, width = "example.com/mine.latecomer", 7
	if slices.ContainsFunc(abi.Variants(), func(v *abi.Variant) bool { return v.Name == name }) {
		t.Skip("an earlier run has registered it")
	}
	key, runs := abi.Key{Op: abi.OpSpMM, In: early{}.Dtype(), Out: abi.F32}, 0
	p, dst, x := ring(3), runtime.Make[float32](3, width), runtime.Make[early](3, width)
	before := runtime.Aggregate(dst, p, x)
	abi.Register(abi.Variant{Name: name, Key: key, Dim: width, Kernel: func(a *abi.SpMM) {
		runs++
		portable.Variant(key).Kernel.(func(*abi.SpMM))(a)
	}})
	if err := runtime.Aggregate(dst, p, x); err != nil || before != nil || runs != 1 {
		t.Errorf("the new variant ran %d times; errors %v, %v", runs, before, err)
	}
}

func TestThePlanCacheKeepsNoLargePatternAlive(t *testing.T) {
	skipUnderRace(t)
	const edges = 2 << 20
	x := noise(2, 8)
	live := func() int {
		for range 3 { // calls in between keep the pools from being emptied
			goruntime.GC()
			_ = runtime.Softmax(x, x, 1)
		}
		var stats goruntime.MemStats
		goruntime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	before := live()
	succeed(t, runtime.Aggregate(noise(2, 1), must(runtime.NewCSR(2, 1, []int32{0, 2000, edges}, make([]int32, edges))), noise(1, 1)))
	if kept := live() - before; kept > 2*edges {
		t.Errorf("%d bytes stay alive", kept)
	}
}
