package cpu

import (
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/op"
)

// A biasGradient is the layout for the gradient of a softmax's bias: that of the scores, summed
// over the axes along which the bias is broadcast. One task owns one line of the bias, and
// sums all the lines that share it in order. slotBias has the gradient's strides.
type biasGradient struct {
	own, shared nest
	accumulates bool
}

// biasTasks is a denseSoftmax while it computes the bias's gradient.
type biasTasks[C float] denseSoftmax[C]

func (s *denseSoftmax[C]) runBiasGradient() {
	dw, b := &s.Views[op.DW], &s.bias
	b.own.depth, b.shared.depth, b.accumulates = 0, 0, s.accumulate

	// The kernel's result is a line in scratch, without the scale.
	s.data[slotDst], s.dtype[slotDst], s.key.Out, s.scale, s.accumulate = nil, s.compute, s.compute, 1, false
	s.eachOtherAxis(func(i int, a axis) {
		if a.stride[slotBias] = dw.Stride[i]; dw.Stride[i] == 0 {
			b.shared.add(a)
		} else {
			b.own.add(a)
		}
	})
	entries := s.axis(s.Axis)
	entries.stride[slotDst] = s.compute.Size()
	s.layOutRows(entries, axis{size: 1})
	s.parallel((*biasTasks[C])(s), b.own.count(), 2*dw.Len()*s.elementWork())
}

func (b *biasTasks[C]) do(w *worker, task int) {
	s := (*denseSoftmax[C])(b)
	own, dw := s.bias.own.at(task), &s.Views[op.DW]
	gradients, sums := take[C](&w.arena, s.entries.each), take[float64](&w.arena, s.entries.each)
	stats, step, total := s.statsOfLines(w, &own), dw.Stride[s.Axis], 0.0
	write := func(start, count int) {
		for i := range count {
			gradients[i] = C(sums[i])
		}
		dst := plane{data: unsafe.Add(dw.Data, own[slotBias]+start*step), dtype: dw.Type, step: step}
		w.transfer(dst, packedPlane(pointer(gradients), s.compute, count), 1, count, s.bias.accumulates)
	}
	for piece := range s.entries.count {
		clear(sums)
		count := 0
		for line := range s.bias.shared.count() {
			if stats == nil {
				count = s.runPiece(w, &own, line, piece, gradients, nil, abi.Whole)
			} else {
				count = s.runPiece(w, &own, line, piece, gradients, stats[2*line:], abi.Finish)
			}
			for i, gradient := range gradients[:count] {
				sums[i] += float64(gradient)
			}
		}
		if step != 0 {
			write(piece*s.entries.each, count)
		}
		for _, sum := range sums {
			total += sum
		}
	}
	if step == 0 {
		sums[0] = total
		write(0, 1)
	}
}

// statsOfLines returns the top and the sum of each line that shares a line of the bias, if lines come in pieces.
func (s *denseSoftmax[C]) statsOfLines(w *worker, own *offsets) []C {
	if s.entries.count == 1 {
		return nil
	}
	stats, ofPieces, unused := take[C](&w.arena, 2*s.bias.shared.count()), take[C](&w.arena, 2*s.entries.count), take[C](&w.arena, s.entries.each)
	for line := range s.bias.shared.count() {
		for piece := range s.entries.count {
			s.runPiece(w, own, line, piece, unused, ofPieces[2*piece:], abi.Measure)
		}
		joinStats(ofPieces, 1, 1, true)
		copy(stats[2*line:], ofPieces[:2])
	}
	return stats
}

// runPiece computes the gradients of the scores in one piece of a line, and returns their number.
func (s *denseSoftmax[C]) runPiece(w *worker, own *offsets, line, piece int, gradients, stats []C, phase abi.Phase) int {
	o, start, before := s.bias.shared.at(line), piece*s.entries.each, w.mark
	o.advance(own, 1)
	entries := s.entries.pick(&piece, &o)
	t := s.tileAt(&o, 1, entries, 1)
	t.data[slotDst], t.stats, t.phase = pointer(gradients), pointer(stats), phase
	s.runLines(w, &t, o, start)
	w.mark = before
	return entries
}
