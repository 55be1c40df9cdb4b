package cpu

import (
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/view"
)

// hubTasks is a reducer while it joins the pieces of each hub, in their order.
type hubTasks[C float] reducer[C]

func (r *hubTasks[C]) do(w *worker, task int) {
	hub := &r.wave.Hubs[task]
	b, columns := &r.wave.Blocks[hub.Block], r.dst.size[width]
	sample := r.firstRepeat*r.pattern.Samples() + b.Sample
	totals, winners := take[float64](&w.arena, columns), take[int32](&w.arena, columns)
	for head, before := 0, w.mark; head < r.dst.size[heads]; head, w.mark = head+1, before {
		for piece := range hub.Pieces {
			for i, partial := range rowOf[C](&r.partial, 0, b.Piece+piece, head) {
				value := float64(partial)
				switch {
				case piece == 0 || r.by >= abi.Max && beats(r.by, value, totals[i]):
					if totals[i] = value; r.arg.present() {
						winners[i] = rowOf[int32](&r.partialArg, 0, b.Piece+piece, head)[i]
					}
				case r.by < abi.Max:
					totals[i] += value
				}
			}
		}
		draft := w.draft(r.dst.plane(sample, b.Top, head, 0), r.compute, 1, columns, r.beta != 0)
		result := unsafe.Slice((*C)(draft.data), columns)
		for i, total := range totals {
			if r.by == abi.Mean {
				total /= float64(hub.Edges)
			}
			if total *= r.alpha; r.beta != 0 {
				total += r.beta * float64(result[i])
			}
			result[i] = C(total)
		}
		w.commit(&draft)
		if r.arg.present() {
			w.move(r.arg.plane(sample, b.Top, head, 0), packedPlane(pointer(winners), view.Int32, columns), 1, columns)
		}
	}
}

// beats reports whether a later value takes a maximum or minimum from the best so far.
func beats(by abi.Reduce, value, best float64) bool {
	if by == abi.Min {
		value, best = -value, -best
	}
	return best == best && !(value <= best) // a NaN beats all but an earlier one
}

// rowOf returns one row of one head of an array whose rows are adjacent elements of T.
func rowOf[T any](a *array, sample, row, head int) []T {
	return unsafe.Slice((*T)(a.at(sample, row, head, 0)), a.size[width])
}
