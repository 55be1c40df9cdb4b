package launch

import (
	"slices"
	"unsafe"

	"github.com/kgen/kgen/runtime/cuda/internal/driver"
	"github.com/kgen/kgen/runtime/internal/ints"
	"github.com/kgen/kgen/runtime/internal/memory"
	"github.com/kgen/kgen/runtime/internal/sparse"
)

// parts is a pattern's indices on the device. The table has the pattern's own parts, then an empty
// one for each sample, and then one for the padding of each part that has any.
type parts struct {
	table   driver.Pointer
	spans   []driver.Pointer // of each part that is a mask
	indices indices
	longest int64 // the most edges in a row
}

// An image is arrays that go to the device in one copy. One that many parts share goes once.
// All are placed, and so the size is known, before any is written.
type image struct {
	words   int
	offsets map[any]driver.Pointer // in bytes, from a word before the start so that none is 0
	writers []func(words []uint64)
}

const wordSize = 8

// place returns the offset of the array that key stands for, or 0 if it is empty.
func place[T any](im *image, key any, count int, fill func([]T)) driver.Pointer {
	if _, known := im.offsets[key]; !known && count > 0 {
		start := im.words
		im.words += ints.CeilDiv(count*int(unsafe.Sizeof(*new(T))), wordSize)
		im.offsets[key] = driver.Pointer(start+1) * wordSize
		im.writers = append(im.writers, func(words []uint64) { fill(unsafe.Slice((*T)(unsafe.Pointer(&words[start])), count)) })
	}
	return im.offsets[key]
}

func placeSlice[T any](im *image, items *[]T) driver.Pointer {
	return place(im, items, len(*items), func(room []T) { copy(room, *items) })
}

// placeSpans adds the spans of a mask, each with its position.
func placeSpans(im *image, side *sparse.Side) driver.Pointer {
	if side.Rule == nil {
		return 0
	}
	return place(im, side, len(side.Rule.All), func(spans []span) {
		position := int64(0)
		for i, s := range side.Rule.All {
			spans[i] = span{first: position, from: s.From, count: s.Count, step: s.Step}
			position += int64(s.Count)
		}
	})
}

func (j *job) uploadParts(r *resident, p *sparse.Pattern) parts {
	memory.Need("parts and samples", 2*len(p.Parts)+p.Samples(), int(unsafe.Sizeof(part{})))
	im := &image{offsets: map[any]driver.Pointer{}}
	all := parts{spans: make([]driver.Pointer, len(p.Parts))}
	var table, padding []part
	for i := range p.Parts {
		own, side := &p.Parts[i], p.Parts[i].Side()
		entry := part{
			col: placeSlice(im, &side.Col), edge: placeSlice(im, &side.Edge), firstEdge: int64(own.FirstEdge),
			offset: int64(own.Offset()), sample: int64(own.Sample), top: int64(own.Top), left: int64(own.Left),
		}
		if side.Original != nil {
			entry.originalRows, entry.original = placeSlice(im, &side.Original.Rule.Ptr), placeSpans(im, side.Original)
		}
		table, all.spans[i] = append(table, entry), placeSpans(im, side)
		if len(own.Leaf.Padding) > 0 {
			padding = append(padding, part{edge: placeSlice(im, &own.Leaf.Padding), firstEdge: entry.firstEdge})
		}
	}
	for sample := range p.Samples() {
		table = append(table, part{sample: int64(sample)})
	}
	table = append(table, padding...)

	words := allocate[uint64]("words of indices", im.words)
	for _, write := range im.writers {
		write(words)
	}
	base := upload(j, r, words)
	relocate := func(offsets ...*driver.Pointer) {
		for _, offset := range offsets {
			if *offset != 0 {
				*offset += base - wordSize
			}
		}
	}
	for i := range table {
		relocate(&table[i].col, &table[i].edge, &table[i].originalRows, &table[i].original)
	}
	for i := range all.spans {
		relocate(&all.spans[i])
	}
	switch {
	case slices.ContainsFunc(p.Parts, func(own sparse.Part) bool { return own.Side().Rule != nil }):
	case len(p.Parts) == 1 && len(table) == 2 && table[0].top == 0 && table[0].left == 0: // the other is its sample's
		all.indices = indices{oneList, table[0].col, table[0].edge, table[0].offset}
	default:
		all.indices.format = lists
	}
	eachRow(p, func(row row) { all.longest = max(all.longest, row.count) })
	all.table = upload(j, r, table)
	return all
}
