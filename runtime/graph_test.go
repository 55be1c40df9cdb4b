package runtime_test

import (
	"fmt"
	"slices"

	"github.com/kgen/kgen/runtime"
	"github.com/kgen/kgen/runtime/abi"
)

// An edge is what a constructor was told. distance is ALiBi's: row + offset - col within its block.
type edge struct{ sample, row, col, distance int }

var padding = edge{row: -1, col: -1}

func (e edge) padding() bool { return e.row < 0 }

// A graph is a pattern, and a plain list of what it should hold.
type graph struct {
	*runtime.Pattern
	name                string
	rows, cols, samples int
	batched, repeated   bool
	edges               []edge
}

func (t *trial) graphOf(name string, rows, cols int, edges []edge, p *runtime.Pattern, err error) *graph {
	t.must(err)
	return &graph{Pattern: p, name: fmt.Sprintf("%s %d×%d", name, rows, cols), rows: rows, cols: cols, samples: 1, edges: edges}
}

func at(row, col int) edge { return edge{row: row, col: col, distance: row - col} }

// scattered returns random edges by row, with duplicates, empty rows and in a large trial hubs.
func (t *trial) scattered(rows, cols int) (ptr []int, edges []edge) {
	ptr = []int{0}
	ordered := t.chance(0.5)
	degree, dense, hub := pick(t, 2, 4, 12, 40), (t.tiled || t.chance(0.2)) && rows*cols < 1<<15, t.IntN(rows+1)
	for row := range rows {
		count := either(cols == 0, 0, t.IntN(degree))
		if t.large && cols > 0 && (row == hub || t.chance(1/float64(rows))) {
			count = pick(t, 1024, 1025, 2048, 1500+t.IntN(2000))
		}
		if dense && t.chance(0.97) {
			kept := t.Perm(cols)[t.IntN(cols/4+1):]
			if ordered {
				slices.Sort(kept)
			}
			for _, col := range kept {
				edges = append(edges, at(row, col))
			}
			count = 0
		}
		for range count {
			edges = append(edges, at(row, t.IntN(cols)))
		}
		ptr = append(ptr, len(edges))
	}
	return ptr, edges
}

func indicesOf(edges []edge) (row, col []int32) {
	for _, e := range edges {
		row, col = append(row, int32(e.row)), append(col, int32(e.col))
	}
	return row, col
}

func (t *trial) csr(rows, cols int) *graph {
	ptr, edges := t.scattered(rows, cols)
	col := make([]int, len(edges))
	for i, e := range edges {
		col[i] = e.col
	}
	p, err := runtime.NewCSR(rows, cols, ptr, col)
	return t.graphOf("CSR", rows, cols, edges, p, err)
}

func (t *trial) coo(rows, cols int) *graph {
	_, edges := t.scattered(rows, cols)
	if t.chance(0.8) {
		t.Shuffle(len(edges), func(i, j int) { edges[i], edges[j] = edges[j], edges[i] })
	}
	return t.listOf("COO", rows, cols, edges)
}

// listOf returns the COO pattern of some edges.
func (t *trial) listOf(name string, rows, cols int, edges []edge) *graph {
	row, col := indicesOf(edges)
	p, err := runtime.NewCOO(rows, cols, row, col)
	return t.graphOf(name, rows, cols, edges, p, err)
}

// edgesWhere returns the entries that keep accepts, in row-major order.
func edgesWhere(rows, cols int, keep func(row, col int) bool) (edges []edge) {
	for i := range rows * cols {
		if keep(i/cols, i%cols) {
			edges = append(edges, at(i/cols, i%cols))
		}
	}
	return edges
}

func (t *trial) segments(rows int) *graph {
	ptr, edges := t.scattered(rows, 20)
	for i := range edges {
		edges[i].col = -1
	}
	p, err := runtime.NewSegments(ptr)
	return t.graphOf("segments", rows, 0, edges, p, err)
}

func (t *trial) blocks(rows, cols int) *graph {
	height, width := pick(t, 1, 2, 3, 4, 5, 8, 16), pick(t, 1, 2, 3, 4, 8, 13, 16)
	if t.tiled {
		height, width = max(3, height), max(4, width)
	}
	across, ptr, col, edges := (cols+width-1)/width, []int64{0}, []int64{}, []edge{}
	for top := 0; top < rows; top += height {
		most := min(across, 64/width)
		kept := t.Perm(across)[:either(t.tiled, most, t.IntN(most+1))]
		if t.tiled {
			slices.Sort(kept)
		}
		for _, block := range kept {
			col = append(col, int64(block))
			for i := range height * width {
				e := at(top+i/width, block*width+i%width)
				edges = append(edges, either(e.row < rows && e.col < cols, e, padding))
			}
		}
		ptr = append(ptr, int64(len(col)))
	}
	p, err := runtime.NewBlocks(rows, cols, height, width, ptr, col)
	return t.graphOf(fmt.Sprintf("blocks of %d×%d", height, width), rows, cols, edges, p, err)
}

// table returns neighbours or a boolean mask, from a tensor in any layout. batch is its leading axis, if any.
func (t *trial) table(rows, cols int, batch ...int) *graph {
	own := &trial{T: t.T, Rand: t.Rand, tangle: 0.5}
	var g *graph
	var edges []edge
	if !t.tiled && t.chance(0.5) {
		slots, gaps := t.size(20), pick(t, 0, 0.2, 0.9)
		table := own.filled("neighbors", i32, func() float64 {
			return either(cols == 0 || t.chance(gaps), -1, float64(t.IntN(max(1, cols))))
		}, append(batch, rows, slots)...)
		for i, col := range table.values() {
			edges = append(edges, either(col < 0, padding, at(i/slots%rows, int(col))))
			edges[i].sample = i / slots / rows
		}
		p, err := runtime.NewNeighbors(cols, retyped[int32](table.tensor()))
		g = t.graphOf("neighbors", rows, cols, edges, p, err)
	} else {
		density := either(t.tiled, 0.8, pick(t, 0.1, 0.5, 0.9, 1)) * min(1, 150/float64(cols+1))
		table := own.filled("keep", boolean, func() float64 { return either(t.chance(density), 1.0, 0) }, append(batch, rows, cols)...)
		for i, kept := range table.values() {
			if kept != 0 {
				edges = append(edges, at(i/cols%rows, i%cols))
				edges[len(edges)-1].sample = i / cols / rows
			}
		}
		p, err := runtime.FromMask(retyped[bool](table.tensor()))
		g = t.graphOf("FromMask", rows, cols, edges, p, err)
	}
	g.samples, g.batched = volume(batch), len(batch) > 0
	return g
}

// rule returns a mask, and what it means.
func (t *trial) rule(cols int) (runtime.Rule, func(row, col int) bool) {
	a, b, step := t.IntN(24), t.IntN(8), 1+t.IntN(4)
	switch t.IntN(8) {
	case 0:
		return runtime.Causal(), func(row, col int) bool { return col <= row }
	case 1:
		return runtime.Window(a, b), func(row, col int) bool { return row-a <= col && col <= row+b }
	case 2:
		return runtime.Chunked(a + 1), func(row, col int) bool { return row >= 0 && row/(a+1) == col/(a+1) }
	case 3:
		return runtime.Dilated(a, b, step), func(row, col int) bool {
			return (col-row)%step == 0 && row-a*step <= col && col <= row+b*step
		}
	case 4:
		return runtime.Longformer(a, b), func(row, col int) bool { return col < b || row < b || max(row-col, col-row) <= a }
	case 5:
		return runtime.Prefix(a), func(row, col int) bool { return col <= row || col < a }
	}
	type moving struct{ from, length, step, slope int }
	ranges := make([]moving, t.IntN(5))
	for i := range ranges {
		ranges[i] = moving{t.IntN(cols+20) - 20, t.IntN(cols+9) - 2, 1 + t.IntN(6), t.IntN(3) - 1}
	}
	mask := &abi.Mask{Name: fmt.Sprint(ranges), Row: func(r *abi.Ranges, row, _, _ int64, _ []int64) {
		for _, m := range ranges {
			from := int64(m.from) + int64(m.slope)*row
			r.Keep(from, from+int64(m.length), int64(m.step))
		}
	}}
	return runtime.Rule{Mask: mask}, func(row, col int) bool {
		return slices.ContainsFunc(ranges, func(m moving) bool {
			into := col - m.from - m.slope*row
			return 0 <= into && into <= m.length && into%m.step == 0
		})
	}
}

func (t *trial) mask(rows, cols int) *graph {
	rule, keeps := t.rule(cols)
	offset := pick(t, 0, 0, cols-rows, t.IntN(20)-10)
	var edges []edge
	for row := range rows {
		for col := range cols {
			if keeps(row+offset, col) {
				edges = append(edges, edge{row: row, col: col, distance: row + offset - col})
			}
		}
	}
	p, err := runtime.NewMask(rows, cols, offset, rule)
	return t.graphOf(fmt.Sprintf("mask %s%v at %d", rule.Mask.Name, rule.Params, offset), rows, cols, edges, p, err)
}

// moved returns the edges of g in another place.
func (g *graph) moved(sample, top, left int) []edge {
	edges := slices.Clone(g.edges)
	for i := range edges {
		e := &edges[i]
		if e.sample += sample; !e.padding() {
			e.row, e.col = e.row+top, e.col+left
		}
	}
	return edges
}

func (g *graph) transposed() *graph {
	t := *g
	t.Pattern, t.name, t.rows, t.cols, t.edges = g.T(), "T("+g.name+")", g.cols, g.rows, slices.Clone(g.edges)
	for i, e := range t.edges {
		t.edges[i] = edge{e.sample, e.col, e.row, -e.distance}
	}
	return &t
}

func (t *trial) repeat(g *graph, samples int) *graph {
	var edges []edge
	for sample := range samples {
		edges = append(edges, g.moved(sample, 0, 0)...)
	}
	p, err := g.Repeat(samples)
	r := t.graphOf(fmt.Sprintf("%d×(%s)", samples, g.name), g.rows, g.cols, edges, p, err)
	r.samples, r.batched, r.repeated = samples, true, true
	return r
}

// graph returns a pattern of any make. It is a batch if given a number of samples.
func (t *trial) graph(rows, cols int, batch ...int) *graph {
	switch kind := t.IntN(12); {
	case kind < 2:
		return t.graph(cols, rows, batch...).transposed()
	case kind == 2:
		top, left := t.IntN(rows/3+1), t.IntN(cols/3+1)
		g := *t.graph(rows-top-t.IntN(rows/3+1), cols-left-t.IntN(cols/3+1), batch...)
		p, err := g.Pad(rows, cols, top, left)
		t.must(err)
		g.Pattern, g.name, g.rows, g.cols, g.edges = p, fmt.Sprintf("Pad(%s, at %d, %d)", g.name, top, left), rows, cols, g.moved(0, top, left)
		return &g
	case kind < 5:
		return t.table(rows, cols, batch...)
	case len(batch) > 0 && (kind < 8 || batch[0] == 0):
		return t.repeat(t.graph(rows, cols), batch[0])
	case len(batch) > 0:
		return t.batch(rows, cols, batch[0])
	case kind == 5:
		top, left := t.IntN(rows+1), t.IntN(cols+1)
		a, b := t.graph(top, left), t.graph(rows-top, cols-left)
		p, err := runtime.BlockDiag(a.Pattern, b.Pattern)
		return t.graphOf("BlockDiag("+a.name+", "+b.name+")", rows, cols, append(a.edges, b.moved(0, top, left)...), p, err)
	}
	return pick(t, t.csr, t.coo, t.coo, t.blocks, t.mask, t.mask)(rows, cols)
}

func (t *trial) batch(rows, cols, samples int) *graph {
	var patterns []*runtime.Pattern
	var edges []edge
	name := "Batch("
	for done := 0; done < samples; {
		g := t.graph(rows, cols, either(t.chance(0.2), []int{t.IntN(samples - done + 1)}, nil)...)
		patterns, edges, name = append(patterns, g.Pattern), append(edges, g.moved(done, 0, 0)...), name+g.name+"; "
		done += g.samples
	}
	p, err := runtime.Batch(patterns...)
	g := t.graphOf(name+")", rows, cols, edges, p, err)
	g.samples, g.batched = samples, true
	return g
}

// anyGraph returns a pattern of the trial's size, batched or not.
func (t *trial) anyGraph() *graph {
	rows, cols := t.size(pick(t, 5, 30)), t.size(pick(t, 5, 40))
	if t.tiled {
		rows, cols = 14+t.IntN(20), 14+t.IntN(30)
	}
	if t.large {
		rows, cols = 60+t.IntN(200), 60+t.IntN(200)
		if t.chance(0.3) {
			rows, cols = 1+t.IntN(9), 1100+t.IntN(2000)
		}
	}
	if t.chance(0.2) {
		cols = rows
	}
	g := t.graph(rows, cols, either(t.chance(0.3), []int{t.size(3)}, nil)...)
	t.note("%s, %d edges", g.name, len(g.edges))
	return g
}

// anyRows is anyGraph for the ops that need no columns.
func (t *trial) anyRows() *graph {
	if t.chance(0.8) {
		return t.anyGraph()
	}
	g := t.segments(t.size(either(t.large, 500, 30)))
	if t.chance(0.3) {
		g = t.repeat(g, t.size(3))
	}
	t.note("%s, %d edges", g.name, len(g.edges))
	return g
}

// byRow returns the numbers of the edges of each row, over all samples.
func (g *graph) byRow() [][]int {
	rows := make([][]int, g.samples*g.rows)
	for number, e := range g.edges {
		if !e.padding() {
			rows[e.sample*g.rows+e.row] = append(rows[e.sample*g.rows+e.row], number)
		}
	}
	return rows
}

// source returns the column of an edge, counted over all samples.
func (g *graph) source(number int) int { return g.edges[number].sample*g.cols + g.edges[number].col }
