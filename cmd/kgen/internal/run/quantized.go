package run

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kgen/kgen/cmd/kgen/internal/usage"
	"github.com/kgen/kgen/internal/arrayfile"
	"github.com/kgen/kgen/internal/quantized"
	"github.com/kgen/kgen/runtime"
	"github.com/kgen/kgen/runtime/abi"
)

// rowByte stands for every quantized dtype, as narrow8 does for floats.
type rowByte struct{ Byte uint8 }

func (rowByte) Dtype() abi.Dtype { return jobDtype }

// gathered lists the flags of each op whose arrays may be quantized.
var gathered = map[Op][]string{SpMM: {"x"}, SDDMM: {"y"}, Attention: {"k", "v"}, Convert: {"x"}}

func (w *workspace) quantizedDtype() (abi.Dtype, error) {
	switch {
	case gathered[w.Op] == nil || w.Message != "":
		return abi.Dtype{}, usage.Errorf("--quantized is for convert, attention, and spmm and sddmm without a message")
	case w.Dtype != "" && w.Dtype != "f32":
		return abi.Dtype{}, usage.Errorf("with --quantized the other operands and the results are f32, so --dtype cannot be %s", w.Dtype)
	}
	w.Dtype = "f32"
	return dtypeNamed(w.Quantized, true)
}

func runQuantized(w *workspace) (*Report, error) {
	c := &calls[float32]{workspace: w}
	if w.Op == Convert && w.arrays["x"].Type != arrayfile.Uint8 {
		return quantize(c, jobDtype)
	}
	w.countValues(jobDtype)
	if w.readPattern(); w.err != nil {
		return nil, w.err
	}
	rows := func(flag string) runtime.Tensor[rowByte] { return onDevice(w, rounded[rowByte](w, flag)) }
	noGradient := func(string) (none runtime.Tensor[rowByte]) { return none }
	return c.run(map[Op]func(){
		SpMM:  func() { bindSpMM(c, rows, noGradient) },
		SDDMM: func() { bindSDDMM(c, rows, noGradient, runtime.MixedSDDMM[rowByte], runtime.MixedSDDMMGrad[rowByte]) },
		Attention: func() {
			bindAttention(c, c.attentionShape(), rows, noGradient, runtime.MixedAttention[rowByte], runtime.MixedAttentionGrad[rowByte])
			c.scoreAndSinks()
		},
		Convert: func() {
			x, out := rows("x"), c.output("out", c.shape("x"))
			c.forward.call = func(_ *runtime.Pattern, opts options) error { return runtime.MixedConvert(out, x, opts...) }
		},
	}[w.Op])
}

// countValues checks that just the op's gathered operands are bytes, and finds their widths.
func (w *workspace) countValues(dtype abi.Dtype) {
	w.widths = map[string]int{}
	for _, flag := range []string{"x", "y", "q", "k", "v", "w", "bias", "grad"} {
		array, wanted := w.arrays[flag], slices.Contains(gathered[w.Op], flag)
		switch {
		case array == nil || !wanted && array.Type != arrayfile.Uint8:
		case !wanted:
			w.ok(fmt.Errorf("--%s is %v, but of this op's operands only --%s can be quantized", flag, array.Header, strings.Join(gathered[w.Op], " and --")))
		case array.Type != arrayfile.Uint8 || len(array.Shape) == 0:
			w.ok(fmt.Errorf("--%s is %v, but rows of %v are uint8, along the last axis; kgen run convert makes them", flag, array.Header, dtype))
		default:
			width, err := quantized.Width(dtype, array.Shape[len(array.Shape)-1])
			if w.widths[flag] = width; err != nil {
				w.ok(fmt.Errorf("--%s is %v: %w", flag, array.Header, err))
			}
		}
	}
}

// quantize runs convert on floats. Its result is bytes, which calls cannot hold.
func quantize(c *calls[float32], dtype abi.Dtype) (*Report, error) {
	w, shape := c.workspace, c.shape("x")
	if len(shape) == 0 {
		return nil, fmt.Errorf("%s is a single number, and %v needs rows", w.X, dtype)
	}
	last := len(shape) - 1
	if err := quantized.CheckWidth(dtype, shape[last]); err != nil {
		return nil, fmt.Errorf("%s: %w", w.X, err)
	}
	shape[last] = dtype.Quantized.Bytes(shape[last])
	x, out := c.input("x"), zeros[rowByte](w, "out.npy", shape)
	c.forward.call = func(_ *runtime.Pattern, opts options) error { return runtime.MixedConvert(out, x, opts...) }
	if w.refuseUnused(); w.err != nil {
		return nil, w.err
	}
	report, err := w.measure(c.forward, c.backward)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", w.X, err)
	}
	if w.Out == "" {
		report.previews = []string{fmt.Sprintf("out: uint8%v, rows of %v; --out saves them\n", shape, dtype)}
	} else {
		w.write(npyFile(w, "out", out))
	}
	return report, w.err
}
