package runtime

import (
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"github.com/kgen/kgen/runtime/internal/fault"
	"github.com/kgen/kgen/runtime/internal/memory"
	"github.com/kgen/kgen/runtime/internal/sparse"
)

// Pattern says which (row, column) pairs, its edges, exist. A row is a
// destination and a column a source. Duplicates are separate edges.
//
// Edge values live outside the pattern, in the order in which its constructor was
// given the edges, so one pattern serves many values. A pattern is immutable and
// safe for concurrent use. It keeps its own copy of the indices, and caches what
// ops derive from them.
type Pattern struct {
	core      *sparse.Pattern
	repeated  bool
	repeat    int
	transpose atomic.Pointer[Pattern]
}

func wrap(constructor string, core *sparse.Pattern, err error) (*Pattern, error) {
	if err != nil {
		return nil, fmt.Errorf("%s: %w", constructor, err)
	}
	return &Pattern{core: core, repeat: 1}, nil
}

var noPattern = Pattern{core: &sparse.Pattern{}, repeat: 1}

// orEmpty lets the accessors treat a nil or zero Pattern as an empty one.
func (p *Pattern) orEmpty() *Pattern {
	if p.missing() {
		return &noPattern
	}
	return p
}

func (p *Pattern) missing() bool { return p == nil || p.core == nil }

var errNilPattern = fault.New(ErrShape, "the pattern is nil")

// Rows returns the number of rows in each sample.
func (p *Pattern) Rows() int { return p.orEmpty().core.Rows }

// Cols returns the number of columns in each sample, which is 0 for segments.
func (p *Pattern) Cols() int { return p.orEmpty().core.Cols }

// Edges returns the number of edges in all samples, padding counted.
func (p *Pattern) Edges() int { return p.orEmpty().core.Edges * p.orEmpty().repeat }

// Samples returns the number of samples, and whether the pattern is a batch. One that is not has 1.
func (p *Pattern) Samples() (count int, batched bool) {
	p = p.orEmpty()
	return p.core.Samples() * p.repeat, p.core.Batched || p.repeated
}

// Indices returns the row and column of each edge within its sample. Both are -1
// for padding, and the column is -1 in segments. They are nil if they would not fit in memory.
func (p *Pattern) Indices() (row, col []int32) {
	if p = p.orEmpty(); p.repeat == 0 {
		return nil, nil
	}
	defer memory.Catch(new(error))
	memory.Need("the indices of a pattern", p.Edges(), 4+4)
	oneRow, oneCol := p.core.Indices()
	if !p.repeated {
		return oneRow, oneCol
	}
	return slices.Repeat(oneRow, p.repeat), slices.Repeat(oneCol, p.repeat)
}

// CSR returns the edges by row, without padding, in new slices that [NewCSR] takes. Row r has the columns
// col[ptr[r]:ptr[r+1]], in the order of their edges, and edge[i] is the number of the one at col[i], by which
// to find its value. The rows of a batch follow one another, sample after sample.
func (p *Pattern) CSR() (ptr, col, edge []int, err error) {
	core, err := p.unrolled()
	if err == nil {
		ptr, col, edge, err = core.Compressed()
	}
	if err != nil {
		return nil, nil, nil, fmt.Errorf("CSR: %w", err)
	}
	return ptr, col, edge, nil
}

// T returns the transpose, whose edges have the same numbers. It costs nothing until
// an op uses it, and what that op derives is cached.
func (p *Pattern) T() *Pattern {
	if p.missing() {
		return nil
	}
	if p.transpose.Load() == nil {
		t := &Pattern{core: p.core.T(), repeated: p.repeated, repeat: p.repeat}
		t.transpose.Store(p)
		p.transpose.CompareAndSwap(nil, t)
	}
	return p.transpose.Load()
}

// Release drops what is cached for p and its transpose, on devices too. The
// pattern stays valid, and derives it again when it is next used.
func (p *Pattern) Release() { p.orEmpty().core.Release() }

// Repeat returns a batch in which every sample is p, at no cost in memory.
func (p *Pattern) Repeat(samples int) (*Pattern, error) {
	_, batched := p.Samples()
	switch {
	case p.missing():
		return wrap("Repeat", nil, errNilPattern)
	case batched:
		return nil, fault.New(ErrShape, "Repeat: the pattern is a batch already")
	case samples < 0:
		return nil, fault.New(ErrShape, "Repeat: a batch cannot have %d samples", samples)
	case p.core.Edges > math.MaxInt/max(1, samples):
		return nil, fault.New(ErrLimit, "Repeat: %d samples of %d edges are past the limit", samples, p.core.Edges)
	}
	return &Pattern{core: p.core, repeated: true, repeat: samples}, nil
}

// Pad returns p inside a larger matrix that is otherwise empty, with its first row
// at top and its first column at left. The edges keep their numbers.
func (p *Pattern) Pad(rows, cols, top, left int) (*Pattern, error) {
	return p.derive("Pad", func(core *sparse.Pattern) (*sparse.Pattern, error) { return core.Pad(rows, cols, top, left) })
}

// WithOffset returns p with another offset, the position of row 0 among the columns, from which
// [ALiBi] measures distances. The edges stay as they are, those of a mask too. A pattern of indices
// starts with the offset 0. In a composed pattern, each block gets the offset.
func (p *Pattern) WithOffset(offset int) (*Pattern, error) {
	return p.derive("WithOffset", func(core *sparse.Pattern) (*sparse.Pattern, error) { return core.WithOffset(offset) })
}

// Coalesce returns the distinct edges of p in row-major order, without padding and with p's offsets.
// [Project] brings edge values to it, and sums those of duplicates.
func (p *Pattern) Coalesce() (*Pattern, error) {
	return p.derive("Coalesce", (*sparse.Pattern).Coalesce)
}

// derive returns what a method makes of one sample of p, repeated as p is.
func (p *Pattern) derive(name string, method func(*sparse.Pattern) (*sparse.Pattern, error)) (*Pattern, error) {
	if p.missing() {
		return wrap(name, nil, errNilPattern)
	}
	core, err := method(p.core)
	q, err := wrap(name, core, err)
	if err == nil {
		q.repeated, q.repeat = p.repeated, p.repeat
	}
	return q, err
}

// unrolled returns the pattern with its repeats as samples of their own.
func (p *Pattern) unrolled() (*sparse.Pattern, error) {
	switch {
	case p.missing():
		return nil, errNilPattern
	case !p.repeated:
		return p.core, nil
	}
	return p.core.Times(p.repeat)
}

// Batch returns the patterns as the samples of a batch; one that is a batch brings
// all of its samples. They must have one size, but their edge counts may differ.
// Edges are numbered sample after sample.
func Batch(samples ...*Pattern) (*Pattern, error) {
	return compose("Batch", sparse.Batch, samples)
}

// BlockDiag returns unbatched patterns along a diagonal, as for packed documents or
// graphs of unequal size. Edges are numbered block after block.
func BlockDiag(blocks ...*Pattern) (*Pattern, error) {
	return compose("BlockDiag", sparse.BlockDiag, blocks)
}

func compose(name string, join func([]*sparse.Pattern) (*sparse.Pattern, error), patterns []*Pattern) (*Pattern, error) {
	cores := make([]*sparse.Pattern, len(patterns))
	for i, p := range patterns {
		var err error
		if cores[i], err = p.unrolled(); err != nil {
			return nil, fmt.Errorf("%s: argument %d: %w", name, i, err)
		}
	}
	core, err := join(cores)
	return wrap(name, core, err)
}
