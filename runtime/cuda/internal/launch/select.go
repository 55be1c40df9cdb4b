package launch

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/fault"
	"github.com/kgen/kgen/runtime/internal/op"
)

// kernel selects the variant for a key, whose dtype is by default that of the features.
func (j *job) kernel(key abi.Key, width int) *abi.CUDAKernel {
	key.In = cmp.Or(key.In, j.dtype)
	key.Out = cmp.Or(key.Out, key.In)
	chosen := j.selector.Suiting(key, width, nil)
	if chosen != nil && j.ignoresSinks(chosen) {
		all := abi.Candidates(chosen.Key)
		at := slices.IndexFunc(all, func(v *abi.Variant) bool { return !v.Baseline && (v.Dim == 0 || v.Dim == width) && !j.ignoresSinks(v) })
		if at < 0 {
			j.fail(fault.New(fault.ErrDevice, "the variant %s is older than SinkLogits: generate it again", chosen.Name))
			return &abi.CUDAKernel{}
		}
		chosen = all[at]
	}
	if chosen == nil {
		j.fail(fault.New(fault.ErrDevice, "no CUDA variant of %v takes %v: add the entry %s to a spec, and import the cuda subpackage of what it generates",
			key.Op, key.In, j.specEntry(key.In)))
		return &abi.CUDAKernel{}
	}
	switch key.Op {
	case abi.OpMMAAttention, abi.OpMMAAttentionGrad:
		j.selector.UseMain(chosen, "the operands are on a GPU with tensor cores, and the pattern has dense tiles, of which the empty ones are skipped")
	case abi.OpTiledAttention, abi.OpTiledAttentionGrad:
		j.selector.UseMain(chosen, "the operands are on a GPU, and the pattern has dense tiles, of which the empty ones are skipped")
	default:
		j.selector.UseMain(chosen, "the operands are on a GPU")
	}
	k, _ := chosen.Kernel.(*abi.CUDAKernel)
	if k == nil || k.Block < 0 || k.Block%warp != 0 {
		j.fail(fault.New(fault.ErrDevice, "the kernel of variant %s must be an *abi.CUDAKernel whose Block is a multiple of %d", chosen.Name, warp))
		return &abi.CUDAKernel{}
	}
	return k
}

// specEntry returns an entry that brings all the kernels of the call.
func (j *job) specEntry(dtype abi.Dtype) string {
	keys := []string{"op: " + j.Kind.String(), "dtype: " + dtype.String()}
	switch j.Kind {
	case op.Convert: // any entry brings it
		keys[0] = "op: " + op.Softmax.String()
		if dtype.Quantized != nil {
			keys[0] = "op: " + op.SpMM.String()
		}
	case op.SpMM, op.ReduceEdges:
		keys = []string{"op: " + op.SpMM.String(), keys[1], "reduce: " + j.Options.Reduce.String()}
	case op.Propagate:
		keys = []string{"op: " + op.SpMM.String(), keys[1], "message: " + j.Formula.Name}
	case op.ApplyEdges:
		keys = []string{"op: " + op.SDDMM.String(), keys[1], "message: " + j.Formula.Name}
	case op.Attention:
		if j.Score != nil {
			keys = append(keys, "score: "+j.Score.Name)
		}
	case op.SDDMM:
		keys = append(keys, "combine: "+j.Combine.String())
	}
	return "{" + strings.Join(keys, ", ") + ", target: cuda}"
}

// blockOf returns the threads in a block of k.
func blockOf(k *abi.CUDAKernel) int { return cmp.Or(k.Block, 256) }
