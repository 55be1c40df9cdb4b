package x86

import (
	"github.com/kgen/kgen/cmd/kgen/internal/x86/scalar"
	"github.com/kgen/kgen/cmd/kgen/internal/x86/vector"
	"github.com/kgen/kgen/runtime/abi"
)

// sddmm emits Dst[e] = Alpha·combine(X[Row[e]], Y[Col[e]]) + Beta·Dst[e]. It takes the
// edges as a flat list, so it needs no grouping.
func sddmm(k *kernel) {
	s := sampler{blend: k.blend(), e: k.Var(constant(0))}
	k.Expect(k.In)
	k.pin("Col.data", "Y.Data", "Y.Stride", "Row.data", "X.Data", "X.Stride")
	s.mayPrefetch = k.lookahead(s.e, k.Prefetch+max(k.Lanes, k.Unroll))
	if k.Combine == abi.Dot {
		s.dots()
	} else {
		s.elementwise()
	}
}

// A sampler walks the edges e of a list.
type sampler struct {
	blend
	e           integer
	ahead       int // edges past e
	mayPrefetch scalar.Condition
}

// eachStrip emits body for every strip of the width.
type eachStrip = func(body func(chunk))

// ends is the two rows that an edge joins.
type ends struct {
	x, y, winners vector.Row
	edge          vec
}

// prefetch asks for the columns that come some way after a number of edges.
func (s sampler) prefetch(edges int, strips eachStrip) {
	s.If(s.mayPrefetch, func() {
		for i := range edges {
			later := s.column(i + s.Prefetch)
			strips(func(at chunk) { at.Prefetch(later) })
		}
	})
}

// column returns the row of Y for the edge that comes some way after the current one.
func (s sampler) column(later int) vector.Row {
	return s.row("Y", s.Int32After(s.arg("Col.data"), s.e, s.ahead+later), s.In)
}

func (s sampler) owner() integer { return s.Int32After(s.arg("Row.data"), s.e, s.ahead) }

func (s sampler) ends() ends {
	row := s.owner()
	var both ends
	if s.has(abi.Select) {
		both.winners, both.edge = s.row("Arg", row, vector.Int32), s.SplatInt32(s.Arg("Edge.data"), s.e)
	}
	both.x, both.y = s.row("X", row, s.In), s.column(0)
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

// whileGroups emits a loop that takes some edges at a time, as long as there are so many.
func (s sampler) whileGroups(edges int, body func()) {
	s.While("groups", s.AtMost(s.e, s.Park(s.Minus(s.Arg("Row.len"), constant(edges)))), func() {
		body()
		s.Advance(s.e, constant(edges))
	})
}

func (s sampler) elementwise() {
	if s.In == s.Compute && !s.has(abi.Select) {
		s.If(s.Nonzero("Beta").Not(), s.fewHeads)
	}
	s.Cut(s.width(), min(s.Tile, 2)).Hoist(func(strips eachStrip) {
		s.While("edges", s.Less(s.e, s.Arg("Row.len")), func() {
			s.prefetch(1, strips)
			both, dst := s.ends(), s.row("Dst", s.e, s.Compute)
			strips(func(at chunk) {
				at.Store(dst, s.combined(at, both, func(result vec) { s.plusOld(result, at, dst) }))
			})
			s.Advance(s.e, constant(1))
		})
	})
}

// fewHeads takes the widths that fill a vector or halve it evenly, as the heads of GAT do. An edge is then so
// little work that every branch counts.
func (s sampler) fewHeads() {
	for lanes := 1; lanes <= s.Lanes; lanes *= 2 {
		s.If(s.Is(s.width(), lanes), func() {
			at, dst := s.Partial(constant(0), 1, constant(lanes)), s.packed("Dst.Data")
			s.whileGroups(s.Unroll, func() {
				s.prefetch(s.Unroll, at.Alone)
				for s.ahead = range s.Unroll {
					at.Store(dst, s.combined(at, s.ends(), func(vec) {}))
					s.Advance(dst.Start, s.Arg("Dst.Stride"))
				}
				s.ahead = 0
			})
		})
	}
}

func (s sampler) combined(at chunk, both ends, addOld func(result vec)) vec {
	var result vec
	switch s.Combine {
	case abi.Rectify:
		z := s.Add(at.Load(both.x), at.Load(both.y))
		addOld(z)
		return s.Where(s.Above(z, s.Zero()), z, s.Mul(z, s.alpha))
	case abi.Mul:
		result = s.product(at, both)
	default:
		result = map[abi.Combine]func(a, b vec) vec{abi.Add: s.Add, abi.Sub: s.Sub, abi.Div: s.Div}[s.Combine](at.Load(both.x), at.Load(both.y))
	}
	result = s.Mul(result, s.alpha)
	addOld(result)
	return result
}
