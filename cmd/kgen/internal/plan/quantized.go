package plan

import (
	"github.com/kgen/kgen/cmd/kgen/internal/spec"
	"github.com/kgen/kgen/runtime/abi"
)

var mixedDot = abi.Key{Op: abi.OpSDDMM, Form: abi.Mixed}

// quantized adds the kernels of a quantized dtype. For rarer steps, such as the gradient of a
// maximum, each task dequantizes the rows of its own edges and runs the built-in f32 kernel.
func (r request) quantized() {
	r.need(abi.Key{Op: abi.OpConvert}, r.in, r.compute, 0)
	r.need(abi.Key{Op: abi.OpConvert}, r.compute, r.in, 0)
	r.need(sum, r.in, r.compute, 0) // each of these two is the other's gradient
	r.need(mixedDot, r.in, r.compute, 0)
	if r.entry.Op == spec.Attention {
		r.scores()
		r.decoding()
	}
	for _, r.dim = range r.entry.Dims {
		if r.entry.Op != spec.SpMM {
			r.want(mixedDot, r.in, r.compute)
		}
		if r.entry.Op == spec.Attention {
			r.want(sum, r.in, r.compute)
		}
		for _, reduce := range r.entry.Reduces {
			r.want(abi.Key{Op: abi.OpSpMM, Reduce: reduce}, r.in, r.compute)
		}
	}
}

// Decodes reports whether the work of a CPU kernel is mostly to decode the rows that it gathers, or it has other operands in f32.
func (v *Variant) Decodes() bool {
	switch v.Op {
	case abi.OpTile, abi.OpTileDot:
		return v.In.Narrow()
	case abi.OpSpMM:
		return v.In.Bits() == 8 && v.Form == 0
	}
	return v.In.Quantized != nil || v.Has(abi.Mixed)
}

// wholeVectors reports whether the values that lie together in a block of a dtype fill vectors of so many bytes.
func wholeVectors(d *spec.Dtype, vectorBytes int) bool {
	q := d.Quantized
	return q == nil || !q.Halves || q.Block/2*abi.F32.Size()%vectorBytes == 0
}
