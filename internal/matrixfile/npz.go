package matrixfile

import (
	"fmt"
	"io"
	"slices"

	"github.com/kgen/kgen/internal/arrayfile"
	"github.com/kgen/kgen/internal/memory"
)

// An archive is an .npz file that should hold a sparse matrix.
type archive struct {
	*arrayfile.NPZ
	budget *memory.Budget
}

// readNPZ reads what scipy.sparse.save_npz writes. The headers of the arrays are compared with
// one another before their data is decompressed.
func readNPZ(r io.ReaderAt, size int64, budget *memory.Budget) (*Matrix, error) {
	zipped, err := arrayfile.NewNPZ(r, size)
	if err != nil {
		return nil, err
	}
	a := archive{zipped, budget}
	m := new(Matrix)
	if m.Format, err = a.format(); err != nil {
		return nil, err
	}
	if m.Shape, err = a.shape(); err != nil {
		return nil, err
	}
	data, err := a.open("data")
	if err != nil {
		return nil, err
	}
	rank := 1
	if m.Format == BSR {
		rank = 3
	}
	switch {
	case len(data.Shape) != rank:
		err = fmt.Errorf("data is %v, and %s needs rank %d", data.Header, m.Format, rank)
	case m.Format == COO:
		m.Coords, err = a.coords(m.Shape, data.Len())
	default:
		err = a.compressed(m, data.Shape)
	}
	if err != nil {
		return nil, err
	}
	values, err := data.Load(budget)
	if err != nil {
		return nil, err
	}
	if values.Type == arrayfile.Float16 || values.Type == arrayfile.Float32 {
		m.Float32, err = values.Float32s()
	} else {
		m.Float64, err = values.Float64s()
	}
	return m, err
}

func (a archive) format() (Format, error) {
	array, err := a.load("format", 1)
	if err != nil {
		return "", err
	}
	name, err := array.Text()
	switch format := Format(name); {
	case err != nil:
		return "", err
	case slices.Contains([]Format{CSR, CSC, COO, BSR}, format):
		return format, nil
	}
	return "", fmt.Errorf("the format is %q, not csr, csc, coo or bsr: convert the matrix with .tocsr() before saving it", name)
}

func (a archive) shape() ([]int, error) {
	r, err := a.open("shape")
	if err != nil {
		return nil, err
	}
	if r.Len() < 1 || r.Len() > arrayfile.MaxRank {
		return nil, fmt.Errorf("the matrix has rank %d, not 1 to %d", r.Len(), arrayfile.MaxRank)
	}
	array, err := r.Load(a.budget)
	if err != nil {
		return nil, err
	}
	sizes, err := array.Int32sIn(0, maxSize)
	shape := make([]int, len(sizes))
	for axis, size := range sizes {
		shape[axis] = int(size)
	}
	return shape, err
}

// coords reads row and col, or the one array [rank, edges] that SciPy writes for other ranks.
func (a archive) coords(shape []int, edges int) ([][]int32, error) {
	if len(shape) == 2 && !a.Has("coords") {
		rows, err := a.indices("row", edges, shape[0])
		if err != nil {
			return nil, err
		}
		cols, err := a.indices("col", edges, shape[1])
		return [][]int32{rows, cols}, err
	}
	array, err := a.load("coords", len(shape), edges)
	if err != nil {
		return nil, err
	}
	all, err := array.Int32s()
	if err != nil {
		return nil, err
	}
	coords := make([][]int32, len(shape))
	for axis, size := range shape {
		coords[axis] = slices.Clip(all[axis*edges:][:edges])
		if at := slices.IndexFunc(coords[axis], func(i int32) bool { return i < 0 || int(i) >= size }); at >= 0 {
			return nil, fmt.Errorf("coords: the value %d at position %d of axis %d is outside the range 0 to %d", coords[axis][at], at, axis, size-1)
		}
	}
	return coords, nil
}

// compressed reads the indptr and the indices of CSR, CSC or BSR.
func (a archive) compressed(m *Matrix, dataShape []int) (err error) {
	var major, minor int
	switch rank := len(m.Shape); {
	case rank == 1 && m.Format == CSR:
		major, minor = 1, m.Shape[0]
	case rank != 2:
		return fmt.Errorf("a %s matrix cannot have the shape %v", m.Format, m.Shape)
	case m.Format == CSR:
		major, minor = m.Shape[0], m.Shape[1]
	case m.Format == CSC:
		major, minor = m.Shape[1], m.Shape[0]
	default:
		height, width := dataShape[1], dataShape[2]
		if min(height, width) < 1 || max(height, width) > maxSize || m.Shape[0]%height != 0 || m.Shape[1]%width != 0 {
			return fmt.Errorf("blocks of %d × %d do not tile the shape %v", height, width, m.Shape)
		}
		m.BlockHeight, m.BlockWidth = height, width
		major, minor = m.Shape[0]/height, m.Shape[1]/width
	}
	if m.Ptr, err = a.ptr(major, dataShape[0]); err != nil {
		return err
	}
	if m.Indices, err = a.indices("indices", dataShape[0], minor); err != nil {
		return err
	}
	if len(m.Shape) == 1 { // a vector's single row of indices is its coordinates
		m.Format, m.Coords, m.Ptr, m.Indices = COO, [][]int32{m.Indices}, nil, nil
	}
	return nil
}

func (a archive) ptr(segments, entries int) ([]int64, error) {
	array, err := a.load("indptr", segments+1)
	if err != nil {
		return nil, err
	}
	ptr, err := array.Int64s()
	if err != nil {
		return nil, err
	}
	return ptr, checkPtr("indptr", ptr, entries)
}

// indices loads count integers from 0 to size-1.
func (a archive) indices(name string, count, size int) ([]int32, error) {
	array, err := a.load(name, count)
	if err != nil {
		return nil, err
	}
	return array.Int32sIn(0, int32(size-1))
}

// load loads an array that must have some shape. A single value passes for a list of one.
func (a archive) load(name string, shape ...int) (*arrayfile.Array, error) {
	r, err := a.open(name)
	if err != nil {
		return nil, err
	}
	if !slices.Equal(r.Shape, shape) && (len(r.Shape) > 0 || !slices.Equal(shape, []int{1})) {
		return nil, fmt.Errorf("%s has the shape %v, and must have %v", name, r.Shape, shape)
	}
	return r.Load(a.budget)
}

func (a archive) open(name string) (*arrayfile.Reader, error) {
	if !a.Has(name) {
		return nil, fmt.Errorf("there is no array %q, so this is not a sparse matrix from scipy.sparse.save_npz; for one of its arrays, put a colon and a name after the file", name)
	}
	return a.Open(name)
}
