package harness

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/kgen/kgen/runtime"
	"github.com/kgen/kgen/runtime/abi"
)

// A trial is a workload with its operands, and the result that float64 gives.
type trial struct {
	call
	out  abi.Dtype
	want []float64
}

// operands holds the values of a workload, each of which its dtype holds exactly.
type operands struct {
	pattern       *runtime.Pattern
	x, y, weights runtime.Tensor[float64]
	keep          runtime.Tensor[bool]
	rows          runtime.Tensor[rowByte]
}

// newTrial draws seeded operands. Special ones have a NaN and a -Inf.
func newTrial(w workload, special bool) (*trial, error) {
	in, err := draw(w, special)
	if err != nil {
		return nil, err
	}
	onHost := w
	onHost.key.Target = abi.Go
	reference, t := bind[float64, float64, float64](onHost, in), &trial{out: w.key.Out}
	if t.want, err = reference.result(portable); err != nil {
		return nil, err
	}
	t.call = bindTo(w, in)
	return t, t.err()
}

func draw(w workload, special bool) (in operands, err error) {
	if g := w.graph; g != nil {
		if in.pattern, err = patternOf(g); err != nil {
			return in, err
		}
	}
	random := rand.New(rand.NewPCG(4, uint64(w.width)))
	tensor := func(shape []int, dtype abi.Dtype, low, high float64) (t runtime.Tensor[float64]) {
		if shape != nil {
			t = runtime.Make[float64](shape...)
			err = errors.Join(err, t.Err())
			for i, values := 0, t.Data(); i < len(values); i++ {
				values[i] = round(dtype, low+(high-low)*random.Float64())
			}
		}
		return t
	}
	_, x, y, weights := w.shapes()
	xLow, xHigh, yLow := -4.0, 4.0, -1.0
	switch {
	case w.backward() && w.key.Form&abi.Log != 0: // x is the result of a softmax
		xHigh = 0
	case w.backward():
		xLow, xHigh = 0, 0.5
	case w.key.Combine == abi.Div:
		yLow = 0.5
	}
	in.x, in.y, in.weights = tensor(x, w.key.In, xLow, xHigh), tensor(y, w.key.In, yLow, 1), tensor(weights, w.key.In.Compute(), -1, 1)
	if w.key.In.Quantized != nil {
		return in, errors.Join(err, in.quantize(w))
	}
	if values := in.x.Data(); special && len(values) > 0 {
		values[0], values[len(values)-1] = round(w.key.In, math.Inf(-1)), math.NaN()
	}
	if w.key.Form&abi.Keep != 0 {
		in.keep = runtime.Make[bool](x...)
		for i, kept := 0, in.keep.Data(); i < len(kept); i++ {
			kept[i] = random.IntN(4) > 0
		}
	}
	return in, err
}

// patternOf keeps the order of the edges, so it is CSR if they come row by row.
func patternOf(g *Graph) (*runtime.Pattern, error) {
	if !slices.IsSorted(g.Row) || len(g.Row) > math.MaxInt32 {
		return runtime.NewCOO(g.Rows, g.Cols, g.Row, g.Col)
	}
	ptr := make([]int32, g.Rows+1)
	for _, row := range g.Row {
		ptr[row+1]++
	}
	for row := range g.Rows {
		ptr[row+1] += ptr[row]
	}
	return runtime.NewCSR(g.Rows, g.Cols, ptr, g.Col)
}

func round(d abi.Dtype, value float64) float64 {
	switch {
	case d == abi.F64:
		return value
	case d == abi.F32 || d.Quantized != nil:
		return float64(float32(value))
	}
	return float64(d.Decode(d.Encode(float32(value))))
}

// judge runs a variant once, and returns its largest error relative to the largest element
// of the result. The fine checks are those of kerneltest; this one finds what needs a large input.
func (t *trial) judge(variant string) (largest float64, err error) {
	got, err := t.result(variant)
	if err != nil {
		return 0, err
	}
	scale, tolerance := math.Ldexp(1, 1-int(t.out.Bias)), max(1e-4, math.Ldexp(1, -int(t.out.Mantissa)))
	if t.out == abi.F64 {
		tolerance = 1e-11
	}
	for _, want := range t.want {
		if math.Abs(want) <= math.MaxFloat64 {
			scale = max(scale, math.Abs(want))
		}
	}
	for i, want := range t.want {
		if best := round(t.out, want); got[i] == best && (math.IsInf(best, 0) || t.out.Size() < 4) || math.IsNaN(got[i]) && math.IsNaN(best) {
			continue
		}
		off := math.Abs(got[i]-want) / scale
		if !(off <= tolerance) {
			return 0, fmt.Errorf("element %d of the result is %v, and should be %v", i, got[i], want)
		}
		largest = max(largest, off)
	}
	return largest, nil
}

func (t *trial) time(variant string, calls int) (time.Duration, error) {
	run, start := t.prepared(variant), time.Now()
	for range calls {
		if err := run(); err != nil {
			return 0, err
		}
	}
	return time.Since(start), nil
}

// checkOnGPU judges a CUDA kernel through its op, on small inputs from narrow to wide.
func checkOnGPU(v *abi.Variant, graph *Graph) error {
	w := workload{op: opsOf(v.Key)[0], key: v.Key, rows: 5}
	if w.op != softmax {
		w.graph = graph
	}
	widths := []int{1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 100, 128, 129, 257}
	if v.Dim != 0 {
		widths = []int{v.Dim}
	}
	for _, w.width = range widths {
		if v.Dim == 0 {
			w.width *= grain(v.In)
		}
		for _, special := range []bool{false, true} {
			t, err := newTrial(w, special)
			if err == nil {
				_, err = t.judge(v.Name)
				t.release()
			}
			if err != nil && special {
				return fmt.Errorf("%s on %s, with -Inf first and NaN last: %w", w.name(), w.shape(), err)
			} else if err != nil {
				return fmt.Errorf("%s on %s: %w", w.name(), w.shape(), err)
			}
		}
	}
	return nil
}
