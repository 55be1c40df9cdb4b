package launch

import (
	"cmp"
	"fmt"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/fault"
	"github.com/kgen/kgen/runtime/internal/op"
)

// variant returns the best for a key, whose dtype is by default that of the features, or nil.
func (j *job) variant(key abi.Key, width int) *abi.Variant {
	key.In = cmp.Or(key.In, j.dtype)
	key.Out = cmp.Or(key.Out, key.In)
	return j.selector.Suiting(key, width, nil)
}

// kernel returns that of the best variant for a key, which the call then uses.
func (j *job) kernel(key abi.Key, width int) *abi.CUDAKernel {
	chosen := j.variant(key, width)
	if chosen == nil {
		j.selector.Unfit = nil
		if old, dtype := j.variant(key, width), cmp.Or(key.In, j.dtype); old != nil {
			j.fail(fault.New(fault.ErrDevice, "the variant %s is older than SinkLogits: generate it again", old.Name))
		} else {
			j.fail(fault.New(fault.ErrDevice, "no CUDA variant of %v takes %v: add the entry %s to a spec, and import the cuda subpackage of what it generates",
				key.Op, dtype, specEntry(j.call, dtype)))
		}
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
func specEntry(c *op.Call, dtype abi.Dtype) string {
	kind, more := c.Kind, ""
	switch {
	case kind == op.Convert && dtype.Quantized == nil: // any entry brings it
		kind = op.Softmax
	case kind == op.Convert:
		kind = op.SpMM
	case kind == op.SpMM || kind == op.ReduceEdges:
		kind, more = op.SpMM, ", reduce: "+c.Reduce.String()
	case kind == op.SDDMM:
		more = ", combine: " + c.Combine.String()
	case kind == op.Propagate:
		kind, more = op.SpMM, ", message: "+c.Formula.Name
	case kind == op.ApplyEdges:
		kind, more = op.SDDMM, ", message: "+c.Formula.Name
	case c.Score != nil:
		more = ", score: " + c.Score.Name
	}
	return fmt.Sprintf("{op: %v, dtype: %v%s, target: cuda}", kind, dtype, more)
}

// blockOf returns the threads in a block of k.
func blockOf(k *abi.CUDAKernel) int { return cmp.Or(k.Block, 256) }
