package run

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/kgen/kgen/cmd/kgen/internal/usage"
	"github.com/kgen/kgen/internal/arrayfile"
	"github.com/kgen/kgen/internal/matrixfile"
	"github.com/kgen/kgen/runtime"
)

// What a pattern takes beyond the file's arrays: its own copy of them, and what ops derive from that.
const (
	bytesPerRow         = 40
	bytesPerRuleRow     = 64
	bytesPerGroupedEdge = 8  // an edge that comes grouped by row
	bytesPerSortedEdge  = 32 // one that has to be sorted, or transposed
	bytesPerMatch       = 40 // an edge on either side of a projection
)

// A kind is how a sample gives its edges, in the words of the report.
type kind string

const (
	segments     kind = "a list of segments"
	matrix       kind = "a sparse matrix"
	pools        kind = "the pools of a sparse array"
	explicitMask kind = "a mask"
	ruleMask     kind = "a mask by name"
	table        kind = "a table of neighbours"
	edgeList     kind = "a list of edges"
)

// A sample is what one --pattern names.
type sample struct {
	source string
	kind   kind
	size
	// unordered says that the edges do not come grouped by row.
	unordered bool
	// batch is the number of samples in a file that is itself a batch, and otherwise unknown.
	batch int
	// indexed counts the edges that have an index of their own, which those of a rule have not.
	indexed int
	// matrix is set for a file that may have values.
	matrix *matrixfile.Matrix

	// fit, if set, takes the sizes that the source leaves open from those of the operands.
	fit   func(operands size) error
	build func() (*runtime.Pattern, error)
	// edges is known after the first build, which also makes the size exact.
	edges int
}

func (s *sample) weighted() bool { return s.matrix != nil && s.matrix.Weighted() }

// String says how the sample was read.
func (s *sample) String() string {
	shape := fmt.Sprintf("%d by %d", s.Rows, s.Cols)
	if s.kind == segments {
		shape = fmt.Sprintf("%d rows", s.Rows)
	}
	if s.batch != unknown {
		shape = fmt.Sprintf("%d samples of %s", s.batch, shape)
	}
	text := fmt.Sprintf("%s, %s, with %d edges", s.kind, shape, s.edges)
	if s.kind == edgeList && s.weighted() {
		text += " and their weights"
	}
	return text
}

func (w *workspace) readPattern() {
	if w.PatternAs != "" && !slices.ContainsFunc(w.Patterns, arrayfile.Recognizes) {
		w.ok(usage.Errorf("--pattern-as says how to read an array, such as a .npy, and no --pattern is one"))
	}
	if w.Ptr != "" && w.err == nil {
		w.samples = append(w.samples, w.segments())
	}
	for _, source := range w.Patterns {
		if w.err == nil {
			w.samples = append(w.samples, w.readSample(source))
		}
	}
	if w.err != nil || len(w.samples) == 0 {
		return
	}
	operands, widest := w.operandSize(), 0
	for _, s := range w.samples {
		if s.fit != nil {
			w.ok(s.fit(operands))
		}
		widest = max(widest, s.Cols)
	}
	// Where the largest index gives the size, it is that of the whole batch.
	for _, s := range w.samples {
		switch {
		case s.kind == table && operands.Cols == unknown:
			s.Cols = widest
		case s.kind == edgeList && operands == matrixfile.Open:
			s.size, s.matrix.Shape = size{Rows: widest, Cols: widest}, []int{widest, widest}
		}
	}
	w.pattern = w.firstBuild(w.samples)
}

func (w *workspace) readSample(source string) *sample {
	switch isArray := arrayfile.Recognizes(source); {
	case !isArray && (matrixfile.Recognizes(source) || looksLikeFile(source)):
		return w.readMatrix("pattern", source, w.operandSize())
	case w.PoolDim != nil:
		w.ok(usage.Errorf("--pool-dim needs an .npz or .mtx file as the pattern, not %s", source))
	case !isArray && w.Offset != 0:
		w.ok(usage.Errorf("--offset is for patterns in files: give the mask %s the parameter offset=%d", source, w.Offset))
	case !isArray:
		s, err := w.namedMask(source)
		w.ok(err)
		return s
	default:
		if array := w.readArray("pattern", source); w.err == nil {
			return w.arrayPattern(source, array)
		}
	}
	return nil
}

// looksLikeFile tells a path with an unknown ending from the name of a mask, right or misspelt.
func looksLikeFile(source string) bool {
	name, _, _ := strings.Cut(source, ":")
	if _, isMask := masks.find(name); isMask {
		return false
	}
	_, err := os.Stat(source)
	return err == nil || strings.ContainsAny(name, `./\`)
}

func (w *workspace) segments() *sample {
	array := w.arrays["ptr"]
	if len(array.Shape) != 1 {
		w.ok(fmt.Errorf("%s: --ptr must have one axis, and is %v", w.Ptr, array.Header))
		return nil
	}
	ptr, err := array.Int64s()
	w.ok(err)
	return &sample{
		source: w.Ptr, size: size{Rows: len(ptr)}, batch: unknown, kind: segments,
		build: func() (*runtime.Pattern, error) { return runtime.NewSegments(ptr) },
	}
}

// firstBuild is build, after reserving memory for the pattern and its caches.
func (w *workspace) firstBuild(samples []*sample) *runtime.Pattern {
	// Backward reads the transpose, except in a softmax.
	transposed := w.Transpose || w.Grad != "" && w.Op > SparseSoftmax
	for _, s := range samples {
		if w.err != nil {
			return nil
		}
		perRow, perEdge := bytesPerRow, bytesPerSortedEdge
		if s.kind == ruleMask {
			perRow = bytesPerRuleRow
		}
		if !s.unordered && !transposed {
			perEdge = bytesPerGroupedEdge
		}
		if w.Once { // each call builds a pattern beside the first
			perRow, perEdge = perRow+bytesPerRow, perEdge+bytesPerGroupedEdge
		}
		w.reserve("the rows of "+s.source, product(max(1, s.batch), max(1, s.Rows)), perRow)
		w.reserve("the edges of "+s.source, s.indexed, perEdge)
		if transposed || s.matrix != nil && s.matrix.Format == matrixfile.CSC {
			w.reserve("the columns of "+s.source, product(max(1, s.batch), s.Cols), perRow)
		}
	}
	if w.err != nil {
		return nil
	}
	w.progress.Begin("building the pattern", 0)
	p, err := w.build(samples)
	w.ok(err)
	return p
}

// build returns the pattern of the samples, from their index arrays.
func (w *workspace) build(samples []*sample) (p *runtime.Pattern, err error) {
	parts := make([]*runtime.Pattern, len(samples))
	for i, s := range samples {
		if p, err = s.build(); err != nil {
			return nil, fmt.Errorf("%s: %w", s.source, err)
		}
		if first := parts[0]; i > 0 && (p.Rows() != first.Rows() || p.Cols() != first.Cols()) {
			return nil, fmt.Errorf("%s is %d by %d, but %s is %d by %d: the samples of a batch have one size",
				s.source, p.Rows(), p.Cols(), samples[0].source, first.Rows(), first.Cols())
		}
		parts[i], s.size, s.edges = p, size{Rows: p.Rows(), Cols: p.Cols()}, p.Edges()
	}
	if len(parts) > 1 {
		if p, err = runtime.Batch(parts...); err != nil {
			return nil, err
		}
	}
	if w.Offset != 0 {
		if p, err = p.WithOffset(w.Offset); err != nil {
			return nil, fmt.Errorf("--offset: %w", err)
		}
	}
	if w.Transpose {
		p = p.T()
	}
	return p, nil
}
