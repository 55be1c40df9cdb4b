// Package sparse holds patterns in their storage formats.
//
// A [Leaf] is a matrix in one storage format. A [Pattern] places leaves in the
// samples of a batch, so batching, padding, block diagonals and transposing only
// make a new list of places and never touch an index. What builds another form of
// a leaf sizes it first, by [memory.Need].
package sparse

import (
	"math"
	"sync/atomic"

	"github.com/kgen/kgen/runtime/internal/fault"
)

// Pattern says which (row, column) pairs exist. Its fields never change.
type Pattern struct {
	Rows, Cols int // of each sample
	Batch      int // the number of samples, if Batched
	Batched    bool
	Edges      int // of all samples, padding counted
	// Parts are in the order of their edges, which is also by sample, by Top and by
	// Left. Those of one sample share no row and no column.
	Parts []Part
	// Columnless marks segments, whose edges have rows alone. Their transpose is Rowless.
	Columnless, Rowless bool

	serial     atomic.Uint64
	pools      *pools
	transpose  lazy[Pattern]
	cached     atomic.Pointer[cacheEntry]
	projection atomic.Pointer[projection]
	times      atomic.Pointer[Pattern]
	attached   attachments
}

// Part is a leaf in its place.
type Part struct {
	Leaf              *Leaf
	Transposed        bool
	Sample, Top, Left int
	FirstEdge         int
	offset            int
}

// Side returns the part's edges, grouped by its rows.
func (p *Part) Side() *Side { return p.Leaf.Side(p.Transposed) }

// Size returns the rows and columns that the part covers.
func (p *Part) Size() (rows, cols int) {
	if p.Transposed {
		return p.Leaf.Cols, p.Leaf.Rows
	}
	return p.Leaf.Rows, p.Leaf.Cols
}

// BlockHeight returns the height of the part's blocks, or 0 if it is no BSR.
func (p *Part) BlockHeight() int {
	if p.Transposed {
		return p.Leaf.blockWidth
	}
	return p.Leaf.blockHeight
}

// Offset returns the position of the part's first row among its columns.
func (p *Part) Offset() int { return p.offset }

// Samples returns the number of samples, which is 1 without a batch.
func (p *Pattern) Samples() int {
	if p.Batched {
		return p.Batch
	}
	return 1
}

// CheckRows refuses the transpose of segments.
func (p *Pattern) CheckRows() error {
	if p.Rowless {
		return fault.New(fault.ErrShape, "the transpose of segments has no rows")
	}
	return nil
}

// CheckMatrix refuses segments and their transpose.
func (p *Pattern) CheckMatrix() error {
	if p.Columnless {
		return fault.New(fault.ErrShape, "a pattern of segments has no columns")
	}
	return p.CheckRows()
}

var serials atomic.Uint64

// Serial returns a number that is not 0, and that no other pattern ever has. Release changes it.
func (p *Pattern) Serial() uint64 {
	for {
		if serial := p.serial.Load(); serial != 0 {
			return serial
		}
		p.serial.CompareAndSwap(0, serials.Add(1))
	}
}

// whole returns the pattern that is one leaf.
func whole(leaf *Leaf) *Pattern {
	return &Pattern{Rows: leaf.Rows, Cols: leaf.Cols, Edges: leaf.Edges, Parts: []Part{{Leaf: leaf}}}
}

func checkSize(rows, cols int) error {
	switch {
	case rows < 0 || cols < 0:
		return fault.New(fault.ErrShape, "a pattern cannot have %d rows and %d columns", rows, cols)
	case rows > math.MaxInt32 || cols > math.MaxInt32:
		return fault.New(fault.ErrLimit, "%d rows and %d columns are past the limit of %d", rows, cols, math.MaxInt32)
	}
	return nil
}
