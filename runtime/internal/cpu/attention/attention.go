// Package attention plans attention and GAT on the CPU, as sweeps over a pattern. Each computes the scores
// anew, a block of edges or a tile at a time, and sums every result in one order, whoever works on it.
//
// A row whose scores are all -Inf is dead, and takes no part in any result. Its weights are 0, but 0·NaN
// is NaN, so the sweeps leave it out.
package attention

import (
	"sync/atomic"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/cpu/plan"
	"github.com/kgen/kgen/runtime/internal/cpu/score"
	"github.com/kgen/kgen/runtime/internal/dispatch"
	"github.com/kgen/kgen/runtime/internal/ints"
	"github.com/kgen/kgen/runtime/internal/memory"
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/sparse"
	"github.com/kgen/kgen/runtime/internal/stage"
)

// A problem is what all sweeps of a call share.
type problem struct {
	gat                   bool
	repeat, heads, edges  int
	q, k, v, g            stage.Array
	bias, sinks           stage.Array
	score, alibi          *score.Formula // nil where the call has none
	scale, slope, dropout float64
	seed                  uint64
	drop                  *abi.Variant // nil without dropout
}

// A sweep is an [op.Sweep] with its operands. Forward, it has own[0] and results[1] alone.
type sweep struct {
	pattern             *sparse.Pattern
	backward, byColumn  bool
	own, other, results [2]stage.Array
	beta                float64
	// stats are each query's. A forward sweep writes the maximum and the sum, if present. A backward one reads
	// the maximum, the inverse of the sum, and g·out.
	stats     stage.Array
	mayBeDead *atomic.Bool     // backward: some query with edges may have a sum of 0
	dbias     stage.Array      // for the backward sweep by rows to write, if present
	dq        querySums        // for the backward sweep by columns to add to, if present
	tables    *score.TableSums // for one backward sweep to add to, or nil

	score, alibi score.Hook
}

// Plan adds the steps of attention or GAT, forward or backward.
func Plan[C stage.Float](b *plan.Builder) {
	c, p := b.Call, plan.New[problem](b)
	*p = problem{
		gat: c.Kind == op.GAT, repeat: c.Repeat, edges: c.Pattern.Edges, heads: c.Views[op.X].Shape[stage.Heads], scale: c.Scale, slope: c.Slope, dropout: c.Dropout, seed: c.Seed,
		q: features(b, op.X), k: features(b, op.Y), v: features(b, op.V), g: features(b, op.G), bias: b.Array(op.W),
	}
	if p.score, p.alibi = score.Plan(b); c.Has(op.Sinks) {
		p.sinks = b.PackVector(op.Sinks)
	}
	if c.Dropout > 0 {
		p.drop = b.Kernel(abi.Key{Op: abi.OpDrop}, dispatch.AnyWidth)
	}
	byRows := tilesFor(b, p, c.Pattern)
	if byRows.tiling != nil {
		packByHead(b, &p.bias)
	}
	if c.Backward {
		c.LowerGradient(newGradient[C](b, p, byRows))
	} else {
		planForward[C](b, p, byRows, b.Array(op.Out), b.Array(op.Stats))
	}
}

// features returns q, k, v or g. A dot product of nothing is that of zeros.
func features(b *plan.Builder, role op.Operand) stage.Array {
	a := b.Array(role)
	if a.Present() && a.Width() == 0 {
		a.Size[stage.Width] = 1
		return stage.Everywhere(stage.Zero(b.Compute), a.Size)
	}
	return a
}

// packByHead copies edge values so that those of one head are adjacent. A task has one head, and would else load the cache lines of all.
func packByHead(b *plan.Builder, a *stage.Array) {
	if a.Heads() > 1 && a.Stride[stage.Heads] != 0 && a.Stride[stage.Heads] < a.Stride[stage.Rows] {
		const gap = 5 * memory.CacheLine / 4 // so that the heads do not compete for one set of the cache
		packed := b.ScratchByHead(b.Compute, a.Size, ints.RoundUp(a.Rows(), 1024)-a.Rows()+gap)
		b.Copy(packed, *a)
		*a = packed
	}
}

func planForward[C stage.Float](b *plan.Builder, p *problem, t tiles, out, stats stage.Array) {
	planSweep[C](b, p, t, &sweep{pattern: b.Call.Pattern, own: [2]stage.Array{p.q}, other: [2]stage.Array{p.k, p.v}, results: [2]stage.Array{1: out}, stats: stats})
}

// planSweep adds a sweep if it has anything to write: through tiles if there are any, and else by edges.
func planSweep[C stage.Float](b *plan.Builder, p *problem, t tiles, s *sweep) {
	wanted := !s.backward && s.stats.Present() || s.dbias.Present() || s.dq.spoiled != nil || s.tables != nil
	for i := range s.results {
		switch result := &s.results[i]; {
		case result.Len() == 0:
			*result = stage.Array{}
		case p.heads == 0 && s.beta == 0: // k and v have heads, but no query uses them
			b.Clear(*result)
		default:
			wanted = true
		}
	}
	switch {
	case !wanted || p.heads == 0 || s.own[0].Len() == 0:
	case t.tiling != nil:
		planByTiles[C](b, p, t, s)
	default:
		planByEdges[C](b, p, s)
	}
}

// planHooks selects the sweep's kernels for the formulas. Forward, GAT's is a part of the kernel that adds q and k.
func (s *sweep) planHooks(b *plan.Builder, p *problem, listed bool, kernel func(abi.Key) *abi.Variant) {
	if s.alibi = p.alibi.Hook(b, score.Sweep{ByColumn: s.byColumn, Listed: listed}, kernel); s.backward || !p.gat {
		s.score = p.score.Hook(b, score.Sweep{Backward: s.backward, ByColumn: s.byColumn, Listed: listed, Sums: s.tables}, kernel)
	}
}

// work returns the cost of a sweep over a pattern, in the units of package pool.
func (p *problem) work(over *sparse.Pattern) int {
	return p.repeat * (over.Edges + over.Samples()*over.Rows) * p.heads * (p.q.Width() + p.v.Width() + 16)
}

// headOf returns the head of an array that serves a head of the queries.
func (p *problem) headOf(operand *stage.Array, head int) int {
	if operand.Heads() == p.heads {
		return head
	}
	return head / (p.heads / operand.Heads())
}

// inverse returns what turns a row's exps into probabilities, which is 0 for a row that is empty or dead.
func inverse[C stage.Float](sum C) C {
	if sum == 0 {
		return 0
	}
	return 1 / sum
}
