package x86

import (
	"github.com/kgen/kgen/cmd/kgen/internal/x86/vector"
	"github.com/kgen/kgen/runtime/abi"
)

// An edge's products are summed to one vector of partial sums, and those of Lanes edges are
// reduced together, with one transposing sum. How the edges go by depends on the width:
//
//   - Up to shortDot vectors, with no branch: the partial sums of Lanes edges stay in registers.
//   - In a single strip, a row of X stays in registers while its edges go by.
//   - Anything wider is plain loops.
const (
	shortDot    = 4
	heldVectors = 11
)

func (s sampler) dots() {
	strips := s.Cut(s.width(), s.Tile)
	if s.In == s.Compute && !s.has(abi.Select) {
		strips.UpTo(min(shortDot, s.Tile), s.shortDots)
	}
	const batch = 64
	partials := s.Park(s.Buffer(batch * vector.Bytes))
	s.While("batches", s.Less(s.e, s.Arg("Row.len")), func() {
		first := s.Park(s.e)
		end := s.Park(s.Least(s.Plus(s.e, constant(batch)), s.Arg("Row.len")))
		partial := vector.Row{Start: s.Var(partials), Type: s.Compute}
		eachEdge := func(strips eachStrip, dot func() vec) {
			s.DoWhile("edges", s.Less(s.e, end), func() {
				s.prefetch(1, strips)
				s.Whole(constant(0), 1).Store(partial, dot())
				s.Advance(partial.Start, constant(vector.Bytes))
				s.Advance(s.e, constant(1))
			})
		}
		plainly := func(strips eachStrip) { eachEdge(strips, func() vec { return s.stripDots(strips) }) }
		if s.has(abi.Select) {
			strips.Hoist(plainly)
		} else {
			strips.Cases(func(at chunk) { eachEdge(at.Alone, s.holding(at)) }, func() { plainly(strips.Each) })
		}

		s.Set(partial.Start, partials)
		dst := vector.Row{Start: s.element(s.Arg("Dst.Data"), first, s.Compute.Size()), Type: s.Compute}
		s.Each(vector.Walk{Name: "sums", Count: s.Minus(s.e, first), Unroll: 1}, func(at chunk) {
			at.Store(dst, s.finish(s.Sums(s.Whole(constant(0), s.Lanes).Load(partial)), at, dst))
			s.Advance(partial.Start, constant(s.Lanes*vector.Bytes))
		})
	})
}

func (s sampler) shortDots(at chunk) {
	at, repeated := at.Backed()
	together := max(1, min(s.Lanes, 8/at.Vectors)) // edges to one prefetch
	s.whileGroups(s.Lanes, func() {
		var partials vec
		for s.ahead = range s.Lanes {
			if s.ahead%together == 0 {
				s.prefetch(min(together, s.Lanes-s.ahead), at.Alone)
			}
			both := s.ends()
			partials = append(partials, s.dot(at, repeated, both.y, func(_ int, single chunk) vec { return single.Load(both.x) })...)
		}
		results, dst := s.Whole(s.e, 1), s.packed("Dst.Data")
		results.Store(dst, s.finish(s.Sums(partials), results, dst))
	})
}

// holding returns what emits an edge's partial sums. It loads X only when the edge's row is a new one.
func (s sampler) holding(at chunk) func() vec {
	at, repeated := at.Backed()
	held, current := s.Zeros(min(at.Vectors, heldVectors, 3*s.Unroll)), s.Park(s.Var(constant(-1)))
	return func() vec {
		owner := s.owner()
		s.If(s.Same(owner, current).Not(), func() {
			s.Set(current, owner)
			x := s.row("X", owner, s.In)
			for i, single := range at.Singles {
				if i < len(held) {
					s.Assign(held[i:i+1], single.Load(x))
				}
			}
			const rowsAhead = 4
			s.If(s.Hint("Runs"), func() { at.Prefetch(s.row("X", s.Plus(current, constant(rowsAhead)), s.In)) })
		})
		var x vector.Row
		if len(held) < at.Vectors {
			x = s.row("X", s.owner(), s.In)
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
func (s sampler) dot(at chunk, repeated vec, y vector.Row, x func(i int, single chunk) vec) vec {
	var sums vec
	chains := min(3, (at.Vectors+shortDot-1)/shortDot)
	for n := range at.Vectors {
		i := (n + at.Vectors - 1) % at.Vectors
		single := at.Single(i)
		if n >= chains {
			s.AddProduct(sums[n%chains:][:1], x(i, single), single.Load(y))
			continue
		}
		product := s.Mul(x(i, single), single.Load(y))
		if n == 0 && repeated != nil {
			product = s.Unless(repeated, product)
		}
		sums = append(sums, product...)
	}
	return s.Tree(vector.Sum, sums, 1)
}

// stripDots returns the partial sums of all strips.
func (s sampler) stripDots(strips eachStrip) vec {
	both, sums := s.ends(), s.Zeros(min(4, s.Tile))
	strips(func(at chunk) {
		for i, single := range at.Singles {
			if sum := sums[i%len(sums):][:1]; s.has(abi.Select) {
				s.Join(vector.Sum, sum, s.product(single, both))
			} else {
				s.AddProduct(sum, single.Load(both.x), single.Load(both.y))
			}
		}
	})
	return s.Tree(vector.Sum, sums, 1)
}
