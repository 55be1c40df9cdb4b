package cpu

import (
	"math"
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/view"
)

// The operands of a softmax kernel, as they stand in offsets. The gradient's X is the forward result.
const (
	slotX = iota
	slotDst
	slotG
	slotBias
	slotKeep
	slots
)

// A softmaxer runs softmax kernels on tiles. It is what dense and sparse softmax share.
type softmaxer struct {
	*job
	data       [slots]unsafe.Pointer // nil where absent
	dtype      [slots]abi.Dtype
	roles      [slots]op.Operand
	key        abi.Key
	scale      float64
	accumulate bool

	// A tile has three axes: lines, the entries of a line, and with the Inner form lanes.
	lineStride, entryStride, laneStride offsets

	whole, pieces *abi.Variant
}

func (s *softmaxer) open(j *job) {
	s.job, s.scale, s.accumulate = j, j.Scale, j.With(op.OptAccumulate)
	s.key, s.roles = abi.Key{Op: abi.OpSoftmax}, [slots]op.Operand{op.X, op.Out, op.G, op.W, op.Keep}
	if j.Backward {
		s.key.Op, s.roles[slotX], s.roles[slotDst] = abi.OpSoftmaxGrad, op.Out, op.DX
	}
	for slot, role := range s.roles {
		s.data[slot], s.dtype[slot] = j.Views[role].Data, j.Views[role].Type
	}
	if j.Backward {
		s.data[slotBias] = nil
	}
	s.key.In, s.key.Out = s.dtype[slotX], s.dtype[slotDst]
	if s.accumulate || !j.Has(s.roles[slotDst]) {
		s.key.Out = j.compute
	}
	if j.With(op.OptLog) {
		s.key.Form |= abi.Log
	}
	if s.data[slotBias] != nil {
		s.key.Form |= abi.Bias
	}
	if s.data[slotKeep] != nil {
		s.key.Form |= abi.Keep
	}
}

func (s *softmaxer) close() { s.data, s.job = [slots]unsafe.Pointer{}, nil }

// axis returns the loop over one axis of the call's operands.
func (s *softmaxer) axis(i int) axis {
	a := axis{size: s.Views[s.roles[slotX]].Shape[i]}
	for slot, role := range s.roles {
		if s.data[slot] != nil {
			a.stride[slot] = s.Views[role].Stride[i]
		}
	}
	return a
}

func (s *softmaxer) inner() bool { return s.key.Form&abi.Inner != 0 }

// sideBySide reports whether x's lines lie side by side along an axis, and not each in one run.
func (s *softmaxer) sideBySide(entries, lanes axis) bool {
	return lanes.size > 1 && lanes.stride[slotX] < entries.stride[slotX]
}

func (s *softmaxer) selectPieces() {
	key := s.key
	key.Form, key.In, key.Out = key.Form|abi.Stats, s.compute, s.compute
	s.pieces = s.kernel(key, 0)
}

// outgrowsCaches reports whether the result is so large that its next reader will not find it even in the last cache.
func (s *softmaxer) outgrowsCaches() bool {
	dst := &s.Views[s.roles[slotDst]]
	return dst.Len()*dst.Type.Size() > 3*streamedBytes
}

// streams reports whether the result should go around the caches, where each row has a multiple of the given bytes.
func (s *softmaxer) streams(rowBytes int) bool {
	if !s.outgrowsCaches() {
		return false
	}
	dst := &s.Views[s.roles[slotDst]]
	bits := int(uintptr(dst.Data)) | rowBytes
	for i, stride := range dst.Stride[:dst.Rank] {
		if stride > dst.Type.Size() && dst.Shape[i] > 1 {
			bits |= stride
		}
	}
	return bits%32 == 0
}

// nothing is the result for an entry that is left out.
func (s *softmaxer) nothing() constant {
	if s.key.Form&abi.Log != 0 && !s.Backward {
		return minusInf
	}
	return zero
}

// A softmaxTile is the work of one kernel call.
type softmaxTile struct {
	kernel                *abi.Variant // unless it has stats
	data                  [slots]unsafe.Pointer
	lines, entries, lanes int
	index                 []int64   // of the entries, if they are scattered; there is then one line
	rows                  []abi.Row // what the kernel walks
	longest               int       // of those
	ahead                 int
	stream                bool // if Dst is not staged
	// A tile of pieces has stats: a top for each line and lane, and then as many sums.
	stats  unsafe.Pointer
	phase  abi.Phase
	starts []uint8 // if its rows are the strands of braids
}

func (s *softmaxer) tileAt(o *offsets, lines, entries, lanes int) softmaxTile {
	t := softmaxTile{kernel: s.whole, lines: lines, entries: entries, lanes: lanes, longest: entries}
	for slot, data := range s.data {
		if data != nil {
			t.data[slot] = unsafe.Add(data, o[slot])
		}
	}
	return t
}

// kernelType returns the type in which a kernel takes an operand.
func (s *softmaxer) kernelType(v *abi.Variant, slot int) abi.Dtype {
	return [slots]abi.Dtype{v.In, v.Out, v.In, s.compute, view.Bool}[slot]
}

// direct reports whether a kernel can take an operand where it lies, if its entries are not scattered.
func (s *softmaxer) direct(v *abi.Variant, slot int) bool {
	along := s.entryStride[slot]
	if s.inner() {
		along = s.laneStride[slot]
	}
	return s.dtype[slot] == s.kernelType(v, slot) && along == s.dtype[slot].Size() && (slot != slotDst || !s.accumulate)
}

// runTile runs the kernel. If the result went to scratch, it returns that for commitTile.
func (s *softmaxer) runTile(w *worker, t *softmaxTile) (staged abi.Grid) {
	v, a := t.kernel, &w.softmax
	if a.Top, a.Sum, a.Phase = nil, nil, t.phase; t.stats != nil {
		v, a.Top, a.Sum = s.pieces, t.stats, unsafe.Add(t.stats, t.lines*t.lanes*s.compute.Size())
	}
	if a.Starts = t.starts; t.starts != nil {
		a.Strands = s.strandsFor(t.lanes)
	}
	for slot, grid := range [slots]*abi.Grid{&a.X, &a.Dst, &a.G, &a.Bias, &a.Keep} {
		switch {
		case t.data[slot] == nil:
		case t.index == nil && s.direct(v, slot):
			*grid = abi.Grid{Data: t.data[slot], Stride: s.lineStride[slot], Step: s.entryStride[slot]}
		default:
			dtype, lines := s.kernelType(v, slot), t.lines
			grid.Step = t.lanes * dtype.Size()
			if grid.Stride = t.entries * grid.Step; s.lineStride[slot] == 0 {
				grid.Stride, lines = 0, 1
			}
			if grid.Data = w.take(lines * t.entries * grid.Step); slot == slotDst {
				staged = *grid
			} else {
				s.eachPlane(t, slot, *grid, dtype, lines, func(there, here plane, rows, cols int) { w.move(here, there, rows, cols) })
			}
		}
	}
	a.Rows, a.Width, a.Scale, a.Ahead, a.Stream = t.rows, t.lanes, s.scale, t.ahead, t.stream && staged.Data == nil
	switch {
	case t.starts != nil:
		a.Scratch = w.take(braidScratch(t.longest))
	case s.inner():
		a.Scratch = w.take(64 * (t.longest + 1))
	default:
		a.Scratch = w.take((t.longest + 16) * s.compute.Size())
	}
	w.run(v)
	return staged
}

// commitTile moves a staged result to its place.
func (s *softmaxer) commitTile(w *worker, t *softmaxTile, staged abi.Grid) {
	if staged.Data == nil || t.phase == abi.Measure {
		return
	}
	dtype := s.compute
	if t.stats == nil {
		dtype = s.whole.Out
	}
	s.eachPlane(t, slotDst, staged, dtype, t.lines, func(there, here plane, rows, cols int) {
		w.transfer(there, here, rows, cols, s.accumulate)
	})
}

// eachPlane pairs the planes of a tile's operand with those of its packed copy.
func (s *softmaxer) eachPlane(t *softmaxTile, slot int, packed abi.Grid, dtype abi.Dtype, lines int, move func(there, here plane, rows, cols int)) {
	there := plane{data: t.data[slot], dtype: s.dtype[slot], stride: s.entryStride[slot], step: s.laneStride[slot], index: t.index}
	if t.lanes == 1 && t.index == nil {
		there.stride, there.step = s.lineStride[slot], s.entryStride[slot]
		move(there, packedPlane(packed.Data, dtype, t.entries), lines, t.entries)
		return
	}
	for line := range lines {
		there.data = unsafe.Add(t.data[slot], line*s.lineStride[slot])
		move(there, packedPlane(unsafe.Add(packed.Data, line*packed.Stride), dtype, t.lanes), t.entries, t.lanes)
	}
}

// joinStats gives each piece of a long line the top and the sum of the whole line. The
// pieces' stats lie one after another, each as count tops and count sums with room for room.
func joinStats[C float](stats []C, count, room int, gradient bool) {
	for i := range count {
		top, sum := stats[i], 0.0
		for at := i; at < len(stats); at += 2 * room {
			top = max(top, stats[at])
		}
		for at := i; at < len(stats); at += 2 * room {
			if gradient {
				sum += float64(stats[at+count])
			} else {
				sum += float64(stats[at+count]) * math.Exp(float64(stats[at])-float64(top))
			}
		}
		for at := i; at < len(stats); at += 2 * room {
			stats[at], stats[at+count] = top, C(sum)
		}
	}
}

// A softmaxPhase is one of the three steps that lines in pieces take. Whole lines are done in the first.
type softmaxPhase int

const (
	measuring softmaxPhase = iota
	joining
	finishing
)

// elementWork returns the cost of one element of a softmax, in the units of workPerWorker.
func (s *softmaxer) elementWork() int {
	if s.compute.Size() == 8 {
		return 32
	}
	return 12
}

func (p softmaxPhase) ofKernel() abi.Phase {
	if p == measuring {
		return abi.Measure
	}
	return abi.Finish
}
