package cpu

import (
	"cmp"
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/sparse"
)

// A panelReducer runs a reduction through register tiles.
type panelReducer[C float] struct {
	*reducer[C]
	panels                  *sparse.Panels
	sliced                  array // x, if present
	columns                 int   // of the width, in one go
	tiled, picked, edgewise *abi.Variant
}

// run runs the reduction, if the pattern has panels.
func (r *panelReducer[C]) run(owner *reducer[C]) bool {
	r.reducer = owner
	if !r.plainSum() {
		return false
	}
	if r.panels = r.panelsFor(r.pattern, abi.OpTile, r.dst.size[width]); r.panels == nil {
		return false
	}
	key := abi.Key{Op: abi.OpTile, In: r.compute, Out: r.compute}
	if r.panels.Scattered || r.forced != nil && r.forced.Form == abi.Indexed {
		key.Form = abi.Indexed
	}
	r.tiled = r.kernel(key, 0)
	r.edgewise = r.kernel(abi.Key{Op: abi.OpSpMM, In: r.compute, Out: r.compute}, 0)
	key.Form = abi.Indexed | abi.Picked
	r.picked = r.shortcut(key, 0, r.tiled, func() bool { return r.panels.Picked && r.w.dtype == r.compute })
	r.chose(cmp.Or(r.picked, r.tiled), tiledReason)
	r.pack(&r.x, r.compute)
	if r.columns = panelBytes / r.compute.Size(); r.pattern.Edges >= sliceReuse*r.pattern.Samples()*r.pattern.Cols && r.dst.size[width] > r.columns/2 {
		r.slice(sliceBytes / r.compute.Size())
	}
	r.parallel(r, r.Repeat*ceilDiv(len(r.panels.All), panelsTogether), r.work())
	return true
}

const (
	// Neighbouring panels take turns at their next few columns. Those are mostly the
	// same, and then come from the first cache.
	panelsTogether = 8
	turnBytes      = 24 << 10
	// A panel sums this much of the width at a time.
	panelBytes = 3 * sliceBytes
	// A turn pays for loading and storing its sums, so it should be deep and narrow. Where each
	// column is used this often, x is copied in slices, which fill the cache without gaps.
	sliceReuse, sliceBytes = 256, 192
)

// slice copies x to r.sliced, whose heads are the slices of x's heads.
func (r *panelReducer[C]) slice(each int) {
	x, slices := &r.x, ceilDiv(r.x.size[width], each)
	s := r.scratchArray(r.compute, [4]int{x.size[samples], x.size[heads] * slices, x.size[rows], each})
	s.size[rows], s.size[heads], s.stride[rows], s.stride[heads] = s.size[heads], s.size[rows], s.stride[heads], s.stride[rows]
	for slice := 0; slice < slices && !r.rehearsing; slice++ {
		from, to := *x, s
		from.data, from.size[width] = x.at(0, 0, 0, slice*each), min(each, x.size[width]-slice*each)
		to.data, to.size, to.stride[heads] = s.at(0, 0, slice, 0), from.size, slices*s.stride[heads]
		r.copyArray(&to, &from)
	}
	r.sliced = s
}

// A panelSum is a panel on its way to its result.
type panelSum[C float] struct {
	panel
	sample     int
	weights    plane
	tile, sums []C
	inPlace    bool // the weights need no tile
	kernel     *abi.Variant
	a          abi.Grid // the weights, as the kernel takes them
}

func (r *panelReducer[C]) do(w *worker, task int) {
	groups := ceilDiv(len(r.panels.All), panelsTogether)
	repeat, all := task/groups, r.panels.All[task%groups*panelsTogether:]
	var room [panelsTogether]panelSum[C]
	group, deepest := room[:min(len(all), panelsTogether)], 0
	for i := range group {
		p := &group[i]
		p.panel, p.kernel = w.openPanel(&all[i]), r.tiled
		p.inPlace = p.RowStep > 0 && r.w.dtype == r.compute && (p.Pick == nil || r.picked != nil)
		if p.inPlace && p.Pick != nil {
			p.kernel = r.picked
		}
		if p.kernel.Form&abi.Indexed != 0 {
			p.list(w)
		}
		p.sample, deepest = repeat*r.pattern.Samples()+p.Sample, max(deepest, p.Depth)
		p.sums = take[C](&w.arena, abi.TileRows*min(r.dst.size[width], r.columns))
		if p.inPlace {
			p.weights = r.weights(w, repeat, edgeList{first: p.FirstEdge}, 1)
			continue
		}
		p.weights = r.weights(w, repeat, p.edges, p.count)
		p.tile = take[C](&w.arena, abi.TileRows*p.Depth+sparse.MoveEdges)[:abi.TileRows*p.Depth]
	}
	for head, before := 0, w.mark; head < r.dst.size[heads]; head++ {
		for i := range group {
			switch p, size := &group[i], r.compute.Size(); {
			case p.inPlace:
				p.a = abi.Grid{Data: p.weightsOf(head).Data, Stride: p.RowStep * p.weights.stride, Step: p.weights.stride}
			case p.Depth > 0 && (head == 0 || p.weights.step != 0):
				spread(p.tile, &p.panel, p.weightsOf(head))
				p.a = abi.Grid{Data: pointer(p.tile), Stride: p.Depth * size, Step: size}
			}
		}
		for column := 0; column < r.dst.size[width]; column, w.mark = column+r.columns, before {
			columns := min(r.columns, r.dst.size[width]-column)
			r.multiply(w, group, deepest, head, column, columns)
			for i := range group {
				r.complete(w, &group[i], head, column, columns)
			}
		}
	}
}

func (p *panelSum[C]) weightsOf(head int) abi.Matrix {
	return abi.Matrix{Data: unsafe.Add(p.weights.data, head*p.weights.step), Stride: p.weights.stride}
}

// multiply computes some columns of the sums of a group's tiled panels.
func (r *panelReducer[C]) multiply(w *worker, group []panelSum[C], deepest, head, column, columns int) {
	size, each, a := r.compute.Size(), columns, &w.tile
	if r.sliced.present() {
		each = r.sliced.size[width]
	}
	turn := min(turnBytes/(each*size), sparse.PieceEdges)
	if r.picked != nil {
		turn = max(1, turn/sparse.LongestRun) * sparse.LongestRun
	}
	for first := 0; first < columns; first += each {
		x, xHead, xColumn := &r.x, head, column
		if r.sliced.present() {
			x, xHead, xColumn = &r.sliced, head*ceilDiv(r.x.size[width], each)+(column+first)/each, 0
		}
		a.Rows, a.Width, a.Alpha, a.Beta = abi.TileRows, min(each, columns-first), r.alpha, 0
		for done := 0; done < deepest; done, a.Beta = done+turn, 1 {
			for i := range group {
				if p := &group[i]; done < p.Depth {
					a.Depth, a.Dst = min(turn, p.Depth-done), abi.Matrix{Data: pointer(p.sums[first:]), Stride: columns * size}
					a.A, a.B = p.a, x.matrix(p.sample, p.left(), xHead, xColumn)
					if p.kernel == r.picked {
						a.Pick, a.Run = p.Pick[done:done+a.Depth], p.Run
					} else {
						a.A.Data = unsafe.Add(a.A.Data, done*a.A.Step)
					}
					if p.col != nil {
						a.Col = p.col[done : done+a.Depth]
					} else {
						a.B.Data = unsafe.Add(a.B.Data, (p.From+done)*a.B.Stride)
					}
					p.kernel.Kernel.(func(*abi.Tile))(a)
				}
			}
		}
	}
}

func (r *panelReducer[C]) complete(w *worker, p *panelSum[C], head, column, columns int) {
	result := packedPlane(pointer(p.sums), r.compute, columns)
	// A hole is a weight of 0, and 0·NaN is NaN. So a result that is not finite may be wrong.
	if p.Depth == 0 || p.count < p.Rows*p.Depth && !finite(w, p.sums[:p.Rows*columns]) {
		r.edgeByEdge(w, &p.panel, p.weightsOf(head), r.x.matrix(p.sample, p.left(), head, column), result, columns)
	}
	r.finish(w, r.dst.plane(p.sample, p.Top, head, column), result, p.Rows, columns)
}

func (r *panelReducer[C]) edgeByEdge(w *worker, p *panel, weights, x abi.Matrix, result plane, columns int) {
	cols, a := p.columns(w), &w.spmm
	*a = abi.SpMM{Rows: take[abi.Row](&w.arena, 1), Width: columns, Dst: result.matrix(), W: weights, X: x, Alpha: r.alpha}
	for row := range p.Rows {
		a.Beta = 0
		for first, end := p.starts[row], p.starts[row+1]; first < end || a.Beta == 0; first, a.Beta = first+sparse.PieceEdges, 1 {
			a.Rows[0], a.Col = abi.Row{Index: int32(row), First: int32(first), Count: int32(min(sparse.PieceEdges, end-first))}, cols[first:]
			r.edgewise.Kernel.(func(*abi.SpMM))(a)
		}
	}
}
