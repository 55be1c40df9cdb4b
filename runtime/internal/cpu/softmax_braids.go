package cpu

import (
	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/sparse"
)

// Rows that are too short to fill vectors go through kernels of the Braided form.

const braidedReason = "the rows are short, so it takes runs of them side by side, with no branch at a row's end"

// strandsFor returns how many strands a braid has, if an entry holds so many heads.
func (j *job) strandsFor(heads int) int { return abi.BraidBytes / (heads * j.compute.Size()) }

// braidScratch returns the bytes that a kernel needs for strands of so many steps.
func braidScratch(steps int) int { return 3 * abi.BraidBytes * steps }

// braidedFor returns a kernel of the Braided form for the work of another, if there is one and its strands suit the rows.
func (j *job) braidedFor(general *abi.Variant, heads int, suit func(strands int) bool) *abi.Variant {
	key, entryBytes := general.Key, heads*j.compute.Size()
	if key.Form&^abi.Inner != 0 || abi.BraidBytes%entryBytes != 0 {
		return nil
	}
	key.Form = abi.Braided
	return j.shortcut(key, heads, general, func() bool { return suit(j.strandsFor(heads)) })
}

// braidedForEdges is braidedFor the rows of a schedule.
func (j *job) braidedForEdges(general *abi.Variant, heads int, schedule *sparse.Schedule) *abi.Variant {
	return j.braidedFor(general, heads, func(strands int) bool { return !j.With(op.OptOnce) && schedule.Waves[0].Braids(strands).Common })
}

// selectBraided finds a kernel that can stand in for s.whole. A single strand pays only by going through memory in order.
func (s *sparseSoftmax[C]) selectBraided(schedule *sparse.Schedule) {
	s.braided = nil
	for slot, data := range s.data {
		if data != nil && s.direct(s.whole, slot) && s.entryStride[slot] != s.lanes.size*s.dtype[slot].Size() {
			return
		}
	}
	if s.strandsFor(s.lanes.size) > 1 || s.outgrowsCaches() || s.forced != nil {
		s.braided = s.braidedForEdges(s.whole, s.lanes.size, schedule)
	}
}

// selectBraided finds a kernel for short lines, if they follow one another with no gap and need no staging.
func (s *denseSoftmax[C]) selectBraided(entries, lines axis) {
	strands := s.strandsFor(1)
	if 2*entries.size >= 5*strands || entries.size%strands == 0 || lines.size < strands*abi.BraidSteps {
		return
	}
	if s.mask != nil || s.accumulate || s.forced != nil && s.forced.Form != abi.Braided {
		return
	}
	for slot, data := range s.data {
		if size := s.dtype[slot].Size(); data != nil && (entries.stride[slot] != size || lines.stride[slot] != entries.size*size) {
			return
		}
	}
	if general := s.find(s.key, entries.size); general != nil {
		s.braided = s.braidedFor(general, 1, func(int) bool { return true })
	}
}

// braid makes braids of a tile's lines, if it has enough for one. Their strands are equally many lines.
func (s *denseSoftmax[C]) braid(w *worker, t *softmaxTile) bool {
	strands := s.strandsFor(1)
	count := ceilDiv(t.lines*t.entries, strands*sparse.StrandLength)
	each := ceilDiv(t.lines, count*strands) // lines in a strand
	if t.lines/count < each || each*t.entries < abi.BraidSteps {
		return false
	}
	t.kernel, t.longest, t.rows = s.braided, each*t.entries, take[abi.Row](&w.arena, count*strands)
	t.starts = take[uint8](&w.arena, count*(t.longest+1)*strands)
	clear(t.starts)
	for braid := range count {
		top, end := braid*t.lines/count, (braid+1)*t.lines/count
		for strand := range strands {
			t.rows[braid*strands+strand] = abi.Row{First: int32(min(top+strand*each, end-each) * t.entries), Count: int32(t.longest)}
		}
		for line := range each + 1 {
			fill(t.starts[(braid*(t.longest+1)+line*t.entries)*strands:][:strands], sparse.RowStart)
		}
	}
	t.ahead = t.lines * t.entries
	return true
}
