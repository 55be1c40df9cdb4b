package attention

import (
	"sync/atomic"
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/cpu/plan"
	"github.com/kgen/kgen/runtime/internal/ints"
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/schedule"
	"github.com/kgen/kgen/runtime/internal/stage"
)

// rowStats turns each row's maximum and sum into the stats of a backward sweep.
type rowStats[C stage.Float] struct {
	stats, g, out    stage.Array
	sinks, sinkTerms stage.Array // the latter for each task and head, if wanted
	degrees          []int64     // which tell an empty row from a dead one, or nil
	dot              *abi.Variant
	rowsEach         int // in a task

	from             *stage.Array
	large, mayBeDead atomic.Bool
}

// plan returns scratch for the forward result, if that must be found again.
func (s *rowStats[C]) plan(b *plan.Builder, p *problem, m op.Measurement) (again stage.Array) {
	size := p.q.Size
	size[stage.Width] = 3
	s.stats, s.g, s.sinks, s.dot = b.Scratch(b.Compute, size), p.g, p.sinks, b.Kernel(abi.Key{Op: abi.OpSDDMM}, p.g.Width())
	if s.out = b.Array(m.Out); m.Recompute {
		again = b.Scratch(b.Compute, s.out.Size)
		s.out = again
	}
	s.rowsEach = max(8, schedule.BlockSize/max(1, p.heads)/ints.CeilDiv(p.g.Width(), 4))
	if b.TaskScratch(3*min(s.rowsEach, p.g.Rows())*p.heads, p.g.Width()); m.Sinks {
		s.sinkTerms = b.Scratch(abi.F64, [4]int{size[stage.Samples] * ints.CeilDiv(size[stage.Rows], s.rowsEach), p.heads, 1, 1})
	}
	return again
}

// fill reports whether a score is so large that its last bit moves a weight by more than 64 ULP.
func (s *rowStats[C]) fill(r *plan.Runner, from *stage.Array) (large bool) {
	s.from = from
	s.large.Store(false)
	s.mayBeDead.Store(false)
	r.Parallel(s, s.stats.Samples()*ints.CeilDiv(s.stats.Rows(), s.rowsEach), 2*s.g.Len()+4*s.stats.Len())
	return s.large.Load()
}

// deltas returns g·out for some rows, with the heads as columns. Without out, they are 0.
func (s *rowStats[C]) deltas(w *stage.Worker, sample, top, count int) stage.Plane {
	heads, columns := s.stats.Heads(), s.out.Width()
	dots := stage.Zeroed[C](w, count*heads)
	deltas, each := stage.PlaneOf(dots, count).Transposed(), count // the dot products in one call
	packed := func(a *stage.Array) bool { return a.Stride[stage.Rows] == heads*a.Stride[stage.Heads] }
	if packed(&s.g) && packed(&s.out) && len(dots) <= schedule.BlockSize {
		deltas, each = stage.PlaneOf(dots, heads), len(dots)
	}
	for head, before := 0, w.Mark(); head*each < len(dots) && columns > 0; head++ {
		w.Free(before)
		g, out := s.g.Plane(sample, top, head, 0), s.out.Plane(sample, top, head, 0)
		if each > count {
			g.Stride, out.Stride = s.g.Stride[stage.Heads], s.out.Stride[stage.Heads]
		}
		stage.Dots(w, s.dot, dots[head*each:][:each], w.Stage(g, s.dot.In, each, columns).Matrix(), w.Stage(out, s.dot.In, each, columns).Matrix(), columns)
	}
	return deltas
}

func (s *rowStats[C]) Do(w *stage.Worker, task int) {
	perSample := ints.CeilDiv(s.stats.Rows(), s.rowsEach)
	sample, top := task/perSample, task%perSample*s.rowsEach
	count, heads := min(s.rowsEach, s.stats.Rows()-top), s.stats.Heads()
	from, to := s.from.HeadPlane(sample, top, 0, 0), s.stats.HeadPlane(sample, top, 0, 0)
	for i := range count {
		large, zero := invertSums[C](to.Row(i), from.Row(i), &s.stats.Stride, &s.from.Stride, heads)
		if large && !s.large.Load() {
			s.large.Store(true)
		}
		if zero && !s.mayBeDead.Load() && (s.degrees == nil || s.degrees[(sample*s.stats.Rows()+top+i)%len(s.degrees)] > 0) {
			s.mayBeDead.Store(true)
		}
	}
	w.Move(s.stats.HeadPlane(sample, top, 0, 2), s.deltas(w, sample, top, count), count, heads)
	for head := 0; head < heads && s.sinkTerms.Present(); head++ {
		own := s.stats.Plane(sample, top, head, 0)
		*(*float64)(s.sinkTerms.At(task, head, 0, 0)) = sinkTerm(stage.Row[C](&s.sinks, 0, 0, 0)[head], &own, count)
	}
}

// invertSums copies the maximum of each head of a row, and the inverse of its sum. It reports whether some score is large, and some sum 0.
func invertSums[C stage.Float](to, from unsafe.Pointer, toStride, fromStride *[4]int, heads int) (large, zero bool) {
	const largeScore = 64
	toHead, toSum, fromHead, fromSum := toStride[stage.Heads], toStride[stage.Width], fromStride[stage.Heads], fromStride[stage.Width]
	for head := range heads {
		given, own := unsafe.Add(from, head*fromHead), unsafe.Add(to, head*toHead)
		maximum, sum := *(*C)(given), *(*C)(unsafe.Add(given, fromSum))
		if sum == 0 {
			zero = true
		} else if sum = 1 / sum; maximum*maximum > largeScore*largeScore {
			large = true
		}
		*(*C)(own), *(*C)(unsafe.Add(own, toSum)) = maximum, sum
	}
	return large, zero
}

// sinkTerm returns the part of a sink's gradient that comes from some rows.
func sinkTerm[C stage.Float](sink C, stats *stage.Plane, rows int) (term float64) {
	for i := range rows {
		if inverse := *stage.Element[C](stats, i, 1); inverse != 0 {
			term -= float64(exp(sink, *stage.Element[C](stats, i, 0)) * inverse * *stage.Element[C](stats, i, 2))
		}
	}
	return term
}
