package run

import (
	"strings"

	"github.com/kgen/kgen/cmd/kgen/internal/usage"
	"github.com/kgen/kgen/internal/arrayfile"
	"github.com/kgen/kgen/runtime"
	"github.com/kgen/kgen/runtime/abi"
)

// Go cannot instantiate the ops at run time, but they know a narrow type only by what its method Dtype returns.
// So these two stand for every narrow dtype, a user's too, and a process runs one job at a time.
type (
	narrow8  struct{ Bits uint8 }
	narrow16 struct{ Bits uint16 }
)

var jobDtype abi.Dtype

func (narrow8) Dtype() abi.Dtype  { return jobDtype }
func (narrow16) Dtype() abi.Dtype { return jobDtype }

// runAs runs the op in the Go type for a dtype.
func (w *workspace) runAs(dtype abi.Dtype) (*Report, error) {
	switch jobDtype = dtype; {
	case dtype.Quantized != nil:
		return runQuantized(w)
	case dtype == abi.F64:
		return runIn[float64](w)
	case dtype == abi.F32:
		return runIn[float32](w)
	case dtype.Size() == 2:
		return runIn[narrow16](w)
	}
	return runIn[narrow8](w)
}

// dtypeNamed returns the dtype of --quantized, or else of --dtype.
func dtypeNamed(name string, quantized bool) (abi.Dtype, error) {
	switch d, found := dtypes.find(name); {
	case found && (d.Dtype.Quantized != nil) == quantized:
		return d.Dtype, nil
	case quantized:
		return abi.Dtype{}, usage.Errorf("unknown quantized dtype %q: they are %s; %s", name, strings.Join(QuantizedDtypes(), ", "), ownPackage)
	case found:
		return abi.Dtype{}, usage.Errorf("%s is a quantized dtype, whose rows are bytes: pass it as --quantized, and make such rows with kgen run convert", name)
	}
	return abi.Dtype{}, usage.Errorf("unknown dtype %q: the dtypes are %s; %s", name, strings.Join(Dtypes(), ", "), ownPackage)
}

func (w *workspace) defaultDtype() abi.Dtype {
	first := w.arrays["x"]
	if w.message != nil {
		first = w.arrays[inputFlag(w.message.Arrays[0].Name)]
	} else if first == nil {
		first = w.arrays["q"]
	}
	if dtype, isFloat := first.Dtype(); isFloat {
		return dtype
	}
	return abi.F64
}

// keepsInfinity reports whether an infinity is still one when it is rounded to T.
func keepsInfinity[T runtime.Float]() bool {
	narrow, ok := any(*new(T)).(abi.Narrow)
	return !ok || narrow.Dtype().Specials == abi.IEEE && !narrow.Dtype().Saturate
}

// rounded returns the array of a flag in a tensor on the host, which is only to be read, or the zero Tensor if the flag is not given.
func rounded[T runtime.Elem](w *workspace, flag string) runtime.Tensor[T] {
	if w.arrays[flag] == nil || w.err != nil {
		return runtime.Tensor[T]{}
	}
	tensor, err := arrayfile.Tensor[T](w.arrays[flag])
	w.ok(err)
	return tensor
}

// convert rounds src into the start of dst.
func convert[O, T runtime.Float](w *workspace, dst []O, src []T) {
	if w.err == nil && len(src) > 0 {
		w.ok(runtime.Convert(runtime.View(dst[:len(src)]), runtime.View(src)))
	}
}
