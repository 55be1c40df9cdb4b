package softmax

import (
	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/cpu/plan"
	"github.com/kgen/kgen/runtime/internal/ints"
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/schedule"
	"github.com/kgen/kgen/runtime/internal/sparse"
	"github.com/kgen/kgen/runtime/internal/stage"
)

// Rows that are too short to fill vectors go through kernels of the Braided form.

const braidedReason = "the rows are short, so it takes runs of them side by side, with no branch at a row's end"

// braidShape returns the braids that a kernel takes, if an entry holds so many heads.
func braidShape(v *abi.Variant, heads int) schedule.BraidShape {
	vector := v.Geometry.WithDefaults().VectorBytes
	return schedule.BraidShape{Strands: vector / (heads * v.In.Compute().Size()), LeastSteps: vector / 4}
}

// braidedFor returns a kernel of the Braided form for the work of another, if there is one whose braids suit the rows.
func braidedFor(b *plan.Builder, general *abi.Variant, heads int, suit func(schedule.BraidShape) bool) *abi.Variant {
	key := general.Key
	if key.Form&^abi.Inner != 0 {
		return nil
	}
	key.Form = abi.Braided
	return b.Select.Shortcut(key, heads, general, func(v *abi.Variant) bool {
		return v.Geometry.WithDefaults().VectorBytes%(heads*b.Compute.Size()) == 0 && suit(braidShape(v, heads))
	})
}

// Braided is a kernel of the Braided form, and the braids of each of a pattern's row blocks for it.
type Braided struct {
	Kernel  *abi.Variant
	Strands int
	blocks  []schedule.Braids
}

// BraidedFor finds a kernel that can stand in for a general one on the short rows of a pattern, with at least so many strands.
func BraidedFor(b *plan.Builder, general *abi.Variant, heads int, p *sparse.Pattern, leastStrands int) (found Braided) {
	found.Kernel = braidedFor(b, general, heads, func(shape schedule.BraidShape) bool {
		if b.Call.With(op.OptOnce) || shape.Strands < leastStrands || !schedule.BraidingOf(p, shape).Common {
			return false
		}
		found.Strands, found.blocks = shape.Strands, schedule.BraidingOf(p, shape).Blocks
		return true
	})
	return found
}

// Of returns the braids of a block, or nil if it has none.
func (b *Braided) Of(block int) *schedule.Braids {
	if b.Kernel == nil || b.blocks[block].Strands == nil {
		return nil
	}
	return &b.blocks[block]
}

// braidedForLines finds a kernel for short dense lines, if they follow one another with no gap and need no staging.
func braidedForLines(b *plan.Builder, l *layout, entries, lines stage.Axis) *abi.Variant {
	if forced := b.Select.Forced; l.accumulate || forced != nil && forced.Form != abi.Braided {
		return nil
	}
	for slot, operand := range l.operands {
		if size := operand.Type.Size(); operand.Present() && (entries.Stride[slot] != size || lines.Stride[slot] != entries.Size*size) {
			return nil
		}
	}
	general := b.Select.Suiting(l.key, entries.Size, nil)
	if general == nil {
		return nil
	}
	return braidedFor(b, general, 1, func(shape schedule.BraidShape) bool {
		return 2*entries.Size < 5*shape.Strands && entries.Size%shape.Strands != 0 && lines.Size >= shape.Strands*shape.LeastSteps
	})
}

// braidLines makes braids of a tile's lines, if it has enough for one. Their strands are equally many lines.
func braidLines(w *stage.Worker, t *tile, kernel *abi.Variant) bool {
	shape := braidShape(kernel, 1)
	strands := shape.Strands
	count := ints.CeilDiv(t.lines*t.entries, strands*schedule.StrandLength)
	each := ints.CeilDiv(t.lines, count*strands) // lines in a strand
	if t.lines/count < each || each*t.entries < shape.LeastSteps {
		return false
	}
	t.kernel, t.strands, t.longest, t.rows = kernel, strands, each*t.entries, stage.Take[abi.Row](w, count*strands)
	t.starts, t.ahead = stage.Zeroed[uint8](w, count*(t.longest+1)*strands), t.lines*t.entries
	for braid := range count {
		top, end := braid*t.lines/count, (braid+1)*t.lines/count
		for strand := range strands {
			t.rows[braid*strands+strand] = abi.Row{First: int32(min(top+strand*each, end-each) * t.entries), Count: int32(t.longest)}
		}
	}
	// A braid's starts repeat with each line, and all braids have the same.
	first := t.starts[:(t.longest+1)*strands]
	stage.Fill(first[:strands], schedule.RowStart)
	stage.Repeat(first, t.entries*strands)
	stage.Repeat(t.starts, len(first))
	return true
}
