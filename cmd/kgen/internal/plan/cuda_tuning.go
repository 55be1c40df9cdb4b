package plan

import (
	"github.com/kgen/kgen/cmd/kgen/internal/spec"
	"github.com/kgen/kgen/runtime/abi"
)

// cudaTune returns the part of an entry's tuning that applies on a GPU.
func cudaTune(entry *spec.Entry) spec.Tune {
	return spec.Tune{Unroll: entry.Tune.Unroll, Block: entry.Tune.Block}
}

// chooseCUDATuning fills in what the spec left to the plan.
func (v *Variant) chooseCUDATuning() {
	v.Tuning = Tuning{Unroll: 4, Block: 128}
	switch v.Op {
	case abi.OpSoftmax, abi.OpSoftmaxGrad:
		// 32 registers of a row in each thread, and so rows of 16,384 f32 in a block.
		v.Unroll, v.Block = 8*spec.F32.Bits()/Compute(v.In).Bits(), 512
		if v.Op == abi.OpSoftmaxGrad {
			v.Unroll /= 2
		}
	case abi.OpSparseSoftmax, abi.OpSparseSoftmaxGrad:
		v.Unroll = 2
	case abi.OpTiledAttention, abi.OpTiledAttentionGrad:
		v.Block = 256 // a thread for each 4×4 entries of a tile
	case abi.OpSDDMM:
		if v.Combine != abi.Dot {
			v.Unroll = 1
		}
	}
	if v.asked.Unroll != nil {
		v.Unroll = *v.asked.Unroll
	}
	if v.asked.Block != nil {
		v.Block = *v.asked.Block
	}
	if v.Held() != 0 && v.In.Narrow() {
		v.Unroll += v.Unroll % 2 // a pack has 8 entries
	}
}

// Held returns how many entries of a row a thread of a dense softmax on a GPU holds, and 0 for other ops.
func (v *Variant) Held() int {
	if v.Op == abi.OpSoftmax || v.Op == abi.OpSoftmaxGrad {
		return 4 * v.Unroll
	}
	return 0
}

// Resident returns how many blocks of a specialized kernel must fit on a multiprocessor at once.
func (v *Variant) Resident() int {
	const ofMultiprocessor = 65536
	registers := 128
	switch {
	case v.Op == abi.OpTiledAttentionGrad || v.Op == abi.OpMMAAttention || v.Op == abi.OpMMAAttentionGrad:
		registers = 256 // for tiles of scores beside the sums
	case v.Key.In.Quantized != nil && (v.Op == abi.OpAttention || v.Op == abi.OpAttentionGrad):
		registers = 256 // for a batch's codes and scales beside its values
	case v.asked != spec.Tune{} || v.Mask != nil || Compute(v.In) != spec.F32:
	case v.Held() != 0: // so that one block loads its row while another computes
		registers = 64
	case v.Op == abi.OpSpMM && v.Reduce == abi.Sum && v.Dim != 0 && !v.In.Narrow():
		registers = 64
	}
	return max(ofMultiprocessor/registers/v.Block, 1)
}
