package sparse

import (
	"cmp"
	"fmt"
	"math"
	"sync"

	"github.com/kgen/kgen/runtime/internal/fault"
	"github.com/kgen/kgen/runtime/internal/ints"
	"github.com/kgen/kgen/runtime/internal/memory"
)

// offsets returns a copy of ptr, which must rise from 0 in rows steps.
func offsets[I Index](ptr []I, rows int) ([]int64, error) {
	if len(ptr)-1 != rows {
		return nil, fault.New(fault.ErrShape, "ptr has %d entries, but %d rows need one more than that", len(ptr), rows)
	}
	if ptr[0] != 0 {
		return nil, fault.New(fault.ErrIndex, "ptr[0] is %d, and must be 0", ptr[0])
	}
	if err := memory.Fits("a pattern's offsets", len(ptr), 8); err != nil {
		return nil, err
	}
	own := make([]int64, len(ptr))
	for r := range rows {
		if ptr[r+1] < ptr[r] {
			return nil, fault.New(fault.ErrIndex, "ptr goes down: ptr[%d] is %d, after %d", r+1, ptr[r+1], ptr[r])
		}
		own[r+1] = int64(ptr[r+1])
	}
	if own[rows] > maxEdges {
		return nil, fault.New(fault.ErrLimit, "ptr ends at %d, past the limit of %d edges", own[rows], maxEdges)
	}
	return own, nil
}

// maxEdges keeps the offsets of edge values from overflowing.
const maxEdges = math.MaxInt >> 1

func compressed[I Index](rows, cols int, ptr, col []I, of string) (*Side, error) {
	if err := checkSize(rows, cols); err != nil {
		return nil, err
	}
	ownPtr, err := offsets(ptr, rows)
	if err != nil {
		return nil, err
	}
	if ownPtr[rows] != int64(len(col)) {
		return nil, fault.New(fault.ErrShape, "ptr ends at %d, but col has %d entries", ownPtr[rows], len(col))
	}
	ownCol, err := indices("col", col, cols, of)
	return &Side{Ptr: ownPtr, Col: ownCol}, err
}

// CSR returns a pattern of compressed rows.
func CSR[I Index](rows, cols int, ptr, col []I) (*Pattern, error) {
	side, err := compressed(rows, cols, ptr, col, "columns")
	if err != nil {
		return nil, err
	}
	return whole(&Leaf{Rows: rows, Cols: cols, Edges: len(col), givenSide: side}), nil
}

// COO returns a pattern of listed edges.
func COO[I Index](rows, cols int, row, col []I) (*Pattern, error) {
	if err := checkSize(rows, cols); err != nil {
		return nil, err
	}
	if len(row) != len(col) {
		return nil, fault.New(fault.ErrShape, "row has %d entries, but col has %d", len(row), len(col))
	}
	var list List
	var rowErr, colErr error
	var copying sync.WaitGroup
	copyCols := func() { list.Col, colErr = indices("col", col, cols, "columns") }
	if len(col) > 1<<18 { // a millisecond of work pays for a goroutine
		copying.Go(copyCols)
	} else {
		copyCols()
	}
	list.Row, rowErr = indices("row", row, rows, "rows")
	if copying.Wait(); rowErr != nil || colErr != nil {
		return nil, cmp.Or(rowErr, colErr)
	}
	return whole(&Leaf{Rows: rows, Cols: cols, Edges: len(row), givenList: &list}), nil
}

// Segments returns a pattern of rows with no columns.
func Segments[I Index](ptr []I) (*Pattern, error) {
	rows := max(0, len(ptr)-1)
	if err := checkSize(rows, 0); err != nil {
		return nil, err
	}
	own, err := offsets(ptr, rows)
	if err != nil {
		return nil, err
	}
	p := whole(&Leaf{Rows: rows, Edges: int(own[rows]), givenSide: &Side{Ptr: own}})
	p.Columnless = true
	return p, nil
}

// Blocks returns a BSR pattern.
func Blocks[I Index](rows, cols, height, width int, ptr, col []I) (*Pattern, error) {
	if err := checkSize(rows, cols); err != nil {
		return nil, err
	}
	if height < 1 || width < 1 {
		return nil, fault.New(fault.ErrShape, "a block cannot be %d by %d", height, width)
	}
	if height > math.MaxInt32 || width > math.MaxInt32 || len(col) > maxEdges/height/width {
		return nil, fault.New(fault.ErrLimit, "%d blocks of %d by %d are past the limit", len(col), height, width)
	}
	grid, err := compressed(ints.CeilDiv(rows, height), ints.CeilDiv(cols, width), ptr, col, "columns of blocks")
	if err != nil {
		return nil, err
	}
	leaf := &Leaf{Rows: rows, Cols: cols, Edges: len(col) * height * width, blockHeight: height, blockWidth: width}
	if err := memory.Fits("a pattern's edges", leaf.Edges, 16); err != nil {
		return nil, err
	}
	list := &List{Row: make([]int32, 0, leaf.Edges), Col: make([]int32, 0, leaf.Edges)}
	overhangs := rows%height != 0 || cols%width != 0
	var edge int64
	for gridRow := range len(grid.Ptr) - 1 {
		for _, gridCol := range grid.Col[grid.Ptr[gridRow]:grid.Ptr[gridRow+1]] {
			for r := gridRow * height; r < (gridRow+1)*height; r++ {
				for c := int(gridCol) * width; c < (int(gridCol)+1)*width; c, edge = c+1, edge+1 {
					if r >= rows || c >= cols {
						leaf.Padding = append(leaf.Padding, edge)
						continue
					}
					list.Row, list.Col = append(list.Row, int32(r)), append(list.Col, int32(c))
					if overhangs {
						list.Edge = append(list.Edge, edge)
					}
				}
			}
		}
	}
	leaf.givenList = list
	return whole(leaf), nil
}

// Table is a host array [samples, rows, slots] with any strides.
type Table[T any] struct {
	Data                      []T
	Batched                   bool
	Samples, Rows, Slots      int
	SampleStep, RowStep, Step int
}

func (t *Table[T]) at(sample, row, slot int) T {
	return t.Data[sample*t.SampleStep+row*t.RowStep+slot*t.Step]
}

// pattern makes one leaf of each sample.
func (t *Table[T]) pattern(cols int, leafOf func(sample int, ptr []int64) (*Leaf, error)) (*Pattern, error) {
	if err := checkSize(t.Rows, cols); err != nil {
		return nil, err
	}
	if err := memory.Fits("a pattern's samples", t.Samples, 512+8*t.Rows); err != nil {
		return nil, err
	}
	if err := memory.Fits("a pattern's slots", t.Samples*t.Rows*t.Slots, 4); err != nil {
		return nil, err
	}
	p := &Pattern{Rows: t.Rows, Cols: cols, Batch: t.Samples, Batched: t.Batched, Parts: make([]Part, t.Samples)}
	for sample := range p.Parts {
		leaf, err := leafOf(sample, make([]int64, t.Rows+1))
		if err != nil {
			return nil, err
		}
		p.Parts[sample] = Part{Leaf: leaf, Sample: sample, FirstEdge: p.Edges}
		p.Edges += leaf.Edges
	}
	return p, nil
}

// Neighbors returns the pattern of a table of columns, in which -1 is padding.
func Neighbors[I Index](cols int, t Table[I]) (*Pattern, error) {
	return t.pattern(cols, func(sample int, ptr []int64) (*Leaf, error) {
		side := &Side{Ptr: ptr, Col: make([]int32, 0, t.Rows*t.Slots)}
		leaf := &Leaf{Rows: t.Rows, Cols: cols, Edges: t.Rows * t.Slots, givenSide: side}
		for row := range t.Rows {
			for slot := range t.Slots {
				switch col := t.at(sample, row, slot); {
				case col == -1:
					leaf.Padding = append(leaf.Padding, int64(row*t.Slots+slot))
				case uint64(col) < uint64(cols):
					side.Col = append(side.Col, int32(col))
				default:
					place := fmt.Sprintf("%d, %d", row, slot)
					if t.Batched {
						place = fmt.Sprintf("%d, %s", sample, place)
					}
					return nil, fault.New(fault.ErrIndex, "neighbour [%s] is %d, but there are %d columns, and only -1 is padding", place, col, cols)
				}
			}
			ptr[row+1] = int64(len(side.Col))
		}
		side.Edge = without(leaf.Padding, leaf.Edges)
		return leaf, nil
	})
}

// without returns the numbers below count that are not padding, or nil if none is.
func without(padding []int64, count int) []int64 {
	if len(padding) == 0 {
		return nil
	}
	kept := make([]int64, 0, count-len(padding))
	for edge := range int64(count) {
		if len(padding) > 0 && padding[0] == edge {
			padding = padding[1:]
		} else {
			kept = append(kept, edge)
		}
	}
	return kept
}

// Kept returns the pattern of the true entries of a table.
func Kept(t Table[bool]) (*Pattern, error) {
	return t.pattern(t.Slots, func(sample int, ptr []int64) (*Leaf, error) {
		side := &Side{Ptr: ptr, Col: []int32{}}
		for row := range t.Rows {
			for col := range t.Slots {
				if t.at(sample, row, col) {
					side.Col = append(side.Col, int32(col))
				}
			}
			ptr[row+1] = int64(len(side.Col))
		}
		return &Leaf{Rows: t.Rows, Cols: t.Slots, Edges: len(side.Col), givenSide: side}, nil
	})
}
