package score

import (
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/cpu/plan"
	"github.com/kgen/kgen/runtime/internal/memory"
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/stage"
	"github.com/kgen/kgen/runtime/internal/view"
)

// TableSums holds the gradients of a score's tables while they are summed. Any task may add to any element, so there are
// several copies in f64. Each is for a fixed share of the tasks, which run in order. So the bits do not depend on the workers.
type TableSums struct {
	sums   [abi.MaxVariables]stage.Array // [copies][elements], for each table whose gradient is wanted
	copies int

	tasks plan.Tasks // that are running
	count int
}

// PlanTableSums returns nil if the call asks for no table's gradient. No copy is made that so many scores would not pay for.
func PlanTableSums(b *plan.Builder, scores int) *TableSums {
	const mostCopies, roomyElements = 64, 4 << 20
	elements := 0
	for role := range b.Call.TableGradients {
		elements += b.Call.Views[role].Len()
	}
	if elements == 0 {
		return nil
	}
	t := plan.New[TableSums](b)
	t.copies = max(1, min(mostCopies, 4*scores/elements, max(2, roomyElements/elements)))
	for role := range b.Call.TableGradients {
		// A gap of a cache line keeps the copies apart.
		sums, count := &t.sums[role-op.DInput], b.Call.Views[role].Len()
		*sums = b.Scratch(abi.F64, [4]int{t.copies, count + memory.CacheLine/8, 1, 1})
		b.Clear(*sums)
		sums.Size[stage.Rows] = count
	}
	return t
}

// PlanTableGradient adds the steps that join the copies of one table's sums.
func PlanTableGradient[C stage.Float](b *plan.Builder, t *TableSums, role op.Operand, add bool) {
	v := &b.Call.Views[role]
	joined, packed := b.Scratch(b.Compute, [4]int{1, v.Len(), 1, 1}), view.Packed(b.Compute, v.Shape[:v.Rank])
	plan.Sum[C, float64](b, joined, t.sums[role-op.DInput], false)
	b.TransferTensor(b.Buffer(role), joined.Buffer, v.Shape[:v.Rank], v.Stride[:], packed.Stride[:], add)
}

// Parallel runs the tasks of a sweep, whose sums t are. Most sweeps have none, and t is nil.
func (t *TableSums) Parallel(r *plan.Runner, tasks plan.Tasks, count, work int) {
	if t != nil {
		t.tasks, t.count = tasks, count
		tasks, count = t, min(count, t.copies)
	}
	r.Parallel(tasks, count, work)
}

// Do runs the tasks of one copy.
func (t *TableSums) Do(w *stage.Worker, first int) {
	for task := first; task < t.count; task += t.copies {
		w.Free(stage.Mark{})
		t.tasks.Do(w, task)
	}
}

// of returns the sums of a table that a task adds to, or nil.
func (t *TableSums) of(task, table int) []float64 {
	sums := &t.sums[table]
	if !sums.Present() {
		return nil
	}
	return unsafe.Slice((*float64)(sums.At(task%t.copies, 0, 0, 0)), sums.Rows())
}

// scatter adds terms to their elements, in rows of count that start a stride apart. It overwrites terms.
//
// In a tile, a lookup by the lane alone reads the same elements in every row, and one by the diagonal reads them one lane
// on. Such a row is added to the next, so that a tile of m by n leaves m + n - 1 terms to scatter.
func scatter[C stage.Float](sums []float64, terms []C, elements []int32, count, stride int) {
	for first := 0; first < len(terms); first += stride {
		carried := 0
		for shift, next := 0, first+stride; shift < min(2, count) && carried == 0 && next < len(terms); shift++ {
			if asText(elements[first:][:count-shift]) == asText(elements[next+shift:next+count]) {
				carried = count - shift
				add(terms[next+shift:next+count], terms[first:])
			}
		}
		if carried < count {
			scatterRuns(sums, terms[first+carried:first+count], elements[first+carried:])
		}
	}
}

// asText lets Go compare integers with vector instructions.
func asText(x []int32) string { return unsafe.String((*byte)(unsafe.Pointer(&x[0])), 4*len(x)) }

func add[C stage.Float](dst, terms []C) {
	for i, term := range terms[:len(dst)] {
		dst[i] += term
	}
}

// scatterRuns sums a run of one element in a register. Clamping makes long ones.
func scatterRuns[C stage.Float](sums []float64, terms []C, elements []int32) {
	last, run := elements[0], 0.0
	for i, element := range elements[:len(terms)] {
		if element != last {
			sums[last] += run
			last, run = element, 0
		}
		run += float64(terms[i])
	}
	sums[last] += run
}
