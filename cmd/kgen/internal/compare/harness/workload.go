package harness

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kgen/kgen/runtime/abi"
)

// Ops lists the names that [Request.Ops] takes. Each stands for its gradient too.
var Ops = []string{softmax, sparseSoftmax, spmm, sddmm}

const (
	softmax       = "softmax"
	sparseSoftmax = "sparse-softmax"
	spmm          = "spmm"
	sddmm         = "sddmm"
)

// A workload is a call of a public op that reaches the kernels of one key.
type workload struct {
	op  string
	key abi.Key // whose target is CUDA or else Go
	// width is that of the features, the heads of a sparse softmax, or the length of a dense one.
	width int
	graph *Graph // nil for a dense softmax
	rows  int    // of a dense softmax
}

// denseElements is the size of a dense softmax: in float32, 1 MiB in and 1 MiB out.
const denseElements = 1 << 18

// timeable reports whether some workload reaches the kernels of a key.
func timeable(key abi.Key) bool { return len(opsOf(key)) > 0 }

func opsOf(key abi.Key) []string {
	forms := abi.Inner | abi.Log | abi.Keep | abi.Bias | abi.Arg
	if key.In.Quantized != nil {
		forms |= abi.Mixed
	}
	if key.Out != key.In && key.Out != key.In.Compute() || key.Form&^forms != 0 || key.Combine == abi.Rectify {
		return nil
	}
	switch key.Op {
	case abi.OpSoftmax, abi.OpSoftmaxGrad:
		switch {
		case key.Target == abi.CUDA || key.Form&(abi.Keep|abi.Bias) != 0:
			return []string{softmax}
		case key.Form&abi.Inner != 0:
			return []string{sparseSoftmax}
		}
		return []string{softmax, sparseSoftmax}
	case abi.OpSparseSoftmax, abi.OpSparseSoftmaxGrad:
		return []string{sparseSoftmax}
	case abi.OpSpMM:
		return []string{spmm}
	case abi.OpSDDMM:
		return []string{sddmm}
	}
	return nil
}

// workloads returns those that fit a variant and pass the filters.
func (h *harness) workloads(v *abi.Variant) (all []workload) {
	key := v.Key
	if key.Target != abi.CUDA {
		key.Target = abi.Go
	}
	for _, op := range opsOf(key) {
		if !passes(h.Ops, op) || op == softmax && h.GraphsOnly {
			continue
		}
		w := workload{op: op, key: key}
		widths := h.Widths
		if len(widths) == 0 {
			widths = w.defaultWidths(v.Dim)
		}
		for _, w.width = range widths {
			switch {
			case !w.fits(v):
			case op == softmax:
				w.rows = max(1, denseElements/w.width)
				all = append(all, w)
			default:
				for _, w.graph = range h.Graphs {
					all = append(all, w)
				}
			}
		}
	}
	return all
}

func (w workload) defaultWidths(dim int) []int {
	switch {
	case dim != 0:
		return []int{dim}
	case w.key.In.Quantized != nil && w.key.In.Quantized.Block > 0:
		block := w.key.In.Quantized.Block
		return []int{block, 2 * block, 4 * block}
	case w.op == sparseSoftmax:
		return []int{1, 4, 8}
	case w.op == softmax && !w.inner():
		return []int{32, 1000, 16384}
	}
	return []int{16, 64, 100, 128}
}

func (w workload) inner() bool { return w.key.Form&abi.Inner != 0 }

func (w workload) backward() bool {
	return w.key.Op == abi.OpSoftmaxGrad || w.key.Op == abi.OpSparseSoftmaxGrad
}

// dim returns the width for which a kernel may be fixed. The rows of a sparse softmax have none.
func (w workload) dim() int {
	if w.op == sparseSoftmax && !w.inner() && w.key.Target != abi.CUDA {
		return 0
	}
	return w.width
}

func (w workload) fits(v *abi.Variant) bool {
	if w.op == sparseSoftmax && v.Target != abi.CUDA && w.inner() != (w.width > 1) {
		return false
	}
	return (v.Dim == 0 || v.Dim == w.dim()) && w.width%grain(v.In) == 0
}

func (w workload) compare(other workload) int {
	return cmp.Or(
		cmp.Compare(w.key.Target, other.key.Target), cmp.Compare(slices.Index(Ops, w.op), slices.Index(Ops, other.op)),
		cmp.Compare(w.name(), other.name()), cmp.Compare(w.dtype(), other.dtype()), cmp.Compare(w.edges(), other.edges()), cmp.Compare(w.width, other.width))
}

func (w workload) edges() int {
	if w.graph == nil {
		return 0
	}
	return len(w.graph.Row)
}

// name returns the op with its options, such as spmm_max.
func (w workload) name() string {
	words := []string{w.op}
	if w.backward() {
		words = append(words, "grad")
	}
	if w.key.Reduce != abi.Sum {
		words = append(words, w.key.Reduce.String())
	}
	if w.key.Combine != abi.Dot {
		words = append(words, w.key.Combine.String())
	}
	form := w.key.Form
	if w.op == sparseSoftmax {
		form &^= abi.Inner // the width says it
	}
	return strings.Join(append(words, strings.Fields(form.String())...), "_")
}

func (w workload) dtype() string {
	if w.key.In == w.key.Out {
		return w.key.In.String()
	}
	return w.key.In.String() + "_to_" + w.key.Out.String()
}

func (w workload) shape() string {
	if w.graph == nil {
		return fmt.Sprintf("%d×%d", w.rows, w.width)
	}
	return fmt.Sprintf("%s×%d", w.graph.Name, w.width)
}

// shapes returns those of the operands. An absent one is nil.
func (w workload) shapes() (dst, x, y, weights []int) {
	switch w.op {
	case spmm:
		return []int{w.graph.Rows, w.width}, []int{w.graph.Cols, w.width}, nil, []int{w.edges()}
	case sddmm:
		if dst = []int{w.edges(), w.width}; w.key.Combine == abi.Dot {
			dst = dst[:1]
		}
		return dst, []int{w.graph.Rows, w.width}, []int{w.graph.Cols, w.width}, nil
	case sparseSoftmax:
		x = []int{w.edges(), w.width}
	default:
		if x = []int{w.rows, w.width}; w.inner() { // along the middle axis
			length := min(w.rows, 64)
			x = []int{w.rows / length, length, w.width}
		}
	}
	if w.backward() {
		y = x
	} else if w.key.Form&abi.Bias != 0 {
		weights = x
	}
	return x, x, y, weights
}

func elements(shape []int) int {
	if shape == nil {
		return 0
	}
	count := 1
	for _, size := range shape {
		count *= size
	}
	return count
}

// memory estimates the bytes of a trial, with its float64 copies and the garbage of its checks.
func (w workload) memory() float64 {
	const perInput, perResult, perIndex = 32, 64, 48
	dst, x, y, weights := w.shapes()
	bytes := perInput*(float64(elements(x))+float64(elements(y))+float64(elements(weights))) + perResult*float64(elements(dst))
	if w.graph != nil {
		bytes += perIndex * float64(w.graph.Rows+w.edges())
	}
	return bytes
}

func (w workload) describe() Work {
	const index = 4
	dst, x, y, weights := w.shapes()
	work := Work{Op: w.name(), Dtype: w.dtype(), Shape: w.shape(), Width: w.width}
	work.Bytes = elements(dst)*w.key.Out.Size() + (elements(x)+elements(y))*w.key.In.Size() + elements(weights)*w.key.In.Compute().Size()
	if q := w.key.In.Quantized; q != nil { // in place of a byte for each value
		work.Bytes += w.graph.Cols * (q.Bytes(w.width) - w.width)
		if w.op == sddmm {
			work.Bytes += elements(x) * (abi.F32.Size() - 1)
		}
	}
	if w.key.Form&abi.Keep != 0 {
		work.Bytes += elements(x)
	}
	if w.graph != nil {
		work.Bytes += index * w.graph.Rows
	}
	if w.op == spmm || w.op == sddmm {
		work.Bytes, work.FMAs = work.Bytes+index*w.edges(), w.edges()*w.width
	}
	return work
}
