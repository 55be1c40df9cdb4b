package plan

import (
	"github.com/kgen/kgen/cmd/kgen/internal/spec"
	"github.com/kgen/kgen/runtime/abi"
)

// cudaMasks adds the kernels that hold the rules of an entry's masks: those that test
// a dense block of columns against the pattern. Those that walk edges need no test.
func (p *planner) cudaMasks(entry *spec.Entry, dtype *spec.Dtype) {
	ops := tiledOps(entry, dtype)
	if entry.Op == spec.Softmax {
		ops = []abi.Op{abi.OpSoftmax, abi.OpSoftmaxGrad}
	}
	for _, pattern := range entry.Patterns {
		if pattern.Mask == nil {
			continue
		}
		for i, op := range ops {
			v := Variant{Key: abi.Key{Op: op, Target: abi.CUDA, Formula: pattern.Mask.ID()}, Mask: pattern.Mask, In: dtype, Out: dtype, Pos: entry.Pos}
			if i == 0 && entry.Op == spec.Softmax {
				v.asked = cudaTune(entry)
			}
			p.add(v)
		}
	}
}

// spannedSoftmax adds the kernels that suit the shape of a mask's rows. For one range those are the plain ones.
func (r request) spannedSoftmax(m *spec.Mask) {
	if len(m.Keep) == 1 && m.Keep[0].Each == nil && !m.Stepped() {
		return
	}
	form := abi.Spanned
	if r.dim = 0; m.Stepped() {
		form |= abi.Stepped
	}
	for _, form := range []abi.Form{form, form | abi.Log} {
		r.want(abi.Key{Op: abi.OpSoftmax, Form: form}, r.in, r.out)
		r.want(abi.Key{Op: abi.OpSoftmaxGrad, Form: form}, r.out, r.in)
	}
	r.step(abi.Key{Op: abi.OpSoftmax, Form: form | abi.Bias})
}
