package spmm

import (
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/cpu/plan"
	"github.com/kgen/kgen/runtime/internal/dispatch"
	"github.com/kgen/kgen/runtime/internal/ints"
	"github.com/kgen/kgen/runtime/internal/schedule"
	"github.com/kgen/kgen/runtime/internal/stage"
)

// byTiles multiplies the panels of a pattern, as small dense matrices, in register tiles.
type byTiles[C stage.Float] struct {
	Reduction
	panels                       []schedule.Panel
	height                       int         // of a tile
	sliced                       stage.Array // X, if present: its heads are the slices of X's heads
	columns                      int         // of the width, in one go
	tiled, picked, edgewise, dot *abi.Variant
}

const (
	// Neighbouring panels take turns at their next few columns. Those are mostly the
	// same, and then come from the first cache.
	panelsTogether = 8
	turnBytes      = 24 << 10
	// A turn pays for loading and storing its sums, so it should be deep and narrow. Where each
	// column is used this often, x is copied in slices of some vectors, which fill the cache without gaps.
	sliceReuse, sliceVectors = 256, 3
	// A panel sums this many slices at a time.
	panelSlices = 6
)

// planByTiles applies to a plain sum over a pattern that has panels.
func planByTiles[C stage.Float](b *plan.Builder, r *Reduction) bool {
	if !r.plainSum() {
		return false
	}
	key := b.Key(abi.Key{Op: abi.OpTile})
	tiled := b.Select.Best(key, dispatch.AnyWidth)
	panels := b.Panels(r.Pattern, tiled, r.Dst.Width())
	if forced := b.Select.Forced; panels != nil && (panels.Scattered || forced != nil && forced.Form == abi.Indexed) {
		key.Form = abi.Indexed
		tiled = b.Select.Best(key, dispatch.AnyWidth)
		panels = b.Panels(r.Pattern, tiled, r.Dst.Width())
	}
	if panels == nil {
		return false
	}
	s, geometry := plan.New[byTiles[C]](b), tiled.Geometry.WithDefaults()
	s.Reduction, s.panels, s.height, s.tiled = *r, panels.All, geometry.TileRows, tiled
	key.Form = abi.Indexed | abi.Picked
	s.picked = b.Select.Shortcut(key, dispatch.AnyWidth, tiled, func(v *abi.Variant) bool {
		return panels.Picked && s.W.Type == b.Compute && v.Geometry.WithDefaults().TileRows == s.height
	})
	b.Select.UseMain(s.picked, plan.PanelsReason)
	b.Select.UseMain(s.tiled, plan.PanelsReason)
	s.edgewise, s.dot = b.Kernel(abi.Key{Op: abi.OpSpMM}, dispatch.AnyWidth), b.Kernel(abi.Key{Op: abi.OpSDDMM}, dispatch.AnyWidth)
	b.Pack(&s.X, b.Compute)
	slice := sliceVectors * geometry.VectorBytes / b.Compute.Size()
	if s.columns = panelSlices * slice; s.Pattern.Edges >= sliceReuse*s.Pattern.Samples()*s.Pattern.Cols && s.Dst.Width() > s.columns/2 {
		s.sliced = b.PackSlices(s.X, slice)
	}
	b.TaskScratch(min(s.Pattern.Edges, panelsTogether<<16), s.W.Heads())
	b.Add(s)
	return true
}

func (s *byTiles[C]) Run(r *plan.Runner) {
	r.Parallel(s, s.Repeat*ints.CeilDiv(len(s.panels), panelsTogether), s.work())
}

// A panelSum is a panel on its way to its result.
type panelSum[C stage.Float] struct {
	stage.Panel
	sample     int
	weights    stage.Plane
	tile, sums []C // there is no tile if the kernel takes the weights where they lie
	kernel     *abi.Variant
	a          abi.Grid // the weights, as the kernel takes them
}

func (s *byTiles[C]) Do(w *stage.Worker, task int) {
	groups := ints.CeilDiv(len(s.panels), panelsTogether)
	repeat, all := task/groups, s.panels[task%groups*panelsTogether:]
	var room [panelsTogether]panelSum[C]
	group, deepest, size := room[:min(len(all), panelsTogether)], 0, s.X.Type.Size()
	for i := range group {
		s.open(w, &group[i], &all[i], repeat)
		deepest = max(deepest, all[i].Depth)
	}
	for head, before := 0, w.Mark(); head < s.Dst.Heads(); head++ {
		for i := range group {
			switch p := &group[i]; {
			case p.tile == nil:
				p.a = abi.Grid{Data: p.weights.Column(head).Data, Stride: p.RowStep * p.weights.Stride, Step: p.weights.Stride}
			case p.Depth > 0 && (head == 0 || p.weights.Step != 0):
				stage.Spread(p.tile, &p.Panel, p.weights.Column(head))
				p.a = abi.Grid{Data: stage.Pointer(p.tile), Stride: p.Depth * size, Step: size}
			}
		}
		for column := 0; column < s.Dst.Width(); column += s.columns {
			w.Free(before)
			columns := min(s.columns, s.Dst.Width()-column)
			s.multiply(w, group, deepest, head, column, columns)
			for i := range group {
				s.complete(w, &group[i], head, column, columns)
			}
		}
	}
}

func (s *byTiles[C]) open(w *stage.Worker, p *panelSum[C], panel *schedule.Panel, repeat int) {
	inPlace := panel.RowStep > 0 && s.W.Type == s.X.Type && (panel.Pick == nil || s.picked != nil)
	if p.kernel = s.tiled; inPlace && panel.Pick != nil {
		p.kernel = s.picked
	}
	p.Panel, p.sample = w.OpenPanel(panel, p.kernel.Form&abi.Indexed != 0), s.sample(repeat, panel.Sample)
	if p.sums = stage.Take[C](w, s.height*min(s.Dst.Width(), s.columns)); inPlace {
		p.weights = s.weights(w, repeat, stage.Edges{First: p.FirstEdge}, 1, 0, s.W.Heads())
		return
	}
	p.weights = s.weights(w, repeat, p.Edges, p.EdgeCount, 0, s.W.Heads())
	p.tile = stage.Take[C](w, s.height*p.Depth+schedule.MoveEdges)[:s.height*p.Depth]
}

// multiply computes some columns of the sums of a group's tiled panels.
func (s *byTiles[C]) multiply(w *stage.Worker, group []panelSum[C], deepest, head, column, columns int) {
	size, each, a := s.X.Type.Size(), columns, &w.Tile
	if s.sliced.Present() {
		each = s.sliced.Width()
	}
	turn := min(turnBytes/(each*size), schedule.PieceEdges)
	if s.picked != nil {
		turn = max(1, turn/schedule.LongestRun) * schedule.LongestRun
	}
	for first := 0; first < columns; first += each {
		x, xHead, xColumn := &s.X, head, column
		if s.sliced.Present() {
			x, xHead, xColumn = &s.sliced, head*ints.CeilDiv(s.X.Width(), each)+(column+first)/each, 0
		}
		*a = abi.Tile{Rows: s.height, Width: min(each, columns-first), Alpha: s.Alpha}
		for done := 0; done < deepest; done, a.Beta = done+turn, 1 {
			for i := range group {
				if p := &group[i]; done < p.Depth {
					a.Depth, a.Dst = min(turn, p.Depth-done), abi.Matrix{Data: stage.Pointer(p.sums[first:]), Stride: columns * size}
					a.A, a.B = p.a, x.Matrix(p.sample, p.Part.Left, xHead, xColumn)
					if p.kernel == s.picked {
						a.Pick, a.Run = p.Pick[done:done+a.Depth], p.Run
					} else {
						a.A.Data = unsafe.Add(a.A.Data, done*a.A.Step)
					}
					if p.Col != nil {
						a.Col = p.Col[done : done+a.Depth]
					} else {
						a.B.Data = unsafe.Add(a.B.Data, (p.From+done)*a.B.Stride)
					}
					dispatch.Call(p.kernel, a)
				}
			}
		}
	}
}

func (s *byTiles[C]) complete(w *stage.Worker, p *panelSum[C], head, column, columns int) {
	sums := p.sums[:p.Count*columns]
	switch {
	case p.EdgeCount == 0:
		clear(sums)
	// A hole is a weight of 0, and 0·NaN is NaN. So a result that is not finite may be wrong.
	case p.Depth == 0 || p.EdgeCount < p.Count*p.Depth && !stage.Finite(w, s.dot, sums):
		s.edgeByEdge(w, p, sums, head, column, columns)
	}
	Finish(w, s.Dst.Plane(p.sample, p.Top, head, column), sums, s.Beta, p.Count, columns)
}

func (s *byTiles[C]) edgeByEdge(w *stage.Worker, p *panelSum[C], sums []C, head, column, columns int) {
	cols, a := p.Columns(w), &w.SpMM
	*a = abi.SpMM{
		Rows: stage.Take[abi.Row](w, 1), Width: columns, Alpha: s.Alpha,
		Dst: stage.MatrixOf(sums, columns), W: p.weights.Column(head), X: s.X.Matrix(p.sample, p.Part.Left, head, column),
	}
	for row := range p.Count {
		a.Beta = 0
		for first, end := p.Row(row); first < end || a.Beta == 0; first, a.Beta = first+schedule.PieceEdges, 1 {
			a.Rows[0], a.Col = abi.Row{Index: int32(row), First: int32(first), Count: int32(min(schedule.PieceEdges, end-first))}, cols[first:]
			dispatch.Call(s.edgewise, a)
		}
	}
}
