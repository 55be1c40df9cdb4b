package cpu

import (
	"slices"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/sparse"
)

// A sparseSoftmax runs over the blocks of a pattern's schedule. A block's edges are the
// entries of one line, in which its rows are ranges.
type sparseSoftmax[C float] struct {
	softmaxer
	outer   nest
	lanes   split
	wave    *sparse.Wave
	braids  []sparse.Braids // of the wave's blocks, if there is a kernel for them
	braided *abi.Variant
	stream  bool
	phase   softmaxPhase
	// stats has those of every piece in the wave, for each round of outer and lanes.
	stats    []C
	perRound int
}

// soonBytes is how far ahead a kernel prefetches where it meets the edges in their order.
const soonBytes = 8 << 10

func (s *sparseSoftmax[C]) run(j *job) {
	s.open(j)
	defer s.close()
	if j.Views[s.roles[slotDst]].Len() == 0 {
		return
	}
	edges := s.axis(j.Axis)
	s.otherAxes(&s.outer, edges)
	s.outer.merge()
	lanes, reason := axis{size: 1}, "takes each row's edges as vectors"
	if s.sideBySide(edges, s.outer.innermost()) {
		lanes, reason = s.outer.pop(), "takes each edge's heads as vectors"
		s.key.Form |= abi.Inner
		s.whole = j.nearest(s.key, lanes.size)
	} else {
		s.whole = j.nearest(s.key, 0)
	}
	s.lanes = lanes.split(max(s.whole.Dim, 64))
	s.lineStride, s.entryStride, s.laneStride = offsets{}, edges.stride, lanes.stride

	schedule, rounds := j.Pattern.Schedule(), s.outer.count()*s.lanes.count
	s.stream = s.lanes.count == 1 && s.streams(lanes.size*s.dtype[slotDst].Size())
	if s.selectBraided(schedule); s.braided != nil {
		j.chose(s.braided, braidedReason)
	}
	j.chose(s.whole, reason)
	if s.perRound = 2 * schedule.Pieces * s.lanes.each; schedule.Pieces > 0 {
		s.selectPieces()
		s.stats = take[C](&j.arena, rounds*s.perRound)
	}
	work := rounds * (j.Pattern.Edges*s.lanes.each + 8*j.Pattern.Samples()*j.Pattern.Rows) * s.elementWork() / len(schedule.Waves)
	for i := range schedule.Waves {
		if s.wave, s.phase = &schedule.Waves[i], measuring; s.braided != nil {
			s.braids = s.wave.Braids(s.strandsFor(s.lanes.size)).Blocks
		}
		j.parallel(s, rounds*len(s.wave.Blocks), work)
		if slices.ContainsFunc(s.wave.Hubs, func(hub sparse.Hub) bool { return s.inPieces(hub.Edges) }) {
			s.phase = joining
			j.parallel(s, rounds*len(s.wave.Hubs), 32*len(s.stats))
			s.phase = finishing
			j.parallel(s, rounds*len(s.wave.Blocks), len(s.stats)*sparse.PieceEdges*s.elementWork()/2)
		}
	}
	s.wave, s.braids = nil, nil
	if j.Pattern.Padded() && !s.accumulate {
		s.padDst(edges)
	}
}

// otherAxes fills a nest with the axes that do not run over one pattern's edges.
func (s *sparseSoftmax[C]) otherAxes(n *nest, edges axis) {
	repeats := axis{size: s.Repeat}
	repeats.stride.advance(&edges.stride, s.Pattern.Edges)
	n.depth = 0
	n.add(repeats)
	for i := range s.Views[s.roles[slotX]].Rank {
		if i != s.Axis {
			n.add(s.axis(i))
		}
	}
}

// inPieces reports whether a hub is so long that workers should share it, at the price of a second exp.
func (s *sparseSoftmax[C]) inPieces(edges int) bool {
	switch {
	case s.pieces == s.forced || s.pieces.Name == s.asked:
		return true
	case s.inner():
		return edges > longestInner
	}
	return edges > longestRow/4
}

// wholeHub returns all of a hub for its first piece, and a block of no edges for the others.
func (w *worker) wholeHub(piece *sparse.Block) sparse.Block {
	if piece.Begin != int(piece.Side.Ptr[piece.Top-piece.Part.Top]) {
		return sparse.Block{}
	}
	whole := *piece
	whole.Edges, whole.Piece, whole.Rows = piece.HubEdges(), -1, take[abi.Row](&w.arena, 1)
	whole.Rows[0] = abi.Row{Count: int32(whole.Edges)}
	return whole
}

func (s *sparseSoftmax[C]) padDst(edges axis) {
	s.otherAxes(&s.outer, edges)
	for _, a := range s.outer.axes[:s.outer.depth] {
		s.padder.outer.add(axis{a.size, offsets{a.stride[slotDst]}})
	}
	s.pad(s.Pattern, plane{data: s.data[slotDst], dtype: s.dtype[slotDst], stride: edges.stride[slotDst]}, s.nothing())
}

func (s *sparseSoftmax[C]) do(w *worker, task int) {
	items := len(s.wave.Blocks)
	if s.phase == joining {
		items = len(s.wave.Hubs)
	}
	item, round := task%items, task/items
	var o offsets
	rest := round
	lanes := s.lanes.pick(&rest, &o)
	statsOf := func(piece, pieces int) []C {
		return s.stats[round*s.perRound+2*piece*s.lanes.each:][:2*pieces*s.lanes.each]
	}
	if s.phase == joining {
		if hub := &s.wave.Hubs[item]; s.inPieces(hub.Edges) {
			joinStats(statsOf(s.wave.Blocks[hub.Block].Piece, hub.Pieces), lanes, s.lanes.each, s.Backward)
		}
		return
	}
	b, whole := &s.wave.Blocks[item], sparse.Block{}
	if b.Piece >= 0 && !s.inPieces(b.HubEdges()) {
		whole, b = w.wholeHub(b), &whole
	}
	if b.Edges == 0 || s.phase == finishing && b.Piece < 0 {
		w.idle = true
		return
	}
	edges, outer := w.edgesOf(b.Part, b.Side, b.Begin, b.Edges), s.outer.at(rest)
	o.advance(&outer, 1)
	o.advance(&s.entryStride, edges.first)
	t := s.tileAt(&o, 1, b.Edges, lanes)
	t.index, t.rows, t.longest = edges.numbers, b.Rows, b.Edges
	if edges.numbers == nil {
		t.ahead = b.Edges * s.entryStride[slotX] / s.dtype[slotX].Size()
	}
	soon := min(t.ahead, soonBytes/s.compute.Size())
	switch {
	case b.Piece >= 0:
		t.stats, t.phase = pointer(statsOf(b.Piece, 1)), s.phase.ofKernel()
	case s.braids != nil && s.braids[item].Strands != nil:
		braids := &s.braids[item]
		t.kernel, t.ahead, t.stream = s.braided, soon, s.stream
		t.rows, t.starts, t.longest = braids.Strands, braids.Starts, braids.Longest
	case s.stream && b.Edges >= sparse.LongRow*len(b.Rows): // most rows are then in their own order
		if t.stream = true; s.Backward {
			t.ahead = soon / 2
		}
	}
	s.commitTile(w, &t, s.runTile(w, &t))
}
