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
	// Phases lists the bands so that no two in a phase share a column. It is empty if that takes very many.
	Phases [][]int
}

// Band is some strips of one part, or of none.
type Band struct {
	Part              *Part
	Side              *Side
	Sample, Top, Rows int
	Chunks            []Chunk
}

// stripGrain is the lanes of a vector of f32.
const stripGrain = 8

// StripLanes returns the lanes that a kernel computes for a strip of some rows.
func StripLanes(rows int) int { return (rows + stripGrain - 1) / stripGrain * stripGrain }

// Strips returns how many strips the band has.
func (b *Band) Strips() int { return (b.Rows + abi.Lanes - 1) / abi.Lanes }

// Strip returns the rows of a strip, counted from Top. They are shared out evenly, since a strip of one vector would wait for its FMAs.
func (b *Band) Strip(index int) (first, rows int) {
	for i, strips := 0, b.Strips(); i <= index; i++ {
		first += rows
		rows = min(StripLanes((b.Rows-first-1)/(strips-i)+1), b.Rows-first)
	}
	return first, rows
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
		return &Bands{b.all, phases(b.all)}
	})
}

type bander struct {
	all    []Band
	room   float64 // the slots that tiles may still take
	ranges [][2]int
}

func (b *bander) add(part *Part, sample, top, rows int) {
	for row := 0; row < rows && b.room >= 0; row += b.all[len(b.all)-1].Rows {
		band := Band{Part: part, Sample: sample, Top: top + row, Rows: min(BandStrips*abi.Lanes, rows-row)}
		if part != nil {
			if band.Side = part.Side(); band.Side.Rule == nil && !ordered(band.Side, row, band.Rows) {
				b.room = -1
				return
			}
			band.Rows = rowsToBreak(band.Side.Spans(), row, band.Rows, rows)
			if b.chunk(&band, band.Side.Spans(), row); len(band.Chunks) > mostChunks {
				b.room = -1
			}
		}
		b.all = append(b.all, band)
	}
}

// rowsToBreak returns how many rows from top on come before the first break, or most. At a break
// the columns change wholesale, as between blocks or documents. A strip across it would compute both sides' columns.
func rowsToBreak(spans *Spans, top, most, height int) int {
	continues := func(row int) bool { return row >= height || alike(spans.Row(row-1), spans.Row(row)) }
	for rows := 2 * stripGrain; rows < most; rows++ {
		if row := top + rows; !continues(row) && continues(row-1) && continues(row+1) {
			return rows
		}
	}
	return most
}

// alike reports whether two rows' spans cover mostly the same stretches of columns.
func alike(a, b []Span) bool {
	covered, shared := 0, 0
	for _, spans := range [...][]Span{a, b} {
		for _, span := range spans {
			covered += span.Last() + 1 - int(span.From)
		}
	}
	for len(a) > 0 && len(b) > 0 {
		if shared += max(0, min(a[0].Last(), b[0].Last())+1-int(max(a[0].From, b[0].From))); a[0].Last() > b[0].Last() {
			a, b = b, a
		}
		a = a[1:]
	}
	return shared >= covered/2*3/4-bridgedGap // three quarters of their mean, less a margin for short rows
}

// phases puts each band in the first phase whose columns so far it stays clear of.
func phases(bands []Band) (all [][]int) {
	const mostPhases = 1024
	type hull struct {
		part      *Part
		from, end int32
	}
	var taken []hull
	for i := range bands {
		own := hull{part: bands[i].Part}
		if chunks := bands[i].Chunks; len(chunks) > 0 {
			own.from, own.end = chunks[0].From, chunks[len(chunks)-1].From+chunks[len(chunks)-1].Count
		}
		phase := slices.IndexFunc(taken, func(h hull) bool { return h.part != own.part || h.end <= own.from || own.end <= h.from })
		switch {
		case phase < 0 && len(all) == mostPhases:
			return nil
		case phase < 0:
			phase, all, taken = len(all), append(all, nil), append(taken, own)
		case own.end == 0:
		case taken[phase].part != own.part: // parts share no column
			taken[phase] = own
		default:
			taken[phase].from, taken[phase].end = min(taken[phase].from, own.from), max(taken[phase].end, own.end)
		}
		all[phase] = append(all[phase], i)
	}
	return all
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
			for strip := range band.Strips() {
				first, rows := band.Strip(strip)
				chunk.Tiles[strip] = tileOf(spans, top+first, rows, from, from+int(chunk.Count))
				b.room -= float64(max(StripLanes(rows), 2*stripGrain)) * float64(chunk.Tiles[strip].Count)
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
