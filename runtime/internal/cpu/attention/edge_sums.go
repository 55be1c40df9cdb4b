package attention

import (
	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/cpu/plan"
	"github.com/kgen/kgen/runtime/internal/cpu/spmm"
	"github.com/kgen/kgen/runtime/internal/dispatch"
	"github.com/kgen/kgen/runtime/internal/stage"
)

// An edgeSum is an SpMM kernel and its operands.
type edgeSum[C stage.Float] struct {
	kernel      *abi.Variant
	x           stage.Array
	rows        stage.Array // the result, as one call of the kernel writes it
	hubs        spmm.HubSums[C]
	far, stream bool
	gathers     bool // a task copies the rows of x that its edges touch
}

func (s *byEdges[C]) planSum(b *plan.Builder, which int) {
	sum, dst, p := &s.sums[which], &s.results[which], s.problem
	if sum.x, sum.rows = s.other[which], *dst; which == 0 && p.gat {
		sum.kernel = b.Select.Best(b.Key(abi.Key{Op: abi.OpSpMM}), p.heads)
	} else {
		if s.headsEach == dst.Heads() && s.headsEach == p.heads {
			sum.kernel = spmm.AllHeads(b, abi.OpSpMM, dst, &sum.x)
		}
		if sum.kernel != nil {
			stage.JoinHeads(&sum.rows)
		} else {
			sum.kernel = b.Select.Nearest(abi.Key{Op: abi.OpSpMM, In: sum.x.Type, Out: b.Compute}, dst.Width())
		}
		sum.gathers = s.packUnlessRare(b, &sum.x, sum.kernel.In)
		sum.far = !sum.gathers && sum.x.FarFor(s.pattern)
	}
	b.Select.UseMain(sum.kernel, "takes scores, softmax and sum for one cached block of edges at a time")
	sum.hubs.Plan(b, s.blocks, &spmm.Reduction{Pattern: s.pattern, Dst: *dst, Alpha: 1, Beta: s.beta})
}

// sum writes one of the sweep's results for a block. With inverses, it leaves out the edges where they are 0.
func (s *byEdges[C]) sum(w *stage.Worker, b *edgeBlock, which int, weights, inverses []C) {
	sum, p := &s.sums[which], s.problem
	target, sample, top, beta := &s.results[which], b.sample, b.Top, s.beta
	if !target.Present() {
		return
	}
	if b.Piece >= 0 {
		target, sample, top, beta = &sum.hubs.Partial, 0, b.Piece, 0
	}
	compute, byEdge, a := sum.kernel.Out, stage.PlaneOf(weights, s.headsEach), &w.SpMM
	if which == 0 && p.gat { // its terms are the scores' gradients themselves
		result := w.Output(target.HeadPlane(sample, top, 0, 0), compute, b.Count, p.heads, beta != 0)
		*a = abi.SpMM{
			Rows: b.Sorted, Col: w.Positions(b.Block), Width: p.heads, Alpha: 1, Beta: beta,
			Dst: result.Matrix(), W: stage.Uniform(stage.One(compute)).Matrix(), X: byEdge.Matrix(),
		}
		dispatch.Call(sum.kernel, a)
		w.Commit(&result)
		return
	}
	together, sharing := 1, p.heads/target.Heads() // the heads in one call, and those that add to one result
	if sum.kernel.Form == abi.Heads && inverses == nil {
		together = p.heads
	}
	width, columns, stream := together*target.Width(), sum.x.Uncut(max(spmm.DirectColumns, sum.kernel.Dim)), w.Stream(b.Block)
	*a = abi.SpMM{
		Rows: b.Sorted, HeadWidth: target.Width(), Alpha: [...]float64{p.scale, 1}[which],
		Far: sum.far, Stream: sum.stream && b.Piece < 0 && sharing == 1 && inverses == nil,
	}
	for first, before := 0, w.Mark(); first < s.headsEach; first += together * sharing {
		for column := 0; column < width; column += columns {
			w.Free(before)
			a.Width = min(columns, width-column)
			result := w.Output(target.Plane(sample, top, p.headOf(target, b.firstHead+first), column), compute, b.Count, a.Width, beta != 0)
			a.Dst, a.Beta = result.Matrix(), beta
			for h := first; h < first+sharing; h, a.Beta = h+1, 1 {
				x, before := sum.x.Plane(b.sample, b.Left(), p.headOf(&sum.x, b.firstHead+h), column), w.Mark()
				if a.Col, a.W, a.X = stream, byEdge.Column(min(h, len(weights))), x.Matrix(); inverses != nil {
					a.Rows, a.Col, a.W = liveEdges(w, b, weights[h:], inverses[h:], s.headsEach)
				}
				if sum.gathers {
					a.Col, a.X = w.Gather(x, sum.kernel.In, a.Col[:min(len(a.Col), b.Edges)], a.Width)
				}
				dispatch.Call(sum.kernel, a)
				w.Free(before)
			}
			w.Commit(&result)
		}
	}
}

// liveEdges returns a block in one head, without the edges of dead queries. The values of the edges are step apart.
func liveEdges[C stage.Float](w *stage.Worker, b *edgeBlock, weights, inverses []C, step int) ([]abi.Row, []int32, abi.Matrix) {
	rows, cols, live := stage.Take[abi.Row](w, b.Count), stage.Take[int32](w, b.Edges)[:0], stage.Take[C](w, b.Edges)[:0]
	for i, row := range b.Sorted {
		first := len(live)
		for e := int(row.First); e < int(row.First+row.Count); e++ {
			if inverses[e*step] != 0 {
				cols, live = append(cols, b.col[e]), append(live, weights[e*step])
			}
		}
		rows[i] = abi.Row{Index: row.Index, First: int32(first), Count: int32(len(live) - first)}
	}
	return rows, cols, stage.MatrixOf(live, 1)
}
