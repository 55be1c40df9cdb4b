package kernels

import (
	"github.com/kgen/kgen/cmd/kgen/internal/simd"
	"github.com/kgen/kgen/runtime/abi"
)

// An edge's products are summed to one vector of partial sums, and those of Lanes edges are
// reduced together, with one transposing sum. How the edges go by depends on the width:
//
//   - Up to shortDotBytes, with no branch: the partial sums of Lanes edges stay in registers.
//   - In a single strip, a row of X stays in registers while its edges go by.
//   - Anything wider is plain loops.
const shortDotBytes = 2 * simd.CacheLine

// dotBatch is how many dot products wait for their transposing sums.
const dotBatch = 64

func (s sampler) dots(tile int) {
	k := s.k
	strips := k.Cut(k.width(), tile)
	if k.in == k.Compute && !k.has(abi.Select) {
		strips.UpTo(min(shortDotBytes/k.VectorBytes, tile), s.shortDots)
	}
	s.eachBatch(func(edges func(dot func() vec)) {
		eachEdge := func(strips eachStrip, dot func() vec) {
			edges(func() vec {
				s.prefetch(1, strips)
				return dot()
			})
		}
		plainly := func(strips eachStrip) { eachEdge(strips, func() vec { return s.stripDots(strips) }) }
		if k.has(abi.Select) {
			strips.Hoist(plainly)
		} else {
			strips.Cases(func(at chunk) { eachEdge(at.Alone, s.holding(at)) }, func() { plainly(strips.Each) })
		}
	})
}

// eachBatch emits body for each batch of edges, and gives it their loop, in which dot returns an edge's partial sums.
func (s sampler) eachBatch(body func(eachEdge func(dot func() vec))) {
	k := s.k
	partials := k.SpillInt(k.Buffer(dotBatch * k.VectorBytes))
	k.While("batches", k.Less(s.e, k.Arg("Row.len")), func() {
		first := k.SpillInt(s.e)
		end := k.SpillInt(k.Least(k.Plus(s.e, constant(dotBatch)), k.Arg("Row.len")))
		partial := simd.Row{Start: k.Var(partials), Type: k.Compute}
		body(func(dot func() vec) {
			k.DoWhile("edges", k.Less(s.e, end), func() {
				k.Whole(constant(0), 1).Store(partial, dot())
				k.Advance(partial.Start, constant(k.VectorBytes))
				k.Advance(s.e, constant(1))
			})
		})
		s.finishDots(partials, first, k.Minus(s.e, first))
	})
}

// finishDots sums each of count vectors of partial sums, for the results from first on.
func (s sampler) finishDots(partials, first, count integer) {
	k := s.k
	partial, dst := simd.Row{Start: k.Var(partials), Type: k.Compute}, simd.Row{Start: k.element(k.Arg("Dst.Data"), first, k.Compute.Size()), Type: k.Compute}
	k.Each(simd.Walk{Name: "sums", Count: count, Unroll: 1}, func(at chunk) {
		at.Store(dst, s.blend.finish(k.Sums(k.Whole(constant(0), k.Lanes).Load(partial)), at, dst))
		k.Advance(partial.Start, constant(k.Lanes*k.VectorBytes))
	})
}

// headDots takes all heads of an edge in one pass over its two rows.
func (s sampler) headDots() {
	k := s.k
	partials, done := k.SpillInt(k.Buffer(dotBatch*k.VectorBytes)), k.SpillInt(k.Var(constant(0)))
	partial, full := simd.Row{Start: k.Var(partials), Type: k.Compute}, k.SpillInt(k.Plus(partials, constant(dotBatch*k.VectorBytes)))
	edges := func(together int) {
		k.DoWhile("edges", k.Less(s.e, k.Arg("Row.len")), func() {
			both := s.ends()
			later := simd.Row{Start: k.Var(both.y.Start), Type: k.in}
			k.If(s.mayPrefetch, func() { k.Set(later.Start, s.column(k.tuning.Prefetch).Start) })
			k.Count("heads", k.width(), together*k.dim, func(first integer) {
				k.Whole(first, together*k.dim/k.Lanes).Prefetch(later)
				var dots vec
				for head := range together {
					at := k.Whole(first, k.dim/k.Lanes)
					at.Skip = head * k.dim
					dots = append(dots, s.dot(at, nil, both.y, func(_ int, single chunk) vec { return single.Load(both.x) })...)
				}
				k.Whole(constant(0), together).Store(partial, dots)
				k.Advance(partial.Start, constant(together*k.VectorBytes))
				k.If(k.Same(partial.Start, full), func() {
					s.finishDots(partials, done, constant(dotBatch))
					k.Advance(done, constant(dotBatch))
					k.Set(partial.Start, partials)
				})
			})
			k.Advance(s.e, constant(1))
		})
	}
	const together = 4 // heads, where there are a multiple of so many
	k.IfElse(k.HasBits(k.width(), together*k.dim-1), func() { edges(1) }, func() { edges(together) })
	s.finishDots(partials, done, k.Hold(k.Over(k.Minus(partial.Start, partials), k.VectorBytes)))
}

func (s sampler) shortDots(at chunk) {
	k := s.k
	at, repeated := at.Backed()
	together := max(1, min(k.Lanes, 8/at.Vectors)) // edges to one prefetch
	s.whileGroups(k.Lanes, func() {
		var partials vec
		for s.ahead = range k.Lanes {
			if s.ahead%together == 0 {
				s.prefetch(min(together, k.Lanes-s.ahead), at.Alone)
			}
			both := s.ends()
			partials = append(partials, s.dot(at, repeated, both.y, func(_ int, single chunk) vec { return single.Load(both.x) })...)
		}
		results, dst := k.Whole(s.e, 1), k.packed("Dst.Data")
		results.Store(dst, s.blend.finish(k.Sums(partials), results, dst))
	})
}

// holding returns what emits an edge's partial sums. It loads X only when the edge's row is a new one.
func (s sampler) holding(at chunk) func() vec {
	k := s.k
	at, repeated := at.Backed()
	const working = 5 // registers: three sums, a load and the mask
	held, current := k.Zeros(min(at.Vectors, k.VectorRegisters()-working, 3*k.tuning.Unroll)), k.SpillInt(k.Var(constant(-1)))
	return func() vec {
		owner := s.owner()
		k.If(k.Same(owner, current).Not(), func() {
			k.Set(current, owner)
			x := k.row("X", owner, k.in)
			for i, single := range at.Singles {
				if i < len(held) {
					k.Assign(held[i:i+1], single.Load(x))
				}
			}
			const rowsAhead = 4
			k.If(k.Hint("Runs"), func() { at.Prefetch(k.row("X", k.Plus(current, constant(rowsAhead)), k.in)) })
		})
		var x simd.Row
		if len(held) < at.Vectors {
			x = k.row("X", s.owner(), k.in)
		}
		return s.dot(at, repeated, s.column(0), func(i int, single chunk) vec {
			if i < len(held) {
				return held[i : i+1]
			}
			return single.Load(x)
		})
	}
}

// dot returns the partial sums of one strip. It starts at the last vector, whose repeated lanes must not count.
func (s sampler) dot(at chunk, repeated mask, y simd.Row, x func(i int, single chunk) vec) vec {
	k := s.k
	var sums vec
	chains := min(3, (at.Vectors+3)/4) // of four FMAs or more
	for n := range at.Vectors {
		i := (n + at.Vectors - 1) % at.Vectors
		single := at.Single(i)
		if n >= chains {
			k.AddProduct(sums[n%chains:][:1], x(i, single), single.Load(y))
			continue
		}
		product := k.Mul(x(i, single), single.Load(y))
		if n == 0 && repeated != nil {
			product = k.Unless(repeated, product)
		}
		sums = append(sums, product...)
	}
	return k.Tree(simd.Add, sums, 1)
}

// stripDots returns the partial sums of all strips.
func (s sampler) stripDots(strips eachStrip) vec {
	k := s.k
	both, sums := s.ends(), k.Zeros(min(4, k.tuning.Tile))
	strips(func(at chunk) {
		for i, single := range at.Singles {
			if sum := sums[i%len(sums):][:1]; k.has(abi.Select) {
				k.Join(simd.Add, sum, s.product(single, both))
			} else {
				k.AddProduct(sum, single.Load(both.x), single.Load(both.y))
			}
		}
	})
	return k.Tree(simd.Add, sums, 1)
}
