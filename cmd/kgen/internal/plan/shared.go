package plan

import (
	"maps"
	"slices"

	"github.com/kgen/kgen/cmd/kgen/internal/spec"
	"github.com/kgen/kgen/runtime/abi"
)

// IsGeneral reports whether other variants may call the kernel of an op and a form without its optional operands.
func IsGeneral(op abi.Op, form abi.Form) bool {
	optional := kinds[op].optional
	return optional != 0 && form&optional == optional
}

// rare reports whether the general kernel is to do v's work. That has all optional operands, and skips a Keep, a Bias or
// a Top that is nil, which costs rows of a vector or two up to an eighth of their speed and longer ones a few percent.
// It has any width, the compute type and no tuning from a spec.
func (v *Variant) rare() bool {
	f := kinds[v.Op]
	return v.Has(f.optional) && !v.Has(abi.Spanned) && !slices.Contains(f.common, v.Form) && !IsGeneral(v.Op, v.Form) &&
		v.Dim == 0 && !v.In.Narrow() && !v.Out.Narrow() && v.asked == spec.Tune{}
}

// share gives each rare variant its general kernel.
func (p *planner) share() {
	for _, name := range slices.Sorted(maps.Keys(p.variants)) {
		v := p.variants[name]
		if !v.rare() {
			continue
		}
		general := *v
		general.Form, general.Incidental = v.Form|kinds[v.Op].optional, true
		if geometry, pays := cpuTargets[v.Target].geometry(&general); pays && geometry == v.Geometry {
			p.add(general)
			v.General = p.variants[general.Name()]
		}
	}
}
