package harness

import (
	"errors"
	"slices"

	"github.com/kgen/kgen/runtime"
	"github.com/kgen/kgen/runtime/abi"
)

// rowByte stands for any quantized dtype, as narrow8 does for a float.
type rowByte struct{ Byte uint8 }

func (rowByte) Dtype() abi.Dtype { return narrow }

// quantize gives the operand that edges gather from its quantized rows, and their values in place of its own.
func (in *operands) quantize(w workload) error {
	gathered := in.x
	if w.op == sddmm {
		gathered = in.y
	}
	narrow = w.key.In
	in.rows = runtime.MakeQuantized[rowByte](gathered.Shape()...)
	return errors.Join(runtime.MixedConvert(in.rows, gathered), runtime.MixedConvert(gathered, in.rows))
}

// quantizedCall has those rows in place of x or y.
type quantizedCall struct {
	*typedCall[float32, float32, float32]
	rows runtime.Tensor[rowByte]
}

func bindQuantized(w workload, in operands) call {
	c := quantizedCall{bind[float32, float32, float32](w, in).(*typedCall[float32, float32, float32]), in.rows}
	if c.gpu && c.failed == nil {
		var free func()
		c.rows, free, c.failed = upload(in.rows)
		c.frees = append(c.frees, free)
	}
	return c
}

func (c quantizedCall) prepared(variant string) func() error {
	options := append(slices.Clone(c.options), runtime.Variant(variant))
	if c.op == sddmm {
		return func() error { return runtime.MixedSDDMM(c.dst, c.pattern, c.x, c.rows, options...) }
	}
	return func() error { return runtime.MixedSpMM(c.dst, c.pattern, c.weights, c.rows, options...) }
}

func (c quantizedCall) result(variant string) ([]float64, error) {
	return c.resultOf(c.prepared(variant))
}

// grain returns the number of values of which every width of a dtype is a multiple.
func grain(d abi.Dtype) int {
	if d.Quantized == nil {
		return 1
	}
	return max(d.Quantized.Block, 8/d.Quantized.Bits)
}
