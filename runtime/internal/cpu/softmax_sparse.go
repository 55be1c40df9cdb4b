package cpu

import (
	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/sparse"
)

// A sparseSoftmax runs over the blocks of a pattern's schedule. A block's edges are the
// entries of one line, in which its rows are ranges.
type sparseSoftmax[C float] struct {
	softmaxer
	outer nest
	lanes split
	wave  *sparse.Wave
	phase softmaxPhase
	// stats has those of every piece in the wave, for each round of outer and lanes.
	stats    []C
	perRound int
}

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
	j.chose(s.whole, reason)
	s.lanes = lanes.split(max(s.whole.Dim, 64))
	s.lineStride, s.entryStride, s.laneStride = offsets{}, edges.stride, lanes.stride

	schedule, rounds := j.Pattern.Schedule(), s.outer.count()*s.lanes.count
	if s.perRound = 2 * schedule.Pieces * s.lanes.each; schedule.Pieces > 0 {
		s.selectPieces()
		s.stats = take[C](&j.arena, rounds*s.perRound)
	}
	work := rounds * (j.Pattern.Edges*s.lanes.each + 8*j.Pattern.Samples()*j.Pattern.Rows) * s.elementWork() / len(schedule.Waves)
	for i := range schedule.Waves {
		s.wave, s.phase = &schedule.Waves[i], measuring
		j.parallel(s, rounds*len(s.wave.Blocks), work)
		if len(s.wave.Hubs) > 0 {
			s.phase = joining
			j.parallel(s, rounds*len(s.wave.Hubs), 32*len(s.stats))
			s.phase = finishing
			j.parallel(s, rounds*len(s.wave.Blocks), len(s.stats)*sparse.PieceEdges*s.elementWork()/2)
		}
	}
	s.wave = nil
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
		hub := &s.wave.Hubs[item]
		joinStats(statsOf(s.wave.Blocks[hub.Block].Piece, hub.Pieces), lanes, s.lanes.each, s.Backward)
		return
	}
	b := &s.wave.Blocks[item]
	if b.Edges == 0 || s.phase == finishing && b.Piece < 0 {
		return
	}
	edges, outer := w.edgesOf(b.Part, b.Side, b.Begin, b.Edges), s.outer.at(rest)
	o.advance(&outer, 1)
	o.advance(&s.entryStride, edges.first)
	t := s.tileAt(&o, 1, b.Edges, lanes)
	t.index, t.rows, t.longest = edges.numbers, b.Rows, min(b.Edges, sparse.PieceEdges)
	if edges.numbers == nil {
		t.ahead = b.Edges * s.entryStride[slotX] / s.dtype[slotX].Size()
	}
	if b.Piece >= 0 {
		t.stats, t.phase = pointer(statsOf(b.Piece, 1)), s.phase.ofKernel()
	}
	s.commitTile(w, &t, s.runTile(w, &t))
}
