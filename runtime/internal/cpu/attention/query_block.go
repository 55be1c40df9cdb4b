package attention

import (
	"math"
	"unsafe"

	"github.com/kgen/kgen/runtime/internal/stage"
)

// A queryBlock is the state of some rows, one in each lane. Each slice is rows of lanes.
type queryBlock[C stage.Float] struct {
	top, rows    int // within the pattern
	own, results [2][]C
	keys         stage.Plane // own[0] untransposed, for dq
	stats        []C         // forward: the running maximum and sum; backward by rows: the sweep's stats

	// In a long row, what has been set aside of each of the running sums, and the maximum that it is relative to.
	spilled        [2][]float64
	spilledMaximum []C
}

// transposed returns rows of lanes as the plane of the block's rows.
func (t *groupTask[C]) transposed(values []C) stage.Plane {
	return stage.PlaneOf(values, t.lanes).Transposed()
}

func (t *groupTask[C]) open(b *queryBlock[C], index int, long bool) {
	s, w, compute := t.s, t.w, t.s.product.In
	first, rows := s.tiling.Block(t.group, index)
	*b = queryBlock[C]{top: t.group.Top + first, rows: rows, stats: stage.Zeroed[C](w, 3*t.lanes)}
	if t.sumsQueries() {
		b.keys = w.Copy(s.own[0].Plane(t.sample, b.top, t.ownHead, 0), compute, rows, s.own[0].Width())
	}
	for i := range b.own {
		if own := &s.own[i]; own.Present() {
			b.own[i] = stage.Zeroed[C](w, own.Width()*t.lanes)
			w.Move(t.transposed(b.own[i]), w.Stage(own.Plane(t.sample, b.top, t.ownHead, 0), compute, rows, own.Width()), rows, own.Width())
		}
		if result := &s.results[i]; result.Present() {
			b.results[i] = stage.Zeroed[C](w, s.padded(result.Width())*t.lanes)[:result.Width()*t.lanes]
		}
	}
	switch {
	case !s.backward:
		stage.Fill(b.stats[:t.lanes], stage.Lowest[C]())
	case !s.byColumn:
		w.Move(t.transposed(b.stats), s.stats.Plane(t.sample, b.top, t.ownHead, 0), rows, 3)
	}
	if long {
		for i, sums := range b.running(t.lanes, !s.backward) {
			b.spilled[i] = stage.Zeroed[float64](w, len(sums))
		}
		b.spilledMaximum = append(stage.Take[C](w, t.lanes)[:0], b.stats[:t.lanes]...)
	}
}

// running returns the sums that grow with every key block.
func (b *queryBlock[C]) running(lanes int, forward bool) [2][]C {
	if forward {
		return [2][]C{b.stats[lanes : 2*lanes], b.results[1]}
	}
	return b.results
}

// spill adds the running sums to what was set aside, and starts them again at 0, or after the last key block at the total.
func (b *queryBlock[C]) spill(lanes int, forward, last bool) {
	for lane := range b.rows {
		rescale := 1.0
		if forward {
			rescale, b.spilledMaximum[lane] = math.Exp(float64(b.spilledMaximum[lane])-float64(b.stats[lane])), b.stats[lane]
		}
		for i, sums := range b.running(lanes, forward) {
			for at := lane; at < len(sums); at += lanes {
				if b.spilled[i][at], sums[at] = rescale*b.spilled[i][at]+float64(sums[at]), 0; last {
					sums[at] = C(b.spilled[i][at])
				}
			}
		}
	}
}

func (t *groupTask[C]) close(b *queryBlock[C]) {
	s, w := t.s, t.w
	inverses := b.stats[t.lanes:][:b.rows]
	if !s.backward {
		sums := inverses
		inverses = b.stats[2*t.lanes:][:b.rows]
		for lane := range inverses {
			rescale := C(1)
			if s.problem.sinks.Present() {
				rescale = addSink(s.problem, t.ownHead, &b.stats[lane], &sums[lane])
			}
			inverses[lane] = rescale * inverse(sums[lane])
		}
		if s.stats.Present() {
			w.Move(s.stats.Plane(t.sample, b.top, t.ownHead, 0), t.transposed(b.stats), b.rows, 2)
		}
	}
	for i, result := range b.results {
		if result == nil {
			continue
		}
		columns := s.results[i].Width()
		dst, rows := s.results[i].Plane(t.sample, b.top, t.ownHead, 0), w.Stage(t.transposed(result), s.product.In, b.rows, columns)
		for lane := 0; lane < b.rows && !s.byColumn; lane++ {
			if inverses[lane] == 0 { // the row is empty or dead
				clear(unsafe.Slice((*C)(rows.Row(lane)), columns))
			}
		}
		if s.backward {
			w.Transfer(dst, rows, b.rows, columns, s.beta != 0)
		} else {
			stage.ScaleRows(w, s.sum, dst, rows, inverses, columns)
		}
	}
}
