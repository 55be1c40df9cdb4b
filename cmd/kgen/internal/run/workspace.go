package run

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/kgen/kgen/cmd/kgen/internal/progress"
	"github.com/kgen/kgen/internal/arrayfile"
	"github.com/kgen/kgen/internal/matrixfile"
	"github.com/kgen/kgen/internal/memory"
	"github.com/kgen/kgen/runtime"
	"github.com/kgen/kgen/runtime/cuda"
)

// A workspace holds what a job has read. It keeps the first error, after which
// its methods do nothing and return zero values, so a sequence of them is checked once.
type workspace struct {
	Job
	budget   *memory.Budget
	progress *progress.Line
	gpu      *cuda.Device // nil on the CPU
	stream   *cuda.Stream // on which calls are timed by events, if any
	err      error

	arrays  map[string]*arrayfile.Array // by flag
	widths  map[string]int              // of the arrays that are quantized rows
	unused  []string                    // the names of --input that nothing has asked for
	samples []*sample                   // one for each --pattern
	pattern *runtime.Pattern
	message *message // nil without --message
	files   []string // a line for each file read, for messages

	warnings []string
}

// ok notes err, and reports whether all has gone well so far.
func (w *workspace) ok(err error) bool {
	if w.err == nil {
		w.err = err
	}
	return w.err == nil
}

func (w *workspace) warnf(format string, args ...any) {
	w.warnings = append(w.warnings, fmt.Sprintf(format, args...))
}

func (w *workspace) reserve(what string, count, size int) bool {
	return w.err == nil && w.ok(w.budget.Reserve(what, count, size))
}

func (w *workspace) readOperands() {
	w.arrays = map[string]*arrayfile.Array{}
	for _, operand := range [...]struct{ flag, path string }{
		{"x", w.X}, {"y", w.Y}, {"q", w.Q}, {"k", w.K}, {"v", w.V}, {"w", w.W},
		{"bias", w.Bias}, {"keep", w.Keep}, {"alibi", w.ALiBi}, {"sinks", w.Sinks}, {"ptr", w.Ptr}, {"grad", w.Grad},
	} {
		if operand.path != "" && (operand.flag != "grad" || !w.sparseGrad()) {
			w.arrays[operand.flag] = w.readArray(operand.flag, operand.path)
		}
	}
	w.readInputs()
	if bias := w.arrays["bias"]; bias != nil && bias.Type.Kind == arrayfile.Bool {
		instead := "--pattern"
		if w.Op == Softmax {
			instead = "--keep"
		}
		w.ok(fmt.Errorf("%s: --bias is added to the scores, and cannot be %v; to leave entries out, give a mask as %s", w.Bias, bias.Header, instead))
	}
}

// sparseGrad reports whether the incoming gradient has a pattern of its own.
func (w *workspace) sparseGrad() bool {
	return w.Op == SparseSoftmax && matrixfile.Recognizes(w.Grad) && !arrayfile.Recognizes(w.Grad)
}

func (w *workspace) readArray(flag, path string) *arrayfile.Array {
	if w.err != nil {
		return nil
	}
	w.progress.Begin("reading "+path, 0)
	array, err := arrayfile.ReadFile(path, w.budget)
	if !w.ok(err) {
		return nil
	}
	w.files = append(w.files, fmt.Sprintf("--%s %s is %v", flag, path, array.Header))
	return array
}

// shape returns the shape of a flag's array, or nil if there is none. That of quantized rows counts their values.
func (w *workspace) shape(flag string) []int {
	if width, quantized := w.widths[flag]; quantized {
		return withSize(w.arrays[flag].Shape, len(w.arrays[flag].Shape)-1, width)
	}
	if array := w.arrays[flag]; array != nil {
		return slices.Clone(array.Shape)
	}
	return nil
}

// withFiles adds the files and their shapes to an op's complaint, which knows only the operands' names.
func (w *workspace) withFiles(err error) error {
	if !errors.Is(err, runtime.ErrShape) {
		return err
	}
	return fmt.Errorf("%w\n  %s", err, strings.Join(w.files, "\n  "))
}

// withWarnings adds the warnings to an error, which they may explain.
func (w *workspace) withWarnings(err error) error {
	for _, warning := range w.warnings {
		err = fmt.Errorf("%w\n  %s", err, warning)
	}
	return err
}

// onHost returns an aligned tensor of zeros, if the budget has room for it.
func onHost[E runtime.Elem](w *workspace, what string, shape ...int) runtime.Tensor[E] {
	if !w.reserve(fmt.Sprintf("%s, of shape %v", what, shape), product(shape...), memory.SizeOf[E]()) {
		return runtime.Tensor[E]{}
	}
	tensor := runtime.Make[E](shape...)
	if err := tensor.Err(); err != nil {
		w.ok(fmt.Errorf("%s: %w", what, err))
	}
	return tensor
}

// product multiplies sizes, and stops at the largest int, which no budget holds.
func product(sizes ...int) int {
	result := 1
	for _, size := range sizes {
		if size != 0 && result > math.MaxInt/size {
			result = math.MaxInt
		} else {
			result *= size
		}
	}
	return result
}
