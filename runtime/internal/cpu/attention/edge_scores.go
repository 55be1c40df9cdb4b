package attention

import (
	"slices"
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/cpu/score"
	"github.com/kgen/kgen/runtime/internal/dispatch"
	"github.com/kgen/kgen/runtime/internal/ints"
	"github.com/kgen/kgen/runtime/internal/stage"
)

// scores returns a block's scores, [edges][heads], and backward what the formula was given. GAT adds the biases before that, and attention after.
func (s *byEdges[C]) scores(w *stage.Worker, b *edgeBlock) (scores, raw []C) {
	p := s.problem
	if scores = padded[C](w, b.Edges*s.headsEach); b.Edges == 0 {
		return scores, nil
	}
	if raw = scores; s.score.Differentiates() {
		raw = padded[C](w, len(scores))
	}
	if p.gat {
		s.addEnds(w, b, raw)
	} else {
		s.dotProducts(w, b, &s.dots[0], p.scale, raw)
	}
	if s.score.Formula != nil {
		s.apply(w, b, &s.score, forward, scores, raw)
	}
	if !p.gat {
		s.addBias(w, b, scores)
	}
	return scores, raw
}

// addEnds gives GAT's scores. The kernel has the formula in it, which a slope of 1 leaves to the sweep's hook.
func (s *byEdges[C]) addEnds(w *stage.Worker, b *edgeBlock, scores []C) {
	p, ends, slope, beta := s.problem, &s.dots[0], s.problem.slope, 0.0
	if s.score.Formula != nil {
		slope = 1
	}
	if p.bias.Present() || p.alibi != nil {
		clear(scores)
		s.addBias(w, b, scores)
		beta = 1
	}
	w.SDDMM = abi.SDDMM{
		Row: b.row, Col: b.col, Width: p.heads, Alpha: slope, Beta: beta, Far: ends.farOther, Dst: stage.MatrixOf(scores, p.heads),
		X: ends.own.Matrix(b.sample, b.Part.Top, 0, 0), Y: ends.other.Matrix(b.sample, b.Part.Left, 0, 0),
	}
	if ends.gathers {
		w.SDDMM.Col, w.SDDMM.Y = w.Gather(ends.other.Plane(b.sample, b.Part.Left, 0, 0), ends.kernel.In, b.col, p.heads)
	}
	dispatch.Call(ends.kernel, &w.SDDMM)
}

type direction bool

const forward, backward direction = false, true

// apply takes a block's padded values through a hook. A formula that knows where it is takes them head by head.
func (s *byEdges[C]) apply(w *stage.Worker, b *edgeBlock, h *score.Hook, way direction, dst, scores []C) {
	a, count, before := &w.Scoring, len(dst), w.Mark()
	*a = abi.Scoring{Rows: 1, Width: cap(dst), Head: b.firstHead, Sample: b.sample}
	to, from := stage.PlaneOf(dst, a.Width), stage.PlaneOf(scores, a.Width)
	if h.Positional {
		if a.RowOf, a.ColOf = append(padded[int32](w, b.Edges)[:0], b.row...), append(padded[int32](w, b.Edges)[:0], b.col...); s.byColumn {
			a.RowOf, a.ColOf = a.ColOf, a.RowOf
		}
		a.Rows, a.Width, count = s.headsEach, ints.RoundUp(b.Edges, stage.LineOf[C]()), b.Edges
		a.RowOf, a.ColOf = a.RowOf[:a.Width], a.ColOf[:a.Width]
	}
	byHead := func(values []C) stage.Plane {
		transposed := stage.PlaneOf(stage.Zeroed[C](w, a.Rows*a.Width), a.Width)
		w.Move(transposed.Transposed(), stage.PlaneOf(values, a.Rows), count, a.Rows)
		return transposed
	}
	if a.Rows > 1 {
		if from = byHead(scores); way == backward {
			to = byHead(dst)
		} else {
			to = from
		}
	}
	if way == backward {
		score.Differentiate[C](w, h, b.Part, b.task, count, to.Matrix(), from.Matrix())
	} else {
		h.Apply(w, b.Part, to.Matrix(), from.Matrix())
	}
	if a.Rows > 1 {
		w.Move(stage.PlaneOf(dst, a.Rows), to.Transposed(), count, a.Rows)
	}
	w.Free(before)
}

// dotColumns bounds the width, and so the time, of one call for dot products.
const dotColumns = 1024

// dotProducts fills dots, [edges][heads]. It takes all heads of a few edges before the next
// edges, while their rows are at hand.
func (s *byEdges[C]) dotProducts(w *stage.Worker, b *edgeBlock, ends *edgeDots, alpha float64, dots []C) {
	if ends.kernel.Form == abi.Heads {
		w.SDDMM = abi.SDDMM{
			Row: b.row, Col: b.col, Width: s.headsEach * ends.own.Width(), HeadWidth: ends.own.Width(), Alpha: alpha, Far: ends.farOther,
			X: ends.own.Matrix(b.sample, b.Part.Top, 0, 0), Y: ends.other.Matrix(b.sample, b.Part.Left, 0, 0), Dst: stage.MatrixOf(dots, 1),
		}
		dispatch.Call(ends.kernel, &w.SDDMM)
		return
	}
	p, byHead, atOnce := s.problem, dots, b.Edges
	if s.headsEach > 1 {
		byHead, atOnce = stage.Take[C](w, len(dots)), 64
	}
	a, columns := &w.SDDMM, ends.other.Uncut(max(dotColumns, ends.kernel.Dim))
	*a = abi.SDDMM{Alpha: alpha, Runs: b.Edges >= 2*b.Count && ends.farOwn}
	for first := 0; first < b.Edges; first += atOnce {
		a.Row, a.Col = b.row[first:min(first+atOnce, b.Edges)], b.col[first:]
		for h, fetched := 0, -1; h < s.headsEach; h++ {
			own, other := p.headOf(&ends.own, b.firstHead+h), p.headOf(&ends.other, b.firstHead+h)
			a.Dst, a.Beta, a.Far, fetched = stage.MatrixOf(byHead[h*b.Edges+first:], 1), 0, ends.farOther && other != fetched, other
			for column := 0; column < ends.own.Width(); column, a.Beta = column+columns, 1 {
				a.X, a.Y = ends.own.Matrix(b.sample, b.Part.Top, own, column), ends.other.Matrix(b.sample, b.Part.Left, other, column)
				before := w.Mark()
				if a.Width = min(columns, ends.own.Width()-column); ends.gathers {
					a.Col, a.Y = w.Gather(ends.other.Plane(b.sample, b.Part.Left, other, column), ends.kernel.In, b.col[first:][:len(a.Row)], a.Width)
				}
				dispatch.Call(ends.kernel, a)
				w.Free(before)
			}
		}
	}
	if s.headsEach > 1 {
		w.Move(stage.PlaneOf(dots, s.headsEach), stage.PlaneOf(byHead, b.Edges).Transposed(), b.Edges, s.headsEach)
	}
}

func (s *byEdges[C]) addBias(w *stage.Worker, b *edgeBlock, scores []C) {
	p, byEdge := s.problem, stage.PlaneOf(scores, s.headsEach)
	if p.bias.Present() {
		w.Transfer(byEdge, w.Stage(p.bias.EdgeHeads(b.repeat, b.edges, b.firstHead), byEdge.Type, b.Edges, s.headsEach), b.Edges, s.headsEach, true)
	}
	if p.alibi != nil {
		s.apply(w, b, &s.alibi, forward, scores, scores)
	}
}

// gradients turns a block's scores into probabilities, and returns the gradients of the scores.
// If a query is dead, it also returns the inverse of the sum for each score.
func (s *byEdges[C]) gradients(w *stage.Worker, b *edgeBlock, scores, raw, factors []C) (gradients, inverses []C) {
	p, count, heads := s.problem, len(scores), s.headsEach
	if gradients = padded[C](w, count); count == 0 {
		return gradients, nil
	}
	s.dotProducts(w, b, &s.dots[1], 1, gradients)
	s.multiply(w, gradients, factors)
	if inverses = s.weigh(w, b, scores, gradients); p.gat {
		s.apply(w, b, &s.score, backward, gradients, raw)
	}
	if s.dbias.Present() {
		w.Transfer(s.dbias.EdgeHeads(b.repeat, b.edges, b.firstHead), stage.PlaneOf(gradients, heads), b.Edges, heads, s.beta != 0)
	}
	if !p.gat && s.score.Differentiates() {
		s.apply(w, b, &s.score, backward, gradients, raw)
	}
	if s.dq.weights.Present() {
		w.Move(s.dq.weights.EdgeHeads(b.repeat, b.edges, b.firstHead), stage.PlaneOf(gradients, heads), b.Edges, heads)
	}
	if !s.mayBeDead.Load() || !slices.Contains(inverses, 0) {
		return gradients, nil
	}
	if s.dq.spoiled != nil {
		s.dq.spoiled.Store(true)
	}
	return gradients, inverses
}

// weigh runs Reweigh on a block, and returns the inverse of the sum for each score.
func (s *byEdges[C]) weigh(w *stage.Worker, b *edgeBlock, scores, gradients []C) (inverses []C) {
	queries, first, heads := b.row, b.Part.Top, s.headsEach
	if s.byColumn {
		queries, first = b.col, b.Part.Left
	}
	a := &w.Reweigh
	*a = abi.Reweigh{Rows: 1, Width: len(scores), Scores: stage.MatrixOf(scores, heads), Grads: stage.MatrixOf(gradients, heads)}
	for which, stat := range [...]*abi.Matrix{&a.Top, &a.Inverse, &a.Delta} {
		if all := s.stats.HeadPlane(b.sample, first, b.firstHead, which); s.reweigh.Form == abi.Indexed {
			*stat = all.Matrix()
		} else {
			_, *stat = w.Gather(all, all.Type, queries, heads)
		}
	}
	if a.Gathered = a.Inverse.Data; s.reweigh.Form == abi.Indexed {
		a.Rows, a.Width, a.Col, a.Far, a.Gathered = b.Edges, heads, queries, s.farStats, stage.Pointer(stage.Take[C](w, len(scores)))
	}
	dispatch.Call(s.reweigh, a)
	return unsafe.Slice((*C)(a.Gathered), len(scores))
}
