package harness

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kgen/kgen/runtime/abi"
)

// A comparison is a workload and the kernels that fit it, the generated one first.
type comparison struct {
	workload
	kernels []*abi.Variant
}

// plan gives each hand-written kernel its comparisons. One that has none is checked, and reported as skipped.
func (h *harness) plan() []*comparison {
	var comparisons []*comparison
	for _, v := range abi.Variants() {
		if h.generated(v) || h.faulty(v) || !passes(h.Dtypes, v.In.String()) {
			continue
		}
		all := h.workloads(v)
		if len(all) == 0 && (len(h.Ops) > 0 || timeable(v.Key)) {
			continue // a filter leaves it out
		}
		if obstacle := h.obstacle(v); obstacle != "" {
			h.emit(Event{Skipped: &Remark{v.Name, obstacle}})
			continue
		}
		if len(all) == 0 {
			h.checkOnly(v)
		}
		for _, w := range all {
			at := slices.IndexFunc(comparisons, func(other *comparison) bool { return other.workload == w })
			if at < 0 {
				at, comparisons = len(comparisons), append(comparisons, &comparison{w, []*abi.Variant{h.rival(w)}})
			}
			comparisons[at].kernels = append(comparisons[at].kernels, v)
		}
	}
	slices.SortStableFunc(comparisons, func(a, b *comparison) int { return a.compare(b.workload) })
	return comparisons
}

func passes(filter []string, name string) bool {
	return len(filter) == 0 || slices.Contains(filter, name)
}

func (h *harness) generated(v *abi.Variant) bool {
	return strings.HasPrefix(v.Name, "kgen.") || slices.Contains(h.Generated, v.Name)
}

func (h *harness) faulty(v *abi.Variant) bool { return slices.Contains(h.Faulty, v.Name) }

func (h *harness) obstacle(v *abi.Variant) string {
	switch {
	case v.Target == abi.CUDA:
		return h.NoGPU
	case !slices.Contains(h.Targets, v.Target):
		return fmt.Sprintf("%v is off, or this CPU lacks it", v.Target)
	}
	return ""
}

// rival returns the generated kernel that the op would select, or else the portable one.
func (h *harness) rival(w workload) *abi.Variant {
	key, targets := w.key, h.Targets
	if key.Target == abi.CUDA {
		targets = []abi.Target{abi.CUDA}
	}
	var best []*abi.Variant // of each target
	for _, key.Target = range targets {
		candidates := abi.Candidates(key)
		if at := slices.IndexFunc(candidates, func(v *abi.Variant) bool { return h.generated(v) && (v.Dim == 0 || v.Dim == w.dim()) }); at >= 0 {
			best = append(best, candidates[at])
		}
	}
	if best == nil {
		return &abi.Variant{Name: portable}
	}
	return slices.MinFunc(best, func(a, b *abi.Variant) int { return abi.Compare(a, b, w.dim()) })
}
