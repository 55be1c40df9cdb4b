package attention

import (
	"math"
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/cpu/score"
	"github.com/kgen/kgen/runtime/internal/dispatch"
	"github.com/kgen/kgen/runtime/internal/stage"
)

// A tile is the rows of a query block by a range of columns, which are its steps.
type tile[C stage.Float] struct {
	block       *queryBlock[C]
	from        int // its first column, within the part
	skip, steps int // within the key block
}

func (t *groupTask[C]) runTile(at *tile[C]) {
	s, p, b := t.s, t.s.problem, at.block
	raw := t.scores // which the gradient of a formula needs again
	if s.score.Differentiates() {
		raw = stage.Take[C](t.w, len(raw))
	}
	t.dots(at, raw, 0, p.scale)
	t.rescore(at, raw)
	var bias, factors []C
	if p.bias.Present() || p.drop != nil {
		t.findLines(at)
	}
	if p.bias.Present() {
		bias = t.edgeValues(at, biases)
	}
	if t.adjust(at, t.scores, nil, bias, t.keep, math.Inf(-1)); p.drop != nil {
		factors = t.edgeValues(at, dropoutFactors)
	}
	if s.backward {
		t.dots(at, t.grads, 1, 1)
		t.adjust(at, t.grads, factors, nil, nil, 0)
		if t.reweigh(at); s.score.Differentiates() {
			t.adjust(at, t.grads, nil, nil, t.keep, 0)
			score.Differentiate[C](t.w, &s.score, t.group.Part, t.task, b.rows, t.matrix(t.grads), t.matrix(raw))
		}
		if t.sum(at, 0, t.grads, s.problem.scale); t.sumsQueries() {
			t.sumQueries(at)
		}
	} else {
		t.w.Online = abi.Online{
			Steps: at.steps, Depth: s.results[1].Width(), Scores: stage.Pointer(t.scores), Out: stage.Pointer(b.results[1]),
			Top: stage.Pointer(b.stats), Sum: stage.Pointer(b.stats[t.lanes:]),
		}
		dispatch.Call(s.weigh, &t.w.Online)
	}
	t.adjust(at, t.scores, factors, nil, nil, 0)
	t.sum(at, 1, t.scores, 1)
}

// rescore takes a tile's raw scores through the formulas, and leaves the worker's arguments describing it.
func (t *groupTask[C]) rescore(at *tile[C], raw []C) {
	s, a := t.s, &t.w.Scoring
	if s.score.Formula == nil && s.alibi.Formula == nil {
		return
	}
	*a = abi.Scoring{Rows: at.steps, Width: s.tiling.LanesFor(at.block.rows), Row: t.row(at), Col: at.from, Head: t.head, Sample: t.sample}
	if s.byColumn {
		a.Row, a.Col = a.Col, a.Row
	}
	s.score.Apply(t.w, t.group.Part, t.matrix(t.scores), t.matrix(raw))
	s.alibi.Apply(t.w, t.group.Part, t.matrix(t.scores), t.matrix(t.scores))
}

func (t *groupTask[C]) matrix(values []C) abi.Matrix { return stage.MatrixOf(values, t.lanes) }

// dots computes dst[step][lane] = alpha·other[step]·own[lane].
func (t *groupTask[C]) dots(at *tile[C], dst []C, which int, alpha float64) {
	other := &t.others[which]
	t.w.Tile = abi.Tile{
		Rows: t.s.padded(at.steps), Depth: t.s.other[which].Width(), Width: t.s.tiling.LanesFor(at.block.rows), Alpha: alpha,
		Dst: t.matrix(dst), A: abi.Grid{Data: other.Row(at.skip), Stride: other.Stride, Step: other.Step}, B: t.matrix(at.block.own[which]),
	}
	t.multiply()
}

// sum computes result[d][lane] += alpha·Σ other[step][d]·weights[step][lane].
func (t *groupTask[C]) sum(at *tile[C], which int, weights []C, alpha float64) {
	result, other, columns := at.block.results[which], &t.others[which], t.s.results[which].Width()
	switch {
	case result == nil:
	case t.careful && t.keep != nil:
		for step := range at.steps {
			for lane := range at.block.rows {
				if weight := C(alpha) * weights[step*t.lanes+lane]; t.keep[step*t.s.masks.Words+lane/32]>>(lane%32)&1 != 0 {
					for d, value := range unsafe.Slice((*C)(other.Row(at.skip+step)), columns) {
						result[d*t.lanes+lane] += weight * value
					}
				}
			}
		}
	default:
		t.w.Tile = abi.Tile{
			Rows: t.s.padded(columns), Depth: at.steps, Width: t.s.tiling.LanesFor(at.block.rows), Alpha: alpha, Beta: 1,
			Dst: t.matrix(result), A: abi.Grid{Data: other.Row(at.skip), Stride: other.Step, Step: other.Stride}, B: t.matrix(weights),
		}
		t.multiply()
	}
}

// sumQueries computes dq[step] += scale·Σ grads[step][lane]·k[lane], in the key block's scratch.
func (t *groupTask[C]) sumQueries(at *tile[C]) {
	columns, grads := t.s.problem.q.Width(), stage.PlaneOf(t.grads, t.lanes)
	t.w.Tile = abi.Tile{
		Rows: t.s.padded(at.steps), Depth: at.block.rows, Width: columns, Alpha: t.s.problem.scale, Beta: 1,
		Dst: stage.MatrixOf(t.queries[at.skip*columns:], columns),
		A:   abi.Grid{Data: grads.Data, Stride: grads.Stride, Step: grads.Step}, B: at.block.keys.Matrix(),
	}
	// The steps that pad the tile fall on later queries of the key block, and must add 0 to them.
	clear(t.grads[at.steps*t.lanes : t.w.Tile.Rows*t.lanes])
	t.multiply()
}

// reweigh turns the scores into probabilities, and grads into the scores' gradients.
func (t *groupTask[C]) reweigh(at *tile[C]) {
	s, stats := t.s, stage.PlaneOf(at.block.stats, 0)
	if s.byColumn {
		stats = stage.PlaneOf(t.stats[3*at.skip*t.lanes:], 3*t.lanes)
	}
	for step := 0; step < at.steps && t.dead; step++ {
		if t.stats[(3*(at.skip+step)+1)*t.lanes] == 0 { // its q was zeroed, which changed its scores
			stage.Fill(t.scores[step*t.lanes:][:t.lanes], C(math.Inf(-1)))
		}
	}
	t.w.Reweigh = abi.Reweigh{
		Rows: at.steps, Width: s.tiling.LanesFor(at.block.rows), Scores: t.matrix(t.scores), Grads: t.matrix(t.grads),
		Top: stats.Column(0), Inverse: stats.Column(t.lanes), Delta: stats.Column(2 * t.lanes),
	}
	if dispatch.Call(s.weigh, &t.w.Reweigh); s.dbias.Present() && !t.careful { // a second, careful sweep would add it again
		t.storeBiasGradient(at)
	}
}

// row returns the row of a tile's first lane, within the part.
func (t *groupTask[C]) row(at *tile[C]) int { return at.block.top - t.group.Part.Top }

// adjust gives a tile's edges values·factors + bias, and its other slots the value of a hole, unless keep is nil. So may the others be.
func (t *groupTask[C]) adjust(at *tile[C], values, factors, bias []C, keep []uint32, hole float64) {
	if factors != nil || bias != nil || keep != nil {
		t.w.Adjust = abi.Adjust{
			Rows: at.steps, Width: t.s.tiling.LanesFor(at.block.rows), Values: t.matrix(values), Factor: t.matrix(factors), Bias: t.matrix(bias),
			Keep: abi.Matrix{Data: stage.Pointer(keep), Stride: 4 * t.s.masks.Words}, Hole: hole,
		}
		dispatch.Call(t.s.adjuster, &t.w.Adjust)
	}
}
