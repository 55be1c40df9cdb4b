package cpu

import (
	"bytes"
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
)

// The commonest Keep is padding: the lines of a tile share it, and it keeps one range of them.
// Then the plain kernel takes that range, and the rest is never read.

// selectUnkept finds the kernel without Keep, if the lines share their Keep and all else can be used where it lies.
func (s *denseSoftmax[C]) selectUnkept() {
	if s.data[slotKeep] == nil || s.mask != nil || s.inner() || s.entries.count > 1 || s.lineStride[slotKeep] != 0 {
		return
	}
	for slot, data := range s.data {
		if data != nil && !s.direct(s.whole, slot) {
			return
		}
	}
	key := s.whole.Key
	if key.Form &^= abi.Keep; s.asked == "" {
		s.unkept, s.blank = s.shortcut(key, 0, s.whole, func() bool { return true }), s.uniform(s.nothing(), s.dtype[slotDst])
	}
}

// runPadded runs a tile, unless its Keep is more than one range.
func (s *denseSoftmax[C]) runPadded(w *worker, t *softmaxTile) bool {
	keep := unsafe.Slice((*byte)(t.data[slotKeep]), t.entries)
	first, count := len(keep)-len(bytes.TrimLeft(keep, "\x00")), len(keep)-bytes.Count(keep, []byte{0})
	if bytes.IndexByte(keep[first:first+count], 0) >= 0 {
		return false
	}
	for i := range t.rows {
		t.rows[i] = abi.Row{Index: int32(i), First: int32(first), Count: int32(count)}
	}
	t.kernel, t.stream = s.unkept, false
	s.runTile(w, t)
	s.blankAround(w, t, t.rows...)
	return true
}
