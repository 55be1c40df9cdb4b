package attention

import (
	"sync/atomic"

	"github.com/kgen/kgen/runtime/internal/cpu/plan"
	"github.com/kgen/kgen/runtime/internal/cpu/score"
	"github.com/kgen/kgen/runtime/internal/cpu/spmm"
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/schedule"
	"github.com/kgen/kgen/runtime/internal/stage"
)

// gradient is the CPU's [op.Sweeps], and the step that runs them.
//
// It finds each weight again as exp(score - maximum)/sum. Kernels round a score in different ways, and from
// some size on that rounding is no longer small beside 1. Such stats serve only the kernel that made them.
type gradient[C stage.Float] struct {
	b       *plan.Builder
	problem *problem
	// The first way is the usual one, and the last takes all its scores from one kernel.
	// They are two if just one of the pattern and its transpose has tiles.
	ways    []way
	room    [2]way
	given   stage.Array // the forward call's stats, if they may serve
	rows    rowStats[C]
	tables  *score.TableSums
	spoiled atomic.Bool // see querySums
}

// A way is the tiles, or none, of each direction, and the steps that go through them.
type way struct {
	ofRows, ofColumns          tiles
	measure, byColumns, byRows plan.Steps
	// Where the sweep by columns sums dq too, finishQueries takes the place of byRows.
	sumsQueries   bool
	finishQueries plan.Steps
}

// querySums lets the backward sweep by columns give dq too, which saves the sweep by rows with two of its three products.
type querySums struct {
	// Through tiles, many groups add to one row of sums. They go in phases within which no two share a row, so the order is fixed.
	sums stage.Array
	// By edges, each leaves the gradient of its score in weights, for an SpMM to sum.
	weights stage.Array
	// spoiled says that a hole or a dead query may have met a NaN. The sweep by rows must then give dq after all.
	spoiled *atomic.Bool
}

// leastPhaseTasks keeps many workers busy. It cannot depend on their number, as the bits would too.
const leastPhaseTasks = 24

func newGradient[C stage.Float](b *plan.Builder, p *problem, ofRows tiles) *gradient[C] {
	g, ofColumns := plan.New[gradient[C]](b), tiles{product: ofRows.product}
	g.b, g.problem, g.tables = b, p, score.PlanTableSums(b, p.repeat*p.edges*p.heads)
	if b.Call.SweepsColumns() {
		ofColumns = tilesFor(b, p, b.Call.Pattern.T())
	}
	mixed := ofRows.product != ofColumns.product
	if g.ways = g.room[:0]; !mixed || b.Call.Score == nil { // no maximum shows when a formula's scores are too large to mix
		g.ways = append(g.ways, way{ofRows: ofRows, ofColumns: ofColumns})
	}
	if mixed {
		g.ways = append(g.ways, way{})
	}
	return g
}

func (g *gradient[C]) Measure(m op.Measurement) {
	b, p, usual := g.b, g.problem, &g.ways[0]
	again := g.rows.plan(b, p, m)
	if strides := &g.rows.stats.Stride; g.ways[len(g.ways)-1].ofRows.tiling == nil { // an edge takes each stat of all heads at once
		strides[stage.Heads], strides[stage.Width] = strides[stage.Width], p.heads*strides[stage.Width]
	}
	if usual.ofRows.tiling == nil && usual.ofColumns.tiling == nil {
		g.rows.degrees = schedule.DegreesOf(b.Call.Pattern)
	}
	for i := range g.ways {
		w := &g.ways[i]
		w.measure = b.Aside(func() { planForward[C](b, p, w.ofRows, again, g.rows.stats) })
	}
	g.given = b.Array(m.Stats)
	b.Select.Demote()
	b.Add(g)
}

func (g *gradient[C]) Sweep(step op.Sweep) {
	b := g.b
	s := sweep{pattern: step.Pattern, backward: true, byColumn: step.ByColumn, beta: step.Beta, stats: g.rows.stats, mayBeDead: &g.rows.mayBeDead, dbias: b.Array(step.Bias)}
	for i := range s.own {
		s.own[i], s.other[i], s.results[i] = features(b, step.Own[i]), features(b, step.Other[i]), b.Array(step.Results[i])
	}
	if step.Tables {
		s.tables = g.tables
	}
	for i := range g.ways {
		if w := &g.ways[i]; step.ByColumn {
			g.planByColumns(w, s)
		} else {
			w.byRows = b.Aside(func() { planByRows[C](b, g.problem, w.ofRows, s) })
		}
	}
}

func (g *gradient[C]) SumTerms(dst op.Operand, beta float64) {
	if dst != op.DSinks {
		score.PlanTableGradient[C](g.b, g.tables, dst, beta != 0)
		return
	}
	dsinks := stage.Array{Buffer: g.b.Buffer(dst), Size: [4]int{1, g.problem.heads, 1, 1}, Stride: [4]int{stage.Rows: g.b.Call.Views[dst].Stride[0]}}
	plan.Sum[C, float64](g.b, dsinks, g.rows.sinkTerms, beta != 0)
}

func (g *gradient[C]) planByColumns(w *way, s sweep) {
	b, p := g.b, g.problem
	s.dq = g.querySumsFor(b, p, w.ofRows, w.ofColumns)
	w.byColumns = b.Aside(func() {
		b.Clear(s.dq.sums)
		planSweep[C](b, p, w.ofColumns, &s)
	})
	if w.sumsQueries = s.dq.spoiled != nil; w.sumsQueries {
		w.finishQueries = b.Aside(func() { finishQueries[C](b, p, &s.dq) })
	}
}

// querySumsFor returns the zero value where dq needs a sweep of its own.
func (g *gradient[C]) querySumsFor(b *plan.Builder, p *problem, byRows, byColumns tiles) querySums {
	dq, t := b.Array(op.DX), byColumns.tiling
	switch {
	case dq.Len() == 0 || b.Call.Has(op.DW) || p.edges == 0:
	case t != nil && len(t.Phases) > 0 && p.repeat*p.k.Heads()*len(t.Groups) >= leastPhaseTasks*len(t.Phases):
		if b.Call.GradientBeta() != 0 || !dq.Adjacent(b.Compute) {
			dq = b.Scratch(b.Compute, dq.Size)
		}
		return querySums{sums: dq, spoiled: &g.spoiled}
	case t == nil && byRows.tiling == nil && (p.gat || p.k.Heads() == p.heads) && p.edges <= (p.q.Len()+p.k.Len()+p.v.Len()+p.g.Len())/p.repeat/p.heads:
		return querySums{weights: b.Scratch(b.Compute, [4]int{p.repeat, p.edges, p.heads, 1}), spoiled: &g.spoiled}
	}
	return querySums{}
}

// finishQueries adds the steps that make dq of what the sweep by columns has left.
func finishQueries[C stage.Float](b *plan.Builder, p *problem, left *querySums) {
	r := spmm.Reduction{Pattern: b.Call.Pattern, Repeat: p.repeat, Dst: b.Array(op.DX), Alpha: 1, Beta: b.Call.GradientBeta()}
	switch {
	case left.sums == r.Dst:
	case left.sums.Present():
		b.Transfer(r.Dst, left.sums, r.Beta != 0)
	case p.gat:
		r.Dst, r.X, r.FromEdges = r.Dst.HeadsAsWidth(), left.weights.HeadsAsWidth(), true
		spmm.Plan[C](b, &r)
	default:
		r.W, r.X, r.Alpha = left.weights, p.k, p.scale
		spmm.Plan[C](b, &r)
	}
}

// planByRows adds the sweep that gives dq and the bias's gradient.
func planByRows[C stage.Float](b *plan.Builder, p *problem, t tiles, s sweep) {
	pattern, dbias := s.pattern, s.dbias
	shared := dbias.Present() && (dbias.Samples() != p.repeat || dbias.Heads() != p.heads)
	if shared { // it is first taken for each repeat and head
		s.dbias = b.Scratch(b.Compute, [4]int{p.repeat, pattern.Edges, p.heads, 1})
		b.Clear(s.dbias)
	}
	switch planSweep[C](b, p, t, &s); {
	case shared:
		plan.Sum[C, C](b, dbias, s.dbias, s.beta != 0)
	case dbias.Len() > 0 && s.beta == 0:
		b.PadEdges(pattern, dbias)
	}
}

func (g *gradient[C]) Run(r *plan.Runner) {
	w, stats := &g.ways[0], &g.given
	if !stats.Present() {
		w.measure.Run(r)
		stats = &g.rows.stats
	}
	if large := g.rows.fill(r, stats); large && (g.given.Present() || len(g.ways) > 1) {
		w = &g.ways[len(g.ways)-1]
		w.measure.Run(r)
		g.rows.fill(r, &g.rows.stats)
	}
	g.spoiled.Store(false)
	if w.byColumns.Run(r); w.sumsQueries && !g.spoiled.Load() {
		w.finishQueries.Run(r)
	} else {
		w.byRows.Run(r)
	}
}
