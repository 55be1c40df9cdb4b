package sddmm

import (
	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/cpu/plan"
	"github.com/kgen/kgen/runtime/internal/cpu/spmm"
	"github.com/kgen/kgen/runtime/internal/dispatch"
	"github.com/kgen/kgen/runtime/internal/schedule"
	"github.com/kgen/kgen/runtime/internal/stage"
)

// byTiles computes the dot products of all of a panel's rows with all of its columns, and picks the edges' own.
type byTiles[C stage.Float] struct {
	Sampling
	panels          []schedule.Panel
	height          int // of a tile
	tiled, edgewise *abi.Variant
	sliced          stage.Array // Yᵀ in slices of the columns, if tiled is a matrix product and not dot products
}

const (
	// tileColumns bounds the time in one call for a panel's dot products.
	tileColumns = 1024
	// A matrix product sums nothing across lanes, but needs Yᵀ. Columns that are used so often pay for that copy.
	transposeReuse = 96
	// A slice of Yᵀ is a multiple of these vectors wide, and about as large as the first cache.
	sliceVectors, sliceBytes = 6, 24 << 10
)

// planByTiles applies to plain dot products over a pattern that has panels.
func planByTiles[C stage.Float](b *plan.Builder, sampling *Sampling) bool {
	if !sampling.plainDot() || sampling.Y.Type.Quantized != nil {
		return false
	}
	p, width := sampling.Pattern, sampling.X.Width()
	tiled := b.Select.Best(b.Key(abi.Key{Op: abi.OpTileDot}), dispatch.AnyWidth)
	if product := b.Select.Shortcut(b.Key(abi.Key{Op: abi.OpTile}), dispatch.AnyWidth, tiled, func(v *abi.Variant) bool {
		panels := b.Panels(p, v, width)
		// For a sum of no terms, one row stands for all of Y.
		return panels != nil && !panels.Scattered && sampling.Y.Rows() >= p.Cols && p.Edges/transposeReuse >= p.Samples()*p.Cols
	}); product != nil {
		tiled = product
	}
	panels := b.Panels(p, tiled, width)
	if panels == nil {
		return false
	}
	s := plan.New[byTiles[C]](b)
	s.Sampling, s.panels, s.height = *sampling, panels.All, tiled.Geometry.WithDefaults().TileRows
	s.tiled, s.edgewise = b.Select.UseMain(tiled, plan.PanelsReason), b.Kernel(abi.Key{Op: abi.OpSDDMM}, dispatch.AnyWidth)
	b.Pack(&s.X, b.Compute)
	if b.Pack(&s.Y, b.Compute); tiled.Op == abi.OpTile {
		y, least := s.Y, sliceVectors*tiled.Geometry.WithDefaults().VectorBytes
		y.Size[stage.Rows], y.Size[stage.Width], y.Stride[stage.Rows], y.Stride[stage.Width] = width, y.Rows(), y.Stride[stage.Width], y.Stride[stage.Rows]
		s.sliced = b.PackSlices(y, min(y.Width(), max(1, sliceBytes/least/width)*least/b.Compute.Size()))
	}
	b.TaskScratch(min(s.Pattern.Edges, 1<<16), s.Dst.Heads())
	b.Add(s)
	return true
}

func (s *byTiles[C]) Run(r *plan.Runner) { r.Parallel(s, s.Dst.Samples()*len(s.panels), s.work()) }

func (s *byTiles[C]) Do(w *stage.Worker, task int) {
	p := w.OpenPanel(&s.panels[task%len(s.panels)], !s.sliced.Present())
	if p.EdgeCount == 0 {
		return
	}
	sumDots(w, &s.Sampling, task/len(s.panels), p.Edges, p.EdgeCount, spmm.DirectColumns, func(dots []C, t term) {
		sample := t.repeat*s.Pattern.Samples() + p.Sample
		x, y := s.X.Plane(sample, p.Top, t.head, t.column), s.Y.Matrix(sample, p.Part.Left, t.head, t.column)
		if p.Depth > 0 {
			s.byTile(w, dots, &p, x, sample, t)
			return
		}
		owners := stage.Take[int32](w, p.EdgeCount)
		for row := range p.Count {
			first, end := p.Row(row)
			stage.Fill(owners[first:end], int32(row))
		}
		w.SDDMM = abi.SDDMM{Row: owners, Col: p.Columns(w), Width: t.columns, Dst: stage.MatrixOf(dots, 1), X: x.Matrix(), Y: y, Alpha: s.Alpha, Beta: t.beta}
		dispatch.Call(s.edgewise, &w.SDDMM)
	})
}

// byTile computes a term of a tiled panel.
func (s *byTiles[C]) byTile(w *stage.Worker, dots []C, p *stage.Panel, x stage.Plane, sample int, t term) {
	if p.Count < s.height {
		full := stage.PlaneOf(stage.Zeroed[C](w, s.height*t.columns), t.columns)
		w.Move(full, x, p.Count, t.columns)
		x = full
	}
	tile, own, alpha := stage.Take[C](w, s.height*p.Depth+schedule.MoveEdges), dots, C(1)
	if s.sliced.Present() {
		s.multiply(w, tile, p, x, sample, t)
	} else {
		s.dotProducts(w, tile, p, x, s.Y.Matrix(sample, p.Part.Left, t.head, t.column), t.columns)
		alpha = C(s.Alpha)
	}
	if t.beta != 0 {
		own = stage.Take[C](w, len(dots))
	}
	stage.Pick(own, p, tile)
	for i := 0; i < len(own) && alpha != 1; i++ {
		own[i] *= alpha
	}
	if t.beta != 0 {
		spmm.Finish(w, stage.Column(dots), own, t.beta, len(dots), 1)
	}
}

// multiply fills a tile with alpha·x·Yᵀ, slice by slice.
func (s *byTiles[C]) multiply(w *stage.Worker, tile []C, p *stage.Panel, x stage.Plane, sample int, t term) {
	each, a := s.sliced.Width(), &w.Tile
	*a = abi.Tile{Rows: s.height, Depth: t.columns, Alpha: s.Alpha, A: abi.Grid{Data: x.Data, Stride: x.Stride, Step: x.Step}}
	slice, skip := t.head*(s.sliced.Heads()/s.Y.Heads())+(p.Part.Left+p.From)/each, (p.Part.Left+p.From)%each
	for done := 0; done < p.Depth; done, slice, skip = done+a.Width, slice+1, 0 {
		a.Width, a.Dst, a.B = min(each-skip, p.Depth-done), stage.PlaneOf(tile, p.Depth).Column(done), s.sliced.Matrix(sample, t.column, slice, skip)
		dispatch.Call(s.tiled, a)
	}
}

// dotProducts fills a tile with those of x and the panel's columns. The kernel takes them in pairs, and gives the transpose.
func (s *byTiles[C]) dotProducts(w *stage.Worker, tile []C, p *stage.Panel, x stage.Plane, y abi.Matrix, columns int) {
	cols := p.Col
	if len(cols)%2 != 0 {
		cols = append(append(stage.Take[int32](w, len(cols)+1)[:0], cols...), cols[0])
	}
	transposed := stage.Take[C](w, s.height*len(cols))
	for done := 0; done < len(cols); done += tileColumns {
		w.TileDot = abi.TileDot{Col: cols[done:min(len(cols), done+tileColumns)], Width: columns, Dst: stage.Pointer(transposed[s.height*done:]), X: x.Matrix(), Y: y}
		dispatch.Call(s.tiled, &w.TileDot)
	}
	w.Move(stage.PlaneOf(tile, p.Depth), stage.PlaneOf(transposed, s.height).Transposed(), p.Count, p.Depth)
}
