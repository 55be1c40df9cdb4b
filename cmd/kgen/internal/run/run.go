// Package run applies one op, and its gradient, to arrays and patterns in files.
// It reaches the kernels through the public API alone, as any other program would.
package run

import (
	"io"
	"runtime/debug"

	"github.com/kgen/kgen/cmd/kgen/internal/progress"
	"github.com/kgen/kgen/internal/memory"
	"github.com/kgen/kgen/internal/sysmem"
	"github.com/kgen/kgen/runtime"
	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/cuda"
)

// Op is one of the ops.
type Op uint8

// The ops.
const (
	Softmax Op = iota
	SparseSoftmax
	SpMM
	SDDMM
	Attention
	GAT
	MatMul
	Convert
)

// A Job is one run. An empty path stands for an operand that is not given.
type Job struct {
	Op Op
	// The paths of the operands, and of the result's gradient.
	X, Y, Q, K, V, W, Bias, Keep, ALiBi, Sinks, Grad string

	// Inputs are the arrays of a score, a message or a mask, each as NAME=FILE.
	Inputs []string

	// Patterns are files or masks by name, one for each sample. Ptr is a file of segments in their place.
	Patterns  []string
	Ptr       string
	PoolDim   *int
	Transpose bool
	// PatternAs says what an array among the Patterns is: "neighbors", "mask" or "edges".
	// If it is empty, booleans are a mask and integers are neighbours.
	PatternAs string
	// Offset is the position of row 0 among the columns, in Patterns that are files.
	Offset int

	// Dim is the axis of a softmax, or the axis that runs over the edges.
	Dim        int
	Unweighted bool
	// Score is that of attention, as in "softcap:cap=30".
	Score string
	// Message is that of SpMM or SDDMM, as in "gatv2:slope=0.2". Elementwise keeps its channels in SDDMM.
	Message     string
	Elementwise bool
	Reduce      runtime.Reduction
	Combine     runtime.Combination
	// Options go to the forward and the backward call as they are.
	Options []runtime.Option

	Dtype string // empty for the type of X or Q
	// Quantized is the dtype of the operands that are bytes.
	Quantized string
	CUDA      bool
	Once      bool
	Variant   string
	// Repeat is the number of timed calls that follow the first call.
	Repeat int
	// MaxMemory is in bytes, or 0 for the memory available.
	MaxMemory int64

	// Out is the folder for the results. If it is empty, the report holds their first values.
	Out string
	// Stderr shows the progress of long work, if it is a terminal.
	Stderr io.Writer
}

// Run does the job. After an error no file has been changed.
func (job Job) Run() (*Report, error) {
	w := &workspace{Job: job, budget: memory.NewBudget(job.MaxMemory), progress: progress.Start(job.Stderr)}
	defer w.progress.Stop()
	if job.MaxMemory > 0 {
		// The budget counts what is read and written, and the heap's limit binds what the ops derive.
		sysmem.LimitHeap(job.MaxMemory)
		defer sysmem.LimitHeap(0)
		// The collector must keep up with the patterns that --once discards.
		defer debug.SetMemoryLimit(debug.SetMemoryLimit(job.MaxMemory))
	}

	var dtype abi.Dtype
	if w.Quantized != "" {
		dtype, w.err = w.quantizedDtype()
	} else if w.Dtype != "" {
		dtype, w.err = dtypeNamed(w.Dtype, false)
	}
	if w.CUDA && w.err == nil {
		if w.gpu, w.err = cuda.Open(0); w.err == nil {
			defer w.gpu.Close()
			if !w.Once { // whose time is mostly the host's, in building the pattern
				w.stream, w.err = cuda.NewStream(w.gpu)
			}
		}
	}
	w.readOperands()
	w.readMessage()
	if w.err != nil {
		return nil, w.err
	}
	if w.Dtype == "" {
		dtype = w.defaultDtype()
		w.Dtype = dtype.String()
	}
	report, err := w.runAs(dtype)
	if err != nil {
		return nil, w.withWarnings(err)
	}
	return report, nil
}

func runIn[T runtime.Float](w *workspace) (*Report, error) {
	w.readPattern()
	if w.err != nil {
		return nil, w.err
	}
	c := &calls[T]{workspace: w}
	bind := [...]func(){
		Softmax: c.softmax, SparseSoftmax: c.sparseSoftmax, SpMM: c.spmm, SDDMM: c.sddmm, Attention: c.attention, GAT: c.gat, MatMul: c.matMul,
	}[w.Op]
	if w.message != nil {
		bind = c.messagePasses
	}
	return c.run(bind)
}
