package cpu

import (
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/sparse"
)

// panelTasks is a reducer while it multiplies panels. r.whole is the tile kernel, and
// r.pieces goes edge by edge.
type panelTasks[C float] reducer[C]

// runPanels runs the reduction through register tiles, if the pattern has them.
func (r *reducer[C]) runPanels() bool {
	if !r.plainSum() {
		return false
	}
	if r.panels = r.panelsFor(r.pattern, abi.OpTile, r.dst.size[width]); r.panels == nil {
		return false
	}
	r.whole = r.kernel(abi.Key{Op: abi.OpTile, Form: abi.Indexed, In: r.compute, Out: r.compute}, 0)
	r.pieces = r.kernel(abi.Key{Op: abi.OpSpMM, In: r.compute, Out: r.compute}, 0)
	r.chose(r.whole, tiledReason)
	r.pack(&r.x, r.compute)
	r.parallel((*panelTasks[C])(r), r.Repeat*len(r.panels.All), r.work())
	return true
}

func (r *panelTasks[C]) do(w *worker, task int) {
	repeat, p := task/len(r.panels.All), w.openPanel(&r.panels.All[task%len(r.panels.All)])
	sample, holes := repeat*r.pattern.Samples()+p.Sample, p.count < p.Rows*p.Depth
	weights, tile := (*reducer[C])(r).weights(w, repeat, p.edges, p.count), take[C](&w.arena, abi.TileRows*p.Depth)
	if p.count < len(tile) {
		clear(tile)
	}
	before := w.mark
	for head := range r.dst.size[heads] {
		headWeights := abi.Matrix{Data: unsafe.Add(weights.data, head*weights.step), Stride: weights.stride}
		if p.Depth > 0 && (head == 0 || weights.step != 0) {
			spread(tile, &p, headWeights)
		}
		for column := 0; column < r.dst.size[width]; column, w.mark = column+directColumns, before {
			columns := min(directColumns, r.dst.size[width]-column)
			x, sums := r.x.matrix(sample, p.left(), head, column), take[C](&w.arena, abi.TileRows*columns)
			result := packedPlane(pointer(sums), r.compute, columns)
			if p.Depth > 0 {
				r.multiply(w, &p, tile, x, result, columns)
			}
			// A hole is a weight of 0, and 0·NaN is NaN. So a result that is not finite may be wrong.
			if p.Depth == 0 || holes && !finite(sums) {
				r.edgeByEdge(w, &p, headWeights, x, result, columns)
			}
			r.finish(w, r.dst.plane(sample, p.Top, head, column), result, p.Rows, columns)
		}
	}
}

// spread puts each edge's weight in its place in the tile.
func spread[C float](tile []C, p *panel, weights abi.Matrix) {
	for row := range p.Rows {
		slots, first := tile[row*p.Depth:][:p.Depth], p.starts[row]
		for i, slot := range p.slot[first:p.starts[row+1]] {
			slots[slot] = *(*C)(unsafe.Add(weights.Data, (first+i)*weights.Stride))
		}
	}
}

func (r *panelTasks[C]) multiply(w *worker, p *panel, tile []C, x abi.Matrix, result plane, columns int) {
	size, a := r.compute.Size(), &w.tile
	*a = abi.Tile{Rows: abi.TileRows, Width: columns, Dst: result.matrix(), B: x, Alpha: r.alpha}
	for done := 0; done < p.Depth; done, a.Beta = done+a.Depth, 1 {
		a.Depth = min(sparse.PieceEdges, p.Depth-done)
		a.A, a.Col = abi.Grid{Data: pointer(tile[done:]), Stride: p.Depth * size, Step: size}, p.col[done:done+a.Depth]
		r.whole.Kernel.(func(*abi.Tile))(a)
	}
}

func (r *panelTasks[C]) edgeByEdge(w *worker, p *panel, weights, x abi.Matrix, result plane, columns int) {
	cols, a := p.columns(w), &w.spmm
	*a = abi.SpMM{Rows: take[abi.Row](&w.arena, 1), Width: columns, Dst: result.matrix(), W: weights, X: x, Alpha: r.alpha}
	for row := range p.Rows {
		a.Beta = 0
		for first, end := p.starts[row], p.starts[row+1]; first < end || a.Beta == 0; first, a.Beta = first+sparse.PieceEdges, 1 {
			a.Rows[0], a.Col = abi.Row{Index: int32(row), First: int32(first), Count: int32(min(sparse.PieceEdges, end-first))}, cols[first:]
			r.pieces.Kernel.(func(*abi.SpMM))(a)
		}
	}
}

// finish writes result + beta·dst to dst.
func (r *panelTasks[C]) finish(w *worker, dst, result plane, rows, columns int) {
	if r.beta != 0 {
		old := w.stage(dst, r.compute, rows, columns)
		for row := range rows {
			sums := unsafe.Slice((*C)(result.row(row)), columns)
			for i, value := range unsafe.Slice((*C)(old.row(row)), columns) {
				sums[i] += C(r.beta) * value
			}
		}
	}
	w.move(dst, result, rows, columns)
}
