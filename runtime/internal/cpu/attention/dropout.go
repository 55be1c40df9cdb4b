package attention

import (
	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/dispatch"
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/stage"
)

// rng returns the generator of a head, for the edges of one repeat.
func (p *problem) rng(repeat, head int) op.DropoutRNG {
	return op.NewDropoutRNG(p.dropout, p.seed, head).From(repeat * p.edges)
}

// toss finds dropout's factors for the keys ofRow[i] + ofColumn[j].
func (p *problem) toss(w *stage.Worker, factors abi.Matrix, ofRow, ofColumn []uint64) {
	w.Drop = abi.Drop{Dst: factors, RowKey: ofRow, ColKey: ofColumn, Below: p.rng(0, 0).Below, Boost: 1 / (1 - p.dropout)}
	dispatch.Call(p.drop, &w.Drop)
}

// findFactors finds dropout's factors for some edges, as [heads][edges].
func findFactors[C stage.Float](w *stage.Worker, p *problem, factors []C, edges stage.Edges, repeat, firstHead, heads int) {
	ofHead, ofEdge := stage.Take[uint64](w, heads), stage.Take[uint64](w, len(factors)/heads)
	for h := range ofHead {
		ofHead[h] = p.rng(repeat, firstHead+h).Key
	}
	for i := range ofEdge {
		ofEdge[i] = op.DropoutRNG{}.From(edges.At(i)).Key
	}
	p.toss(w, stage.MatrixOf(factors, len(ofEdge)), ofHead, ofEdge)
}
