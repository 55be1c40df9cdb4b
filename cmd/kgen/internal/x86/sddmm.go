package x86

import (
	"github.com/kgen/kgen/cmd/kgen/internal/x86/scalar"
	"github.com/kgen/kgen/cmd/kgen/internal/x86/vector"
	"github.com/kgen/kgen/runtime/abi"
)

// sddmm emits Dst[e] = Alpha·combine(X[Row[e]], Y[Col[e]]) + Beta·Dst[e]. It takes the
// edges as a flat list, so it has no branch at the end of a row, and needs no grouping.
func sddmm(k *kernel) {
	s := sampler{blend: k.blend(), e: k.Var(constant(0))}
	s.mayPrefetch = k.lookahead(s.e, k.Prefetch)
	k.pin("Row.data", "Col.data", "Y.Data", "Y.Stride")
	if k.Combine == abi.Dot {
		s.strips = k.Cut(k.width(), k.Tile)
		s.dots()
	} else {
		s.strips = k.Cut(k.width(), min(k.Tile, 4))
		s.elementwise()
	}
}

// A sampler walks the edges e of a list.
type sampler struct {
	blend
	strips      vector.Strips
	e           integer
	mayPrefetch scalar.Condition
}

// ends is the two rows that an edge joins.
type ends struct {
	x, y, winners vector.Row
	edge          vec
}

// ends returns those of edge e, and prefetches a later edge's column through strips.
func (s sampler) ends(strips func(body func(chunk))) ends {
	s.If(s.mayPrefetch, func() {
		later := s.row("Y", s.Int32After(s.arg("Col.data"), s.e, s.Prefetch), s.In)
		strips(func(at chunk) { at.Prefetch(later) })
	})
	row := s.Int32(s.arg("Row.data"), s.e)
	var both ends
	if s.has(abi.Select) {
		both.winners, both.edge = s.row("Arg", row, vector.Int32), s.SplatInt32(s.Arg("Edge.data"), s.e)
	}
	both.x, both.y = s.row("X", row, s.In), s.row("Y", s.Int32(s.arg("Col.data"), s.e), s.In)
	return both
}

// product returns x·y, and in the Select form 0 where the edge did not win.
func (s sampler) product(at chunk, both ends) vec {
	product := s.Mul(at.Load(both.x), at.Load(both.y))
	if s.has(abi.Select) {
		return s.Only(s.SameInteger(both.edge, at.Load(both.winners)), product)
	}
	return product
}

// dots leaves one vector of partial sums for each edge of a batch, and then reduces
// them Lanes at a time with one transposing sum.
func (s sampler) dots() {
	const batch = 64
	partials := s.Park(s.Buffer(batch * vector.Bytes))
	s.DoWhile("batches", s.Less(s.e, s.Arg("Row.len")), func() {
		first := s.Park(s.e)
		end := s.Park(s.Least(s.Plus(s.e, constant(batch)), s.Arg("Row.len")))
		partial := vector.Row{Start: s.Var(partials), Type: s.Compute}
		s.strips.Last(func(last chunk) {
			s.DoWhile("edges", s.Less(s.e, end), func() {
				s.Whole(constant(0), 1).Store(partial, s.dot(last))
				s.Advance(partial.Start, constant(vector.Bytes))
				s.Advance(s.e, constant(1))
			})
		})

		s.Set(partial.Start, partials)
		dst := vector.Row{Start: s.element(s.Arg("Dst.Data"), first, s.Compute.Size()), Type: s.Compute}
		s.Each(vector.Walk{Name: "sums", Count: s.Minus(s.e, first), Unroll: 1}, func(at chunk) {
			at.Store(dst, s.finish(s.Sums(s.Whole(constant(0), s.Lanes).Load(partial)), at, dst))
			s.Advance(partial.Start, constant(s.Lanes*vector.Bytes))
		})
	})
}

// dot returns a vector whose lanes sum to edge e's dot product.
func (s sampler) dot(last chunk) vec {
	strips := func(body func(chunk)) {
		s.strips.Full(body)
		if last.Vectors > 0 {
			body(last)
		}
	}
	both, sums := s.ends(strips), s.Zeros(2)
	strips(func(at chunk) {
		for i, single := range at.Singles {
			if sum := sums[i%2:][:1]; s.has(abi.Select) {
				s.Join(vector.Sum, sum, s.product(single, both))
			} else {
				s.AddProduct(sum, single.Load(both.x), single.Load(both.y))
			}
		}
	})
	return s.Tree(vector.Sum, sums, 1)
}

func (s sampler) elementwise() {
	s.DoWhile("edges", s.Less(s.e, s.Arg("Row.len")), func() {
		both, dst := s.ends(s.strips.Each), s.row("Dst", s.e, s.Compute)
		s.strips.Each(func(at chunk) {
			if s.Combine == abi.Rectify {
				z := s.Add(at.Load(both.x), at.Load(both.y))
				s.plusOld(z, at, dst)
				at.Store(dst, s.Where(s.Above(z, s.Zero()), z, s.Mul(z, s.alpha)))
				return
			}
			var z vec
			if s.Combine == abi.Times {
				z = s.product(at, both)
			} else {
				combine := map[abi.Combine]func(a, b vec) vec{abi.Plus: s.Add, abi.Minus: s.Sub, abi.Over: s.Div}[s.Combine]
				z = combine(at.Load(both.x), at.Load(both.y))
			}
			at.Store(dst, s.finish(z, at, dst))
		})
		s.Advance(s.e, constant(1))
	})
}
