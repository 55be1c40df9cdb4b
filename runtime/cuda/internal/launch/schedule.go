package launch

import (
	"iter"
	"math/bits"
	"unsafe"

	"github.com/kgen/kgen/runtime/cuda/internal/driver"
	"github.com/kgen/kgen/runtime/internal/ints"
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/sparse"
)

// A schedule is a pattern's rows, with the hubs among them cut in pieces. Its patterns are ranges of one table.
type schedule struct {
	ofHubs      pattern // the pieces of hubs,
	rows        pattern // those and the whole rows,
	withPadding pattern // and then the padding too
	hubs        pattern
	indices     indices
	slots       int
}

// tasks returns how many there are with one for each head of each piece in each repeat.
func (p pattern) tasks(heads int64) int64 { return p.repeats * p.count * heads }

// summing yields the two launches of a sum over each row.
func (s schedule) summing() iter.Seq2[phase, pattern] {
	return func(yield func(phase, pattern) bool) { _ = yield(phasePieces, s.rows) && yield(phaseMerge, s.hubs) }
}

// edgeWriting returns the pieces for a kernel that writes edge values. Padding adds nothing to a gradient.
func (j *job) edgeWriting(s schedule) pattern {
	if j.call.With(op.OptAccumulate) {
		return s.rows
	}
	return s.withPadding
}

const (
	shortestCut = 256
	longestCut  = 1 << 30
	// enoughTasks fills any GPU. It is no property of the one at hand, lest the bits depend on that.
	enoughTasks = 16384
)

// balanced cuts rows only as far as sharing out the work needs, which also
// bounds the memory of the partial results.
func (j *job) balanced(p *sparse.Pattern, heads int64) schedule {
	share := float64(p.Edges) * float64(j.call.Repeat) * float64(heads) / enoughTasks
	return j.schedule(p, powerAbove(int64(min(max(share, shortestCut), longestCut))))
}

// schedule returns that of p in which a piece has limit edges at most.
func (j *job) schedule(p *sparse.Pattern, limit int64) schedule {
	all := cached(j, p, "parts", func(r *resident) parts { return j.uploadParts(r, p) })
	limit = min(limit, all.longest) // all that cut nothing are the same
	s := cached(j, p, limit, func(r *resident) schedule { return j.uploadSchedule(r, p, &all, limit) })
	for _, pieces := range []*pattern{&s.ofHubs, &s.rows, &s.withPadding, &s.hubs} {
		pieces.repeats = int64(j.call.Repeat)
	}
	return s
}

// uploadSchedule lays out the pieces of hubs, the whole rows, the padding and the hubs.
//
// The threads of a warp finish together if their rows are about as long, so whole rows are counting-sorted
// by the power of 2 of their length. Within a class they keep their order, and with it the columns that neighbours share.
func (j *job) uploadSchedule(r *resident, p *sparse.Pattern, all *parts, limit int64) schedule {
	class := func(r row) int { return bits.LeadingZeros32(uint32(r.count)) }
	var next [33]int // the size of each class, and then the place of its next row
	slots, hubs, padding := 0, 0, 0
	eachRow(p, func(row row) {
		if row.count <= limit {
			next[class(row)]++
		} else {
			slots, hubs = slots+int(ints.CeilDiv(row.count, limit)), hubs+1
		}
	})
	rows := slots
	for i, size := range next {
		next[i], rows = rows, rows+size
	}
	for i := range p.Parts {
		padding += ints.CeilDiv(len(p.Parts[i].Leaf.Padding), paddingPiece)
	}
	table, slot := appendPadding(allocate[piece]("rows and pieces of rows", rows+padding+hubs)[:rows], p), 0
	eachRow(p, func(row row) {
		if row.count <= limit {
			table[next[class(row)]] = all.pieceOf(row, 0, row.count)
			next[class(row)]++
			return
		}
		table = append(table, piece{first: int64(slot), part: int32(row.part), row: int32(row.index), count: int32(ints.CeilDiv(row.count, limit)), slot: -1})
		for done := int64(0); done < row.count; done, slot = done+limit, slot+1 {
			table[slot] = all.pieceOf(row, done, min(limit, row.count-done))
			table[slot].slot = int32(slot)
		}
	})

	base := upload(j, r, table)
	of := func(first, count int) pattern {
		return pattern{parts: all.table, pieces: base + driver.Pointer(first)*pieceSize, count: int64(count), edges: int64(p.Edges)}
	}
	return schedule{ofHubs: of(0, slots), rows: of(0, rows), withPadding: of(0, rows+padding), hubs: of(rows+padding, hubs), indices: all.indices, slots: slots}
}

const (
	pieceSize = driver.Pointer(unsafe.Sizeof(piece{}))
	spanSize  = driver.Pointer(unsafe.Sizeof(span{}))
)

// pieceOf returns count edges of a row, after the first skip.
func (all *parts) pieceOf(r row, skip, count int64) piece {
	if r.side == nil {
		return piece{part: int32(len(all.spans) + r.sample), row: int32(r.index), slot: -1}
	}
	p := piece{first: r.side.Ptr[r.within] + skip, part: int32(r.part), row: int32(r.index), count: int32(count), slot: -1}
	if rule := r.side.Rule; rule != nil && count > 0 {
		held := rule.Ptr[r.within]
		for ; skip >= int64(rule.All[held].Count); held++ {
			skip -= int64(rule.All[held].Count)
		}
		p.span = all.spans[r.part] + driver.Pointer(held)*spanSize
	}
	return p
}

// paddingPiece is the most edges in a piece of padding.
const paddingPiece = 64

func appendPadding(table []piece, p *sparse.Pattern) []piece {
	part := int32(len(p.Parts) + p.Samples())
	for _, own := range p.Parts {
		count := len(own.Leaf.Padding)
		for first := 0; first < count; first += paddingPiece {
			table = append(table, piece{first: int64(first), part: part, row: -1, count: int32(min(paddingPiece, count-first)), slot: -1})
		}
		part += int32(flag(count > 0))
	}
	return table
}
