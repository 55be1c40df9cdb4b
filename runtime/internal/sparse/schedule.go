package sparse

import (
	"cmp"
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/machine"
)

const (
	// BlockSize bounds the rows plus edges of a block, and so the time in one kernel call.
	BlockSize = 2048
	// PieceEdges is the longest row that is summed in one go. A longer one is a hub: it
	// is cut at multiples of this, so that its bits do not depend on who works on it,
	// and its rounding error stays small.
	PieceEdges = 1024
	// LongRow is the length from which the rows of a block keep their order.
	LongRow = 32
	// wavePieces bounds the partial results that exist at one time, unless one hub has more.
	wavePieces = 1024
)

// Schedule is a pattern's rows, cut into blocks of about equal work. It depends on the pattern alone.
type Schedule struct {
	Waves []Wave
	// Pieces is the most that a wave has.
	Pieces int
}

// Wave is blocks that can run in any order, and the hubs to finish after them.
type Wave struct {
	Blocks []Block
	Hubs   []Hub
	braids *[4]lazy[Braiding]
}

// Hub is a row whose Pieces blocks start at Blocks[Block] of its wave.
type Hub struct{ Block, Pieces, Edges int }

// Block is consecutive rows of one part, or a piece of one hub.
type Block struct {
	Part        *Part // nil for rows that no part covers
	Side        *Side
	Sample, Top int
	// Rows count from Top, and their edges from Begin. They are sorted by length.
	Rows         []abi.Row
	Begin, Edges int // the positions in Side
	// Piece numbers the pieces of all hubs in the wave, and is -1 in other blocks.
	Piece int
	// Stream is the columns in the order of Rows, and then those of the blocks that follow.
	// A rule has none, and its Rows are in their own order.
	Stream []int32
}

// HubEdges returns the length of the row that b is a piece of.
func (b *Block) HubEdges() int { return b.Side.Count(b.Top - b.Part.Top) }

// Schedule returns the pattern's schedule.
func (p *Pattern) Schedule() *Schedule {
	return p.schedule.get(func() *Schedule {
		// Small patterns get small blocks, so that there are enough to share out evenly.
		s := scheduler{size: min(max((p.Samples()*p.Rows+p.Edges)/16, BlockSize/4), BlockSize)}
		s.rows = make([]abi.Row, 0, p.Samples()*p.Rows+p.Edges/PieceEdges)
		p.Cover(s.add)
		s.endWave()
		return &s.Schedule
	})
}

// ScheduleFits returns an error if the machine could never hold the schedule. Empty rows and
// the edges of a rule take no memory before that.
func (p *Pattern) ScheduleFits() error {
	const row = 8 + unsafe.Sizeof(abi.Row{}) // with its offset
	return cmp.Or(
		machine.Fits("rows", p.Samples()*p.Rows, int(row)),
		machine.Fits("blocks of edges", p.Edges/BlockSize, int(unsafe.Sizeof(Block{}))))
}

type scheduler struct {
	Schedule
	size   int
	wave   Wave
	pieces int
	rows   []abi.Row
}

func (s *scheduler) endWave() {
	s.wave.braids = new([4]lazy[Braiding])
	s.Waves, s.Pieces = append(s.Waves, s.wave), max(s.Pieces, s.pieces)
	s.wave, s.pieces = Wave{}, 0
}

func (s *scheduler) add(part *Part, sample, top, rows int) {
	if part == nil {
		for row := 0; row < rows; row += s.size {
			block := Block{Sample: sample, Top: top + row, Piece: -1, Rows: s.takeRows(min(s.size, rows-row))}
			for i := range block.Rows {
				block.Rows[i].Index = int32(i)
			}
			s.wave.Blocks = append(s.wave.Blocks, block)
		}
		return
	}
	side := part.Side()
	var stream []int32
	if side.Col != nil {
		stream = make([]int32, len(side.Col))
	}
	for row, end := 0, 0; row < rows; row = end {
		block := Block{Part: part, Side: side, Sample: sample, Top: top + row, Begin: int(side.Ptr[row]), Piece: -1}
		if end = row + 1; side.Count(row) > PieceEdges {
			s.addHub(block, side.Count(row))
			if stream != nil {
				copy(stream[block.Begin:], side.Col[block.Begin:side.Ptr[end]])
			}
			continue
		}
		for end < rows && side.Count(end) <= PieceEdges && int(side.Ptr[end+1])-block.Begin+end+1-row <= s.size {
			end++
		}
		block.Edges, block.Rows = int(side.Ptr[end])-block.Begin, s.takeRows(end-row)
		sortRows(block.Rows, side.Ptr[row:end+1], side.Rule == nil)
		if stream != nil {
			block.Stream = stream[block.Begin:]
			at, cols := 0, side.Col[block.Begin:]
			for _, r := range block.Rows {
				at += copy(block.Stream[at:], cols[r.First:r.First+r.Count])
			}
		}
		s.wave.Blocks = append(s.wave.Blocks, block)
	}
}

func (s *scheduler) addHub(block Block, edges int) {
	hub := Hub{Pieces: (edges + PieceEdges - 1) / PieceEdges, Edges: edges}
	if s.pieces > 0 && s.pieces+hub.Pieces > wavePieces {
		s.endWave()
	}
	hub.Block = len(s.wave.Blocks)
	s.wave.Hubs = append(s.wave.Hubs, hub)
	for ; edges > 0; edges -= PieceEdges {
		block.Edges, block.Piece, block.Rows = min(edges, PieceEdges), s.pieces, s.takeRows(1)
		block.Rows[0].Count = int32(block.Edges)
		if block.Side.Col != nil {
			block.Stream = block.Side.Col[block.Begin:]
		}
		s.wave.Blocks = append(s.wave.Blocks, block)
		block.Begin += PieceEdges
		s.pieces++
	}
}

func (s *scheduler) takeRows(count int) []abi.Row {
	start := len(s.rows)
	s.rows = s.rows[:start+count]
	return s.rows[start : start+count : start+count]
}

// sortRows describes the rows of ptr, by length if asked. Real graphs have a few
// edges in a row, and a kernel that meets them in their own order mispredicts the end
// of nearly every one. A long row hides that, so all long ones count as equal.
func sortRows(rows []abi.Row, ptr []int64, byLength bool) {
	class := func(r int) int64 {
		if !byLength {
			return 0
		}
		return min(ptr[r+1]-ptr[r], LongRow)
	}
	var next [LongRow + 2]int32
	for r := range rows {
		next[class(r)+1]++
	}
	for c := range LongRow {
		next[c+1] += next[c]
	}
	for r := range rows {
		c := class(r)
		rows[next[c]] = abi.Row{Index: int32(r), First: int32(ptr[r] - ptr[0]), Count: int32(ptr[r+1] - ptr[r])}
		next[c]++
	}
}
