package attention

import (
	"unsafe"

	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/schedule"
	"github.com/kgen/kgen/runtime/internal/sparse"
	"github.com/kgen/kgen/runtime/internal/stage"
)

// tileLines is a tile as edge values see it, which lie in the order of the edges. A line is the slots of one lane,
// or in the transpose of a mask those of one step, since there the edge numbers run on along a step.
type tileLines struct {
	schedule.Rows
	spans             *sparse.Spans
	top, left, length int // the first line's row and column in Side, and the slots of a line
	lines             []line
	byLane            bool
	regular           bool // every line is, as in most masks
}

// A line has count edges, from a position in Side on. It is regular if they have adjacent slots, from slot on, and adjacent numbers.
type line struct {
	position, count, slot int
	regular               bool
}

// linesOf orients some of the group's rows by some columns, and returns how many lines they are.
func (t *groupTask[C]) linesOf(top, rows, left, columns int) (tileLines, int) {
	l := tileLines{Rows: t.group.Rows, spans: t.group.Spans, top: top, left: left, length: columns, byLane: true, regular: true}
	if original := l.Side.Original; original != nil {
		l.Side, l.spans, l.byLane = original, original.Rule, false
		l.top, rows, l.left, l.length = left, columns, top, rows
	}
	return l, rows
}

// position returns where in Side a line's edges from a column on start.
func (l *tileLines) position(i, col int) int {
	return int(l.Side.Ptr[l.top+i]) + sparse.Rank(l.spans.Row(l.top+i), col)
}

// findLines is for a call that has a value for each edge.
func (t *groupTask[C]) findLines(at *tile[C]) {
	l, count := &t.tileLines, 0
	*l, count = t.linesOf(t.row(at), at.block.rows, at.from, at.steps)
	l.lines = stage.Take[line](t.w, count)
	for i := range l.lines {
		own, within := &l.lines[i], sparse.Within(l.spans.Row(l.top+i), l.left, l.left+l.length)
		own.position, own.count, own.slot, own.regular = l.position(i, l.left), sparse.Rank(within, l.left+l.length)-sparse.Rank(within, l.left), 0, true
		if own.count > 0 {
			own.slot, own.regular = max(0, int(within[0].From)-l.left), len(within) == 1 && within[0].Step == 1 && !l.Side.Numbered()
		}
		l.regular = l.regular && own.regular
	}
}

// spacing returns how many edges lie from each line to the next, or 0 unless that is always the same and every slot is an edge.
func (l *tileLines) spacing() int {
	first := l.lines[0].position
	spacing := l.lines[min(1, len(l.lines)-1)].position - first
	for i, own := range l.lines {
		if !own.regular || own.count < l.length || own.position != first+i*spacing {
			return 0
		}
	}
	return spacing
}

// columns returns those of a line's edges.
func (l *tileLines) columns(w *stage.Worker, i int) []int32 {
	cols := stage.Take[int32](w, l.lines[i].count)
	if l.Side.Rule == nil {
		return l.Side.Col[l.lines[i].position:][:len(cols)]
	}
	sparse.Expand(l.spans.Row(l.top+i), l.lines[i].position-int(l.Side.Ptr[l.top+i]), cols)
	return cols
}

// byLine returns room for a tile's values line by line, and the distance between the lines. That may be the tile's own.
func (t *groupTask[C]) byLine(values []C) ([]C, int) {
	if t.byLane {
		return stage.Take[C](t.w, len(t.lines)*t.length), t.length
	}
	return values, t.lanes
}

// An edgeValue is something that each edge has.
type edgeValue bool

const biases, dropoutFactors edgeValue = false, true

// edgeValues returns a value for each slot of a tile. Those of the slots that are no edge are finite.
func (t *groupTask[C]) edgeValues(at *tile[C], which edgeValue) []C {
	w, p, values := t.w, t.s.problem, stage.Take[C](t.w, at.steps*t.lanes)
	if which == dropoutFactors && t.regular {
		t.regularFactors(at, values)
		return values
	}
	byLine, stride := t.byLine(values)
	if t.keep != nil || at.block.rows < t.lanes {
		clear(values)
		clear(byLine)
	}
	var bias []C
	if which == biases {
		bias = t.adjacent(&p.bias)
	}
	if spacing := t.spacing(); bias != nil && t.byLane && spacing > 0 { // the lines are a matrix as they lie
		byLine, stride = bias[t.lines[0].position:], spacing
	} else {
		for i, before := 0, w.Mark(); i < len(t.lines); i++ {
			if own := &t.lines[i]; own.count > 0 && own.regular && bias != nil {
				copy(byLine[i*stride+own.slot:], bias[own.position:][:own.count])
			} else if own.count > 0 {
				t.fillLine(i, byLine[i*stride:], which)
				w.Free(before)
			}
		}
	}
	if t.byLane {
		w.Move(t.transposed(values), stage.PlaneOf(byLine, stride), len(t.lines), t.length)
	}
	return values
}

// fillLine finds the values of a line's edges, and puts them in their slots.
func (t *groupTask[C]) fillLine(i int, slots []C, which edgeValue) {
	w, p, own := t.w, t.s.problem, &t.lines[i]
	edges, found := w.Edges(&t.Rows, own.position, own.count), slots[own.slot:][:own.count]
	if !own.regular {
		found = stage.Take[C](w, own.count)
	}
	if which == biases {
		w.Move(stage.Column(found), p.bias.Edges(t.repeat, edges, t.head, 0), own.count, 1)
	} else {
		findFactors(w, p, found, edges, t.repeat, t.head, 1)
	}
	if !own.regular {
		for j, col := range t.columns(w, i) {
			slots[int(col)-t.left] = found[j]
		}
	}
}

// adjacent returns the values of the part's edges in the task's head, if they are adjacent and of the compute type.
func (t *groupTask[C]) adjacent(a *stage.Array) []C {
	if compute := t.s.product.In; a.Type != compute || a.Stride[stage.Rows] != compute.Size() {
		return nil
	}
	return unsafe.Slice((*C)(a.At(t.repeat, 0, t.head, 0)), a.Rows())[t.group.Part.FirstEdge:]
}

// regularFactors needs no lines of values: the number of an edge is the sum of one of its step and one of its lane.
func (t *groupTask[C]) regularFactors(at *tile[C], factors []C) {
	ofStep, ofLane := stage.Take[uint64](t.w, at.steps), stage.Zeroed[uint64](t.w, t.lanes)
	ofLine, ofSlot, rng := ofStep, ofLane, t.s.problem.rng(t.repeat, t.head).From(t.group.Part.FirstEdge)
	if t.byLane {
		ofLine, ofSlot = ofLane, ofStep
	}
	for i, own := range t.lines {
		ofLine[i] = rng.From(own.position - own.slot).Key
	}
	for slot := range ofSlot {
		ofSlot[slot] = op.DropoutRNG{}.From(slot).Key
	}
	t.s.problem.toss(t.w, t.matrix(factors), ofStep, ofLane)
}

// storeBiasGradient takes it from the gradients of a tile's scores.
func (t *groupTask[C]) storeBiasGradient(at *tile[C]) {
	w := t.w
	byLine, stride := t.byLine(t.grads)
	if t.byLane {
		w.Move(stage.PlaneOf(byLine, stride), t.transposed(t.grads), len(t.lines), t.length)
	}
	before := w.Mark()
	for i, own := range t.lines {
		slots := byLine[i*stride:]
		found := slots[own.slot:][:own.count]
		if !own.regular {
			found = stage.Take[C](w, own.count)
			for j, col := range t.columns(w, i) {
				found[j] = slots[int(col)-t.left]
			}
		}
		w.Transfer(t.s.dbias.Edges(t.repeat, w.Edges(&t.Rows, own.position, own.count), t.head, 0), stage.Column(found), own.count, 1, t.s.beta != 0)
		w.Free(before)
	}
}
