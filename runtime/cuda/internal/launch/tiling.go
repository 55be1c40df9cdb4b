package launch

import (
	"cmp"
	"math"
	"slices"
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/cuda/internal/driver"
	"github.com/kgen/kgen/runtime/internal/memory"
	"github.com/kgen/kgen/runtime/internal/sparse"
)

// tileSize is the rows and the columns of a tile.
const tileSize = 64

// A tileMask has a bit for each column of each row.
type tileMask [tileSize]uint64

var uncut = tileMask(slices.Repeat([]uint64{math.MaxUint64}, tileSize))

// A tiling is all rows of a pattern in blocks, and the tiles of each that hold an edge.
type tiling struct {
	blocks, runs, masks, corners, ruling driver.Pointer
	count, cols                          int64
	tiles, longest                       int64 // of all blocks, and the most of one
}

// fillsTiles reports whether the tiles of p hold least edges on average, and p has no duplicate edges, which a tile's mask cannot hold.
// kind is the kernel that would walk them.
func (j *job) fillsTiles(p *sparse.Pattern, kind abi.Op, least int64) bool {
	edges := int64(0)
	for i := range p.Parts {
		edges += int64(p.Parts[i].Leaf.RealEdges())
	}
	r, most := j.resident(p), edges/least
	if r == nil || most <= r.tooFewTiles || 2*most < int64(p.Samples()*p.Rows/tileSize) { // most blocks would be empty
		return false
	}
	t := j.tilingUpTo(r, p, kind, most)
	if j.err == nil && (t.count == 0 || t.tiles > most) {
		r.tooFewTiles = most
	}
	return j.err == nil && most > r.tooFewTiles
}

// tiling returns that of a pattern that fills its tiles, or of the transpose of one.
func (j *job) tiling(p *sparse.Pattern, kind abi.Op) tiling {
	r := j.resident(p)
	if r == nil {
		return tiling{}
	}
	return j.tilingUpTo(r, p, kind, math.MaxInt64)
}

func (j *job) tilingUpTo(r *resident, p *sparse.Pattern, kind abi.Op, most int64) tiling {
	_, ruled := j.ruledKey(kind)
	if r.tilings[ruled].count == 0 {
		r.tilings[ruled] = j.uploadTiling(r, p, most, ruled)
	}
	return r.tilings[ruled]
}

// uploadTiling gives up, and returns no blocks, at a duplicate edge or past most tiles.
func (j *job) uploadTiling(r *resident, p *sparse.Pattern, most int64, ruled bool) tiling {
	t := tiler{ruled: ruled, room: most, numbers: map[tileMask]int32{uncut: -1}}
	if p.Cover(t.addBlocks); t.room < 0 {
		return tiling{}
	}
	slices.SortStableFunc(t.blocks, func(a, b queryBlock) int { return cmp.Compare(t.length(b), t.length(a)) })
	all := tiling{
		blocks: upload(j, r, t.blocks), runs: upload(j, r, t.runs), masks: upload(j, r, t.masks), corners: upload(j, r, t.corners),
		count: int64(len(t.blocks)), cols: int64(p.Cols), tiles: most - t.room, longest: t.length(t.blocks[0]),
	}
	if ruled {
		all.ruling = j.ruling(p)
	}
	if j.err != nil {
		return tiling{}
	}
	return all
}

type tiler struct {
	ruled   bool  // every cut tile has the mask 0, which the kernel does not read
	room    int64 // for more tiles
	blocks  []queryBlock
	runs    []tileRun
	masks   []tileMask
	corners [][2]int32         // the top and the left of each part
	numbers map[tileMask]int32 // a rule cuts its tiles in few ways, so they share their masks
	buffers [tileSize]sparse.SpanBuffer
}

func (t *tiler) length(block queryBlock) (tiles int64) {
	for _, run := range t.runs[block.first:][:block.count] {
		tiles += int64(run.count)
	}
	return tiles
}

func (t *tiler) addBlocks(part *sparse.Part, sample, top, rows int) {
	if part != nil {
		t.corners = append(t.corners, [2]int32{int32(part.Top), int32(part.Left)})
	}
	for row := 0; row < rows && t.room >= 0; row += tileSize {
		block := queryBlock{first: int64(len(t.runs)), sample: int64(sample), row: int32(top + row), rows: int32(min(tileSize, rows-row))}
		if part != nil {
			block.part, block.diagonal = int32(len(t.corners)-1), int64(row)+int64(part.Offset())+int64(part.Left)
			t.addTiles(&block, part.Left, t.spans(part.Side(), row, int(block.rows)))
		}
		t.blocks = append(t.blocks, block)
	}
}

// spans returns the columns of some rows. It spares a graph the spans of all its rows, since a few blocks show that it is too sparse.
func (t *tiler) spans(side *sparse.Side, top, count int) [][]sparse.Span {
	const bytesOfEdge = 4 + 2*int(unsafe.Sizeof(sparse.Span{})) // a column, and a span in a growing list
	rows := make([][]sparse.Span, count)
	if side.Rule == nil {
		memory.Need("edges of a block of rows", int(side.Ptr[top+count]-side.Ptr[top]), bytesOfEdge)
	}
	for i := range rows {
		if rows[i] = side.RowSpans(top+i, &t.buffers[i]); sparse.Rank(rows[i], math.MaxInt32) < side.Count(top+i) {
			t.room = -1
		}
	}
	return rows
}

// addTiles starts each tile at the first column that one of the block's rows still has.
func (t *tiler) addTiles(block *queryBlock, left int, rows [][]sparse.Span) {
	for from, found := nextColumn(rows, 0); found && t.room >= 0; {
		var mask tileMask
		for i, spans := range rows {
			mask[i] = columnBits(spans, from)
		}
		run := tileRun{col: int32(left + from), count: int32(tilesAlike(rows, from)), mask: t.number(mask)}
		t.room -= int64(run.count)
		if last := len(t.runs) - 1; block.count > 0 && t.runs[last].mask == run.mask && int(t.runs[last].col)+int(t.runs[last].count)*tileSize == left+from {
			t.runs[last].count += run.count
		} else {
			t.runs = memory.Append("runs of tiles", t.runs, run)
			block.count++
		}
		from, found = nextColumn(rows, from+int(run.count)*tileSize)
	}
}

func (t *tiler) number(mask tileMask) int32 {
	number, known := t.numbers[mask]
	if !known && !t.ruled {
		memory.Need("masks of tiles", 2, int(unsafe.Sizeof(mask))) // as a key of a growing map
		number = int32(len(t.masks))
		t.numbers[mask], t.masks = number, memory.Append("masks of tiles", t.masks, mask)
	}
	return number
}

// tilesAlike returns how many tiles from from on surely have one mask. So a causal block takes two steps, however long its rows.
func tilesAlike(rows [][]sparse.Span, from int) int {
	end := math.MaxInt
	for _, spans := range rows {
		switch {
		case len(spans) == 0:
		case int(spans[0].From)-from >= int(spans[0].Step):
			end = min(end, int(spans[0].From))
		case tileSize%spans[0].Step == 0:
			end = min(end, spans[0].Last()+1)
		default:
			return 1
		}
	}
	return max(1, (end-from)/tileSize)
}

// nextColumn returns the least column from from on, and drops the spans that end before.
func nextColumn(rows [][]sparse.Span, from int) (col int, found bool) {
	col = math.MaxInt
	for i, spans := range rows {
		for len(spans) > 0 && spans[0].Last() < from {
			spans = spans[1:]
		}
		if rows[i] = spans; len(spans) > 0 {
			col, found = min(col, spans[0].At(spans[0].Below(from))), true
		}
	}
	return col, found
}

// columnBits returns which of a tile's columns the spans have.
func columnBits(spans []sparse.Span, from int) (bits uint64) {
	for _, s := range spans {
		if int(s.From) >= from+tileSize {
			break
		}
		first, end := s.Below(from), s.Below(from+tileSize)
		if s.Step == 1 && first < end {
			bits |= (1<<(end-first) - 1) << (s.At(first) - from)
			continue
		}
		for i := first; i < end; i++ {
			bits |= 1 << (s.At(i) - from)
		}
	}
	return bits
}
