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
	r.parallel((*panelTasks[C])(r), r.Repeat*ceilDiv(len(r.panels.All), panelsTogether), r.work())
	return true
}

const (
	// Neighbouring panels take turns at their next few columns. Those are mostly the
	// same, and then come from the first cache.
	panelsTogether = 8
	turnBytes      = 24 << 10
)

// A panelSum is a panel on its way to its result.
type panelSum[C float] struct {
	panel
	sample     int
	weights    plane
	tile, sums []C
}

func (r *panelTasks[C]) do(w *worker, task int) {
	groups := ceilDiv(len(r.panels.All), panelsTogether)
	repeat, all := task/groups, r.panels.All[task%groups*panelsTogether:]
	var room [panelsTogether]panelSum[C]
	group, deepest := room[:min(len(all), panelsTogether)], 0
	for i := range group {
		p := &group[i]
		p.panel = w.openPanel(&all[i])
		p.sample, deepest = repeat*r.pattern.Samples()+p.Sample, max(deepest, p.Depth)
		p.weights = (*reducer[C])(r).weights(w, repeat, p.edges, p.count)
		p.tile, p.sums = take[C](&w.arena, abi.TileRows*p.Depth), take[C](&w.arena, abi.TileRows*min(r.dst.size[width], directColumns/4))
		if p.count < len(p.tile) {
			clear(p.tile)
		}
	}
	for head, before := 0, w.mark; head < r.dst.size[heads]; head++ {
		for i := range group {
			if p := &group[i]; p.Depth > 0 && (head == 0 || p.weights.step != 0) {
				spread(p.tile, &p.panel, p.weightsOf(head))
			}
		}
		for column := 0; column < r.dst.size[width]; column, w.mark = column+directColumns/4, before {
			columns := min(directColumns/4, r.dst.size[width]-column)
			turn := turnBytes / (columns * r.compute.Size())
			for done := 0; done < deepest; done += turn {
				for i := range group {
					r.multiply(w, &group[i], done, turn, head, column, columns)
				}
			}
			for i := range group {
				r.complete(w, &group[i], head, column, columns)
			}
		}
	}
}

func (p *panelSum[C]) weightsOf(head int) abi.Matrix {
	return abi.Matrix{Data: unsafe.Add(p.weights.data, head*p.weights.step), Stride: p.weights.stride}
}

// multiply adds the terms of count of the panel's columns, after those that are done, to its sums.
func (r *panelTasks[C]) multiply(w *worker, p *panelSum[C], done, count, head, column, columns int) {
	if count = min(count, p.Depth-done); count <= 0 {
		return
	}
	size, a := r.compute.Size(), &w.tile
	a.Rows, a.Depth, a.Width, a.Alpha, a.Beta = abi.TileRows, count, columns, r.alpha, float64(min(done, 1))
	a.Dst, a.A = abi.Matrix{Data: pointer(p.sums), Stride: columns * size}, abi.Grid{Data: pointer(p.tile[done:]), Stride: p.Depth * size, Step: size}
	a.B, a.Col = r.x.matrix(p.sample, p.left(), head, column), p.col[done:done+count]
	r.whole.Kernel.(func(*abi.Tile))(a)
}

func (r *panelTasks[C]) complete(w *worker, p *panelSum[C], head, column, columns int) {
	result := packedPlane(pointer(p.sums), r.compute, columns)
	// A hole is a weight of 0, and 0·NaN is NaN. So a result that is not finite may be wrong.
	if p.Depth == 0 || p.count < p.Rows*p.Depth && !finite(w, p.sums[:p.Rows*columns]) {
		r.edgeByEdge(w, &p.panel, p.weightsOf(head), r.x.matrix(p.sample, p.left(), head, column), result, columns)
	}
	(*reducer[C])(r).finish(w, r.dst.plane(p.sample, p.Top, head, column), result, p.Rows, columns)
}

// spread puts each edge's weight in its place in the tile.
func spread[C float](tile []C, p *panel, weights abi.Matrix) {
	for row := range p.Rows {
		if slots := p.slot[p.starts[row]:p.starts[row+1]]; len(slots) > 0 {
			spreadRow[C](pointer(tile[row*p.Depth:]), slots, unsafe.Add(weights.Data, p.starts[row]*weights.Stride), weights.Stride)
		}
	}
}

// spreadRow has no bounds checks and is unrolled: it runs once for each edge, beside only a few FMAs.
//
//go:nocheckptr
func spreadRow[C float](tile unsafe.Pointer, slots []uint16, weights unsafe.Pointer, stride int) {
	row, done := (*[1 << 16]C)(tile), 0
	if stride == int(unsafe.Sizeof(C(0))) {
		for ; done+4 <= len(slots); done += 4 {
			s, w := (*[4]uint16)(slots[done:]), (*[4]C)(unsafe.Add(weights, done*stride))
			row[s[0]], row[s[1]], row[s[2]], row[s[3]] = w[0], w[1], w[2], w[3]
		}
	}
	for ; done < len(slots); done++ {
		row[slots[done]] = *(*C)(unsafe.Add(weights, done*stride))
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
