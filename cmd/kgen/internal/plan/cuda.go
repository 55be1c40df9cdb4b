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
	switch entry.Op {
	case spec.Softmax:
		return []abi.Key{{Op: abi.OpSoftmax}}, []abi.Key{{Op: abi.OpSoftmaxGrad}}
	case spec.SparseSoftmax:
		return []abi.Key{{Op: abi.OpSparseSoftmax}}, []abi.Key{{Op: abi.OpSparseSoftmaxGrad}}
	case spec.SpMM:
		for _, reduce := range entry.Reduces {
			named = append(named, [...]abi.Key{abi.Sum: sum, abi.Mean: sum, abi.Max: largest, abi.Min: largest}[reduce])
		}
		return named, []abi.Key{sum, dot, elementwise}
	case spec.SDDMM:
		if slices.Contains(entry.Combines, abi.Dot) {
			named = append(named, dot)
		}
		if len(entry.Combines) > len(named) {
			named = append(named, elementwise)
		}
		return named, []abi.Key{sum}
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
	for _, dtype := range entry.Dtypes {
		out := dtype
		if dtype.Quantized != nil { // the other operands are f32
			out = spec.F32
		} else if entry.Op == spec.Attention && dtype.Narrow() { // and so they may be with a narrow cache
			p.add(Variant{Key: abi.Key{Op: abi.OpAttention, Target: abi.CUDA}, In: dtype, Out: spec.F32, Pos: entry.Pos, Incidental: true})
		}
		p.add(Variant{Key: abi.Key{Op: abi.OpConvert, Target: abi.CUDA}, In: dtype, Out: out, Pos: entry.Pos, Incidental: isIncidental(entry, 0, spec.Tune{})})
		p.cudaMasks(entry, dtype)
		for _, score := range append([]*spec.Formula{nil}, entry.Formulas...) {
			add := func(key abi.Key, dim int, asked spec.Tune) {
				key.Target = abi.CUDA
				p.add(Variant{Key: key, Source: score, In: dtype, Out: out, Dim: dim, Pos: entry.Pos, asked: asked, Incidental: score == nil && isIncidental(entry, dim, asked)})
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
					add(key, dim, cudaTune(entry))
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

// ArgumentBytes returns the size of the struct that a CUDA kernel takes.
func (v *Variant) ArgumentBytes() int { return kinds[v.Op].cuda.argumentBytes }

// Family names the CUDA file that holds the variant, without its extension.
func (v *Variant) Family() string { return kinds[v.Op].cuda.name }
