package cpu

import (
	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/sparse"
)

const (
	// A longer line goes in pieces, which the workers share, at the price of a second exp.
	longestRow   = 1 << 16
	longestInner = 1 << 11
	// A row of at most this many bytes wastes most of a vector, so it is transposed into a lane.
	shortRow = 16
	// waveStats bounds the stats of pieces that exist at one time, unless one tile has more.
	waveStats = 1 << 14
)

// A denseSoftmax runs over tiles of a tensor.
type denseSoftmax[C float] struct {
	softmaxer
	outer                 nest
	lines, entries, lanes split
	masking
	bias            biasGradient
	stream          bool
	ranged, braided *abi.Variant // shortcuts past whole, if any

	// The tiles from first on have their pieces' stats in stats.
	phase softmaxPhase
	first int
	stats []C
}

func (s *denseSoftmax[C]) run(j *job) {
	s.open(j)
	defer s.close()
	if j.Has(op.Unreached) && !s.accumulate {
		dw := &j.Views[op.Unreached]
		j.copyTensor(plane{data: dw.Data, dtype: dw.Type}, j.uniform(zero, dw.Type), dw.Shape[:dw.Rank], dw.Stride[:], make([]int, len(dw.Stride)))
	}
	if j.Views[s.roles[slotX]].Len() == 0 {
		return
	}
	if j.Has(op.DW) { // first, since dx may be g or y
		s.runBiasGradient()
		s.open(j)
	}
	if j.Has(s.roles[slotDst]) {
		s.layOut()
		s.selectRanged()
		s.stream = s.mask == nil && !s.inner() && s.entries.count == 1 && s.streams(s.entries.size*s.dtype[slotDst].Size())
		s.runTiles()
	}
	s.mask, s.stream, s.ranged, s.braided = nil, false, nil, nil
}

// layOut gives each axis its place in the tiles, and selects the kernels.
func (s *denseSoftmax[C]) layOut() {
	entries := s.axis(s.Axis)
	s.outer.depth = 0
	s.eachOtherAxis(func(_ int, a axis) { s.outer.add(a) })
	s.outer.merge()
	beside := s.outer.innermost()
	if s.selectBraided(entries, beside); s.braided != nil {
		s.chose(s.braided, braidedReason)
		s.layOutRows(entries, s.outer.pop())
		return
	}
	short := entries.size*s.compute.Size() <= shortRow && beside.size >= 16 && s.key.Form&abi.Keep == 0
	short = short && (s.forced == nil || s.forced.Form&abi.Inner != 0)
	if s.mask != nil || !short && !s.sideBySide(entries, beside) {
		s.layOutRows(entries, s.outer.pop())
		return
	}
	s.key.Form |= abi.Inner
	lanes := s.outer.pop()
	s.entries = entries.split(longestInner)
	s.selectKernels(lanes.size, "takes rows side by side, one in each lane")
	s.lanes = lanes.split(max(s.whole.Dim, 16, tileElements/4/s.entries.each&^15))
	s.setLines(s.outer.pop())
}

func (s *denseSoftmax[C]) layOutRows(entries, lines axis) {
	s.lanes, s.entries = axis{size: 1}.split(1), entries.split(longestRow)
	if s.mask != nil {
		s.selectKernels(0, "takes the ranges that the mask keeps of each row")
	} else {
		s.selectKernels(entries.size, "takes each row as vectors")
	}
	s.setLines(lines)
}

func (s *denseSoftmax[C]) selectKernels(width int, reason string) {
	if s.entries.count == 1 {
		s.whole = s.nearest(s.key, width)
	} else {
		s.entries = s.entries.split(s.entries.each / 2)
		s.selectPieces()
		s.whole, reason = s.pieces, "cuts long rows in pieces, and joins their sums in order"
	}
	s.chose(s.whole, reason)
}

func (s *denseSoftmax[C]) setLines(lines axis) {
	each := min(tileElements/(s.entries.each*s.lanes.each), sparse.BlockSize/4)
	if s.entries.count > 1 {
		each = 1
	}
	s.lines = lines.split(each)
	s.lineStride, s.entryStride, s.laneStride = lines.stride, s.entries.stride, s.lanes.stride
}

func (s *denseSoftmax[C]) runTiles() {
	tiles := s.outer.count() * s.lines.count * s.lanes.count
	work := s.lines.each * max(8, s.entries.size*s.lanes.each) * s.elementWork()
	if s.first, s.phase = 0, measuring; s.entries.count == 1 {
		s.parallel(s, tiles, tiles*work)
		return
	}
	perTile := 2 * s.entries.count * s.lanes.each
	perWave := max(1, waveStats/perTile)
	for s.stats = take[C](&s.arena, perWave*perTile); s.first < tiles; s.first += perWave {
		count := min(perWave, tiles-s.first)
		s.phase = measuring
		s.parallel(s, count*s.entries.count, count*work)
		s.phase = joining
		s.parallel(s, count, 32*count*perTile)
		s.phase = finishing
		s.parallel(s, count*s.entries.count, count*work)
	}
}

func (s *denseSoftmax[C]) do(w *worker, task int) {
	if s.phase == joining {
		task *= s.entries.count
	}
	var stats []C
	if s.entries.count > 1 {
		stats = s.stats[2*task*s.lanes.each:]
	}
	var o offsets
	start := task % s.entries.count * s.entries.each
	entries := s.entries.pick(&task, &o)
	task += s.first
	lanes, lines := s.lanes.pick(&task, &o), s.lines.pick(&task, &o)
	if s.phase == joining {
		joinStats(stats[:2*s.entries.count*s.lanes.each], lanes, s.lanes.each, s.Backward)
		return
	}
	outer := s.outer.at(task)
	o.advance(&outer, 1)
	t := s.tileAt(&o, lines, entries, lanes)
	if stats != nil {
		t.stats, t.phase = pointer(stats), s.phase.ofKernel()
	}
	s.runLines(w, &t, o, start)
}

// linesAhead returns how far a kernel should prefetch: past the rows that it takes together, which a mask may have made short.
func (s *denseSoftmax[C]) linesAhead(entries int) int {
	const elements, bundled = 1024, 4
	if s.mask != nil {
		return max(ceilDiv(elements, entries), bundled)
	}
	return ceilDiv(elements, entries)
}

// runLines runs a tile whose entries start at the given one of their lines.
func (s *denseSoftmax[C]) runLines(w *worker, t *softmaxTile, o offsets, start int) {
	if size := s.dtype[slotX].Size(); s.inner() {
		t.ahead = 256 / size
	} else if t.entries <= tileElements/4 {
		t.ahead = s.lineStride[slotX] / size * s.linesAhead(t.entries)
	}
	t.rows, t.stream = take[abi.Row](&w.arena, t.lines), s.stream
	if s.ranged != nil && s.runPadded(w, t) {
		return
	}
	if s.braided != nil && s.braid(w, t) {
		s.runTile(w, t)
		return
	}
	if s.mask != nil {
		s.runMasked(w, t, o, start)
		return
	}
	for i := range t.rows {
		t.rows[i] = abi.Row{Index: int32(i), Count: int32(t.entries)}
	}
	s.commitTile(w, t, s.runTile(w, t))
}
