package launch

import (
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/view"
)

// tableSumWords is the size of a TableSum, in words of 64 bits.
const tableSumWords = 3

// scoring returns the operands of the call's formula.
func (j *job) scoring() (s scoring) {
	if s.floats, s.ints = j.call.Params.Float, j.call.Params.Int; j.call.Kind == op.GAT {
		s.floats[0] = j.call.Slope
	}
	for i := 0; j.call.Score != nil && i < len(j.call.Score.Arrays); i++ {
		v := &j.call.Views[op.Input+op.Operand(i)]
		s.tables[i] = table{data: v.Address(), size: int64(v.Type.Size()), shape: [3]int64{1, 1, 1}}
		for axis := range v.Rank {
			s.tables[i].shape[axis], s.tables[i].stride[axis] = int64(v.Shape[axis]), int64(v.Stride[axis])
		}
	}
	return s
}

// scoreKey returns the key of a kernel of attention, with the call's formula.
func (j *job) scoreKey(kind abi.Op) abi.Key {
	if j.call.Score == nil {
		return abi.Key{Op: kind}
	}
	return abi.Key{Op: kind, Formula: j.call.Score.ID}
}

// tableTerms sums the tables' gradients in scratch memory. It runs two passes in which some threads go through
// all edges, and one with a thread for each element.
func (j *job) tableTerms(s *scoring, threads int, run func(p pass, threads int)) {
	for role := range j.call.TableGradients {
		s.elements += int64(j.call.Views[role].Len())
	}
	all, first := j.zeros(abi.F64, int(s.elements), tableSumWords), 0
	s.sums = all.Address()
	for role := range j.call.TableGradients {
		own := view.Packed(j.call.Compute(), j.call.Views[role].Sizes())
		own.Memory, own.Offset, first = all.Memory, all.Offset+first*all.Stride[0], first+own.Len()
		for axis := range own.Rank {
			own.Stride[axis] *= all.Stride[0] / own.Type.Size()
		}
		j.terms[role], s.tables[role-op.DInput].sums = &own, own.Address()
	}
	if len(j.call.Score.Lookups) > 0 {
		run(passLargestTerms, threads)
		run(passTerms, threads)
		run(passTables, int(s.elements))
	}
}

// ignoresSinks reports whether a kernel of attention takes the arguments from before there were any.
func ignoresSinks(v *abi.Variant) bool {
	k, _ := v.Kernel.(*abi.CUDAKernel)
	needed := unsafe.Offsetof(attentionArgs{}.scoring)
	switch v.Op {
	case abi.OpTiledAttention, abi.OpTiledAttentionGrad:
		needed = unsafe.Offsetof(tiledAttentionArgs{}.scoring)
	case abi.OpConvert, abi.OpMMAAttention, abi.OpMMAAttentionGrad:
		return false
	}
	return k != nil && k.ArgumentBytes < int(needed)
}
