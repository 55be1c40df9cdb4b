package kernels

import (
	"github.com/kgen/kgen/cmd/kgen/internal/formula"
	"github.com/kgen/kgen/cmd/kgen/internal/simd"
	"github.com/kgen/kgen/cmd/kgen/internal/simd/eval"
	"github.com/kgen/kgen/runtime/abi"
)

// sddmm emits Dst[e] = Alpha·combine(X[Row[e]], Y[Col[e]]) + Beta·Dst[e]. It takes the
// edges as a flat list, so it needs no grouping.
func sddmm(k *kernel) {
	s := sampler{k: k, blend: k.blend(), e: k.Var(constant(0))}
	k.Expect(k.in)
	k.pin("Col.data", "Y.Data", "Y.Stride", "Row.data", "X.Data", "X.Stride")
	s.mayPrefetch = k.lookahead(s.e, k.tuning.Prefetch+max(k.Lanes, k.tuning.Unroll))
	switch {
	case k.has(abi.Heads):
		s.headDots()
	case k.combine == abi.Dot:
		k.fitWidth(k.halvesByType(), s.dots)
	default:
		s.elementwise()
	}
}

// A sampler walks the edges e of a list.
type sampler struct {
	k           *kernel
	blend       blend
	e           integer
	ahead       int // edges past e
	mayPrefetch simd.Condition
}

// eachStrip emits body for every strip of the width.
type eachStrip = func(body func(chunk))

// ends is the two rows that an edge joins.
type ends struct {
	x, y, winners simd.Row
	edge          vec
}

// prefetch asks for the columns that come some way after a number of edges.
func (s sampler) prefetch(edges int, strips eachStrip) {
	k := s.k
	k.If(s.mayPrefetch, func() {
		for i := range edges {
			later := s.column(i + k.tuning.Prefetch)
			strips(func(at chunk) { at.Prefetch(later) })
		}
	})
}

// column returns the row of Y for the edge that comes some way after the current one.
func (s sampler) column(later int) simd.Row {
	k := s.k
	return k.row("Y", k.Int32After(k.arg("Col.data"), s.e, s.ahead+later), k.in)
}

func (s sampler) owner() integer { return s.k.Int32After(s.k.arg("Row.data"), s.e, s.ahead) }

func (s sampler) ends() ends {
	k := s.k
	row := s.owner()
	var both ends
	if k.has(abi.Select) {
		both.winners, both.edge = k.row("Arg", row, simd.Int32), k.SplatInt32(k.Arg("Edge.data"), s.e)
	}
	both.x, both.y = k.row("X", row, k.in), s.column(0)
	return both
}

// product returns x·y, and in the Select form 0 where the edge did not win.
func (s sampler) product(at chunk, both ends) vec {
	k := s.k
	product := k.Mul(at.Load(both.x), at.Load(both.y))
	if k.has(abi.Select) {
		return k.Only(k.SameInteger(both.edge, at.Load(both.winners)), product)
	}
	return product
}

// whileGroups emits a loop that takes some edges at a time, as long as there are so many.
func (s sampler) whileGroups(edges int, body func()) {
	k := s.k
	k.While("groups", k.AtMost(s.e, k.SpillInt(k.Minus(k.Arg("Row.len"), constant(edges)))), func() {
		body()
		k.Advance(s.e, constant(edges))
	})
}

func (s sampler) elementwise() {
	k := s.k
	if k.in == k.Compute && !k.has(abi.Select) {
		k.If(k.Nonzero("Beta").Not(), func() { k.fewHeads(s.unrolled) })
	}
	k.Cut(k.width(), min(k.tuning.Tile, 2)).Hoist(func(strips eachStrip) {
		k.While("edges", k.Less(s.e, k.Arg("Row.len")), func() {
			s.prefetch(1, strips)
			both, dst := s.ends(), k.row("Dst", s.e, k.Compute)
			strips(func(at chunk) {
				at.Store(dst, s.combined(at, both, func(result vec) { s.blend.plusOld(result, at, dst) }))
			})
			k.Advance(s.e, constant(1))
		})
	})
}

// unrolled takes edges whose whole width is one chunk.
func (s sampler) unrolled(at chunk) {
	k := s.k
	dst := k.packed("Dst.Data")
	s.whileGroups(k.tuning.Unroll, func() {
		s.prefetch(k.tuning.Unroll, at.Alone)
		for s.ahead = range k.tuning.Unroll {
			at.Store(dst, s.combined(at, s.ends(), func(vec) {}))
			k.Advance(dst.Start, k.Arg("Dst.Stride"))
		}
	})
}

func (s sampler) combined(at chunk, both ends, addOld func(result vec)) vec {
	k := s.k
	var result vec
	switch k.combine {
	case abi.Rectify:
		z := k.Add(at.Load(both.x), at.Load(both.y))
		addOld(z)
		return eval.New(k.Function, func(v *formula.Var) vec {
			if v.Kind == formula.Param {
				return s.blend.alpha
			}
			return z
		}, nil).Floats(k.variant.Score().Value)
	case abi.Mul:
		result = s.product(at, both)
	default:
		result = map[abi.Combine]func(a, b vec) vec{abi.Add: k.Add, abi.Sub: k.Sub, abi.Div: k.Div}[k.combine](at.Load(both.x), at.Load(both.y))
	}
	result = k.Mul(result, s.blend.alpha)
	addOld(result)
	return result
}
