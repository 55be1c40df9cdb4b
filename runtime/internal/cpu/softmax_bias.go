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
	own, line, sums := s.bias.own.at(task), take[C](&w.arena, s.entries.size), take[float64](&w.arena, s.entries.size)
	clear(sums)
	for round, before := 0, w.mark; round < s.bias.shared.count(); round, w.mark = round+1, before {
		o := s.bias.shared.at(round)
		o.advance(&own, 1)
		s.lineGradient(w, o, line)
		for i, gradient := range line {
			sums[i] += float64(gradient)
		}
	}
	dw := &s.Views[op.DW]
	step := dw.Stride[s.Axis]
	if step == 0 {
		for _, sum := range sums[1:] {
			sums[0] += sum
		}
		line = line[:1]
	}
	for i := range line {
		line[i] = C(sums[i])
	}
	dst := plane{data: unsafe.Add(dw.Data, own[slotBias]), dtype: dw.Type, step: step}
	w.transfer(dst, packedPlane(pointer(line), s.compute, len(line)), 1, len(line), s.bias.accumulates)
}

// lineGradient computes the gradient of one line's scores, with all its pieces in turn.
func (s *denseSoftmax[C]) lineGradient(w *worker, o offsets, line []C) {
	stats := take[C](&w.arena, 2*s.entries.count)
	pass := func(phase abi.Phase) {
		for piece, before := 0, w.mark; piece < s.entries.count; piece, w.mark = piece+1, before {
			at, digit, start := o, piece, piece*s.entries.each
			entries := s.entries.pick(&digit, &at)
			t := s.tileAt(&at, 1, entries, 1)
			if t.data[slotDst] = pointer(line[start:]); phase != abi.Whole {
				t.stats, t.phase = pointer(stats[2*piece:]), phase
			}
			s.runLines(w, &t, o, start)
		}
	}
	if s.entries.count == 1 {
		pass(abi.Whole)
		return
	}
	pass(abi.Measure)
	joinStats(stats, 1, 1, true)
	pass(abi.Finish)
}
