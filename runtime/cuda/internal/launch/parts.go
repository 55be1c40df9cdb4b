package launch

import (
	"unsafe"

	"github.com/kgen/kgen/runtime/cuda/internal/driver"
	"github.com/kgen/kgen/runtime/internal/sparse"
)

// parts is a pattern's indices on the device. The table has the pattern's own parts, then an empty
// one for each sample, and then one for the padding of each part that has any.
type parts struct {
	table   driver.Pointer
	spans   []driver.Pointer // of each part that is a mask
	longest int64            // the most edges in a row
}

// An image is arrays that go to the device in one copy. One that many parts share goes once.
type image struct {
	words   []uint64
	offsets map[any]driver.Pointer // in bytes, from a word before the start so that none is 0
}

// place returns the offset of the array that key stands for, or 0 if it is empty.
func place[T any](im *image, key any, build func() []T) driver.Pointer {
	offset, known := im.offsets[key]
	if known {
		return offset
	}
	if items := build(); len(items) > 0 {
		start := len(im.words)
		im.words = append(im.words, make([]uint64, divideUp(len(items)*int(unsafe.Sizeof(items[0])), wordSize))...)
		copy(unsafe.Slice((*T)(unsafe.Pointer(&im.words[start])), len(items)), items)
		offset = driver.Pointer(start+1) * wordSize
	}
	im.offsets[key] = offset
	return offset
}

const wordSize = 8

func placeSlice[T any](im *image, items *[]T) driver.Pointer {
	return place(im, items, func() []T { return *items })
}

// placeSpans adds the spans of a mask, each with its position.
func placeSpans(im *image, side *sparse.Side) driver.Pointer {
	if side.Rule == nil {
		return 0
	}
	return place(im, side, func() []span {
		spans, position := make([]span, len(side.Rule.All)), int64(0)
		for i, s := range side.Rule.All {
			spans[i] = span{first: position, from: s.From, count: s.Count, step: s.Step}
			position += int64(s.Count)
		}
		return spans
	})
}

func (j *job) uploadParts(r *resident, p *sparse.Pattern) *parts {
	im := &image{offsets: map[any]driver.Pointer{}}
	all := &parts{spans: make([]driver.Pointer, len(p.Parts))}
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

	base := upload(j, r, im.words)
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
	for row := range everyRow(p) {
		all.longest = max(all.longest, row.count())
	}
	if all.table = upload(j, r, table); j.err != nil {
		return nil
	}
	return all
}
