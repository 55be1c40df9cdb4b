package sparse

import (
	"slices"

	"github.com/kgen/kgen/runtime/abi"
)

const (
	// CellColumns is the width of a cell: so many rows of 256 bytes fit the first cache with room to spare.
	CellColumns = 96
	// A row pays for entering a cell, in loading and storing its sums, as much as for some four edges.
	leastCellEdges = 6
	// cellReuse is how often a block should use each column, to pay for copying it.
	cellReuse = 64
)

// Cells is all rows of a fairly dense pattern, cut into blocks of rows and those into ranges
// of columns. The edges of a cell gather from so few columns that these stay in the first cache.
type Cells struct {
	// All is empty unless the pattern is dense enough, and every row has its columns in order.
	All []CellBlock
}

// CellBlock is consecutive rows of one part, or of none.
type CellBlock struct {
	Part              *Part
	Side              *Side
	Sample, Top, Rows int
	Begin, Edges      int // the positions in Side
	Cells             []Cell
}

// Cell is a block's edges in the columns from From on.
type Cell struct {
	From, Columns int
	// Rows are those with edges here, by length. Their edges count from the block's Begin.
	Rows []abi.Row
	// Stream is their columns in that order, counted from From.
	Stream []int32
}

// Cells returns the pattern's cells.
func (p *Pattern) Cells() *Cells {
	return p.cells.get(func() *Cells {
		var area float64
		for i := range p.Parts {
			if leaf := p.Parts[i].Leaf; !leaf.Implicit() {
				area += float64(leaf.Rows) * float64(leaf.Cols)
			} else {
				return &Cells{}
			}
		}
		density := float64(p.Edges) / area
		if !(density*CellColumns >= leastCellEdges) || p.Cols < 2*CellColumns || p.Cols > PieceEdges*CellColumns {
			return &Cells{}
		}
		cells, tallest, usable := &Cells{}, min(max(int(cellReuse/density), 64), 256), true
		p.Cover(func(part *Part, sample, top, rows int) {
			height := (rows-1)/((rows-1)/tallest+1) + 1
			for row := 0; row < rows && usable; row += height {
				block := CellBlock{Part: part, Sample: sample, Top: top + row, Rows: min(height, rows-row)}
				if part != nil {
					block.Side = part.Side()
					if usable = ordered(block.Side, row, block.Rows) && float64(rows)*density >= cellReuse/8; usable {
						block.cut(row)
					}
				}
				cells.All = append(cells.All, block)
			}
		})
		if !usable {
			return &Cells{}
		}
		return cells
	})
}

// cut fills in the cells of a block whose first row is the given one of its part.
func (b *CellBlock) cut(top int) {
	ptr := b.Side.Ptr[top : top+b.Rows+1]
	b.Begin, b.Edges = int(ptr[0]), int(ptr[b.Rows]-ptr[0])
	cols, stream := b.Side.Col[b.Begin:][:b.Edges], make([]int32, 0, b.Edges)
	_, width := b.Part.Size()
	pieces := make([]abi.Row, b.Rows)
	for r := range pieces {
		pieces[r] = abi.Row{Index: int32(r), First: int32(ptr[r] - ptr[0])}
	}
	for from := 0; from < width; from += CellColumns {
		cell := Cell{From: from, Columns: min(CellColumns, width-from)}
		for r := range pieces {
			piece := &pieces[r]
			piece.First, piece.Count = piece.First+piece.Count, 0
			for end := int32(ptr[r+1] - ptr[0]); piece.First+piece.Count < end && int(cols[piece.First+piece.Count]) < from+CellColumns; {
				piece.Count++
			}
			if piece.Count > 0 {
				cell.Rows = append(cell.Rows, *piece)
			}
		}
		slices.SortStableFunc(cell.Rows, func(x, y abi.Row) int { return int(x.Count - y.Count) })
		start := len(stream)
		for _, piece := range cell.Rows {
			for _, col := range cols[piece.First:][:piece.Count] {
				stream = append(stream, col-int32(from))
			}
		}
		if cell.Stream = stream[start:]; len(cell.Rows) > 0 {
			b.Cells = append(b.Cells, cell)
		}
	}
}
