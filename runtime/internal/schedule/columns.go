package schedule

import (
	"slices"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/memory"
	"github.com/kgen/kgen/runtime/internal/sparse"
)

const (
	// BlockColumns is the width of a column block: so many rows of 256 bytes fit the first cache with room to spare.
	BlockColumns = 96
	// A row pays for entering a column block, in loading and storing its sums, as much as for some four edges.
	leastBlockEdges = 6
	// columnReuse is how often a group of rows should use each column, to pay for copying it.
	columnReuse = 64
)

// BlockedRows is some rows of a fairly dense pattern, cut into ranges of so few columns that these stay in the first cache.
type BlockedRows struct {
	Rows
	Begin, Edges int // the positions in Side
	Blocks       []ColumnBlock
}

// ColumnBlock is the edges of some rows in the columns from From on.
type ColumnBlock struct {
	From, Columns int
	// Sorted is the rows with edges here, by length. Their edges count from the rows' Begin.
	Sorted []abi.Row
	// Stream is their columns in that order, counted from From.
	Stream []int32
}

// ColumnBlocksOf returns all rows of a pattern, or none unless it is dense enough and every row has its columns in order.
func ColumnBlocksOf(p *sparse.Pattern) []BlockedRows {
	return *sparse.Cached(p, [2]int{}, func() *[]BlockedRows {
		var all []BlockedRows
		var area float64
		for i := range p.Parts {
			leaf := p.Parts[i].Leaf
			if area += float64(leaf.Rows) * float64(leaf.Cols); leaf.Implicit() {
				return &all
			}
		}
		density := float64(p.Edges) / area
		if !(density*BlockColumns >= leastBlockEdges) || p.Cols < 2*BlockColumns || p.Cols > PieceEdges*BlockColumns {
			return &all
		}
		memory.Need("the column blocks of a pattern", p.Edges, 4+sizeOf[abi.Row]()/leastBlockEdges)
		tallest, usable := min(max(int(columnReuse/density), 64), 256), true
		cover(p, func(rows Rows) {
			usable = usable && (rows.Part == nil || rows.Count == 0 || float64(rows.Count)*density >= columnReuse/8 && rows.Side.Ordered(0, rows.Count))
			for height := (rows.Count-1)/((rows.Count-1)/tallest+1) + 1; rows.Count > 0 && usable; {
				blocked := BlockedRows{Rows: rows.take(height)}
				if rows.Part != nil {
					blocked.cut()
				}
				all = memory.Append("the column blocks of a pattern", all, blocked)
			}
		})
		if !usable {
			all = nil
		}
		return &all
	})
}

func (b *BlockedRows) cut() {
	ptr := b.Ptr()
	b.Begin, b.Edges = int(ptr[0]), int(ptr[b.Count]-ptr[0])
	cols, stream := b.Side.Col[b.Begin:][:b.Edges], make([]int32, 0, b.Edges)
	_, width := b.Part.Size()
	pieces := make([]abi.Row, b.Count)
	for r := range pieces {
		pieces[r] = abi.Row{Index: int32(r), First: int32(ptr[r] - ptr[0])}
	}
	for from := 0; from < width; from += BlockColumns {
		block := ColumnBlock{From: from, Columns: min(BlockColumns, width-from)}
		for r := range pieces {
			piece := &pieces[r]
			piece.First, piece.Count = piece.First+piece.Count, 0
			for end := int32(ptr[r+1] - ptr[0]); piece.First+piece.Count < end && int(cols[piece.First+piece.Count]) < from+BlockColumns; {
				piece.Count++
			}
			if piece.Count > 0 {
				block.Sorted = append(block.Sorted, *piece)
			}
		}
		slices.SortStableFunc(block.Sorted, func(x, y abi.Row) int { return int(x.Count - y.Count) })
		start := len(stream)
		for _, piece := range block.Sorted {
			for _, col := range cols[piece.First:][:piece.Count] {
				stream = append(stream, col-int32(from))
			}
		}
		if block.Stream = stream[start:]; len(block.Sorted) > 0 {
			b.Blocks = append(b.Blocks, block)
		}
	}
}
