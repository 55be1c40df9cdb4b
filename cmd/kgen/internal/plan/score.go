package plan

import (
	"cmp"
	"strings"

	"github.com/kgen/kgen/cmd/kgen/internal/spec"
	"github.com/kgen/kgen/runtime/abi"
)

// Score returns the score that is compiled into v, or nil. The kernels of GAT and of plain attention have theirs without naming it.
func (v *Variant) Score() *spec.Formula {
	if own := kinds[v.Op].score; own != nil {
		return cmp.Or(v.Source, own)
	}
	if v.Combine == abi.Rectify {
		return spec.LeakyReLU
	}
	return nil
}

// scores adds the kernels of an entry's scores, and those of the scores that its op is made of. They all
// work on what the products leave in the compute type, so one set serves every dtype and width.
func (r request) scores() {
	add := func(f *spec.Formula, op abi.Op, named bool) {
		forms := []abi.Form{0}
		if f.Positional() {
			forms = append(forms, abi.Transposed, abi.Indexed)
		}
		for _, form := range forms {
			r.place(Variant{Key: abi.Key{Op: op, Form: form}, Source: f, In: r.compute, Out: r.compute, Incidental: !named})
		}
	}
	for _, f := range r.entry.Formulas {
		if add(f, abi.OpScore, true); !f.Backward.Additive() || f.Backward.Lookups != nil {
			add(f, abi.OpScoreGrad, true)
		}
	}
	if r.in != r.compute {
		return
	}
	if add(spec.ALiBi, abi.OpScore, false); r.entry.Op == spec.GAT {
		add(spec.LeakyReLU, abi.OpScore, false)
		add(spec.LeakyReLU, abi.OpScoreGrad, false)
	}
}

func (v *Variant) scoreFormula() string {
	text := strings.Join(v.Source.Text, "; ")
	if v.Op == abi.OpScoreGrad {
		text = "Dst·∂(" + text + ")"
	}
	return "Dst = " + text + v.pick(abi.Indexed, ", for a list of edges", v.pick(abi.Transposed, ", with the columns in the lanes", ""))
}
