package harness

import (
	"slices"
	"testing"
	"time"

	"github.com/kgen/kgen/internal/randomgraph"
	"github.com/kgen/kgen/runtime"
	"github.com/kgen/kgen/runtime/abi"
)

func TestEachRoundTimesEveryEntrantOnce(t *testing.T) {
	const rounds = 30
	entrants, costs := make([]Entrant, 3), []time.Duration{time.Millisecond, 2 * time.Millisecond, time.Second}
	var order []int
	err := interleave(entrants, rounds, 10*time.Millisecond, func(i, calls int) (time.Duration, error) {
		order = append(order, i)
		return time.Duration(calls) * costs[i], nil
	})
	if err != nil {
		t.Fatal(err)
	}
	leads := make([]int, len(entrants))
	for round := range slices.Chunk(order[len(entrants):], len(entrants)) {
		if leads[round[0]]++; !slices.Equal(slices.Sorted(slices.Values(round)), []int{0, 1, 2}) {
			t.Errorf("a round runs %v", round)
		}
	}
	if slices.Min(leads) < rounds/6 {
		t.Errorf("the entrants lead %v rounds", leads)
	}
	for i, e := range entrants {
		if want := []int{11, 6, 1}[i]; e.Calls != want || !slices.Equal(e.Samples, slices.Repeat([]float64{float64(costs[i])}, rounds)) {
			t.Errorf("entrant %d has %d calls and the samples %v, want %d calls of %v", i, e.Calls, e.Samples, want, costs[i])
		}
	}
}

func TestTheRivalIsTheKernelThatTheOpSelects(t *testing.T) {
	if !slices.Contains(runtime.Targets(), abi.AVX2) {
		t.Skip("this build or CPU has no x86 kernels")
	}
	var h harness
	h.Targets = []abi.Target{abi.AVX512, abi.AVX2, abi.Go}
	for width, want := range map[int]string{3: "avx2", 8: "d8_avx2", 9: "avx512", 64: "d64_avx512"} {
		if got := h.rival(workload{key: abi.Key{Op: abi.OpSpMM, In: abi.F32, Out: abi.F32}, width: width}); got.Name != "kgen.spmm_sum_f32_"+want {
			t.Errorf("width %d is timed against %s", width, got.Name)
		}
	}
}

// A user may write any kernel that the generator can, so the generated ones stand in for all.
func TestEveryWorkloadReachesItsKernel(t *testing.T) {
	if !hasAssembly() {
		t.Skip("there are no generated kernels for this CPU")
	}
	row, col := randomgraph.PowerLaw(40, 5, 2, 0)
	h, count := harness{}, 0
	h.Graphs = []*Graph{{"small", 40, 40, row, col}}
	for _, v := range abi.Variants() {
		if !slices.Contains(runtime.Targets(), v.Target) {
			continue
		}
		for _, w := range h.workloads(v) {
			if w.rows = 3; w.width > 128 {
				continue
			}
			trial, err := newTrial(w, false)
			if err == nil {
				_, err = trial.judge(v.Name)
			}
			if count++; err != nil {
				t.Errorf("%s on %s: %v", v.Name, w.shape(), err)
			}
		}
	}
	if count == 0 {
		t.Error("no variant has a workload")
	}
}
