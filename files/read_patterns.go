package files

import (
	"fmt"

	"github.com/kgen/kgen/internal/arrayfile"
	"github.com/kgen/kgen/internal/matrixfile"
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
