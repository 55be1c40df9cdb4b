package attention

import (
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/dispatch"
	"github.com/kgen/kgen/runtime/internal/schedule"
	"github.com/kgen/kgen/runtime/internal/stage"
)

// A group's products leave the memory idle, and the copies between them would wait for it. So each
// product is given some rows to prefetch, from those that the task will copy next.

// A prefetchQueue is rows to prefetch, in slices of abi.SoonBytes.
type prefetchQueue struct {
	requests [4]prefetch
	count    int
}

type prefetch struct {
	abi.Matrix
	rows, bytes int
	row, column int // how far it has been issued
}

// add queues some rows of one head.
func (q *prefetchQueue) add(a *stage.Array, sample, top, head, rows int) {
	if a.Present() && a.Adjacent(a.Type) {
		q.requests[q.count] = prefetch{Matrix: a.Matrix(sample, top, head, 0), rows: rows, bytes: a.RowBytes()}
		q.count++
	}
}

// next returns where to prefetch some rows, or the zero Matrix when all is issued.
func (q *prefetchQueue) next(rows int) abi.Matrix {
	for i := range q.count {
		if p := &q.requests[i]; p.column < p.bytes {
			soon := abi.Matrix{Data: unsafe.Add(p.Data, p.row*p.Stride+p.column), Stride: p.Stride}
			if p.row += rows; p.row >= p.rows {
				p.row, p.column = 0, p.column+abi.SoonBytes
			}
			return soon
		}
	}
	return abi.Matrix{}
}

// queueGroup queues the group's results, and the own operands of the group that the worker is likely to take next.
func (t *groupTask[C]) queueGroup() {
	for i := range t.s.own {
		t.later.add(&t.s.results[i], t.sample, t.group.Top, t.ownHead, t.group.Count)
		if t.next != nil {
			t.later.add(&t.s.own[i], t.sample, t.next.Top, t.ownHead, t.next.Count)
		}
	}
}

// queueKeys queues the rows of dq for a key block of some run, and the operands of the key block after it.
func (t *groupTask[C]) queueKeys(run, from int) {
	s, group, left, runs := t.s, t.group, t.group.Part.Left, t.group.Keys[run:]
	if t.soon.count = 0; t.sumsQueries() {
		t.soon.add(&s.dq.sums, t.sample, left+from, t.head, keyCount(&runs[0], from))
	}
	if from += schedule.KeyColumns; from >= int(runs[0].End) {
		if runs = runs[1:]; len(runs) == 0 && t.next != nil {
			group, runs = t.next, t.next.Keys
		}
		if len(runs) == 0 {
			return
		}
		from = int(runs[0].From)
	}
	for i := range s.other {
		t.soon.add(&s.other[i], t.sample, left+from, s.problem.headOf(&s.other[i], t.head), keyCount(&runs[0], from))
	}
	if bias := t.adjacent(&s.problem.bias); bias != nil {
		t.queueBias(bias, group, from, keyCount(&runs[0], from))
	}
}

// queueBias queues the bias of a group in a key block, as if its lines were evenly spaced.
func (t *groupTask[C]) queueBias(bias []C, group *schedule.QueryGroup, from, columns int) {
	l, count := t.linesOf(group.Top-group.Part.Top, group.Count, from, columns)
	if first, last := l.position(0, l.left), l.position(count-1, l.left); last+l.length <= len(bias) && !l.Side.Numbered() {
		t.soon.requests[t.soon.count] = prefetch{Matrix: stage.MatrixOf(bias[first:], (last-first)/max(1, count-1)), rows: count, bytes: l.length * t.s.product.In.Size()}
		t.soon.count++
	}
}

// multiply runs the product in the worker's arguments.
func (t *groupTask[C]) multiply() {
	a := &t.w.Tile
	if a.Soon = t.soon.next(a.Rows); a.Soon.Data == nil {
		a.Soon = t.later.next(a.Rows)
	}
	dispatch.Call(t.s.product, a)
}
