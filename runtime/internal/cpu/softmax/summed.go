package softmax

import (
	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/cpu/plan"
	"github.com/kgen/kgen/runtime/internal/stage"
)

// summed is a gradient that is summed over the axes along which its result is broadcast, as that of a bias is.
// One task owns one line of the result, and sums all the lines that share it in order.
type summed[C stage.Float] struct {
	tiles       denseLines // whose result is a line in scratch
	own, shared stage.Nest
	dst         stage.Buffer
	step        int // of dst, from entry to entry
	accumulate  bool
}

func planSummed[C stage.Float](b *plan.Builder, l *layout, v *views) {
	s := plan.New[summed[C]](b)
	d, entries := &s.tiles, v.axis(b.Call.Axis)
	s.dst, s.step, s.accumulate, d.layout = l.operands[slotDst], entries.Stride[slotDst], l.accumulate, *l
	d.operands[slotDst], d.key.Out, d.accumulate = stage.Buffer{Type: b.Compute}, b.Compute, false
	d.mask.plan(b.Call, v, func(a stage.Axis) {
		if a.Stride[slotDst] == 0 {
			s.shared.Add(a)
		} else {
			s.own.Add(a)
		}
	})
	entries.Stride[slotDst] = b.Compute.Size()
	reason := d.selectForRows(b, entries, 1)
	if b.Select.UseMain(d.general, reason); d.entries.Count > 1 {
		b.TaskScratch(2, s.shared.Count()+d.entries.Count)
	}
	b.Add(s)
}

func (s *summed[C]) Run(r *plan.Runner) {
	r.Parallel(s, s.own.Count(), 2*s.own.Count()*s.shared.Count()*s.tiles.entries.Size*elementWork(s.tiles.compute))
}

func (s *summed[C]) Do(w *stage.Worker, task int) {
	var own stage.Offsets
	s.own.Seek(task, &own)
	entries := &s.tiles.entries
	gradients, sums := stage.Take[C](w, entries.Each), stage.Take[float64](w, entries.Each)
	stats, total := s.statsOfLines(w, own, gradients), 0.0
	write := func(start, count int) {
		for i := range count {
			gradients[i] = C(sums[i])
		}
		dst := stage.Plane{Data: s.dst.Data(own[slotDst] + start*s.step), Type: s.dst.Type, Step: s.step}
		w.Transfer(dst, stage.PlaneOf(gradients, count), 1, count, s.accumulate)
	}
	for piece := range entries.Count {
		clear(sums)
		count := 0
		for line := range s.shared.Count() {
			if stats == nil {
				count = s.runPiece(w, own, line, piece, gradients, nil, abi.Whole)
			} else {
				count = s.runPiece(w, own, line, piece, gradients, stats[2*line:], abi.Finish)
			}
			for i, gradient := range gradients[:count] {
				sums[i] += float64(gradient)
			}
		}
		if s.step != 0 {
			write(piece*entries.Each, count)
		}
		for _, sum := range sums {
			total += sum
		}
	}
	if s.step == 0 {
		sums[0] = total
		write(0, 1)
	}
}

// statsOfLines returns the maximum and the sum of each line that shares a line of the result, if lines come in pieces.
func (s *summed[C]) statsOfLines(w *stage.Worker, own stage.Offsets, unused []C) []C {
	pieces := s.tiles.entries.Count
	if pieces == 1 {
		return nil
	}
	stats, ofPieces := stage.Take[C](w, 2*s.shared.Count()), stage.Take[C](w, 2*pieces)
	for line := range s.shared.Count() {
		for piece := range pieces {
			s.runPiece(w, own, line, piece, unused, ofPieces[2*piece:], abi.Measure)
		}
		JoinStats(ofPieces, 1, 1, true)
		copy(stats[2*line:], ofPieces[:2])
	}
	return stats
}

// runPiece computes the gradients of the scores in one piece of a line, and returns their number.
func (s *summed[C]) runPiece(w *stage.Worker, o stage.Offsets, line, piece int, gradients, stats []C, phase abi.Phase) int {
	d, start, before := &s.tiles, piece*s.tiles.entries.Each, w.Mark()
	s.shared.Seek(line, &o)
	t := tile{lines: 1, entries: d.entries.Pick(&piece, &o), lanes: 1, stats: stage.Pointer(stats), phase: phase}
	d.place(&t, &o)
	t.data[slotDst] = stage.Pointer(gradients)
	d.runLines(w, &t, &o, start)
	w.Free(before)
	return t.entries
}
