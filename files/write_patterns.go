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
