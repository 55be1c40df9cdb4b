package files

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kgen/kgen/internal/arrayfile"
	"github.com/kgen/kgen/internal/atomicfile"
	"github.com/kgen/kgen/internal/matrixfile"
	"github.com/kgen/kgen/internal/memory"
	"github.com/kgen/kgen/runtime"
)

// ReadPattern returns the edges of a sparse matrix or an edge list in the file's order, or those of an array
// [As] says. A mirrored entry of a symmetric matrix follows its original.
func ReadPattern(path string, opts ...Option) (*runtime.Pattern, error) {
	p, _, err := newReading(opts).pattern(path)
	return p, err
}

// ReadMatrix is [ReadPattern] with the value of each edge. If the file has none, values is
// the zero Tensor, which [runtime.SpMM] takes for ones.
func ReadMatrix[T runtime.Float](path string, opts ...Option) (p *runtime.Pattern, values runtime.Tensor[T], err error) {
	r := newReading(opts)
	p, m, err := r.pattern(path)
	if err != nil || m == nil || !m.Weighted() {
		return p, values, err
	}
	if values, err = arrayfile.Tensor[T](m.Values(path, r.budget)); err != nil {
		return nil, values, err
	}
	return p, values, nil
}

// pattern also returns the matrix, if the file is one.
func (r *reading) pattern(path string) (p *runtime.Pattern, m *matrixfile.Matrix, err error) {
	var build func() (*runtime.Pattern, error)
	if arrayfile.Recognizes(path) {
		build, err = r.array(path)
	} else if m, err = matrixfile.Read(path, r.size, r.budget); err == nil {
		build, err = r.matrix(path, m)
	}
	if err != nil {
		return nil, nil, err
	}
	if p, err = build(); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	if rows, cols := r.size.Rows, r.size.Cols; rows >= 0 && rows != p.Rows() || cols >= 0 && cols != p.Cols() {
		return nil, nil, fmt.Errorf("%s is %d by %d, and must be %d by %d", path, p.Rows(), p.Cols(), rows, cols)
	}
	return p, m, nil
}

// bytesPerEdge is a pattern's own copy of an edge's indices.
const bytesPerEdge = 8

func (r *reading) matrix(path string, m *matrixfile.Matrix) (build func() (*runtime.Pattern, error), err error) {
	if len(m.Shape) != 2 {
		return nil, fmt.Errorf("%s has shape %v, and is no matrix", path, m.Shape)
	}
	if err = r.budget.Reserve("the pattern", m.Edges(), bytesPerEdge); err == nil {
		build, err = m.Builder(r.budget)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return build, nil
}

func (r *reading) array(path string) (build func() (*runtime.Pattern, error), err error) {
	array, err := arrayfile.ReadFile(path, r.budget)
	if err != nil {
		return nil, err
	}
	switch {
	case r.layout == Edges:
		m, err := matrixfile.FromPairs(path, array, r.size, r.budget)
		if err != nil {
			return nil, err
		}
		return r.matrix(path, m)
	case r.layout == Neighbors:
		table, cols, err := array.Nodes(-1, r.size.Cols)
		return func() (*runtime.Pattern, error) {
			return runtime.NewNeighbors(cols, runtime.View(table, array.Shape...))
		}, err
	case r.layout == Mask || array.Type.Kind == arrayfile.Bool:
		keep, err := arrayfile.Tensor[bool](array)
		return func() (*runtime.Pattern, error) { return runtime.FromMask(keep) }, err
	}
	return nil, fmt.Errorf("%s is %v: say with As whether it holds Edges, Neighbors or a Mask", path, array.Header)
}

// WritePattern is [WriteMatrix] with no values.
func WritePattern(path string, p *runtime.Pattern) error {
	return WriteMatrix(path, p, runtime.Tensor[float32]{})
}

// WriteMatrix writes the edges of a pattern that is no batch, without its padding. values is [E], or the zero Tensor.
// The edges keep their order, except in an .smtx file, which goes by rows and has no values. An edge list does not keep the size.
func WriteMatrix[T runtime.Float](path string, p *runtime.Pattern, values runtime.Tensor[T]) error {
	budget := memory.NewBudget(0)
	m, err := matrixOf(p, values, budget)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	content, err := m.Writer(path, budget)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return atomicfile.WriteFile(path, content)
}

func matrixOf[T runtime.Float](p *runtime.Pattern, values runtime.Tensor[T], budget *memory.Budget) (*matrixfile.Matrix, error) {
	row, col := p.Indices()
	switch _, batched := p.Samples(); {
	case p == nil:
		return nil, errors.New("the pattern is nil")
	case batched:
		return nil, errors.New("the pattern is a batch, and a file holds one matrix")
	case len(row) != p.Edges():
		return nil, errors.New("not enough memory for the pattern's indices")
	case !slices.EqualFunc(row, col, func(r, c int32) bool { return (r < 0) == (c < 0) }):
		return nil, errors.New("the pattern is a list of segments, whose edges have only one end")
	}
	m := &matrixfile.Matrix{Format: matrixfile.COO, Shape: []int{p.Rows(), p.Cols()}, Coords: [][]int32{unpadded(row, row), unpadded(col, row)}}
	if values == (runtime.Tensor[T]{}) {
		return m, nil
	}
	array, err := arrayfile.FromTensor("the values", values, budget)
	switch {
	case err != nil:
	case !slices.Equal(array.Shape, []int{p.Edges()}):
		err = fmt.Errorf("the values have shape %v, and the pattern has %d edges", array.Shape, p.Edges())
	case array.Type == arrayfile.Float64:
		m.Float64, err = array.Float64s()
		m.Float64 = unpadded(m.Float64, row)
	default:
		m.Float32, err = array.Float32s()
		m.Float32 = unpadded(m.Float32, row)
	}
	return m, err
}

// unpadded returns the values of the edges whose row is not -1.
func unpadded[T any](values []T, row []int32) []T {
	if !slices.Contains(row, -1) {
		return values
	}
	kept := []T{}
	for e, value := range values {
		if row[e] >= 0 {
			kept = append(kept, value)
		}
	}
	return kept
}
