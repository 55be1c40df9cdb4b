package cpu

import (
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/sparse"
)

// A mask's coordinates ride in offsets as if they were operands, with a stride of 1 along their axes.
const (
	slotSample = slots + iota
	slotRow
	slotCol
)

// masking is a dense softmax's mask, turned so that a line is one of its rows.
type masking struct {
	mask *sparse.Pattern
	// crossing says that the lines cross the mask's plane, so each is kept or left out whole.
	crossing bool
	// sampled says that the entries of a line are the mask's samples.
	sampled bool
	blank   plane
}

// eachOtherAxis sets up the mask, and visits the axes other than the softmax's own.
func (s *denseSoftmax[C]) eachOtherAxis(visit func(i int, a axis)) {
	rank := s.Views[s.roles[slotX]].Rank
	rowAxis, colAxis := rank-2, rank-1
	if s.mask = s.Pattern; s.mask != nil {
		s.crossing, s.sampled = s.Axis < rowAxis, s.mask.Batched && s.Axis == 0
		s.blank = s.uniform(s.nothing(), s.dtype[slotDst])
		if s.Axis == rowAxis {
			s.mask, rowAxis, colAxis = s.mask.T(), colAxis, rowAxis
		}
	}
	for i := range rank {
		a := s.axis(i)
		switch {
		case i == s.Axis:
			continue
		case s.mask == nil:
		case i == rowAxis:
			a.stride[slotRow] = 1
		case i == colAxis:
			a.stride[slotCol] = 1
		case i == 0 && s.mask.Batched:
			a.stride[slotSample] = 1
		}
		visit(i, a)
	}
}

// A maskCursor is a place in a mask. It remembers the part that it is in.
type maskCursor struct {
	*masking
	sample, row, col int
	part             *sparse.Part
	partRows         int
	spans            *sparse.Spans
}

// spansOf returns the columns of the cursor's row in a sample, counted from left.
func (m *maskCursor) spansOf(sample int) (spans []sparse.Span, left int) {
	if p := m.part; p == nil || p.Sample != sample || uint(m.row-p.Top) >= uint(m.partRows) {
		if m.part = m.mask.PartAt(sample, m.row); m.part == nil {
			return nil, 0
		}
		m.partRows, _ = m.part.Size()
		m.spans = m.part.Side().Spans()
	}
	return m.spans.Row(m.row - m.part.Top), m.part.Left
}

func (m *maskCursor) holds(sample int) bool {
	spans, left := m.spansOf(sample)
	return sparse.Rank(spans, m.col-left) != sparse.Rank(spans, m.col-left+1)
}

// leadingRanges describes the rows from the cursor on, as long as each keeps one range. Most masks' rows all do.
func (m *maskCursor) leadingRanges(sample int, rows []abi.Row) []abi.Row {
	if m.spansOf(sample); m.part == nil {
		return rows[:0]
	}
	ptr, left := m.spans.Ptr[m.row-m.part.Top:], int32(m.part.Left)
	for i := range rows {
		if i+1 == len(ptr) || ptr[i+1] != ptr[i]+1 || m.spans.All[ptr[i]].Step != 1 {
			return rows[:i]
		}
		span := &m.spans.All[ptr[i]]
		rows[i] = abi.Row{Index: int32(i), First: left + span.From, Count: span.Count}
	}
	return rows
}

// kept returns which of a line's entries from start on the mask keeps, counted from start:
// a range, or if they are scattered an index of count entries.
func (m *maskCursor) kept(w *worker, start, entries int) (first, count int, index []int64) {
	switch {
	case m.sampled:
		index = take[int64](&w.arena, entries)[:0]
		for i := range entries {
			if m.holds(start + i) {
				index = append(index, int64(i))
			}
		}
		return 0, len(index), index
	case m.crossing && m.holds(m.sample):
		return 0, entries, nil
	case m.crossing:
		return 0, 0, nil
	}
	spans, left := m.spansOf(m.sample)
	if start -= left; len(spans) == 0 {
		return 0, 0, nil
	}
	if span := spans[0]; len(spans) == 1 && span.Step == 1 {
		from, to := max(int(span.From)-start, 0), min(span.Last()+1-start, entries)
		if from >= to {
			return 0, 0, nil
		}
		return from, to - from, nil
	}
	index = take[int64](&w.arena, entries)[:0]
	for _, span := range spans {
		for i, end := span.Below(start), span.Below(start+entries); i < end; i++ {
			index = append(index, int64(span.At(i)-start))
		}
	}
	return 0, len(index), index
}

// runMasked gives the kernel only what the mask keeps. Ranges of operands that it can take
// where they lie go in one call; anything else is gathered line by line.
func (s *denseSoftmax[C]) runMasked(w *worker, t *softmaxTile, o offsets, start int) {
	together := t.stats == nil
	for slot, data := range t.data {
		together = together && (data == nil || s.direct(s.whole, slot))
	}
	ranges, at := t.rows[:0], maskCursor{masking: &s.masking, row: o[slotRow]}
	if together && !s.crossing && s.lineStride[slotRow] == 1 {
		ranges = at.leadingRanges(o[slotSample], t.rows)
	}
	for line, before := len(ranges), w.mark; line < t.lines; line, w.mark = line+1, before {
		at.sample, at.row, at.col = o[slotSample]+line*s.lineStride[slotSample], o[slotRow]+line*s.lineStride[slotRow], o[slotCol]+line*s.lineStride[slotCol]
		if first, count, index := at.kept(w, start, t.entries); together && index == nil {
			ranges = append(ranges, abi.Row{Index: int32(line), First: int32(first), Count: int32(count)})
		} else {
			s.runGathered(w, t, line, first, count, index)
		}
	}
	if t.rows = ranges; len(ranges) > 0 {
		s.runTile(w, t)
	}
	s.blankAround(w, t, ranges...)
}

func (s *denseSoftmax[C]) runGathered(w *worker, t *softmaxTile, line, first, count int, index []int64) {
	kept := *t
	kept.lines, kept.entries, kept.index, kept.rows = 1, count, index, take[abi.Row](&w.arena, 1)
	kept.rows[0] = abi.Row{Count: int32(count)}
	for slot, data := range t.data {
		if data != nil {
			kept.data[slot] = unsafe.Add(data, line*s.lineStride[slot]+first*s.entryStride[slot])
		}
	}
	staged := s.runTile(w, &kept)
	if index != nil {
		count = 0 // the result is still in scratch, so all of the line can be blanked
	}
	s.blankAround(w, t, abi.Row{Index: int32(line), First: int32(first), Count: int32(count)})
	s.commitTile(w, &kept, staged)
}

// blankAround writes the result of the entries that lie outside a range of each of some lines.
func (s *denseSoftmax[C]) blankAround(w *worker, t *softmaxTile, ranges ...abi.Row) {
	if s.accumulate || t.phase == abi.Measure {
		return
	}
	step := s.entryStride[slotDst]
	zeroBytes := step == s.dtype[slotDst].Size() && s.nothing() == zero
	for _, kept := range ranges {
		start, first, end := unsafe.Add(t.data[slotDst], int(kept.Index)*s.lineStride[slotDst]), int(kept.First), int(kept.First+kept.Count)
		if zeroBytes {
			line := unsafe.Slice((*byte)(start), t.entries*step)
			clear(line[:first*step])
			clear(line[end*step:])
			continue
		}
		for _, gap := range [...][2]int{{0, first}, {end, t.entries}} {
			if gap[0] < gap[1] {
				w.copyBits(plane{data: unsafe.Add(start, gap[0]*step), dtype: s.dtype[slotDst], step: step}, s.blank, 1, gap[1]-gap[0])
			}
		}
	}
}
