package softmax

import (
	"math"
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/dispatch"
	"github.com/kgen/kgen/runtime/internal/stage"
	"github.com/kgen/kgen/runtime/internal/view"
)

// A layout is how the operands lie along the three axes of a tile: lines, the entries of a line, and with the Inner form lanes.
type layout struct {
	operands          [slots]stage.Buffer
	line, entry, lane stage.Offsets
	key               abi.Key
	compute           abi.Dtype
	scale             float64
	accumulate        bool
	// rowBits is the bits of all distances between the starts and ends of the result's rows, which tell how they are aligned.
	rowBits int
}

func (l *layout) inner() bool    { return l.key.Form&abi.Inner != 0 }
func (l *layout) gradient() bool { return l.key.Op == abi.OpSoftmaxGrad }

// piecesKey returns the key of the kernel for pieces of lines.
func (l *layout) piecesKey() abi.Key {
	return abi.Key{Op: l.key.Op, Form: l.key.Form | abi.Stats, In: l.compute, Out: l.compute}
}

// leftOut returns the result for an entry that is left out.
func (l *layout) leftOut() stage.Scalar {
	if l.key.Form&abi.Log != 0 && !l.gradient() {
		return stage.NewScalar(l.operands[slotDst].Type, float32(math.Inf(-1)))
	}
	return stage.NewScalar(l.operands[slotDst].Type, 0)
}

// sideBySide reports whether x's lines lie side by side along an axis, and not each in one run.
func sideBySide(entries, lanes stage.Axis) bool {
	return lanes.Size > 1 && lanes.Stride[slotX] < entries.Stride[slotX]
}

// outgrowsCaches reports whether a result is so large that its next reader will not find it even in the last cache.
func outgrowsCaches(dst *view.View) bool { return dst.Len()*dst.Type.Size() > 3*stage.StreamedBytes }

// rowBits returns a layout's rowBits, where each row of a result has a multiple of some elements.
func rowBits(dst *view.View, elements int) int {
	bits := elements * dst.Type.Size()
	for i, stride := range dst.Stride[:dst.Rank] {
		if stride > dst.Type.Size() && dst.Shape[i] > 1 {
			bits |= stride
		}
	}
	return bits
}

// A tile is the work of one kernel call.
type tile struct {
	kernel                *abi.Variant
	data                  [slots]unsafe.Pointer // nil where absent
	lines, entries, lanes int
	index                 []int64   // of the entries, if they are scattered; there is then one line
	rows                  []abi.Row // what the kernel walks
	longest               int       // of those
	ahead                 int
	stream                bool // if Dst is aligned, and not staged
	// A tile of pieces has stats: a maximum for each line and lane, and then as many sums.
	stats   unsafe.Pointer
	phase   abi.Phase
	starts  []uint8 // if its rows are the strands of braids
	strands int
}

// place points a tile at the operands.
func (l *layout) place(t *tile, o *stage.Offsets) {
	for slot := range l.operands {
		if operand := &l.operands[slot]; operand.Present() {
			t.data[slot] = operand.Data(o[slot])
		}
	}
}

// kernelType returns the type in which a kernel takes an operand.
func (l *layout) kernelType(v *abi.Variant, slot int) *abi.Dtype {
	switch slot {
	case slotDst:
		return &v.Out
	case slotBias:
		return &l.compute
	case slotKeep:
		return &view.Bool
	}
	return &v.In
}

// direct reports whether a kernel can take an operand where it lies, if its entries are not scattered.
func (l *layout) direct(v *abi.Variant, slot int) bool {
	dtype, along := &l.operands[slot].Type, l.entry[slot]
	if l.inner() {
		along = l.lane[slot]
	}
	return *dtype == *l.kernelType(v, slot) && along == dtype.Size() && (slot != slotDst || !l.accumulate)
}

// allDirect is direct for all operands.
func (l *layout) allDirect(v *abi.Variant) bool {
	for slot := range l.operands {
		if l.operands[slot].Present() && !l.direct(v, slot) {
			return false
		}
	}
	return true
}

// run runs a tile's kernel. If the result went to scratch, it returns that for commit.
func (l *layout) run(w *stage.Worker, t *tile) (staged abi.Grid) {
	v, a := t.kernel, &w.Softmax
	if a.Top, a.Sum, a.Phase = t.stats, nil, t.phase; t.stats != nil {
		a.Sum = unsafe.Add(t.stats, t.lines*t.lanes*l.compute.Size())
	}
	for slot, grid := range [slots]*abi.Grid{&a.X, &a.Dst, &a.G, &a.Bias, &a.Keep} {
		switch {
		case t.data[slot] == nil:
			grid.Data = nil
		case t.index == nil && l.direct(v, slot):
			*grid = abi.Grid{Data: t.data[slot], Stride: l.line[slot], Step: l.entry[slot]}
		default:
			dtype, lines := *l.kernelType(v, slot), t.lines
			grid.Step = t.lanes * dtype.Size()
			if grid.Stride = t.entries * grid.Step; l.line[slot] == 0 {
				grid.Stride, lines = 0, 1
			}
			if grid.Data = w.Bytes(lines * t.entries * grid.Step); slot == slotDst {
				staged = *grid
			} else {
				l.eachPlane(t, slot, *grid, lines, func(there, here stage.Plane, rows, cols int) { w.Move(here, there, rows, cols) })
			}
		}
	}
	a.Rows, a.Width, a.Scale, a.Ahead, a.Starts, a.Strands = t.rows, t.lanes, l.scale, t.ahead, t.starts, t.strands
	a.Stream = t.stream && staged.Data == nil && (l.rowBits|int(uintptr(a.Dst.Data)))%v.Geometry.WithDefaults().VectorBytes == 0
	a.Scratch = w.Bytes(Scratch(v, t.longest))
	dispatch.Call(v, a)
	return staged
}

// commit moves a staged result to its place.
func (l *layout) commit(w *stage.Worker, t *tile, staged abi.Grid) {
	if staged.Data != nil && t.phase != abi.Measure {
		l.eachPlane(t, slotDst, staged, t.lines, func(there, here stage.Plane, rows, cols int) { w.Transfer(there, here, rows, cols, l.accumulate) })
	}
}

// eachPlane pairs the planes of a tile's operand with those of its packed copy.
func (l *layout) eachPlane(t *tile, slot int, packed abi.Grid, lines int, move func(there, here stage.Plane, rows, cols int)) {
	dtype := *l.kernelType(t.kernel, slot)
	there := stage.Plane{Data: t.data[slot], Type: l.operands[slot].Type, Stride: l.entry[slot], Step: l.lane[slot], Index: t.index}
	if t.lanes == 1 && t.index == nil {
		there.Stride, there.Step = l.line[slot], l.entry[slot]
		move(there, stage.Packed(packed.Data, dtype, t.entries), lines, t.entries)
		return
	}
	for line := range lines {
		there.Data = unsafe.Add(t.data[slot], line*l.line[slot])
		move(there, stage.Packed(unsafe.Add(packed.Data, line*packed.Stride), dtype, t.lanes), t.entries, t.lanes)
	}
}
