package sparse

import (
	"math"
	"slices"
	"sort"

	"github.com/kgen/kgen/runtime/internal/memory"
)

// Leaf is one matrix. It is given either as a list of edges or grouped by rows,
// and derives the other form, and the grouping by columns, when they are needed.
type Leaf struct {
	Rows, Cols int
	Edges      int     // padding counted
	Padding    []int64 // the edge numbers that are padding, ascending
	Ruling     *Ruling // of a mask

	blockHeight, blockWidth int // of BSR, else 0

	givenList *List
	givenSide *Side
	list      lazy[List]
	sides     [2]lazy[Side]
}

// Side is the real edges grouped by row, and within a row in the order of their
// numbers. Row r has the positions Ptr[r] to Ptr[r+1]-1.
type Side struct {
	Ptr  []int64
	Col  []int32 // by position; nil for a rule and for segments
	Edge []int64 // by position; nil for a rule, and where it would be 0, 1, 2, …
	// Rule holds the columns of a mask, which has no index for each edge.
	Rule *Spans
	// Original is set in the transpose of a mask, whose edges keep the numbers that they have there.
	Original *Side

	spans lazy[Spans]
	rows  lazy[[]int32]
}

// Implicit reports whether the leaf is a rule, with no index for each edge.
func (l *Leaf) Implicit() bool { return l.givenSide != nil && l.givenSide.Rule != nil }

// Ungrouped reports whether the leaf was given as a plain list, with no padding.
func (l *Leaf) Ungrouped() bool { return l.givenList != nil && l.givenList.Edge == nil }

// Columns returns the column of each real edge in the order in which they are stored, or nil for a rule.
func (l *Leaf) Columns() []int32 {
	if l.givenList != nil {
		return l.givenList.Col
	}
	return l.givenSide.Col
}

// List returns the edges of a leaf that is not implicit.
func (l *Leaf) List() *List {
	if l.givenList != nil {
		return l.givenList
	}
	return l.list.get(func() *List {
		side := l.Side(false)
		return &List{Row: side.Owners(), Col: side.Col, Edge: side.Edge}
	})
}

// Side returns the edges grouped by row, or transposed by column. It keeps what is derived from it, even after a Release.
func (l *Leaf) Side(transposed bool) *Side {
	if !transposed {
		return l.sides[0].get(func() *Side {
			if given := l.givenSide; given != nil {
				return &Side{Ptr: given.Ptr, Col: given.Col, Edge: given.Edge, Rule: given.Rule}
			}
			return group(l.Rows, l.givenList.Row, l.givenList.Col, l.givenList.Edge)
		})
	}
	return l.sides[1].get(func() *Side {
		if l.Implicit() {
			return transposeRule(l.givenSide, l.Cols)
		}
		list := l.List()
		return group(l.Cols, list.Col, list.Row, list.Edge)
	})
}

// group is a stable counting sort of edges by row.
func group(rows int, row, col []int32, edge []int64) *Side {
	memory.Need("the offsets of a pattern's rows", rows, 8)
	next := make([]int64, rows+2) // next[r+1] is where row r's next edge goes
	for _, r := range row {
		next[int(r)+2]++
	}
	for r := range rows {
		next[r+2] += next[r+1]
	}
	if slices.IsSorted(row) {
		return &Side{Ptr: next[1:], Col: col, Edge: edge}
	}
	memory.Need("a pattern's edges by row", len(row), 4+8)
	side := &Side{Ptr: next[:rows+1], Col: memory.Slice[int32](len(row)), Edge: memory.Slice[int64](len(row))}
	// Each scattered write is a cache miss, so the column rides in the edge's number if there is room.
	var shift uint
	if uint64(len(row)) <= math.MaxUint32 {
		shift = 31
	}
	for i, r := range row {
		at := next[int(r)+1]
		next[int(r)+1] = at + 1
		side.Edge[at] = int64(i)<<shift | int64(col[i])&(1<<shift-1)
	}
	for at, both := range side.Edge {
		i := both >> shift
		if side.Col[at], side.Edge[at] = int32(both-i<<shift), i; shift == 0 {
			side.Col[at] = col[i]
		}
		if edge != nil {
			side.Edge[at] = edge[i]
		}
	}
	return side
}

// Count returns the number of edges in a row.
func (s *Side) Count(row int) int { return int(s.Ptr[row+1] - s.Ptr[row]) }

// rowAt returns the row that holds a position.
func (s *Side) rowAt(position int) int {
	return sort.Search(len(s.Ptr), func(r int) bool { return s.Ptr[r] > int64(position) }) - 1
}

// rowsAt fills rows with the rows of the positions from begin on.
func (s *Side) rowsAt(begin int, rows []int32) {
	for row, done := s.rowAt(begin), 0; done < len(rows); row++ {
		for end := min(int(s.Ptr[row+1])-begin, len(rows)); done < end; done++ {
			rows[done] = int32(row)
		}
	}
}

// Owners returns the row of every position.
func (s *Side) Owners() []int32 {
	return *s.rows.get(func() *[]int32 {
		memory.Need("the rows of a pattern's edges", int(s.Ptr[len(s.Ptr)-1]), 4)
		rows := memory.Slice[int32](int(s.Ptr[len(s.Ptr)-1]))
		s.rowsAt(0, rows)
		return &rows
	})
}

// OwnersAt returns the rows of len(buffer) positions from begin on. A rule writes them into buffer.
func (s *Side) OwnersAt(begin int, buffer []int32) []int32 {
	if s.Rule == nil {
		return s.Owners()[begin : begin+len(buffer)]
	}
	s.rowsAt(begin, buffer)
	return buffer
}

// ColumnsAt returns the columns of len(buffer) positions from begin on. A rule writes them into buffer.
func (s *Side) ColumnsAt(begin int, buffer []int32) []int32 {
	if s.Rule == nil {
		return s.Col[begin : begin+len(buffer)]
	}
	for row, done := s.rowAt(begin), 0; done < len(buffer); row++ {
		done += Expand(s.Rule.Row(row), begin+done-int(s.Ptr[row]), buffer[done:])
	}
	return buffer
}

// EdgesAt returns the edge numbers of len(buffer) positions from begin on, or nil
// where they are the positions themselves. The transpose of a rule writes them into buffer.
func (s *Side) EdgesAt(begin int, buffer []int64) []int64 {
	switch {
	case s.Edge != nil:
		return s.Edge[begin : begin+len(buffer)]
	case s.Original == nil:
		return nil
	}
	for row, done := s.rowAt(begin), 0; done < len(buffer); row++ {
		skip := begin + done - int(s.Ptr[row])
		for _, span := range s.Rule.Row(row) {
			for i := skip; i < int(span.Count) && done < len(buffer); i++ {
				originalRow := span.At(i)
				buffer[done] = s.Original.Ptr[originalRow] + int64(Rank(s.Original.Rule.Row(originalRow), row))
				done++
			}
			skip = max(0, skip-int(span.Count))
		}
	}
	return buffer
}

// Numbered reports whether the edge numbers differ from the positions.
func (s *Side) Numbered() bool { return s.Edge != nil || s.Original != nil }
