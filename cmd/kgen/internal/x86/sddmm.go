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
	k.Expect(k.In)
	k.pin("Col.data", "Y.Data", "Y.Stride", "Row.data", "X.Data", "X.Stride")
	s.mayPrefetch = k.lookahead(s.e, k.Prefetch+k.Lanes)
	if k.Combine == abi.Dot {
		s.strips = k.Cut(k.width(), k.Tile)
		switch vectors := (k.dim + k.Lanes - 1) / k.Lanes; {
		case k.dim == 0 || k.In != k.Compute:
		case vectors < runVectors:
			s.shortDots()
		case vectors == runVectors:
			k.If(k.Hint("Runs").Not(), s.shortDots)
		}
		s.dots()
	} else {
		s.strips = k.Cut(k.width(), min(k.Tile, 2))
		s.elementwise()
	}
}

// A sampler walks the edges e of a list.
type sampler struct {
	blend
	strips      vector.Strips
	e           integer
	ahead       int // edges past e
	mayPrefetch scalar.Condition
}

// ends is the two rows that an edge joins.
type ends struct {
	x, y, winners vector.Row
	edge          vec
}

// prefetch asks for the columns that come some way after a number of edges.
func (s sampler) prefetch(edges int, strips func(body func(chunk))) {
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

func (s sampler) ends() ends {
	row := s.Int32After(s.arg("Row.data"), s.e, s.ahead)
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

// shortDots keeps the partial sums of Lanes edges in registers, as long as there are so many.
func (s sampler) shortDots() {
	together := max(1, min(s.Lanes, 8*s.Lanes/s.dim)) // edges to one prefetch
	s.While("groups", s.AtMost(s.e, s.Park(s.Minus(s.Arg("Row.len"), constant(s.Lanes)))), func() {
		var partials vec
		for s.ahead = range s.Lanes {
			if s.ahead%together == 0 {
				s.prefetch(min(together, s.Lanes-s.ahead), s.strips.Each)
			}
			partials = append(partials, s.dot(1, s.strips.Each)...)
		}
		at, dst := s.Whole(s.e, 1), s.packed("Dst.Data")
		at.Store(dst, s.finish(s.Sums(partials), at, dst))
		s.Advance(s.e, constant(s.Lanes))
	})
}

// dots leaves one vector of partial sums for each edge of a batch, and then reduces
// them Lanes at a time with one transposing sum.
func (s sampler) dots() {
	const batch = 64
	partials := s.Park(s.Buffer(batch * vector.Bytes))
	s.While("batches", s.Less(s.e, s.Arg("Row.len")), func() {
		first := s.Park(s.e)
		end := s.Park(s.Least(s.Plus(s.e, constant(batch)), s.Arg("Row.len")))
		partial := vector.Row{Start: s.Var(partials), Type: s.Compute}
		s.strips.Hoist(func(strips func(func(chunk))) {
			s.DoWhile("edges", s.Less(s.e, end), func() {
				take := func(edges int) func() {
					return func() {
						s.prefetch(edges, strips)
						s.Whole(constant(0), edges).Store(partial, s.dot(edges, strips))
						s.Advance(partial.Start, constant(edges*vector.Bytes))
						s.Advance(s.e, constant(edges))
					}
				}
				if s.dim <= (runVectors-1)*s.Lanes {
					take(1)()
					return
				}
				s.IfAll(s.startsRun(end), take(runEdges), take(1))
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

// From runVectors up, runEdges edges of one row share their loads of X.
const runVectors, runEdges = 8, 4

// startsRun returns the conditions that edge e is the first of a run that ends before end.
func (s sampler) startsRun(end integer) []scalar.Condition {
	conditions := []scalar.Condition{s.Hint("Runs"), s.AtMost(s.Plus(s.e, constant(runEdges)), end)}
	rows := s.element(s.arg("Row.data"), s.e, 4)
	for i := runEdges - 1; i > 0; i-- {
		conditions = append(conditions, s.SameInt32(rows, 0, i))
	}
	return conditions
}

// dot returns, for some edges of one row, vectors whose lanes sum to their dot products.
func (s sampler) dot(edges int, strips func(body func(chunk))) vec {
	chains := 2
	if s.dim != 0 && s.dim <= 4*s.Lanes {
		chains = 1
	}
	both := s.ends()
	columns := []vector.Row{both.y}
	for i := 1; i < edges; i++ {
		columns = append(columns, s.column(i))
	}
	sums := s.Zeros(chains * edges)
	strips(func(at chunk) {
		for i, single := range at.Singles {
			sum := sums[i%chains*edges:][:edges]
			if s.has(abi.Select) {
				s.Join(vector.Sum, sum, s.product(single, both))
				continue
			}
			x := s.Keep(single.Load(both.x))
			for edge, y := range columns {
				s.AddProduct(sum[edge:edge+1], x, single.Load(y))
			}
		}
	})
	return s.Tree(vector.Sum, sums, edges)
}

func (s sampler) elementwise() {
	s.strips.Hoist(func(strips func(func(chunk))) {
		s.DoWhile("edges", s.Less(s.e, s.Arg("Row.len")), func() {
			s.prefetch(1, strips)
			both, dst := s.ends(), s.row("Dst", s.e, s.Compute)
			strips(func(at chunk) { at.Store(dst, s.combined(at, both, dst)) })
			s.Advance(s.e, constant(1))
		})
	})
}

func (s sampler) combined(at chunk, both ends, dst vector.Row) vec {
	switch s.Combine {
	case abi.Rectify:
		z := s.Add(at.Load(both.x), at.Load(both.y))
		s.plusOld(z, at, dst)
		return s.Where(s.Above(z, s.Zero()), z, s.Mul(z, s.alpha))
	case abi.Mul:
		return s.finish(s.product(at, both), at, dst)
	}
	combine := map[abi.Combine]func(a, b vec) vec{abi.Add: s.Add, abi.Sub: s.Sub, abi.Div: s.Div}[s.Combine]
	return s.finish(combine(at.Load(both.x), at.Load(both.y)), at, dst)
}
