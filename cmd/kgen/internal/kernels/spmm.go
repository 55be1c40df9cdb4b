package kernels

import (
	"github.com/kgen/kgen/cmd/kgen/internal/simd"
	"github.com/kgen/kgen/runtime/abi"
)

// spmm emits Dst[r] = Alpha·reduce(W[e]·X[Col[e]]) + Beta·Dst[r]. A strip of the
// result stays in registers while the row's edges go by, and is written once.
func spmm(k *kernel) { spmvOr(k, spmmByStrips) }

func spmmByStrips(k *kernel) {
	blend := k.blend()
	k.Expect(k.in)
	k.pin("X.Data", "X.Stride", "W.Stride")
	g := gather{k: k, col: k.Var(k.Arg("Col.data")), e: k.Var(constant(0)), end: k.Var(constant(0))}
	g.mayPrefetch = k.lookahead(g.e, k.tuning.Prefetch+k.tuning.Unroll-1)
	finish := blend.inPlace()
	rows := func(strips eachStrip, several bool) {
		k.eachRow(func(row listedRow) {
			g.row, g.again = row, several
			k.If(g.mayPrefetch, func() { prefetchEdges(k, g.e, g.col, k.Arg("W.Data")) })
			k.Advance(g.end, row.count())
			strips(func(at chunk) {
				if k.has(abi.Heads) { // a strip is whole heads
					if at = at.Uncut(); at.Vectors*k.Lanes%k.dim != 0 {
						return
					}
				}
				at = at.Overlapping()
				result, dst := k.Keep(g.reduce(at)), k.row("Dst", row.index(), k.out)
				finish(result, at, dst)
				k.IfElse(k.Streams("Stream").Not(), func() { at.Store(dst, result) }, func() { at.Stream(dst, result) })
			})
		})
	}
	halves := 0
	if k.in == k.Compute && !k.has(abi.Heads) { // else a vector is work enough, or there is no tail
		halves = 3
	}
	k.fitWidth(halves, func(tile int) {
		strips := k.Cut(k.width(), tile)
		if k.dim == 0 && k.form == 0 && k.in == k.Compute { // the narrowest rows go by so fast that a branch on the width counts
			k.IfElse(k.AtMost(k.width(), constant(k.Lanes-1)), func() {
				rows(k.Partial(constant(0), 1, k.width()).Alone, false)
			}, func() { rows(strips.Each, true) })
		} else {
			rows(strips.Each, !strips.Single())
		}
	})
	k.endStream()
}

func (g gather) reduce(at chunk) vec {
	k := g.k
	switch k.reduce {
	case abi.Sum:
		return g.sum(at)
	case abi.Mean:
		return k.Div(g.sum(at), k.Float(k.Most(g.row.count(), constant(1))))
	}
	return g.extreme(at)
}

// A gather walks the edges of a row: the entries e of Col up to end.
type gather struct {
	k           *kernel
	row         listedRow
	col, e, end integer
	mayPrefetch simd.Condition
	again       bool // an earlier strip may have walked them
}

// A term is one edge's part in a row.
type term struct {
	weights      integer // their address
	weight, edge vec
	x, winners   simd.Row
}

// eachEdge emits body for the row's edges, chains at a time while there are so many.
func (g gather) eachEdge(at chunk, chains int, body func(chain int, t term)) {
	k := g.k
	if g.again {
		k.Set(g.e, k.Minus(g.end, g.row.count()))
	}
	weight := k.row("W", g.row.first(), k.Compute).Start
	if k.has(abi.Heads) {
		weight = k.element(weight, k.Over(at.Start(), k.dim), k.Compute.Size())
	}
	var edges integer // Edge, moved so that e indexes it
	if k.has(abi.Arg | abi.Select) {
		edges = k.element(k.Arg("Edge.data"), k.Minus(g.row.first(), g.e), 4)
	}
	column := func(ahead int) integer { return k.Int32After(g.col, g.e, ahead) }
	steps := func(chains int) func() {
		return func() {
			k.If(g.mayPrefetch, func() {
				for chain := range chains {
					at.Prefetch(k.row("X", column(k.tuning.Prefetch+chain), k.in))
				}
			})
			for chain := range chains {
				t := term{weights: weight, weight: k.Splat(weight, constant(0)), x: k.row("X", column(chain), k.in)}
				if k.has(abi.Arg | abi.Select) {
					t.edge = k.SplatInt32(edges, g.e)
				}
				if k.has(abi.Select) {
					t.winners = k.row("Arg", column(chain), simd.Int32)
				}
				body(chain, t)
				k.Advance(weight, k.arg("W.Stride"))
			}
			k.Advance(g.e, constant(chains))
		}
	}
	if chains > 1 {
		k.While("edge_groups", k.AtMost(g.e, k.Minus(g.end, constant(chains))), steps(chains))
	}
	k.While("edges", k.Less(g.e, g.end), steps(1))
}

// sum returns Σ w·x. A narrow strip keeps several sums, to hide the latency of the FMA.
func (g gather) sum(at chunk) vec {
	k := g.k
	chains := 1
	if at.Vectors <= 2 && !k.has(abi.Select) && k.in.Size() > 1 {
		chains = k.tuning.Unroll
	}
	sums := k.Zeros(chains * at.Vectors)
	g.eachEdge(at, chains, func(chain int, t term) {
		for i, single := range at.Singles {
			sum := sums[chain*at.Vectors+i:][:1]
			if column := i * k.Lanes; k.has(abi.Heads) && column > 0 && column%k.dim == 0 {
				t.weight = k.Splat(t.weights, constant(column/k.dim*k.Compute.Size()))
			}
			if k.has(abi.Select) {
				won := k.SameInteger(t.edge, single.Load(t.winners))
				k.Join(simd.Add, sum, k.Only(won, k.Mul(t.weight, single.Load(t.x))))
			} else {
				k.AddProduct(sum, t.weight, single.Load(t.x))
			}
		}
	})
	return k.Tree(simd.Add, sums, at.Vectors)
}

// extremum returns the operation of a reduction by max or min, and the value that it starts from.
func (k *kernel) extremum() (by simd.Op, start vec) {
	if k.reduce == abi.Min {
		return simd.Minimum, k.Infinity(1)
	}
	return simd.Maximum, k.Infinity(-1)
}

// extreme returns the largest or smallest w·x, and in the Arg form stores its edge.
func (g gather) extreme(at chunk) vec {
	k := g.k
	by, start := k.extremum()
	best := k.Zeros(at.Vectors)
	var winners vec
	if k.has(abi.Arg) {
		winners = k.Variable(at.Vectors, k.None())
	}
	k.If(k.Is(g.row.count(), 0).Not(), func() {
		k.Assign(best, start)
		if k.has(abi.Arg) {
			k.Assign(winners, k.SplatInt32(k.Arg("Edge.data"), g.row.first()))
		}
		g.eachEdge(at, 1, func(_ int, t term) {
			for i, single := range at.Singles {
				value, best := k.Mul(t.weight, single.Load(t.x)), best[i:i+1]
				if k.has(abi.Arg) {
					k.Assign(winners[i:i+1], k.Where(g.beats(value, best), t.edge, winners[i:i+1]))
				}
				k.Join(by, best, value)
			}
		})
	})
	if k.has(abi.Arg) {
		at.Store(k.row("Arg", g.row.index(), simd.Int32), winners)
	}
	return best
}

// beats returns the mask of the values that are better than the best, or the first NaN.
func (g gather) beats(value, best vec) mask {
	k := g.k
	spoiled := k.IsNaN(best)
	if k.reduce == abi.Min {
		return k.Except(k.AboveOrNaN(best, value), spoiled)
	}
	return k.Except(k.AboveOrNaN(value, best), spoiled)
}

// scatter emits Dst[Row[e]] += Alpha·W[e]·X[Col[e]].
func scatter(k *kernel) {
	alpha, e := k.Number("Alpha"), k.Var(constant(0))
	k.pin("Row.data", "Col.data", "Dst.Stride", "X.Stride")
	mayPrefetch := k.lookahead(e, k.tuning.Prefetch)
	ends := func(ahead int) (dst, x simd.Row) {
		return k.row("Dst", k.Int32After(k.arg("Row.data"), e, ahead), k.Compute), k.row("X", k.Int32After(k.arg("Col.data"), e, ahead), k.in)
	}
	k.Cut(k.width(), min(k.tuning.Tile, 4)).Hoist(func(strips func(func(chunk))) {
		k.DoWhile("edges", k.Less(e, k.Arg("Row.len")), func() {
			k.If(mayPrefetch, func() {
				dst, x := ends(k.tuning.Prefetch)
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
