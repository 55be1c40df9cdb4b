package sparse

import (
	"cmp"
	"slices"
	"sort"

	"github.com/kgen/kgen/runtime/abi"
)

const (
	// BandStrips is how many strips of abi.Lanes rows share one copy of their columns' operands.
	BandStrips = 4
	// ChunkColumns is the most columns that are copied at a time.
	ChunkColumns = 128
	// Attention edge by edge costs about three times a slot of a tile.
	leastBandFill = 0.33
	// A gap of up to this many columns is cheaper to compute than to skip.
	bridgedGap = 8
	// A row adds its chunks one after another. Longer rows go edge by edge, whose sums are blocked.
	mostChunks = 2048
)

// Bands is all rows of a pattern, cut into the tiles of attention. Empty tiles are left out.
type Bands struct {
	// All is empty unless the tiles are well filled, and every row has its columns in order.
	All []Band
}

// Band is some strips of one part, or of none.
type Band struct {
	Part              *Part
	Side              *Side
	Sample, Top, Rows int
	Chunks            []Chunk
}

// Chunk is a range of a band's columns, and what each strip needs of it.
type Chunk struct {
	From, Count int32
	Tiles       [BandStrips]Tile
}

// Tile is the columns of a chunk from Skip on. It is Cut if one of its rows lacks one of them.
type Tile struct {
	Skip, Count uint8
	Cut         bool
}

// Within returns the spans that may reach into the columns from from to end-1.
func Within(spans []Span, from, end int) []Span {
	if len(spans) == 1 { // as in most masks; the caller clips it
		return spans
	}
	spans = spans[sort.Search(len(spans), func(i int) bool { return spans[i].Last() >= from }):]
	return spans[:sort.Search(len(spans), func(i int) bool { return int(spans[i].From) >= end })]
}

// Bands returns the pattern's bands.
func (p *Pattern) Bands() *Bands {
	return p.bands.get(func() *Bands {
		b := bander{room: float64(p.Edges) / leastBandFill}
		if p.Edges < bridgedGap*p.Samples()*p.Rows/2 {
			return &Bands{}
		}
		if p.Cover(b.add); b.room < 0 {
			return &Bands{}
		}
		return &Bands{b.all}
	})
}

type bander struct {
	all    []Band
	room   float64 // the slots that tiles may still take
	ranges [][2]int
}

func (b *bander) add(part *Part, sample, top, rows int) {
	for row := 0; row < rows && b.room >= 0; row += BandStrips * abi.Lanes {
		band := Band{Part: part, Sample: sample, Top: top + row, Rows: min(BandStrips*abi.Lanes, rows-row)}
		if part != nil {
			if band.Side = part.Side(); band.Side.Rule == nil && !ordered(band.Side, row, band.Rows) {
				b.room = -1
				return
			}
			if b.chunk(&band, band.Side.Spans(), row); len(band.Chunks) > mostChunks {
				b.room = -1
			}
		}
		b.all = append(b.all, band)
	}
}

func ordered(side *Side, top, rows int) bool {
	for row := top; row < top+rows; row++ {
		if !ascending(side.Col[side.Ptr[row]:side.Ptr[row+1]]) {
			return false
		}
	}
	return true
}

// chunk covers the band's columns with chunks.
func (b *bander) chunk(band *Band, spans *Spans, top int) {
	b.ranges = b.ranges[:0]
	for _, span := range spans.All[spans.Ptr[top]:spans.Ptr[top+band.Rows]] {
		b.ranges = append(b.ranges, [2]int{int(span.From), span.Last() + 1})
	}
	slices.SortFunc(b.ranges, func(x, y [2]int) int { return cmp.Compare(x[0], y[0]) })
	for i := 0; i < len(b.ranges); {
		from, end := b.ranges[i][0], b.ranges[i][1]
		for ; i < len(b.ranges) && b.ranges[i][0] <= end+bridgedGap; i++ {
			end = max(end, b.ranges[i][1])
		}
		for ; from < end && b.room >= 0; from += ChunkColumns {
			chunk := Chunk{From: int32(from), Count: int32(min(ChunkColumns, end-from))}
			for strip := 0; strip*abi.Lanes < band.Rows; strip++ {
				chunk.Tiles[strip] = tileOf(spans, top+strip*abi.Lanes, min(abi.Lanes, band.Rows-strip*abi.Lanes), from, from+int(chunk.Count))
				b.room -= abi.Lanes * float64(chunk.Tiles[strip].Count)
			}
			band.Chunks = append(band.Chunks, chunk)
		}
	}
}

func tileOf(spans *Spans, top, rows, from, end int) Tile {
	first, last, edges := end, from-1, 0
	for row := top; row < top+rows; row++ {
		for _, span := range Within(spans.Row(row), from, end) {
			if before, upTo := span.Below(from), span.Below(end); before < upTo {
				first, last, edges = min(first, span.At(before)), max(last, span.At(upTo-1)), edges+upTo-before
			}
		}
	}
	if edges == 0 {
		return Tile{}
	}
	return Tile{Skip: uint8(first - from), Count: uint8(last + 1 - first), Cut: edges < rows*(last+1-first)}
}
