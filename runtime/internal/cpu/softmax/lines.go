package softmax

import (
	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/cpu/plan"
	"github.com/kgen/kgen/runtime/internal/dispatch"
	"github.com/kgen/kgen/runtime/internal/ints"
	"github.com/kgen/kgen/runtime/internal/stage"
)

const (
	// A longer line goes in pieces, which the workers share, at the price of a second exp.
	longestRow   = 1 << 16
	longestInner = 1 << 11
	// The workers can share several lines too, so n of them stay whole up to n·longestRow, for an n of at most this.
	mostWholeLines = 4
)

// denseLines runs tiles of the lines of a dense tensor, by the kernel that suits each.
type denseLines struct {
	layout
	entries                  stage.Split
	general                  *abi.Variant
	ranged, braided, spanned *abi.Variant // shortcuts past it, if any
	mask                     mask
	blank                    stage.Scalar
}

// selectGeneral cuts a line of more than longest entries in pieces, and selects the kernel for them. It returns the reason, which is by default the given one.
func (d *denseLines) selectGeneral(b *plan.Builder, entries stage.Axis, longest, piece, width int, reason string) string {
	if forced := b.Select.Forced; forced != nil && forced.Form&abi.Stats != 0 {
		longest = piece
	}
	if d.blank, d.entry, d.entries = d.leftOut(), entries.Stride, entries.Split(longest); d.entries.Count > 1 {
		d.entries, d.general = entries.Split(piece), b.Select.Best(d.piecesKey(), dispatch.AnyWidth)
		return "cuts long rows in pieces, and joins their sums in order"
	}
	d.general = b.Select.Nearest(d.key, width)
	return reason
}

// selectForRows is selectGeneral for a kernel that takes one of some lines after another.
func (d *denseLines) selectForRows(b *plan.Builder, entries stage.Axis, lines int) string {
	longest, width, reason := longestRow*min(max(1, lines), mostWholeLines), entries.Size, "takes each row as vectors"
	if d.mask.pattern != nil {
		width, reason = dispatch.AnyWidth, "takes the ranges that the mask keeps of each row"
	}
	b.TaskScratch(slots, min(entries.Size, longest))
	return d.selectGeneral(b, entries, longest, longestRow/2, width, reason)
}

// linesAhead returns how far a kernel should prefetch: past the rows that it takes together, which a mask may have made short.
func (d *denseLines) linesAhead(entries int) int {
	const elements, bundled = 1024, 4
	if d.mask.pattern != nil {
		return max(ints.CeilDiv(elements, entries), bundled)
	}
	return ints.CeilDiv(elements, entries)
}

// runLines runs a tile at some offsets, whose entries start at the given one of their lines.
func (d *denseLines) runLines(w *stage.Worker, t *tile, o *stage.Offsets, start int) {
	if size := d.operands[slotX].Type.Size(); d.inner() {
		t.ahead = 256 / size
	} else if t.entries <= plan.TileElements/4 {
		t.ahead = d.line[slotX] / size * d.linesAhead(t.entries)
	}
	t.kernel, t.longest, t.rows = d.general, t.entries, stage.Take[abi.Row](w, t.lines)
	switch {
	case d.ranged != nil && d.runPadded(w, t):
	case d.braided != nil && braidLines(w, t, d.braided):
		d.run(w, t)
	case d.mask.pattern != nil:
		d.runMasked(w, t, o, start)
	default:
		for i := range t.rows {
			t.rows[i] = abi.Row{Index: int32(i), Count: int32(t.entries)}
		}
		d.commit(w, t, d.run(w, t))
	}
}
