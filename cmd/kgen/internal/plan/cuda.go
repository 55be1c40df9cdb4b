package plan

import (
	"slices"

	"github.com/kgen/kgen/cmd/kgen/internal/spec"
	"github.com/kgen/kgen/runtime/abi"
)

// A CUDA kernel is compiled for the options of each call. So result types, axes, patterns and options share their variants.
var (
	largest     = abi.Key{Op: abi.OpSpMM, Reduce: abi.Max}
	elementwise = abi.Key{Op: abi.OpSDDMM, Combine: abi.Add}
)

// cudaKernels returns the kernels that an entry names, and those that its backward pass runs.
func cudaKernels(entry *spec.Entry) (named, needed []abi.Key) {
	either := func(values []string, first []string, ofFirst, ofRest abi.Key) (keys []abi.Key) {
		for _, value := range values {
			if slices.Contains(first, value) {
				keys = append(keys, ofFirst)
			} else {
				keys = append(keys, ofRest)
			}
		}
		return keys
	}
	switch entry.Op {
	case spec.Softmax:
		return []abi.Key{{Op: abi.OpSoftmax}}, []abi.Key{{Op: abi.OpSoftmaxGrad}}
	case spec.SparseSoftmax:
		return []abi.Key{{Op: abi.OpSparseSoftmax}}, []abi.Key{{Op: abi.OpSparseSoftmaxGrad}}
	case spec.SpMM:
		return either(entry.Reduces, []string{abi.Sum.String(), abi.Mean.String()}, sum, largest), []abi.Key{sum, dot, elementwise}
	case spec.SDDMM:
		return either(entry.Combines, []string{abi.Dot.String()}, dot, elementwise), []abi.Key{sum}
	case spec.Attention:
		return []abi.Key{{Op: abi.OpAttention}}, []abi.Key{{Op: abi.OpAttentionGrad}}
	}
	return []abi.Key{{Op: abi.OpGAT}}, []abi.Key{{Op: abi.OpGATGrad}}
}

func (p *planner) expandCUDA(entry *spec.Entry) {
	if hasMessages(entry) {
		p.cudaMessages(entry)
		return
	}
	named, needed := cudaKernels(entry)
	tune := spec.Tune{Unroll: entry.Tune.Unroll, Block: entry.Tune.Block}
	for _, dtype := range entry.Dtypes {
		out := dtype
		if dtype.Quantized != nil { // the other operands are f32
			out = spec.F32
		} else if entry.Op == spec.Attention && dtype.Narrow() { // and so they may be with a narrow cache
			p.add(Variant{Key: abi.Key{Op: abi.OpAttention, Target: abi.CUDA}, In: dtype, Out: spec.F32, Pos: entry.Pos, Incidental: true})
		}
		p.add(Variant{Key: abi.Key{Op: abi.OpConvert, Target: abi.CUDA}, In: dtype, Out: out, Pos: entry.Pos, Incidental: stepsAside(entry, 0, spec.Tune{})})
		p.cudaMasks(entry, dtype)
		for _, score := range append([]*spec.Formula{nil}, entry.Formulas...) {
			add := func(key abi.Key, dim int, asked spec.Tune) {
				key.Target = abi.CUDA
				p.add(Variant{Key: key, Source: score, In: dtype, Out: out, Dim: dim, Pos: entry.Pos, asked: asked, Incidental: score == nil && stepsAside(entry, dim, asked)})
			}
			for _, key := range slices.Concat(named, needed) {
				if key != elementwise || out == dtype || slices.Contains(named, key) { // a gradient needs it only for what is not quantized
					add(key, 0, spec.Tune{})
				}
			}
			for _, op := range tiledOps(entry, dtype) {
				add(abi.Key{Op: op}, 0, spec.Tune{})
			}
			for _, key := range named {
				for _, dim := range entry.Dims {
					add(key, dim, tune)
				}
			}
		}
	}
}

// tiledOps returns the kernels in tiles that an entry brings. The plain ones compute in f32, and serve the dtypes
// that models attend in. Tensor cores take those with the codes of f16 or bf16.
func tiledOps(entry *spec.Entry, dtype *spec.Dtype) []abi.Op {
	if entry.Op != spec.Attention || dtype.Bits() != 16 && dtype.Bits() != 32 {
		return nil
	}
	ops := []abi.Op{abi.OpTiledAttention, abi.OpTiledAttentionGrad}
	if layout := [...]int{dtype.Exponent, dtype.Mantissa, dtype.Bias}; dtype.Specials == abi.IEEE && (layout == [...]int{5, 10, 15} || layout == [...]int{8, 7, 127}) {
		ops = append(ops, abi.OpMMAAttention, abi.OpMMAAttentionGrad)
	}
	return ops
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

// ArgumentBytes returns the size of the struct that a CUDA kernel takes.
func (v *Variant) ArgumentBytes() int { return kinds[v.Op].cuda.argumentBytes }

// Family names the CUDA file that holds the variant, without its extension.
func (v *Variant) Family() string { return kinds[v.Op].cuda.name }
