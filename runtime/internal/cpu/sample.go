package cpu

import (
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/sparse"
)

// A sampling is dst[e] = alpha·combine(x[row[e]], y[col[e]]) + beta·dst[e]. A dot product is
// also summed over the heads or repeats that dst lacks.
type sampling struct {
	pattern     *sparse.Pattern
	dst, x, y   array
	by          abi.Combine
	alpha, beta float64
	winners     array // like x: an element counts only for the edge that won it
	gradient    bool  // with a beta, padding keeps its value
}

// A sampler runs a sampling over stretches of edges, or over panels.
type sampler[C float] struct {
	*job
	sampling
	edgewise, tiled *abi.Variant
	stretches       []sparse.Stretch
	panels          *sparse.Panels
	summedRepeats   int
	far             bool
}

const (
	// tileColumns bounds the time in one call for a panel's dot products.
	tileColumns = 1024
	// A result that has more such terms sets its sum aside after this many.
	blockedTerms = 256
)

func (s *sampler[C]) run(j *job, what *sampling) {
	if what.dst.empty() {
		return
	}
	s.job, s.sampling = j, *what
	s.prepare()
	p := s.pattern
	work := j.Repeat * p.Edges * s.x.size[heads] * (s.x.size[width] + 12)
	if s.panels != nil {
		j.parallel((*panelDots[C])(s), s.dst.size[samples]*len(s.panels.All), work)
	} else {
		s.stretches = p.Stretches()
		j.parallel(s, s.dst.size[samples]*len(s.stretches), work)
	}
	if !s.gradient || s.beta == 0 {
		j.padEdges(p, &s.dst)
	}
	*s = sampler[C]{}
}

// prepare selects the kernels, and packs the operands for them.
func (s *sampler[C]) prepare() {
	s.summedRepeats = s.Repeat / s.dst.size[samples]
	key := abi.Key{Op: abi.OpSDDMM, Combine: s.by, In: s.x.dtype, Out: s.compute}
	switch {
	case s.by != abi.Dot:
		joinHeads(&s.dst, &s.x, &s.y, &s.winners)
	case s.x.empty(): // a sum of no terms
		s.x = s.everywhere(zero, [4]int{1, 1, s.dst.size[heads], 1})
		s.y, s.winners, s.summedRepeats, key.In = s.x, array{}, 1, s.compute
	case s.dst.size[heads] == 1:
		joinHeads(&s.x, &s.y, &s.winners)
	}
	if s.winners.present() {
		key.Form = abi.Select
	} else if s.by == abi.Dot {
		if s.pattern.Parts[0].Transposed { // walk it the way it is stored
			s.pattern, s.x, s.y = s.pattern.T(), s.y, s.x
			s.recording = nil // a recipe would take the kernel's X for the call's x
		}
		s.panels = s.panelsFor(s.pattern, abi.OpTileDot, s.x.size[width])
	}
	if s.x.dtype != s.y.dtype || s.panels != nil {
		key.In = s.compute
	}
	if s.panels != nil {
		s.tiled = s.kernel(abi.Key{Op: abi.OpTileDot, In: s.compute, Out: s.compute}, 0)
		s.chose(s.tiled, tiledReason)
		s.edgewise = s.kernel(key, 0)
	} else {
		s.edgewise = s.nearest(key, s.x.size[width])
		s.chose(s.edgewise, "walks the edges as a flat list")
	}
	s.pack(&s.x, s.edgewise.In)
	s.pack(&s.y, s.edgewise.In)
	s.far = s.y.farFor(s.pattern)
}

func (s *sampler[C]) do(w *worker, task int) {
	repeat, stretch := task/len(s.stretches), s.stretches[task%len(s.stretches)]
	part, count := stretch.Part, stretch.Count
	list := stretch.List((*sparse.StretchBuffer)(w.take(int(unsafe.Sizeof(sparse.StretchBuffer{})))))
	edges := edgeList{part.FirstEdge, list.Edge}
	if list.Edge == nil {
		edges.first += stretch.Begin
	}
	if list.Col == nil { // segments, whose y is the same everywhere
		list.Col = list.Row
	}
	a := &w.sddmm
	*a = abi.SDDMM{Row: list.Row[:count], Col: list.Col, Alpha: s.alpha, Beta: s.beta, Far: s.far, Runs: s.x.far() && longRuns(list.Row[:count])}
	operands := func(repeat, head, column int) {
		sample := repeat*s.pattern.Samples() + part.Sample
		a.X, a.Y = s.x.matrix(sample, part.Top, head, column), s.y.matrix(sample, part.Left, head, column)
		if s.winners.present() {
			a.Arg, a.Edge = s.winners.matrix(sample, part.Top, head, column), w.labels(edges, count, repeat*s.pattern.Edges)
		}
	}
	if s.by == abi.Dot {
		s.dots(w, repeat, edges, count, func(dots []C, repeat, head, column, columns int, beta float64) {
			operands(repeat, head, column)
			a.Dst, a.Width, a.Beta = abi.Matrix{Data: pointer(dots), Stride: s.compute.Size()}, columns, beta
			w.run(s.edgewise)
		})
		return
	}
	before, columns := w.mark, max(s.edgewise.Dim, stagedColumns)
	for head := range s.dst.size[heads] {
		for column := 0; column < s.dst.size[width]; column, w.mark = column+columns, before {
			operands(repeat, head, column)
			a.Width = min(columns, s.dst.size[width]-column)
			result := w.draft(s.dst.edges(repeat, edges, head, column), s.compute, count, a.Width, s.beta != 0)
			a.Dst = result.matrix()
			w.run(s.edgewise)
			w.commit(&result)
		}
	}
}

// longRuns reports whether a list looks sorted, with a few edges or more in a row.
func longRuns(rows []int32) bool {
	first, middle, last := rows[0], rows[len(rows)/2], rows[len(rows)-1]
	return first <= middle && middle <= last && int(last-first) <= len(rows)/2
}

// dots has add compute dots = alpha·x·y + beta·dots for every term of some edges' results, and writes those.
func (s *sampler[C]) dots(w *worker, repeat int, edges edgeList, count int, add func(dots []C, repeat, head, column, columns int, beta float64)) {
	final, outputs := s.dst.edgeHeads(repeat, edges), s.dst.size[heads]
	result := draft{plane: final, final: final, rows: count, cols: outputs}
	if final.index != nil || final.dtype != s.compute || final.stride != s.compute.Size() {
		if result.plane = w.plane(s.compute, outputs, count).transposed(); s.beta != 0 {
			w.move(result.plane, final, count, outputs)
		}
	}
	summedHeads, columns := s.x.size[heads]/outputs, max(directColumns, s.edgewise.Dim)
	slices := ceilDiv(s.x.size[width], columns)
	terms, totals := s.summedRepeats*summedHeads*slices, take[float64](&w.arena, count)
	for output, before := 0, w.mark; output < outputs; output++ {
		dots, beta := unsafe.Slice((*C)(unsafe.Add(result.data, output*result.step)), count), s.beta
		if terms > blockedTerms {
			clear(totals)
		}
		for term := range terms {
			column, sharer := term%slices*columns, term/slices
			add(dots, repeat+sharer/summedHeads, output+sharer%summedHeads, column, min(columns, s.x.size[width]-column), beta)
			if beta, w.mark = 1, before; terms > blockedTerms && ((term+1)%blockedTerms == 0 || term+1 == terms) {
				for i, dot := range dots {
					totals[i] += float64(dot)
					dots[i] = C(totals[i])
				}
				beta = 0
			}
		}
	}
	w.commit(&result)
}

// panelDots is a sampler while it goes through panels.
type panelDots[C float] sampler[C]

func (s *panelDots[C]) do(w *worker, task int) {
	p := w.openPanel(&s.panels.All[task%len(s.panels.All)])
	if p.count == 0 {
		return
	}
	p.list(w)
	(*sampler[C])(s).dots(w, task/len(s.panels.All), p.edges, p.count, func(dots []C, repeat, head, column, columns int, beta float64) {
		sample := repeat*s.pattern.Samples() + p.Sample
		x, y := s.x.plane(sample, p.Top, head, column), s.y.matrix(sample, p.Part.Left, head, column)
		if p.Depth > 0 {
			s.pick(dots, &p, s.tile(w, &p, x, y, columns), C(beta))
			return
		}
		owners := take[int32](&w.arena, p.count)
		for row := range p.Rows {
			fill(owners[p.starts[row]:p.starts[row+1]], int32(row))
		}
		w.sddmm = abi.SDDMM{
			Row: owners, Col: p.columns(w), Width: columns, X: x.matrix(), Y: y, Alpha: s.alpha, Beta: beta,
			Dst: abi.Matrix{Data: pointer(dots), Stride: s.compute.Size()},
		}
		s.edgewise.Kernel.(func(*abi.SDDMM))(&w.sddmm)
	})
}

// tile returns the dot products of all the panel's rows with all its columns.
func (s *panelDots[C]) tile(w *worker, p *panel, x plane, y abi.Matrix, columns int) []C {
	if p.Rows < abi.TileRows {
		full := w.plane(s.compute, abi.TileRows, columns)
		clear(unsafe.Slice((*C)(full.data), abi.TileRows*columns))
		w.move(full, x, p.Rows, columns)
		x = full
	}
	cols := p.col
	if len(cols)%2 != 0 {
		cols = append(append(take[int32](&w.arena, len(cols)+1)[:0], cols...), cols[0])
	}
	tile := take[C](&w.arena, abi.TileRows*len(cols))
	for done := 0; done < len(cols); done += tileColumns {
		w.tileDot = abi.TileDot{
			Col: cols[done:min(len(cols), done+tileColumns)], Width: columns,
			Dst: pointer(tile[abi.TileRows*done:]), X: x.matrix(), Y: y,
		}
		s.tiled.Kernel.(func(*abi.TileDot))(&w.tileDot)
	}
	return tile
}

// pick takes the edges' own dot products from a tile. Those of its holes, NaN or not, are dropped.
func (s *panelDots[C]) pick(dots []C, p *panel, tile []C, beta C) {
	alpha := C(s.alpha)
	for row := range p.Rows {
		own := dots[p.starts[row]:p.starts[row+1]]
		for i, slot := range p.slot[p.starts[row]:][:len(own)] {
			if dot := alpha * tile[int(slot)*abi.TileRows+row]; beta == 0 {
				own[i] = dot
			} else {
				own[i] = dot + beta*own[i]
			}
		}
	}
}
