// Package matrixfile reads sparse matrices from Matrix Market files and from SciPy's .npz files.
package matrixfile

import (
	"fmt"
	"math"
	"os"
	"strings"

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

// The formats. A Matrix Market file is always COO.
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
	// in Float64. Both are nil for a Matrix Market pattern file.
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

// Recognizes reports whether path ends in .mtx, .mtx.gz or .npz, in any letter case.
func Recognizes(path string) bool {
	return hasExtension(path, ".mtx") || hasExtension(path, ".mtx.gz") || hasExtension(path, ".npz")
}

func hasExtension(path, extension string) bool {
	return strings.HasSuffix(strings.ToLower(path), extension)
}

// Read reads an .npz file, or any other file as Matrix Market, gzipped or not.
// Errors name the file, the line or position, and the cause.
func Read(path string, budget *memory.Budget) (*Matrix, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	var m *Matrix
	if hasExtension(path, ".npz") {
		m, err = readNPZ(f, info.Size(), budget)
	} else {
		m, err = readMarket(f, info.Size(), budget)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}
