package launch

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/fault"
	"github.com/kgen/kgen/runtime/internal/op"
)

// anyWidth rules out the variants of a fixed width.
const anyWidth = -1

// kernel selects the variant for a key, whose dtype is by default that of the features.
// The last that is selected does the main work, but for conversions after it.
func (j *job) kernel(key abi.Key, width int) *abi.CUDAKernel {
	key.Target, key.In = abi.CUDA, cmp.Or(key.In, j.dtype)
	key.Out = key.In
	var chosen *abi.Variant
	for _, v := range abi.Candidates(key) {
		if (v.Dim == 0 || v.Dim == width) && (j.named(v) || chosen == nil && !v.Baseline) {
			chosen = v
		}
	}
	if chosen == nil {
		j.fail(fault.New(fault.ErrDevice, "no CUDA variant of %v takes %v: add the entry %s to a spec, and import the cuda subpackage of what it generates",
			key.Op, key.In, j.specEntry(key.In)))
		return &abi.CUDAKernel{}
	}
	if j.main == nil || j.named(chosen) || !j.named(j.main) && key.Op != abi.OpConvert {
		j.main = chosen
	}
	k, _ := chosen.Kernel.(*abi.CUDAKernel)
	if k == nil || k.Block < 0 || k.Block%warp != 0 {
		j.fail(fault.New(fault.ErrDevice, "the kernel of variant %s must be an *abi.CUDAKernel whose Block is a multiple of %d", chosen.Name, warp))
		return &abi.CUDAKernel{}
	}
	return k
}

func (j *job) named(v *abi.Variant) bool { return j.With(op.OptVariant) && v.Name == j.Variant }

// specEntry returns an entry that brings all the kernels of the call.
func (j *job) specEntry(dtype abi.Dtype) string {
	keys := []string{"op: " + j.Kind.String(), "dtype: " + dtype.String()}
	switch j.Kind {
	case op.Convert: // any entry brings it
		keys[0] = "op: " + op.Softmax.String()
	case op.SpMM, op.ReduceEdges:
		keys = []string{"op: " + op.SpMM.String(), keys[1], "reduce: " + j.Reduce.String()}
	case op.SDDMM:
		keys = append(keys, "combine: "+j.Combine.String())
	}
	return "{" + strings.Join(keys, ", ") + ", target: cuda}"
}

func (j *job) explain() op.Choice {
	if j.main == nil {
		return op.Choice{Target: abi.CUDA, Reason: "no gradient is wanted"}
	}
	why := fmt.Sprintf("it takes %v at any width", j.main.In)
	switch {
	case j.named(j.main):
		why = "it was named"
	case j.main.Op == abi.OpTiledAttention || j.main.Op == abi.OpTiledAttentionGrad:
		why = "the pattern has dense tiles, of which the empty ones are skipped"
	case j.main.Dim != 0:
		why = fmt.Sprintf("it is made for %v at width %d", j.main.In, j.main.Dim)
	}
	return op.Choice{Variant: j.main.Name, Target: abi.CUDA, Reason: fmt.Sprintf("the operands are on a GPU, and %s; launches: %d", why, len(j.steps))}
}

// blockOf returns the threads in a block of k.
func blockOf(k *abi.CUDAKernel) int { return cmp.Or(k.Block, 256) }
