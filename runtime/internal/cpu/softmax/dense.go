package softmax

import (
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/cpu/plan"
	"github.com/kgen/kgen/runtime/internal/dispatch"
	"github.com/kgen/kgen/runtime/internal/pool"
	"github.com/kgen/kgen/runtime/internal/schedule"
	"github.com/kgen/kgen/runtime/internal/stage"
)

const (
	// A row of at most this many bytes wastes most of a vector, so it is transposed into a lane.
	shortRow = 16
	// So are a few rows that lie side by side, if together they have at most this many bytes.
	shortPlane = 96
	// waveStats bounds the stats of pieces that exist at one time, unless one tile has more.
	waveStats = 1 << 14
)

// dense runs over tiles of a tensor.
type dense[C stage.Float] struct {
	tiles        denseLines
	outer        stage.Nest
	lines, lanes stage.Split
	stream       bool
	stats        stage.Array // of each piece of each tile in a wave
	wholeTiles   bool        // a task does all pieces of a tile
	count, work  int         // of the tiles, and the cost of one

	// The wave that is running.
	first int
	phase abi.Phase
}

// planDense gives each axis its place in the tiles, and selects the kernels.
func planDense[C stage.Float](b *plan.Builder, l *layout, v *views) {
	s := plan.New[dense[C]](b)
	d, entries := &s.tiles, v.axis(b.Call.Axis)
	d.layout = *l
	d.mask.plan(b.Call, v, func(a stage.Axis) { s.outer.Add(a) })
	s.outer.Merge()
	beside, masked := s.outer.Innermost(), d.mask.pattern != nil
	if !masked {
		d.braided = b.Select.UseMain(braidedForLines(b, l, entries, beside), braidedReason)
	}
	inLanes := l.key.Form&abi.Keep == 0 && (b.Select.Forced == nil || b.Select.Forced.Form&abi.Inner != 0)
	short := inLanes && entries.Size*b.Compute.Size() <= shortRow && beside.Size >= 16
	var reason string
	if masked || d.braided != nil || !short && !sideBySide(entries, beside) {
		reason, s.lanes = d.selectForRows(b, entries, s.outer.Count()), stage.Axis{Size: 1}.Split(1)
	} else {
		reason = s.selectForLanes(b, entries, inLanes)
	}
	each := min(plan.TileElements/(d.entries.Each*s.lanes.Each), schedule.BlockSize/4)
	if d.entries.Count > 1 {
		each = 1
		s.stats = b.Scratch(b.Compute, [4]int{1, max(1, waveStats/(2*d.entries.Count*s.lanes.Each)), d.entries.Count, 2 * s.lanes.Each})
	}
	s.lines = s.outer.Pop().Split(each)
	d.line, d.lane, d.rowBits = s.lines.Stride, s.lanes.Stride, rowBits(v[slotDst], entries.Size)
	if s.stream = !masked && !d.inner() && d.entries.Count == 1 && outgrowsCaches(v[slotDst]); s.stream {
		d.general = b.Select.Aligned(d.general, entries.Size, d.rowBits)
	}
	d.selectRanged(b, v[slotKeep])
	d.selectSpanned(b)
	d.mask.streams = masked && d.entries.Count == 1 && d.entry[slotDst] == v[slotDst].Type.Size() && !d.accumulate && outgrowsCaches(v[slotDst])
	b.Select.UseMain(d.general, reason)
	s.count, s.work = s.outer.Count()*s.lines.Count*s.lanes.Count, s.lines.Each*max(8, entries.Size*s.lanes.Each)*elementWork(b.Compute)
	s.wholeTiles = min(s.count, s.stats.Rows()) >= 4*pool.Workers(b.Call.Workers, s.count*s.work)
	b.Add(s)
}

// selectForLanes takes the lanes from the outer loops, and selects a kernel of the Inner form.
func (s *dense[C]) selectForLanes(b *plan.Builder, entries stage.Axis, mayTranspose bool) (reason string) {
	d, lanes := &s.tiles, s.outer.Pop()
	if mayTranspose && lanes.Size < 4 && entries.Size*lanes.Size*b.Compute.Size() <= shortPlane && s.outer.Innermost().Size >= 16 {
		few := lanes
		lanes = s.outer.Pop()
		s.outer.Add(few)
	}
	d.key.Form |= abi.Inner
	longest, piece := longestInner*min(4, max(1, 16/lanes.Size)), longestInner/2
	if lanes.Size > 16 { // a piece then spans whole rows of memory
		piece /= 4
	}
	reason = d.selectGeneral(b, entries, longest, piece, lanes.Size, "takes rows side by side, one in each lane")
	if d.general.Dim == 0 && d.entries.Count == 1 && entries.Size >= 32 { // it puts several entries in a vector, however wide
		d.general = b.Select.Nearest(d.key, dispatch.AnyWidth)
	}
	least, elements := 16, plan.TileElements/4
	if d.gradient() { // it is bound by memory, and needs long runs
		least, elements = 512, plan.TileElements
	}
	if s.lanes = lanes.Split(max(d.general.Dim, least, elements/d.entries.Each&^15)); d.entries.Count > 1 {
		s.lanes = lanes.Split(2 * plan.TileElements / piece)
	}
	return reason
}

func (s *dense[C]) Run(r *plan.Runner) {
	pieces := s.tiles.entries.Count
	if pieces == 1 {
		r.Parallel(s, s.count, s.count*s.work)
		return
	}
	for s.first = 0; s.first < s.count; s.first += s.stats.Rows() {
		count := min(s.stats.Rows(), s.count-s.first)
		if s.wholeTiles {
			r.Parallel((*wholeTiles[C])(s), count, 2*count*s.work)
			continue
		}
		s.phase = abi.Measure
		r.Parallel(s, count*pieces, count*s.work)
		r.Parallel((*denseJoining[C])(s), count, 32*count*pieces*s.stats.Width())
		s.phase = abi.Finish
		r.Parallel(s, count*pieces, count*s.work)
	}
}

func (s *dense[C]) Do(w *stage.Worker, task int) { s.do(w, task, s.phase) }

func (s *dense[C]) do(w *stage.Worker, task int, phase abi.Phase) {
	var o stage.Offsets
	d, t, start := &s.tiles, tile{stream: s.stream, phase: phase}, 0
	if pieces := d.entries.Count; pieces > 1 {
		t.stats, start = s.stats.At(0, task/pieces, task%pieces, 0), task%pieces*d.entries.Each
	}
	t.entries = d.entries.Pick(&task, &o)
	task += s.first
	t.lanes, t.lines = s.lanes.Pick(&task, &o), s.lines.Pick(&task, &o)
	s.outer.Seek(task, &o)
	d.place(&t, &o)
	d.runLines(w, &t, &o, start)
}

// wholeTiles is dense where there are tiles enough for all workers. A task takes the pieces of one
// through both phases, the second from the end, which is still in the cache. The bits are the same.
type wholeTiles[C stage.Float] dense[C]

func (s *wholeTiles[C]) Do(w *stage.Worker, task int) {
	pieces := s.tiles.entries.Count
	for piece := range pieces {
		w.Free(stage.Mark{})
		(*dense[C])(s).do(w, task*pieces+piece, abi.Measure)
	}
	(*denseJoining[C])(s).Do(w, task)
	for piece := pieces - 1; piece >= 0; piece-- {
		w.Free(stage.Mark{})
		(*dense[C])(s).do(w, task*pieces+piece, abi.Finish)
	}
}

// denseJoining is dense while it joins the stats of each tile's pieces.
type denseJoining[C stage.Float] dense[C]

func (s *denseJoining[C]) Do(_ *stage.Worker, task int) {
	stats := unsafe.Slice((*C)(s.stats.At(0, task, 0, 0)), s.stats.Heads()*s.stats.Width())
	task += s.first
	JoinStats(stats, s.lanes.Pick(&task, new(stage.Offsets)), s.lanes.Each, s.tiles.gradient())
}
