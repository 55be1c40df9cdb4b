package softmax

import (
	"bytes"
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/cpu/plan"
	"github.com/kgen/kgen/runtime/internal/dispatch"
	"github.com/kgen/kgen/runtime/internal/stage"
	"github.com/kgen/kgen/runtime/internal/view"
)

// The commonest Keep is padding: the lines of a tile share it, and it keeps one range of them.
// Then the plain kernel takes that range, and the rest is never read.

// selectRanged finds the kernel without Keep, if the lines share theirs and all can be used where it lies.
// Each tile sees for itself whether its Keep is a range. The first line decides only what is reported.
func (d *denseLines) selectRanged(b *plan.Builder, keep *view.View) {
	if !keep.Present() || d.mask.pattern != nil || d.inner() || d.entries.Count > 1 || d.line[slotKeep] != 0 || !d.allDirect(d.general) {
		return
	}
	key := d.general.Key
	key.Form &^= abi.Keep
	d.ranged = b.Select.Shortcut(key, dispatch.AnyWidth, d.general, nil)
	if _, _, isRange := keptRange(keep.Data, d.entries.Size); isRange {
		b.Select.UseMain(d.ranged, "the rows share one range of kept entries, so it takes just that")
	}
}

func keptRange(bools unsafe.Pointer, entries int) (first, count int, isRange bool) {
	keep := unsafe.Slice((*byte)(bools), entries)
	first, count = entries-len(bytes.TrimLeft(keep, "\x00")), entries-bytes.Count(keep, []byte{0})
	return first, count, bytes.IndexByte(keep[first:first+count], 0) < 0
}

// runPadded runs a tile, unless its Keep is more than one range.
func (d *denseLines) runPadded(w *stage.Worker, t *tile) bool {
	first, count, isRange := keptRange(t.data[slotKeep], t.entries)
	if !isRange {
		return false
	}
	for i := range t.rows {
		t.rows[i] = abi.Row{Index: int32(i), First: int32(first), Count: int32(count)}
	}
	t.kernel, t.stream = d.ranged, false
	d.run(w, t)
	d.blankAround(w, t, t.rows...)
	return true
}
