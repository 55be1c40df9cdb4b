// Package plan turns a spec into the one list of variants from which assembly,
// wrappers, registration and tests all follow.
package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kgen/kgen/cmd/kgen/internal/spec"
	"github.com/kgen/kgen/runtime/abi"
)

// maxVariants bounds the work of one run for one target. The first release allowed half as many,
// and none of its entries brings twice the variants that it did.
const maxVariants = 8192

// Plan is what one run generates.
type Plan struct {
	Spec *spec.Spec
	// Variants are the CPU kernels, by op and then by name.
	Variants []*Variant
	// CUDA are the GPU kernels, in the same order.
	CUDA []*Variant
}

// New expands the entries of s. It reports all their errors together.
func New(s *spec.Spec) (*Plan, error) {
	p := planner{variants: map[string]*Variant{}, counts: map[abi.Target]int{}}
	for i := range s.Entries {
		entry := &s.Entries[i]
		for _, target := range slices.Sorted(maps.Keys(cpuTargets)) {
			if slices.Contains(entry.Targets, target) {
				p.expand(entry, target)
			}
		}
		if slices.Contains(entry.Targets, abi.CUDA) {
			p.expandCUDA(entry)
		}
		if slices.ContainsFunc(slices.Collect(maps.Values(p.counts)), func(n int) bool { return n > maxVariants }) {
			p.errors.Add(entry.Pos, "this entry and the kernels that it needs bring the run to more than %d variants for one target", maxVariants)
			break
		}
	}
	p.share()
	if err := p.errors.Err(); err != nil {
		return nil, err
	}
	variants := slices.SortedFunc(maps.Values(p.variants), func(a, b *Variant) int {
		return cmp.Or(cmp.Compare(a.Op, b.Op), cmp.Compare(a.Name(), b.Name()))
	})
	plan := &Plan{Spec: s}
	for _, v := range variants {
		if v.Target == abi.CUDA {
			v.chooseCUDATuning()
			plan.CUDA = append(plan.CUDA, v)
		} else {
			v.chooseTuning()
			plan.Variants = append(plan.Variants, v)
		}
	}
	return plan, nil
}

// Assembled returns the CPU variants that have code of their own.
func (p *Plan) Assembled() []*Variant {
	return slices.DeleteFunc(slices.Clone(p.Variants), func(v *Variant) bool { return v.General != nil })
}

type planner struct {
	variants map[string]*Variant
	counts   map[abi.Target]int
	errors   spec.Errors
}

// add merges v into the plan. An explicit tuning wins over none.
func (p *planner) add(v Variant) {
	v.Key.In, v.Key.Out = v.In.ABI(), v.Out.ABI()
	if v.Source != nil {
		v.Key.Formula = v.Source.ID()
	}
	known, seen := p.variants[v.Name()]
	if !seen {
		p.variants[v.Name()] = &v
		p.counts[v.Target]++
		return
	}
	if f := cmp.Or(v.Source, known.Source); f != nil && (known.Key != v.Key || known.Dim != v.Dim) {
		p.errors.Add(v.Pos, "two different kernels would be named %s: rename %s, defined at %s", v.Name(), f.Name, f.Pos)
		return
	}
	if known.Key != v.Key || known.Dim != v.Dim {
		// One dtype's name, such as log_bf16, holds a word of the other kernel's, and so is the longest.
		longest := slices.MaxFunc([]*spec.Dtype{v.In, v.Out, known.In, known.Out}, func(a, b *spec.Dtype) int { return len(a.Name) - len(b.Name) })
		p.errors.Add(v.Pos, "two different kernels would be named %s: rename the dtype %s, defined at %s", v.Name(), longest.Name, longest.Pos)
		return
	}
	known.Incidental = known.Incidental && v.Incidental
	for _, knob := range []struct {
		name         string
		known, asked **int
	}{
		{"unroll", &known.asked.Unroll, &v.asked.Unroll},
		{"prefetch", &known.asked.Prefetch, &v.asked.Prefetch},
		{"tile", &known.asked.Tile, &v.asked.Tile},
		{"block", &known.asked.Block, &v.asked.Block},
	} {
		switch {
		case *knob.asked == nil:
		case *knob.known == nil:
			*knob.known, known.Pos = *knob.asked, v.Pos
		case **knob.known != **knob.asked:
			p.errors.Add(v.Pos, "%s gets %s %d here, but %d at %s:%d", v.Name(), knob.name, **knob.asked, **knob.known, known.Pos.File, known.Pos.Line)
		}
	}
}

// Compute returns the dtype in which kernels compute on values of d.
func Compute(d *spec.Dtype) *spec.Dtype {
	if d.Narrow() {
		return spec.F32
	}
	return d
}
