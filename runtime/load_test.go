package runtime_test

import (
	"errors"
	"math"
	"os"
	"os/exec"
	goruntime "runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
	"unsafe"

	"github.com/kgen/kgen/runtime"
	"github.com/kgen/kgen/runtime/internal/guard"
)

// layer runs each op that derives something from a pattern, and returns all results.
func layer(p *runtime.Pattern, x tensor) ([]float32, error) {
	w, projected := runtime.Make[float32](p.Edges()), runtime.Make[float32](p.Edges())
	y := runtime.Make[float32](6, p.Rows(), x.Shape()[1])
	part := func(i int) tensor { return y.Slice(0, i, i+1).Reshape(x.Shape()...) }
	return y.Data(), errors.Join(
		runtime.SDDMM(w, p, x, x),
		runtime.SparseSoftmax(w, p, w),
		runtime.Project(projected, p.T(), w, p),
		runtime.SpMM(part(0), p.T(), projected, x),
		runtime.SpMM(part(1), p, w, x, runtime.Once()),
		runtime.Attention(part(2), p, x, x, x),
		runtime.AttentionGrad(part(3), part(4), part(5), p, x, part(2), x, x, x),
	)
}

func TestAColdPatternGivesTheSameBitsToManyGoroutines(t *testing.T) {
	const n = 150
	defer debug.SetGCPercent(debug.SetGCPercent(5))
	makers := map[string]func() *runtime.Pattern{
		"edges": func() *runtime.Pattern { return ring(n) },
		"mask":  func() *runtime.Pattern { return must(runtime.NewMask(n, n, 0, runtime.Window(30, 2))) },
	}
	for name, cold := range makers {
		x, p := noise(n, 32), cold()
		want := must(layer(cold(), x))
		var group sync.WaitGroup
		for i := range 64 {
			group.Go(func() {
				if got, err := layer(p, x); err != nil || !slices.Equal(got, want) {
					t.Errorf("%s: goroutine %d has other bits, or the error %v", name, i, err)
				}
				if i%8 == 7 {
					p.Release()
					goruntime.GC()
				}
			})
		}
		group.Wait()
	}
}

func TestAnIdleProgramHasNoWorkers(t *testing.T) {
	x := noise(512, 512)
	succeed(t, runtime.Softmax(x, x, 1, runtime.Workers(7)))
	stacks := make([]byte, 1<<20)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
		all := string(stacks[:goruntime.Stack(stacks, true)])
		if !strings.Contains(all, "runtime/internal/pool") {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("workers remain:\n%s", all)
		}
	}
}

// The race must be in a process of its own, since it fails the test that has it.
func TestTheRaceDetectorSeesKernels(t *testing.T) {
	if !raceEnabled {
		t.Skip("needs -race")
	}
	if side := os.Getenv("KGEN_TEST_RACE"); side != "" {
		x, y := noise(4, 64), noise(4, 64)
		touched := map[string]*float32{"input": &x.Data()[0], "output": &y.Data()[64], "gap": &y.Data()[63]}[side]
		var group sync.WaitGroup
		group.Go(func() { *touched = 1 })
		succeed(t, runtime.Softmax(y.Slice(1, 0, 32), x.Slice(1, 0, 32), 1))
		group.Wait()
		return
	}
	for side, races := range map[string]bool{"input": true, "output": true, "gap": false} {
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), "KGEN_TEST_RACE="+side, "GORACE=atexit_sleep_ms=0")
		if output, err := child.CombinedOutput(); strings.Contains(string(output), "DATA RACE") != races || (err != nil) != races {
			t.Errorf("a write to the %s gives %v:\n%s", side, err, output)
		}
	}
}

func TestOperandsPastTwoBillionElements(t *testing.T) {
	if raceEnabled || testing.Short() || strconv.IntSize < 64 {
		t.Skip("maps 4 GB, of which it touches a few pages")
	}
	const width = 64
	last := 1<<26 + 2 // the last row starts past 2^32 elements
	rows := last + 1
	region, err := guard.New(rows * width)
	if err != nil {
		t.Skip(err)
	}
	defer region.Free() //nolint:errcheck // the test is over
	data := unsafe.Slice((*runtime.E4M3)(unsafe.Pointer(&region.Bytes[0])), rows*width)
	x, picked := runtime.View(data, rows, width), []int{1, last / 2, last}
	for i, row := range picked {
		copy(data[row*width:], slices.Repeat([]runtime.E4M3{runtime.NewE4M3(float32(i + 1))}, width))
	}
	expect := func(op string, err error, got []float32, want ...float32) {
		if err != nil || !slices.Equal(slices.Compact(slices.Clone(got)), want) {
			t.Errorf("%s gives %v and %v, want runs of %v", op, got, err, want)
		}
	}
	p := must(runtime.NewCOO(3, rows, []int{0, 1, 2}, picked))
	y, dots, near := runtime.Make[float32](3, width), runtime.Make[float32](3), x.Slice(0, 1, 2).Broadcast(3, width)
	expect("Aggregate", runtime.Aggregate(y, p, x), y.Data(), 1, 2, 3)
	expect("Aggregate once", runtime.Aggregate(y, p, x, runtime.Once(), runtime.Alpha(2)), y.Data(), 2, 4, 6)
	expect("SDDMM", runtime.SDDMM(dots, p, near, x), dots.Data(), width, 2*width, 3*width)
	expect("Attention", runtime.Attention(y, p, near, x, x), y.Data(), 1, 2, 3)

	// Rows that lie more than 2^31 elements apart, as input and as output.
	far := runtime.Strided(data, []int{3, width}, []int{last / 2 * width, 1})
	expect("Convert", runtime.Convert(y, far), y.Data(), 0, 2, 3)
	expect("Softmax", runtime.Softmax(far, far, 1), nil)
	expect("Softmax", runtime.Convert(y, far), y.Data(), 1.0/width)
	expect("Aggregate", runtime.Aggregate(far, ring(3), runtime.View(data[width:][:width], 1, width).Broadcast(3, width)), nil)
	expect("Aggregate", runtime.Convert(y, far), y.Data(), 2)
}

func TestLongSumsAreBlocked(t *testing.T) {
	if raceEnabled || testing.Short() {
		t.Skip("sums 2^25 terms")
	}
	const n = 1 << 25 // in f32, 2^24 + 1 is 2^24
	one, row, got := runtime.View([]float32{1}), must(runtime.NewMask(1, n, n, runtime.Causal())), runtime.Make[float32](1, 1)
	column, result := one.Broadcast(n, 1), got.Reshape(1)
	for _, c := range []struct {
		name string
		call func() error
		want float32
	}{
		{"the mean of edges", func() error { return runtime.ReduceEdges(result, row, one.Broadcast(n), runtime.Reduce(runtime.Mean)) }, 1},
		{"the mean of rows", func() error { return runtime.Aggregate(got, row, column, runtime.Reduce(runtime.Mean)) }, 1},
		{"a sum, once", func() error { return runtime.Aggregate(got, row, column, runtime.Once()) }, n},
		{"attention", func() error { return runtime.Attention(got, row, one.Reshape(1, 1), column, column) }, 1},
		{"a dot product", func() error { return runtime.SDDMM(result, ring(1), one.Broadcast(1, n), one.Broadcast(1, n)) }, n},
	} {
		if err := c.call(); err != nil || got.Data()[0] != c.want {
			t.Errorf("%s is %v with the error %v, want %v", c.name, got.Data()[0], err, c.want)
		}
	}
	y := runtime.Make[runtime.BF16](n)
	if err := runtime.Softmax(y, runtime.Make[runtime.BF16]().Broadcast(n), 0); err != nil || y.Data()[n-1].Float32() != 1.0/n {
		t.Errorf("a softmax gives %v and the error %v", y.Data()[n-1], err)
	}
}

func TestHubs(t *testing.T) {
	trials(t, 120, 0, func(t *trial) {
		t.large, t.tiled = true, false
		g := pick(t, t.csr, t.coo)(1+t.IntN(2), 1+t.IntN(9))
		t.large = false
		t.note("%s, %d edges", g.name, len(g.edges))
		t.verify(pick(t, t.spmm, t.spmm, t.attentionOver, t.gatOver)(t.frame(either(t.chance(0.2), g.transposed(), g))))
	})
}

// Long rows that are too sparse for tiles have a path of their own.
func TestLongRows(t *testing.T) {
	trials(t, 30, 0, func(t *trial) {
		rows, cols, share := 40+t.IntN(60), 260+t.IntN(140), pick(t, 0.12, 0.25)
		g := t.listOf("long rows", rows, cols, edgesWhere(rows, cols, func(int, int) bool { return t.chance(share) }))
		f := t.frame(either(t.chance(0.3), g.transposed(), g))
		f.heads, f.width = min(f.heads, 2), pick(t, 32, 33, 64, 70)
		t.verify(t.spmm(f))
	})
}

func TestHubsInSeveralWaves(t *testing.T) {
	if raceEnabled || testing.Short() {
		t.Skip("takes half a million edges")
	}
	const rows, cols = 520, 1025 // two pieces each, and a wave has 1024
	for i, build := range []func(*trial, *graph) *problem{
		(*trial).sparseSoftmax,
		func(t *trial, g *graph) *problem { return t.spmm(frame{g, false, 1, 1}) },
		func(t *trial, g *graph) *problem {
			return t.attention(&attention{trial: t, frame: frame{g, false, 1, 1}, keyHeads: 1, scale: 1}, f32, 1)
		},
	} {
		own := newTrial(t, i, 0)
		own.features, own.compute, own.specials = f32, f32, nil
		own.run(func(t *trial) {
			edges := make([]edge, rows*cols)
			for i := range edges {
				edges[i] = at(i/cols, t.IntN(cols))
			}
			t.verify(build(t, t.listOf("hubs", rows, cols, edges)))
		})
	}
}

func TestLargeEqualScoresKeepTheirShares(t *testing.T) {
	y := runtime.Make[float32](2)
	if err := runtime.Softmax(y, runtime.View([]float32{1e8, 1e8}), 0, runtime.Log()); err != nil || math.Abs(float64(y.Data()[1])+math.Ln2) > 1e-7 {
		t.Errorf("log-softmax gives %v, %v", y.Data(), err)
	}
	for _, n := range []int{4, 64} { // edge by edge, and in tiles
		p, ones := must(runtime.NewMask(n, n, n, runtime.Causal())), runtime.View([]float32{1}).Broadcast(n, 1)
		qk, dv := runtime.View([]float32{1e4}).Broadcast(n, 1), runtime.Make[float32](n, 1)
		if err := runtime.AttentionGrad(tensor{}, tensor{}, dv, p, ones, ones, qk, qk, ones); err != nil || slices.Min(dv.Data()) != 1 || slices.Max(dv.Data()) != 1 {
			t.Errorf("dv is %v with the error %v, want ones", dv.Data(), err)
		}
	}
}
