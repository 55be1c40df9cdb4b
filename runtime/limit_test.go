package runtime_test

import (
	goruntime "runtime"
	"slices"
	"testing"

	"github.com/kgen/kgen/internal/sysmem"
	"github.com/kgen/kgen/runtime"
)

// leaveHeap lets the process take only so much more memory, until the test ends.
func leaveHeap(t *testing.T, bytes int64) {
	goruntime.GC()
	goruntime.GC() // the second empties the pools
	var stats goruntime.MemStats
	goruntime.ReadMemStats(&stats)
	sysmem.LimitHeap(int64(stats.HeapAlloc) + bytes)
	t.Cleanup(func() { sysmem.LimitHeap(0) })
}

func TestWhatCannotFitIsRefusedBeforeAnyOutputIsTouched(t *testing.T) {
	const cols = 1 << 24
	wide, causal := must(runtime.NewCSR(1, cols, []int{0, 1}, []int{cols - 1})), must(runtime.NewMask(cols/8, cols/8, 0, runtime.Causal()))
	one, small, large := noise(1, 1), filled(7, 1, 1), runtime.Make[float32](cols, 1)
	ones, rows := one.Broadcast(cols, 1), large.Slice(0, 0, causal.Rows())
	queries := one.Broadcast(causal.Rows(), 1)
	everyColumn := must(runtime.NewMask(1, cols, cols-1, runtime.Causal()))
	large.Data()[0] = 7
	leaveHeap(t, 16*mB)
	for name, call := range map[string]func() error{
		"the transpose":           func() error { return runtime.AggregateGrad(large, wide, one, ones) },
		"the second of two steps": func() error { return runtime.SDDMMGrad(small, large, wide, noise(1), one, ones) },
		"a sweep by columns":      func() error { return runtime.AttentionGrad(small, large, tensor{}, wide, one, one, one, ones, ones) },
		"a mask":                  func() error { return errorOf(runtime.NewMask(cols, cols, 0, runtime.Causal())) },
		"a schedule":              func() error { return runtime.GAT(rows, causal, queries.Reshape(-1), queries.Reshape(-1), queries) },
		"a packed copy": func() error {
			return runtime.Aggregate(filled(0, 1, 2), everyColumn, runtime.Strided(large.Data(), []int{cols, 2}, []int{1, 0}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			if wantError(t, call(), runtime.ErrLimit, "not enough memory for"); small.Data()[0] != 7 || large.Data()[0] != 7 {
				t.Error("an output has changed")
			}
		})
	}
	sysmem.LimitHeap(0) // a refusal leaves nothing half derived in the pattern
	if err := runtime.AggregateGrad(large, wide, one, ones); err != nil || large.Data()[0] != 0 || large.Data()[cols-1] != one.Data()[0] {
		t.Errorf("with memory enough, dx goes from %v to %v; error %v", large.Data()[0], large.Data()[cols-1], err)
	}
}

func TestCompositionsThatCannotFitAreRefused(t *testing.T) {
	many := must(ring(2).Repeat(100_000))
	leaveHeap(t, 32*mB)
	wantError(t, errorOf(runtime.Batch(slices.Repeat([]*runtime.Pattern{many}, 100)...)), runtime.ErrLimit, "not enough memory for")
	wantError(t, errorOf(runtime.Batch(must(ring(2).Repeat(10_000_000)))), runtime.ErrLimit, "not enough memory for")
	if row, _ := must(ring(2).Repeat(10_000_000)).Indices(); row != nil {
		t.Errorf("%d indices were listed", len(row))
	}
}

func TestACallTakesFewerWorkersWhereTheirScratchWouldNotFit(t *testing.T) {
	const heads = 1 << 12
	p := full(48, 48)
	w, x, dst := filled(1, 1, 1).Broadcast(p.Edges(), heads), filled(1, 48, heads, 1), filled(0, 48, heads, 1)
	leaveHeap(t, 128*mB)
	if succeed(t, runtime.SpMM(dst, p, w, x, runtime.Workers(64))); dst.Data()[heads] != 48 {
		t.Errorf("got %v, want 48", dst.Data()[heads])
	}
}
