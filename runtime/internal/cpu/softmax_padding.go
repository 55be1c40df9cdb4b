package cpu

import (
	"bytes"
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
)

// The commonest Keep is padding: the lines of a tile share it, and it keeps one range of them.
// Then the plain kernel takes that range, and the rest is never read.

// selectRanged finds the kernel without Keep, if the lines share theirs, the first is a range, and all can be used where it lies.
func (s *denseSoftmax[C]) selectRanged() {
	if s.data[slotKeep] == nil || s.mask != nil || s.inner() || s.entries.count > 1 || s.lineStride[slotKeep] != 0 {
		return
	}
	for slot, data := range s.data {
		if data != nil && !s.direct(s.whole, slot) {
			return
		}
	}
	key := s.whole.Key
	key.Form &^= abi.Keep
	s.ranged = s.shortcut(key, 0, s.whole, func() bool {
		_, _, isRange := keptRange(s.data[slotKeep], s.entries.size)
		return isRange
	})
	if s.ranged != nil {
		s.blank = s.uniform(s.nothing(), s.dtype[slotDst])
		s.choseInstead(s.ranged, s.whole, "the rows share one range of kept entries, so it takes just that")
	}
}

func keptRange(bools unsafe.Pointer, entries int) (first, count int, isRange bool) {
	keep := unsafe.Slice((*byte)(bools), entries)
	first, count = entries-len(bytes.TrimLeft(keep, "\x00")), entries-bytes.Count(keep, []byte{0})
	return first, count, bytes.IndexByte(keep[first:first+count], 0) < 0
}

// runPadded runs a tile, unless its Keep is more than one range.
func (s *denseSoftmax[C]) runPadded(w *worker, t *softmaxTile) bool {
	first, count, isRange := keptRange(t.data[slotKeep], t.entries)
	if !isRange {
		return false
	}
	for i := range t.rows {
		t.rows[i] = abi.Row{Index: int32(i), First: int32(first), Count: int32(count)}
	}
	t.kernel, t.stream = s.ranged, false
	s.runTile(w, t)
	s.blankAround(w, t, t.rows...)
	return true
}
