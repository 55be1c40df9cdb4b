package x86

import (
	"github.com/kgen/kgen/cmd/kgen/internal/x86/scalar"
	"github.com/kgen/kgen/cmd/kgen/internal/x86/vector"
	"github.com/kgen/kgen/runtime/abi"
)

// spmm emits Dst[r] = Alpha·reduce(W[e]·X[Col[e]]) + Beta·Dst[r]. A strip of the
// result stays in registers while the row's edges go by, and is written once.
func spmm(k *kernel) {
	blend, strips := k.blend(), k.Cut(k.width(), k.Tile)
	k.Expect(k.In)
	k.pin("X.Data", "X.Stride", "W.Stride")
	g := gather{kernel: k, col: k.Var(k.Arg("Col.data")), e: k.Var(constant(0)), end: k.Var(constant(0))}
	g.mayPrefetch = k.lookahead(g.e, k.Prefetch+k.Unroll-1)
	finish := blend.inPlace()
	rows := func(strips eachStrip, several bool) {
		k.eachRow(func(row listedRow) {
			g.listedRow, g.again = row, several
			k.Advance(g.end, row.count())
			strips(func(at chunk) {
				if k.has(abi.Heads) { // a strip is whole heads
					if at = at.Uncut(); at.Vectors*k.Lanes%k.dim != 0 {
						return
					}
				}
				at = at.Overlapping()
				result, dst := k.Keep(g.reduce(at)), k.row("Dst", row.index(), k.Out)
				finish(result, at, dst)
				k.IfElse(k.Hint("Stream").Not(), func() { at.Store(dst, result) }, func() { at.Stream(dst, result) })
			})
		})
	}
	if k.dim == 0 && k.Form == 0 && k.In == k.Compute { // the narrowest rows go by so fast that a branch on the width counts
		k.IfElse(k.AtMost(k.width(), constant(k.Lanes-1)), func() {
			rows(k.Partial(constant(0), 1, k.width()).Alone, false)
		}, func() { rows(strips.Each, true) })
	} else {
		rows(strips.Each, !strips.Single())
	}
	k.endStream()
}

func (g gather) reduce(at chunk) vec {
	switch g.Reduce {
	case abi.Sum:
		return g.sum(at)
	case abi.Mean:
		return g.Div(g.sum(at), g.Float(g.Most(g.count(), constant(1))))
	}
	return g.extreme(at)
}

// A gather walks the edges of a row: the entries e of Col up to end.
type gather struct {
	*kernel
	listedRow
	col, e, end integer
	mayPrefetch scalar.Condition
	again       bool // an earlier strip may have walked them
}

// A term is one edge's part in a row.
type term struct {
	weights      integer // their address
	weight, edge vec
	x, winners   vector.Row
}

// eachEdge emits body for the row's edges, chains at a time while there are so many.
func (g gather) eachEdge(at chunk, chains int, body func(chain int, t term)) {
	if g.again {
		g.Set(g.e, g.Minus(g.end, g.count()))
	}
	weight := g.row("W", g.first(), g.Compute).Start
	if g.has(abi.Heads) {
		weight = g.element(weight, g.Over(at.Start(), g.dim), g.Compute.Size())
	}
	var edges integer // Edge, moved so that e indexes it
	if g.has(abi.Arg | abi.Select) {
		edges = g.element(g.Arg("Edge.data"), g.Minus(g.first(), g.e), 4)
	}
	column := func(ahead int) integer { return g.Int32After(g.col, g.e, ahead) }
	steps := func(chains int) func() {
		return func() {
			g.If(g.mayPrefetch, func() {
				for chain := range chains {
					at.Prefetch(g.row("X", column(g.Prefetch+chain), g.In))
				}
			})
			for chain := range chains {
				t := term{weights: weight, weight: g.Splat(weight, constant(0)), x: g.row("X", column(chain), g.In)}
				if g.has(abi.Arg | abi.Select) {
					t.edge = g.SplatInt32(edges, g.e)
				}
				if g.has(abi.Select) {
					t.winners = g.row("Arg", column(chain), vector.Int32)
				}
				body(chain, t)
				g.Advance(weight, g.arg("W.Stride"))
			}
			g.Advance(g.e, constant(chains))
		}
	}
	if chains > 1 {
		g.While("edge_groups", g.AtMost(g.e, g.Minus(g.end, constant(chains))), steps(chains))
	}
	g.While("edges", g.Less(g.e, g.end), steps(1))
}

// sum returns Σ w·x. A narrow strip keeps several sums, to hide the latency of the FMA.
func (g gather) sum(at chunk) vec {
	chains := 1
	if at.Vectors <= 2 && !g.has(abi.Select) && g.In.Size() > 1 {
		chains = g.Unroll
	}
	sums := g.Zeros(chains * at.Vectors)
	g.eachEdge(at, chains, func(chain int, t term) {
		for i, single := range at.Singles {
			sum := sums[chain*at.Vectors+i:][:1]
			if column := i * g.Lanes; g.has(abi.Heads) && column > 0 && column%g.dim == 0 {
				t.weight = g.Splat(t.weights, constant(column/g.dim*g.Compute.Size()))
			}
			if g.has(abi.Select) {
				won := g.SameInteger(t.edge, single.Load(t.winners))
				g.Join(vector.Sum, sum, g.Only(won, g.Mul(t.weight, single.Load(t.x))))
			} else {
				g.AddProduct(sum, t.weight, single.Load(t.x))
			}
		}
	})
	return g.Tree(vector.Sum, sums, at.Vectors)
}

// extreme returns the largest or smallest w·x, and in the Arg form stores its edge.
func (g gather) extreme(at chunk) vec {
	by, start := vector.Max, g.Infinity(-1)
	if g.Reduce == abi.Min {
		by, start = vector.Min, g.Infinity(1)
	}
	best := g.Zeros(at.Vectors)
	var winners vec
	if g.has(abi.Arg) {
		winners = g.Variable(at.Vectors, g.None())
	}
	g.If(g.Is(g.count(), 0).Not(), func() {
		g.Assign(best, start)
		if g.has(abi.Arg) {
			g.Assign(winners, g.SplatInt32(g.Arg("Edge.data"), g.first()))
		}
		g.eachEdge(at, 1, func(_ int, t term) {
			for i, single := range at.Singles {
				value, best := g.Mul(t.weight, single.Load(t.x)), best[i:i+1]
				if g.has(abi.Arg) {
					g.Assign(winners[i:i+1], g.Where(g.beats(value, best), t.edge, winners[i:i+1]))
				}
				g.Join(by, best, value)
				g.Join(vector.Any, best, g.IsNaN(value)) // Join would drop a new NaN, but keeps an old one
			}
		})
	})
	if g.has(abi.Arg) {
		at.Store(g.row("Arg", g.index(), vector.Int32), winners)
	}
	return best
}

// beats returns the mask of the values that are better than the best, or the first NaN.
func (g gather) beats(value, best vec) vec {
	if g.Reduce == abi.Min {
		return g.Unless(g.IsNaN(best), g.AboveOrNaN(best, value))
	}
	return g.Unless(g.IsNaN(best), g.AboveOrNaN(value, best))
}

// scatter emits Dst[Row[e]] += Alpha·W[e]·X[Col[e]].
func scatter(k *kernel) {
	alpha, e := k.Number("Alpha"), k.Var(constant(0))
	k.pin("Row.data", "Col.data", "Dst.Stride", "X.Stride")
	mayPrefetch := k.lookahead(e, k.Prefetch)
	ends := func(ahead int) (dst, x vector.Row) {
		return k.row("Dst", k.Int32After(k.arg("Row.data"), e, ahead), k.Compute), k.row("X", k.Int32After(k.arg("Col.data"), e, ahead), k.In)
	}
	k.Cut(k.width(), min(k.Tile, 4)).Hoist(func(strips func(func(chunk))) {
		k.DoWhile("edges", k.Less(e, k.Arg("Row.len")), func() {
			k.If(mayPrefetch, func() {
				dst, x := ends(k.Prefetch)
				strips(func(at chunk) {
					at.Prefetch(dst)
					at.Prefetch(x)
				})
			})
			weight := k.Mul(alpha, k.Splat(k.row("W", e, k.Compute).Start, constant(0)))
			dst, x := ends(0)
			strips(func(at chunk) { at.Store(dst, k.PlusProduct(at.Load(dst), weight, at.Load(x))) })
			k.Advance(e, constant(1))
		})
	})
}
