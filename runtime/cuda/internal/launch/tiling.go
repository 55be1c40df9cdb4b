package launch

import (
	"cmp"
	"math"
	"slices"

	"github.com/kgen/kgen/runtime/cuda/internal/driver"
	"github.com/kgen/kgen/runtime/internal/sparse"
)

// tileSize is the rows and the columns of a tile.
const tileSize = 64

// A tileMask has a bit for each column of each row.
type tileMask [tileSize]uint64

var uncut = tileMask(slices.Repeat([]uint64{math.MaxUint64}, tileSize))

// A tiling is all rows of a pattern in strips, and the tiles of each that hold an edge.
type tiling struct {
	strips, runs, masks driver.Pointer
	count, cols         int64
	tiles, longest      int64 // of all strips, and the most of one
}

// tiling returns that of p, which has no duplicate edges.
func (j *job) tiling(p *sparse.Pattern) tiling {
	r := j.resident(p)
	if r == nil {
		return tiling{}
	}
	if r.tiling.count == 0 {
		t := tiler{numbers: map[tileMask]int32{uncut: -1}}
		t.cover(p)
		all := tiling{count: int64(len(t.strips)), cols: int64(p.Cols)}
		for _, s := range t.strips {
			all.tiles, all.longest = all.tiles+t.length(s), max(all.longest, t.length(s))
		}
		slices.SortStableFunc(t.strips, func(a, b strip) int { return cmp.Compare(t.length(b), t.length(a)) })
		if all.strips, all.runs, all.masks = upload(j, r, t.strips), upload(j, r, t.runs), upload(j, r, t.masks); j.err == nil {
			r.tiling = all
		}
	}
	return r.tiling
}

type tiler struct {
	strips  []strip
	runs    []tileRun
	masks   []tileMask
	numbers map[tileMask]int32 // a rule cuts its tiles in few ways, so they share their masks
}

func (t *tiler) length(s strip) (tiles int64) {
	for _, run := range t.runs[s.first:][:s.count] {
		tiles += int64(run.count)
	}
	return tiles
}

func (t *tiler) cover(p *sparse.Pattern) {
	p.Cover(func(part *sparse.Part, sample, top, rows int) {
		for row := 0; row < rows; row += tileSize {
			s := strip{first: int64(len(t.runs)), sample: int64(sample), row: int32(top + row), rows: int32(min(tileSize, rows-row))}
			if part != nil {
				s.diagonal = int64(row) + int64(part.Offset()) + int64(part.Left)
				t.addTiles(&s, part, row)
			}
			t.strips = append(t.strips, s)
		}
	})
}

// addTiles starts each tile at the first column that one of the strip's rows still has.
func (t *tiler) addTiles(s *strip, part *sparse.Part, top int) {
	rows := make([][]sparse.Span, s.rows)
	for i := range rows {
		rows[i] = part.Side().Spans().Row(top + i)
	}
	for from, found := nextColumn(rows, 0); found; from, found = nextColumn(rows, from+tileSize) {
		var mask tileMask
		for i, spans := range rows {
			mask[i] = columnBits(spans, from)
		}
		number, known := t.numbers[mask]
		if !known {
			number = int32(len(t.masks))
			t.numbers[mask], t.masks = number, append(t.masks, mask)
		}
		if s.count > 0 {
			if last := &t.runs[len(t.runs)-1]; last.mask == number && int(last.col)+int(last.count)*tileSize == part.Left+from {
				last.count++
				continue
			}
		}
		t.runs = append(t.runs, tileRun{col: int32(part.Left + from), count: 1, mask: number})
		s.count++
	}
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
