package run

import (
	"fmt"

	"github.com/kgen/kgen/internal/matrixfile"
	"github.com/kgen/kgen/runtime"
)

// readMatrix reads a sparse matrix, or an edge list that is to have some size.
func (w *workspace) readMatrix(flag, path string, asked size) *sample {
	if w.err != nil {
		return nil
	}
	w.progress.Begin("reading "+path, 0)
	m, err := matrixfile.Read(path, asked, w.budget)
	if !w.ok(err) {
		return nil
	}
	w.files = append(w.files, fmt.Sprintf("--%s %s is %s%v with %d edges", flag, path, m.Format, m.Shape, m.Edges()))
	return w.matrixSample(path, m)
}

func (w *workspace) matrixSample(path string, m *matrixfile.Matrix) *sample {
	s := &sample{source: path, kind: matrix, unordered: true, batch: unknown, indexed: m.Edges(), matrix: m}
	if m.EdgeList {
		s.kind = edgeList
	}
	switch {
	case w.PoolDim != nil:
		w.pools(s)
	case len(m.Shape) != 2:
		w.ok(fmt.Errorf("%s has shape %v, and is no matrix: only sparse-softmax takes it, with --pool-dim", path, m.Shape))
	default:
		s.size, s.unordered, s.build = size{Rows: m.Shape[0], Cols: m.Shape[1]}, m.Format != matrixfile.CSR, w.builder(s)
	}
	return s
}

func (w *workspace) builder(s *sample) func() (*runtime.Pattern, error) {
	build, err := s.matrix.Builder(w.budget)
	if err != nil {
		w.ok(fmt.Errorf("%s: %w", s.source, err))
	}
	return build
}

// pools makes s the pattern for a softmax along --pool-dim. It has a row for each entry at most.
func (w *workspace) pools(s *sample) {
	m, dim := s.matrix, *w.PoolDim
	rank, coords := len(m.Shape), m.Coords
	if dim < -rank || dim >= rank {
		w.ok(fmt.Errorf("%s has shape %v, and so no --pool-dim %d", s.source, m.Shape, dim))
		return
	}
	dim = (dim + rank) % rank
	s.kind, s.size = pools, size{Rows: m.Edges(), Cols: m.Shape[dim]}
	if m.Format != matrixfile.COO {
		build := w.builder(s)
		if !w.reserve("the rows of "+s.source, len(m.Ptr), bytesPerRow) || !w.reserve("the edges of "+s.source, m.Edges(), bytesPerSortedEdge) {
			return
		}
		p, err := build()
		if !w.ok(err) {
			return
		}
		row, col := p.Indices()
		coords = [][]int32{row, col}
	}
	indices := onHost[int32](w, "the coordinates of "+s.source, rank, m.Edges())
	if w.err != nil {
		return
	}
	for axis, along := range coords {
		copy(indices.Data()[axis*m.Edges():], along)
	}
	s.build = func() (*runtime.Pattern, error) { return runtime.NewPools(m.Shape, indices, dim) }
}

// storedValues returns the values of the samples' edges, with ones for a sample that has none.
func storedValues[T runtime.Float](w *workspace, samples []*sample) runtime.Tensor[T] {
	edges := 0
	for _, s := range samples {
		edges += s.edges
	}
	tensor := onHost[T](w, "the values of "+samples[0].source, edges)
	if w.err != nil {
		return tensor
	}
	rest := tensor.Data()
	for _, s := range samples {
		if s.weighted() {
			convert(w, rest, s.matrix.Float32)
			convert(w, rest, s.matrix.Float64)
		} else if s.edges > 0 {
			convert(w, rest, []float32{1})
			for i := range s.edges {
				rest[i] = rest[0]
			}
		}
		rest = rest[s.edges:]
	}
	return tensor
}
