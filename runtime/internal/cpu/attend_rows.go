package cpu

import (
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/op"
)

// rowStatTasks is an attender while it fills rowStats.
type rowStatTasks[C float] attender[C]

const statRows = 64

func (a *rowStatTasks[C]) do(w *worker, task int) {
	perSample, out := ceilDiv(a.rowStats.size[rows], statRows), a.array(op.Out)
	sample, top := task/perSample, task%perSample*statRows
	count, columns := min(statRows, a.rowStats.size[rows]-top), out.size[width]
	deltas, dot := take[C](&w.arena, count), a.kernel(abi.Key{Op: abi.OpSDDMM, In: a.compute, Out: a.compute}, 0)
	clear(deltas)
	for head, before := 0, w.mark; head < a.heads; head, w.mark = head+1, before {
		if columns > 0 {
			g, result := w.stage(a.g.plane(sample, top, head, 0), a.compute, count, columns), w.stage(out.plane(sample, top, head, 0), a.compute, count, columns)
			w.sddmm = abi.SDDMM{
				Row: counting()[:count], Col: counting(), Width: columns, X: g.matrix(), Y: result.matrix(), Alpha: 1,
				Dst: abi.Matrix{Data: pointer(deltas), Stride: a.compute.Size()},
			}
			dot.Kernel.(func(*abi.SDDMM))(&w.sddmm)
		}
		for i, delta := range deltas {
			sum := *elementOf[C](&a.stats, sample, top+i, head, 1)
			if sum == 0 && (delta != 0 || !a.finiteQuery(w, sample, top+i, head)) {
				a.deadWithNaN.Store(true)
			}
			if sum == 0 && a.Pattern.Degree(sample, top+i) > 0 {
				a.deadWithEdges.Store(true)
			}
			copy(rowOf[C](&a.rowStats, sample, top+i, head), []C{*elementOf[C](&a.stats, sample, top+i, head, 0), inverse(sum), delta})
		}
	}
}

func (a *rowStatTasks[C]) finiteQuery(w *worker, sample, row, head int) bool {
	q := w.stage(a.q.plane(sample, row, head, 0), a.compute, 1, a.q.size[width])
	return finite(w, unsafe.Slice((*C)(q.data), a.q.size[width]))
}

// A row with a sum of 0 is dead: its scores are all -Inf, and it takes no part in any gradient. Its
// weights are 0, but 0·NaN is NaN.

// cleanDeadInputs replaces q and g by copies that are 0 in the dead rows, if they are not finite there.
func (a *attender[C]) cleanDeadInputs() {
	if !a.deadWithNaN.Load() {
		return
	}
	for _, operand := range [...]*array{&a.q, &a.g} {
		copied := a.scratchArray(operand.dtype, operand.size)
		a.copyArray(&copied, operand)
		*operand = copied
		a.copyDeadRows(copied, a.everywhere(zero, copied.size))
	}
}

// saveDeadRows returns what dq must be in the dead rows after the sweep by rows, if an infinite key could spoil that.
func (a *attender[C]) saveDeadRows() array {
	switch dq := a.array(op.DX); {
	case dq.empty() || a.Kind != op.Attention || !a.deadWithEdges.Load():
		return array{}
	case a.With(op.OptAccumulate):
		saved := a.scratchArray(dq.dtype, dq.size)
		a.copyArray(&saved, &dq)
		return saved
	default:
		return a.everywhere(zero, dq.size)
	}
}

// copyDeadRows copies the dead rows of an array like q, unless src is absent.
func (a *attender[C]) copyDeadRows(dst, src array) {
	if src.present() {
		a.dead = deadRowCopier[C]{a.rowStats, dst, src}
		a.parallel(&a.dead, dst.size[samples]*dst.size[rows], a.rowStats.count())
	}
}

type deadRowCopier[C float] struct{ rowStats, dst, src array }

func (c *deadRowCopier[C]) do(w *worker, task int) {
	sample, row := task/c.dst.size[rows], task%c.dst.size[rows]
	for head := range c.dst.size[heads] {
		if rowOf[C](&c.rowStats, sample, row, head)[1] == 0 {
			w.move(c.dst.plane(sample, row, head, 0), c.src.plane(sample, row, head, 0), 1, c.dst.size[width])
		}
	}
}
