package cpu

import (
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/op"
)

// scores returns a block's scores, [edges][heads]. GAT's have the given slope below zero.
func (s *edgeSweep[C]) scores(w *worker, b *edgeBlock, slope float64) []C {
	scores := take[C](&w.arena, b.Edges*s.headsEach)
	switch biased := s.bias.present() || s.slopes != nil; {
	case b.Edges == 0:
	case s.Kind == op.Attention:
		s.dotProducts(w, b, &s.dots[0], s.Scale, scores)
		s.addBias(w, b, scores)
	default:
		ends := &s.dots[0]
		w.sddmm = abi.SDDMM{
			Row: b.row, Col: b.col, Width: s.heads, Alpha: slope, Far: ends.other.far(),
			Dst: packedPlane(pointer(scores), s.compute, s.heads).matrix(),
			X:   ends.own.matrix(b.sample, b.top, 0, 0), Y: ends.other.matrix(b.sample, b.left, 0, 0),
		}
		if biased {
			clear(scores)
			s.addBias(w, b, scores)
			w.sddmm.Beta = 1
		}
		ends.kernel.Kernel.(func(*abi.SDDMM))(&w.sddmm)
	}
	return scores
}

// dotColumns bounds the width, and so the time, of one call for dot products.
const dotColumns = 1024

// dotProducts fills dots, [edges][heads]. It takes all heads of a few edges before the next
// edges, while their rows are at hand.
func (s *edgeSweep[C]) dotProducts(w *worker, b *edgeBlock, p *edgeProduct, alpha float64, dots []C) {
	byHead, atOnce := dots, b.Edges
	if s.headsEach > 1 {
		byHead, atOnce = take[C](&w.arena, len(dots)), 64
	}
	a, columns := &w.sddmm, max(dotColumns, p.kernel.Dim)
	*a = abi.SDDMM{Alpha: alpha, Runs: b.Edges >= 2*len(b.Rows) && p.own.far()}
	for first := 0; first < b.Edges; first += atOnce {
		a.Row, a.Col = b.row[first:min(first+atOnce, b.Edges)], b.col[first:]
		for h, head, fetched := 0, b.firstHead, -1; h < s.headsEach; h, head = h+1, head+1 {
			a.Dst = abi.Matrix{Data: pointer(byHead[h*b.Edges+first:]), Stride: s.compute.Size()}
			a.Far, fetched = fetched != s.headOf(&p.other, head) && p.other.far(), s.headOf(&p.other, head)
			a.Beta = 0
			for column := 0; column < p.own.size[width]; column, a.Beta = column+columns, 1 {
				a.X, a.Y = p.own.matrix(b.sample, b.top, s.headOf(&p.own, head), column), p.other.matrix(b.sample, b.left, fetched, column)
				a.Width = min(columns, p.own.size[width]-column)
				p.kernel.Kernel.(func(*abi.SDDMM))(a)
			}
		}
	}
	if s.headsEach > 1 {
		w.move(packedPlane(pointer(dots), s.compute, s.headsEach), packedPlane(pointer(byHead), s.compute, b.Edges).transposed(), b.Edges, s.headsEach)
	}
}

// edgePlane returns the block's share of edge values, with its heads as columns.
func (s *edgeSweep[C]) edgePlane(values *array, b *edgeBlock) plane {
	p := values.edges(b.repeat, b.edges, b.firstHead, 0)
	p.step = values.stride[heads]
	return p
}

func (s *edgeSweep[C]) addBias(w *worker, b *edgeBlock, scores []C) {
	if s.bias.present() {
		bias := w.stage(s.edgePlane(&s.bias, b), s.compute, b.Edges, s.headsEach)
		w.transfer(packedPlane(pointer(scores), s.compute, s.headsEach), bias, b.Edges, s.headsEach, true)
	}
	for e := 0; e < b.Edges && s.slopes != nil; e++ {
		apart := C(distance(b.Part, int(b.row[e]), int(b.col[e])))
		for h, slope := range s.slopes[b.firstHead:][:s.headsEach] {
			scores[e*s.headsEach+h] -= slope * apart
		}
	}
}

// gradients turns a block's scores into probabilities, and returns the gradients of the scores.
func (s *edgeSweep[C]) gradients(w *worker, b *edgeBlock, scores []C) []C {
	count := len(scores)
	gradients, stats := take[C](&w.arena, count), take[C](&w.arena, 3*count)
	if count == 0 {
		return gradients
	}
	s.dotProducts(w, b, &s.dots[1], 1, gradients)
	s.drop(b, gradients)
	queries, top := b.row, b.top
	if s.byColumn {
		queries, top = b.col, b.left
	}
	tops, inverses, deltas := stats[:count], stats[count:2*count], stats[2*count:]
	for e, query := range queries {
		for h, own := range unsafe.Slice((*[3]C)(s.rowStats.at(b.sample, top+int(query), b.firstHead, 0)), s.headsEach) {
			i := e*s.headsEach + h
			tops[i], inverses[i], deltas[i] = own[0], own[1], own[2]
		}
	}
	flat := func(values []C) abi.Matrix { return abi.Matrix{Data: pointer(values)} }
	w.reweigh = abi.Reweigh{Rows: 1, Width: count, Scores: flat(scores), Grads: flat(gradients), Top: flat(tops), Inverse: flat(inverses), Delta: flat(deltas)}
	s.weigh.Kernel.(func(*abi.Reweigh))(&w.reweigh)

	if s.Kind == op.GAT {
		slopes := [2]C{C(s.Slope), 1}
		for i, z := range s.scores(w, b, 1) {
			gradients[i] *= slopes[indexOf(z > 0)]
		}
	}
	if s.dbias.present() {
		w.transfer(s.edgePlane(&s.dbias, b), packedPlane(pointer(gradients), s.compute, s.headsEach), b.Edges, s.headsEach, s.beta != 0)
	}
	return gradients
}

// indexOf compiles to no branch, where the sign of a score would be a coin toss.
func indexOf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
