package message

import (
	"sync"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/cpu/spmm"
	"github.com/kgen/kgen/runtime/internal/dispatch"
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/schedule"
	"github.com/kgen/kgen/runtime/internal/stage"
	"github.com/kgen/kgen/runtime/internal/view"
)

// lookahead is how many columns past its own a block lets a kernel see.
const lookahead = 64

// inOrder returns 0, 1, 2, …: the rows of edge values that are staged in the order of a kernel's entries.
var inOrder = sync.OnceValue(func() []int64 {
	all := make([]int64, schedule.BlockSize+lookahead)
	for i := range all {
		all[i] = int64(i)
	}
	return all
})

// arguments are too large to be a part of every worker's.
var arguments = sync.Pool{New: func() any { return new(abi.Propagate) }}

func release(a *abi.Propagate) {
	*a = abi.Propagate{} // keep none of the caller's memory alive
	arguments.Put(a)
}

// A task is one block in one repeat, and the part of its heads and width that the kernel is at.
type task[C stage.Float] struct {
	*pass[C]
	w                     *stage.Worker
	a                     *abi.Propagate
	block                 schedule.Block
	index, repeat, sample int
	edges                 stage.Edges // in the order of the entries, and on to the end of Col
	ordered               bool        // the entries are in the order of their numbers, so edges lists none
	head, column          int
	elements              int // of a row, in all heads of the call
}

func (s *pass[C]) Do(w *stage.Worker, number int) {
	t := task[C]{pass: s, w: w, a: arguments.Get().(*abi.Propagate)}
	t.repeat, t.index = s.round.Task(number)
	t.block = s.blocks.Blocks[t.index]
	t.ordered = s.keepsOrder && w.Unsort(&t.block)
	t.sample = t.repeat*s.Pattern.Samples() + t.block.Sample
	t.begin()

	for before := w.Mark(); t.head < s.heads; t.head += s.together {
		t.a.Heads = min(s.together, s.heads-t.head)
		t.wholeWidth()
		w.Free(before)
	}
	release(t.a)
}

// wholeWidth does the current heads.
func (t *task[C]) wholeWidth() {
	var sums [abi.MaxVariables]channelSums[C]
	for i := range t.results {
		if t.results[i].single {
			sums[i].begin(t)
		}
	}
	before := t.w.Mark()
	for t.column = 0; t.column < t.width; t.column += t.columns {
		t.call(sums[:])
		t.w.Free(before)
	}
	for i := range t.results {
		if t.results[i].single {
			sums[i].end(t, &t.results[i].Array)
		}
	}
}

// begin sets the arguments that hold for the whole task.
func (t *task[C]) begin() {
	a, b, w := t.a, &t.block, t.w
	a.Rows, a.Col, a.Params, a.Far = b.Sorted, w.Stream(b), t.params, t.far
	a.Col = a.Col[:min(len(a.Col), b.Edges+lookahead)]
	a.Alpha, a.Mean, a.Min = t.Alpha, t.By == abi.Mean, t.By == abi.Min
	if b.Piece >= 0 && t.Op == abi.OpPropagate { // the join of the pieces finishes the row
		a.Alpha, a.Mean = 1, false
	}
	numbered := t.arg.Present()
	for i := range t.inputs {
		numbered = numbered || t.inputs[i].place == abi.InEdge
	}
	if numbered || t.Op == abi.OpApplyEdges || t.Op == abi.OpApplyEdgesGrad {
		t.edges = t.entries()
	}
	if a.Label = stage.Counting(); t.arg.Present() {
		a.Label = w.Labels(t.edges, b.Edges, t.repeat*t.Pattern.Edges)
	}
	if t.Op == abi.OpApplyEdges {
		const spare, widestVector = 64, 64
		a.Scratch = w.Bytes((min(b.Edges, schedule.PieceEdges)*t.together + spare) * widestVector)
	}
}

// entries returns the block's edges in the order of its sorted rows.
func (t *task[C]) entries() stage.Edges {
	b := &t.block
	edges := t.w.Edges(&b.Rows, b.Begin, b.Edges)
	if b.Edges == 0 || t.ordered {
		return edges
	}
	if edges.Numbers == nil {
		edges.Numbers = inOrder()
	}
	edges.Numbers = stage.BySortedRows(t.w, b, edges.Numbers, len(t.a.Col))
	stage.Fill(edges.Numbers[b.Edges:], edges.Numbers[b.Edges-1])
	return edges
}

// numbers returns the row of each entry in an array of edge values, counted from the first edge.
func (t *task[C]) numbers() []int64 {
	if t.ordered {
		return inOrder()[:len(t.a.Col)]
	}
	return t.edges.Numbers
}

// call runs the kernel on some columns of the current heads.
func (t *task[C]) call(sums []channelSums[C]) {
	a, w := t.a, t.w
	a.Width = min(t.columns, t.width-t.column)
	if t.elements, a.Head = a.Heads*a.Width, t.headOf[:]; t.elements > len(a.Head) { // one head of a fixed width
		a.Head = stage.Zeroed[int32](w, t.elements)
	}
	for i := range t.inputs {
		t.read(&a.In[i], &t.inputs[i], t.kernel.In)
	}
	for i := range t.hoisted {
		a.Hoisted[i].Matrix = t.hoisted[i].Matrix(t.sample, t.block.Left(), t.head, t.column)
	}
	var won stage.Output
	switch {
	case t.g.Present():
		t.read(&a.G, &t.g, t.kernel.Out)
		if t.arg.Present() {
			t.read(&a.Arg, &t.arg, view.Int32)
		}
	case t.Arg != op.None:
		won = w.Output(t.rows(&t.arg.Array, &t.results[0].hubs.PartialArg), view.Int32, t.block.Count, t.elements, false)
		a.Arg.Matrix = won.Matrix()
	case t.By >= abi.Max:
		t.discard(&a.Arg)
	}
	var staged [abi.MaxVariables]stage.Output
	for i := range t.results {
		switch r, dst := &t.results[i], &a.Dst[i]; {
		case !r.used:
		case !r.Present() && (t.block.Piece < 0 || t.Arg == op.None): // the pieces of a hub compete by their values
			t.discard(dst)
		case r.single:
			sums[i].bind(t, dst)
		default:
			staged[i] = t.write(dst, r)
		}
	}
	dispatch.Call(t.kernel, a)
	w.Commit(&won)
	for i := range t.results {
		if o := &staged[i]; o.Rows > 0 {
			w.Transfer(o.Final, o.Plane, o.Rows, o.Cols, t.Beta == 1)
		}
	}
}

func (t *task[C]) read(to *abi.Operand, o *operand, dtype abi.Dtype) {
	b, w := t.block, t.w
	switch {
	case o.place == abi.InRow:
		to.Matrix = w.Stage(o.Plane(t.sample, b.Top, t.head, t.column), dtype, b.Count, t.elements).Matrix()
	case o.place == abi.InCol:
		to.Matrix = o.Matrix(t.sample, b.Left(), t.head, t.column)
	case o.place == abi.Shared:
		to.Matrix = abi.Matrix{Data: o.At(0, 0, t.head, t.column)}
	case b.Edges > 0:
		values, columns := o.EdgeHeads(t.repeat, t.edges, t.head), t.a.Heads
		if to.Single = o.single; !o.single {
			values, columns = o.Edges(t.repeat, t.edges, t.head, t.column), t.elements
		}
		if to.Edge = t.numbers(); !o.Adjacent(dtype) {
			values, to.Edge = w.Copy(values, dtype, b.Edges, columns), inOrder()[:len(t.a.Col)]
		}
		to.Matrix = values.Matrix()
	}
}

// rows returns where the block's rows go: to an array, or if it is a piece of a hub to the partial results.
func (t *task[C]) rows(whole, partial *stage.Array) stage.Plane {
	if t.block.Piece >= 0 {
		return partial.Plane(0, t.block.Piece, t.head, t.column)
	}
	return whole.Plane(t.sample, t.block.Top, t.head, t.column)
}

// write points the kernel at a result, or at scratch that it returns.
func (t *task[C]) write(to *abi.Operand, r *result[C]) (staged stage.Output) {
	b, a := t.block, t.a
	to.Beta, to.Stream = t.Beta, r.streams
	var final stage.Plane
	count := b.Count
	switch r.place {
	case abi.Shared:
		to.Matrix, to.Beta = abi.Matrix{Data: r.At(t.repeat, t.index, t.head, t.column)}, 1
		return staged
	case abi.InEdge:
		final, count, to.Edge = r.Edges(t.repeat, t.edges, t.head, t.column), b.Edges, t.numbers()
	default:
		if final = t.rows(&r.Array, &r.hubs.Partial); b.Piece >= 0 {
			to.Matrix, to.Beta, to.Stream = final.Matrix(), 0, false
			return staged
		}
	}
	if to.Matrix = final.Matrix(); r.Adjacent(t.kernel.Out) || count == 0 {
		return staged
	}
	staged = stage.Output{Plane: t.w.Plane(t.kernel.Out, count, t.elements), Final: final, Rows: count, Cols: t.elements}
	if t.Beta == 1 { // it is added afterwards, so that two gradients may be one tensor
		to.Beta = 0
	} else if t.Beta != 0 {
		t.w.Move(staged.Plane, final, count, t.elements)
	}
	to.Matrix, to.Edge = staged.Matrix(), inOrder()[:len(a.Col)]
	return staged
}

// discard points the kernel at one row of scratch, for a result that is not wanted.
func (t *task[C]) discard(to *abi.Operand) {
	*to = abi.Operand{Matrix: abi.Matrix{Data: stage.Pointer(stage.Take[C](t.w, t.elements))}, Edge: inOrder()[:len(t.a.Col)]}
}

// channelSums gathers a result that is summed over the channels: for each entry, a sum for each of the current heads.
type channelSums[C stage.Float] struct {
	sums   []C
	totals []float64 // where a very long sum is set aside
}

// blockedCalls is after how many calls of the kernel a sum is set aside.
const blockedCalls = 16

func (c *channelSums[C]) begin(t *task[C]) {
	if c.sums = stage.Zeroed[C](t.w, t.a.Heads*t.block.Edges); t.width > blockedCalls*t.columns {
		c.totals = stage.Zeroed[float64](t.w, len(c.sums))
	}
}

func (c *channelSums[C]) bind(t *task[C], to *abi.Operand) {
	for i := 0; i < len(c.totals) && t.column/t.columns%blockedCalls == 0; i++ {
		c.totals[i], c.sums[i] = c.totals[i]+float64(c.sums[i]), 0
	}
	*to = abi.Operand{Matrix: stage.MatrixOf(c.sums, t.a.Heads), Edge: inOrder()[:len(t.a.Col)], Single: true}
}

func (c *channelSums[C]) end(t *task[C], dst *stage.Array) {
	for i, total := range c.totals {
		c.sums[i] = C(total + float64(c.sums[i]))
	}
	if len(c.sums) > 0 {
		spmm.Finish(t.w, dst.EdgeHeads(t.repeat, t.edges, t.head), c.sums, t.Beta, t.block.Edges, t.a.Heads)
	}
}
