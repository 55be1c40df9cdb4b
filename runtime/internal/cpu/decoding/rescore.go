package decoding

import (
	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/cpu/plan"
	"github.com/kgen/kgen/runtime/internal/cpu/score"
	"github.com/kgen/kgen/runtime/internal/dispatch"
	"github.com/kgen/kgen/runtime/internal/ints"
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/schedule"
	"github.com/kgen/kgen/runtime/internal/stage"
)

// rescoring is what comes between the dot products and their softmax: the scale, the caller's formula, the bias and ALiBi.
type rescoring struct {
	scale      float64
	own, alibi score.Hook
	bias       stage.Array
}

// planRescoring returns nil if there is only the scale, which the softmax applies itself.
func planRescoring(b *plan.Builder) *rescoring {
	own, alibi := score.Plan(b)
	if own == nil && alibi == nil && !b.Call.Has(op.W) {
		return nil
	}
	r, listed := plan.New[rescoring](b), score.Sweep{Listed: true}
	kernel := func(key abi.Key) *abi.Variant { return b.Kernel(key, dispatch.AnyWidth) }
	*r = rescoring{b.Call.Scale, own.Hook(b, listed, kernel), alibi.Hook(b, listed, kernel), b.Array(op.W)}
	return r
}

// rescore turns the dot products of one head of the keys into scores. Formulas take the keys in their lanes, so it works on the transpose.
func (p *piece[C]) rescore(g *schedule.KeyGroup, own *schedule.KeyPiece, head int) {
	w, r, before := p.w, p.rescoring, p.w.Mark()
	keys, width := own.Columns, ints.RoundUp(own.Columns, stage.LineOf[C]())
	scores, scales := stage.PlaneOf(stage.Zeroed[C](w, p.queryBlocks*p.lanes*width), width), stage.Take[C](w, p.lanes)
	stage.Fill(scales, C(r.scale))
	for queryBlock := range p.queryBlocks {
		stage.ScaleRows(w, p.sum, scores.From(queryBlock*p.lanes, 0), p.scoresOf(head, queryBlock, 0).Transposed(), scales, keys)
	}
	firstHead, a := (p.firstHead+head)*p.sharing, &w.Scoring
	*a = abi.Scoring{Rows: p.sharing, Width: width, Head: firstHead, Sample: p.sample, RowOf: stage.Zeroed[int32](w, width), ColOf: stage.Zeroed[int32](w, width)}
	copy(a.ColOf, p.cols[:keys])
	for row := range own.Count {
		query := scores.From(row*p.sharing, 0)
		a.Row = g.Top - g.Part.Top + own.First + row
		if r.own.Apply(w, g.Part, query.Matrix(), query.Matrix()); r.bias.Present() {
			mark := w.Mark()
			bias := r.bias.EdgeHeads(p.sample/p.samples, w.Edges(&g.Rows, g.Begin(own, row), keys), firstHead)
			w.Transfer(query, w.Stage(bias, query.Type, keys, p.sharing).Transposed(), p.sharing, keys, true)
			w.Free(mark)
		}
		r.alibi.Apply(w, g.Part, query.Matrix(), query.Matrix())
	}
	for queryBlock := range p.queryBlocks {
		w.Move(p.scoresOf(head, queryBlock, 0).Transposed(), scores.From(queryBlock*p.lanes, 0), p.lanes, keys)
	}
	w.Free(before)
}
