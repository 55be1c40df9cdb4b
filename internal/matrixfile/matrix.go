// Package matrixfile reads and writes sparse matrices: Matrix Market files, edge lists, DLMC's .smtx and SciPy's .npz.
package matrixfile

import (
	"fmt"
	"math"

	"github.com/kgen/kgen/internal/arrayfile"
	"github.com/kgen/kgen/internal/memory"
)

const (
	// maxSize bounds each axis, so that an index fits an int32.
	maxSize = math.MaxInt32
	// maxEntries is exact as a float64, and fits an int when doubled. Memory runs out long before.
	maxEntries = min(1<<52, math.MaxInt/2)
)

// A Format is a way to store a sparse matrix, under SciPy's name for it.
type Format string

// The formats. A Matrix Market file and an edge list are always COO.
const (
	COO Format = "coo"
	CSR Format = "csr"
	CSC Format = "csc"
	BSR Format = "bsr"
)

// A Matrix holds a file's edges in the order in which they are stored, duplicates included.
// Indices count from 0 and are in range, and Ptr rises from 0 to len(Indices).
type Matrix struct {
	Format Format
	// EdgeList says that the file does not give the shape.
	EdgeList bool
	// Shape is the rows and the columns. Only COO may have another rank, from 1 to 8.
	Shape []int

	// Coords, for COO, has each edge's index along each axis: the rows, then the columns.
	Coords [][]int32
	// Indices[Ptr[i]:Ptr[i+1]] are the columns of row i for CSR, the rows of column i for CSC,
	// and the block columns of block row i for BSR.
	Ptr     []int64
	Indices []int32
	// BlockHeight and BlockWidth are set for BSR, whose edges are row-major inside a block.
	BlockHeight, BlockWidth int

	// The edges' values are in Float32 if they are stored as float16 or float32, and otherwise
	// in Float64. Both are nil for a file without values.
	Float32 []float32
	Float64 []float64
}

// Edges returns the number of edges.
func (m *Matrix) Edges() int {
	switch m.Format {
	case COO:
		return len(m.Coords[0])
	case BSR:
		return len(m.Indices) * m.BlockHeight * m.BlockWidth
	}
	return len(m.Indices)
}

// Weighted reports whether the file gives values.
func (m *Matrix) Weighted() bool { return m.Float32 != nil || m.Float64 != nil }

// Values returns the values of a weighted matrix as an array, in the same memory.
func (m *Matrix) Values(name string, budget *memory.Budget) *arrayfile.Array {
	if m.Float32 != nil {
		return arrayfile.FromSlice(name, m.Float32, budget)
	}
	return arrayfile.FromSlice(name, m.Float64, budget)
}

// checkPtr checks that the pointers of a compressed format rise from 0 to the entries.
func checkPtr(name string, ptr []int64, entries int) error {
	if last := ptr[len(ptr)-1]; ptr[0] != 0 || last != int64(entries) {
		return fmt.Errorf("%s runs from %d to %d, and must run from 0 to the %d entries", name, ptr[0], last, entries)
	}
	for i := range len(ptr) - 1 {
		if ptr[i+1] < ptr[i] {
			return fmt.Errorf("%s falls from %d to %d at position %d", name, ptr[i], ptr[i+1], i+1)
		}
	}
	return nil
}

// Size is the rows and columns of a matrix whose file does not state them. Either may be Unknown.
type Size struct{ Rows, Cols int }

// Unknown is a size that nothing gives.
const Unknown = -1

// Open is the size that the largest index decides.
var Open = Size{Unknown, Unknown}

// OrSquare returns s with an unknown side as long as the other.
func (s Size) OrSquare() Size {
	if s.Rows == Unknown || s.Cols == Unknown {
		side := max(s.Rows, s.Cols)
		return Size{side, side}
	}
	return s
}
