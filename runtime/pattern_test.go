package runtime_test

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"testing"

	"github.com/kgen/kgen/runtime"
	"github.com/kgen/kgen/runtime/abi"
)

func (t *trial) verifyGraph(g *graph) {
	t.Helper()
	samples, batched := g.Samples()
	if g.Rows() != g.rows || g.Cols() != g.cols || g.Edges() != len(g.edges) || samples != g.samples || batched != g.batched {
		t.Fatalf("%s is %d×%d with %d edges and %d samples, batched: %v", g.name, g.Rows(), g.Cols(), g.Edges(), samples, batched)
	}
	row, col := g.Indices()
	if wantRow, wantCol := indicesOf(g.edges); !slices.Equal(row, wantRow) || !slices.Equal(col, wantCol) {
		t.Fatalf("%s has the edges\n%v\n%v, want\n%v\n%v", g.name, row, col, wantRow, wantCol)
	}
}

func TestPatternsHoldWhatTheyWereGiven(t *testing.T) {
	trials(t, 1500, 20, func(t *trial) {
		g := t.anyRows()
		t.verifyGraph(g)
		t.verifyGraph(g.transposed())
		if g.T().T() != g.Pattern {
			t.Error("transposing twice gives another pattern")
		}
		g.Release()
		t.verifyGraph(g)
	})
}

func TestOpsWorkAfterRelease(t *testing.T) {
	trials(t, 40, 2, func(t *trial) {
		f := t.frame(t.anyGraph())
		p := t.spmm(f)
		t.verify(p)
		f.Release()
		t.verify(p)
	})
}

func TestPatternsKeepTheirOwnIndices(t *testing.T) {
	ptr, col := []int32{0, 1, 2}, []int32{1, 0}
	csr, coo := must(runtime.NewCSR(2, 2, ptr, col)), must(runtime.NewCOO(2, 2, ptr[:2], col))
	ptr[1], col[0] = 99, 99
	for _, p := range []*runtime.Pattern{csr, coo} {
		_, given := p.Indices()
		given[0] = 99
		if row, col := p.Indices(); !slices.Equal(row, []int32{0, 1}) || !slices.Equal(col, []int32{1, 0}) {
			t.Errorf("got %v, %v", row, col)
		}
	}
}

func TestCoalesceSortsAndMerges(t *testing.T) {
	trials(t, 300, 4, func(t *trial) {
		g := *t.anyGraph()
		edges := slices.DeleteFunc(slices.Clone(g.edges), edge.padding)
		order := func(a, b edge) int { return cmp.Or(a.sample-b.sample, a.row-b.row, a.col-b.col) }
		slices.SortFunc(edges, order)
		g.Pattern, g.edges = must(g.Coalesce()), slices.CompactFunc(edges, func(a, b edge) bool { return order(a, b) == 0 })
		t.verifyGraph(&g)
		t.verify(t.spmm(t.frame(&g)))
	})
}

// pools returns a random N-d COO tensor as a pattern, and the row-major place of each entry.
func (t *trial) pools(shape []int, dim int) (*graph, []int) {
	entries := either(volume(shape) == 0, 0, t.size(60))
	indices, place := make([]int64, len(shape)*entries), make([]int, entries)
	for i := range indices {
		indices[i] = int64(t.IntN(shape[i/entries]))
		place[i%entries] = place[i%entries]*shape[i/entries] + int(indices[i])
	}
	edges, inner, pools := make([]edge, entries), volume(shape[dim+1:]), make([]int, entries)
	for i := range edges {
		edges[i].col = int(indices[dim*entries+i])
		pools[i] = place[i] - edges[i].col*inner
	}
	occupied := slices.Compact(slices.Sorted(slices.Values(pools)))
	for i := range edges {
		edges[i].row = slices.Index(occupied, pools[i])
	}
	p, err := runtime.NewPools(shape, runtime.View(indices, len(shape), entries), dim-pick(t, 0, len(shape)))
	return t.graphOf("pools", len(occupied), shape[dim], edges, p, err), place
}

func (t *trial) poolShape() []int {
	shape := make([]int, 1+t.IntN(4))
	for axis := range shape {
		shape[axis] = t.size(5)
	}
	return shape
}

func TestPoolsGroupAlongADim(t *testing.T) {
	trials(t, 200, 0, func(t *trial) {
		shape := t.poolShape()
		g, place := t.pools(shape, t.IntN(len(shape)))
		t.verifyGraph(g)
		t.verify(t.sparseSoftmax(g))
		if got, want := must(g.Coalesce()).Edges(), len(slices.Compact(slices.Sorted(slices.Values(place)))); got != want {
			t.Errorf("coalesced, there are %d entries, want %d", got, want)
		}
	})
}

func TestNilAndZeroPatternsAreEmpty(t *testing.T) {
	for _, p := range []*runtime.Pattern{nil, new(runtime.Pattern)} {
		p.Release()
		row, col := p.Indices()
		if p.Rows()+p.Cols()+p.Edges()+len(row)+len(col) != 0 || p.T() != nil {
			t.Error("the pattern is not empty")
		}
		none := runtime.Make[float32](0)
		for _, err := range []error{
			errorOf(p.Repeat(2)), errorOf(p.Pad(2, 2, 0, 0)), errorOf(p.Coalesce()), errorOf(runtime.Batch(p)),
			errorOf(runtime.BlockDiag(ring(2), p)), runtime.Project(none, p, none, p), runtime.SparseSoftmax(none, p, none),
		} {
			wantError(t, err, runtime.ErrShape, "nil")
		}
	}
}

func TestConstructorsRefuseBadInput(t *testing.T) {
	type ints = []int64
	table := func(values ...int64) runtime.Tensor[int64] { return runtime.View(values, 1, len(values)) }
	dividing := runtime.Rule{Mask: &abi.Mask{Name: "odd", Row: func(r *abi.Ranges, row, _, _ int64, _ []int64) { r.Keep(0, r.Div(1, row-2), 1) }}}
	pair, segments := must(ring(2).Repeat(2)), must(runtime.NewSegments(ints{0, 1}))
	type refusal struct {
		err, kind error
		text      string
	}
	cases := []refusal{
		{errorOf(runtime.NewCSR(2, 2, ints{0, 1}, ints{0})), runtime.ErrShape, "NewCSR: ptr has 2 entries"},
		{errorOf(runtime.NewCSR(0, 2, ints{}, ints{})), runtime.ErrShape, "ptr has 0 entries"},
		{errorOf(runtime.NewCSR(1, 2, ints{1, 1}, ints{0})), runtime.ErrIndex, "ptr[0] is 1"},
		{errorOf(runtime.NewCSR(2, 2, ints{0, 2, 1}, ints{0})), runtime.ErrIndex, "ptr[2] is 1, after 2"},
		{errorOf(runtime.NewCSR(1, 2, ints{0, 2}, ints{0})), runtime.ErrShape, "ends at 2"},
		{errorOf(runtime.NewCSR(1, 2, ints{0, 1}, ints{1 << 32})), runtime.ErrIndex, "col[0] is 4294967296"},
		{errorOf(runtime.NewCOO(-1, 2, ints{}, ints{})), runtime.ErrShape, "-1 rows"},
		{errorOf(runtime.NewCOO(2, 2, ints{0, -1}, ints{0, 0})), runtime.ErrIndex, "row[1] is -1"},
		{errorOf(runtime.NewCOO(2, 2, ints{0}, ints{0, 0})), runtime.ErrShape, "row has 1 entries, but col has 2"},
		{errorOf(runtime.NewSegments(ints{})), runtime.ErrShape, "ptr has 0"},
		{errorOf(runtime.NewSegments(ints{0, math.MaxInt64})), runtime.ErrLimit, "limit"},
		{errorOf(runtime.NewBlocks(4, 4, 0, 2, ints{0}, ints{})), runtime.ErrShape, "0 by 2"},
		{errorOf(runtime.NewBlocks(2, 3, 2, 2, ints{0, 1}, ints{2})), runtime.ErrIndex, "2 columns of blocks"},
		{errorOf(runtime.NewBlocks(1, 1, 1<<30, 1<<30, ints{0, 1}, ints{0})), runtime.ErrLimit, "NewBlocks"},
		{errorOf(runtime.NewNeighbors(3, table(0, -2))), runtime.ErrIndex, "[0, 1] is -2"},
		{errorOf(runtime.NewNeighbors(3, table(3))), runtime.ErrIndex, "is 3"},
		{errorOf(runtime.NewNeighbors(3, runtime.Tensor[int32]{})), runtime.ErrShape, "[T,K]"},
		{errorOf(runtime.NewPools([]int{3}, table(3), 0)), runtime.ErrIndex, "size 3"},
		{errorOf(runtime.NewPools([]int{3}, table(0), 1)), runtime.ErrShape, "no dim 1"},
		{errorOf(runtime.NewPools([]int{3, 3}, table(0), 1)), runtime.ErrShape, "2 axes"},
		{errorOf(runtime.NewPools(make([]int, 9), table(0), 1)), runtime.ErrLimit, "9 axes"},
		{errorOf(runtime.NewPools([]int{1 << 30, 1 << 30, 1 << 30}, runtime.Make[int32](3, 0), 1)), runtime.ErrLimit, "places"},
		{errorOf(runtime.FromMask(runtime.Make[bool](3))), runtime.ErrShape, "[M,N]"},
		{errorOf(runtime.NewMask(2, 2, 0, runtime.Rule{})), runtime.ErrOption, "empty"},
		{errorOf(runtime.NewMask(2, 2, 0, runtime.Rule{Mask: runtime.Window(1, 1).Mask})), runtime.ErrOption, "2 parameters"},
		{errorOf(runtime.NewMask(2, 2, 0, runtime.Chunked(0))), runtime.ErrIndex, "zero"},
		{errorOf(runtime.NewMask(2, 2, 0, runtime.Dilated(1, 1, 0))), runtime.ErrIndex, "step"},
		{errorOf(runtime.NewMask(4, 2, 0, dividing)), runtime.ErrIndex, "row 2"},
		{errorOf(runtime.NewMask(2, 2, math.MaxInt, runtime.Causal())), runtime.ErrLimit, "offset"},
		{errorOf(runtime.Batch()), runtime.ErrShape, "at least one"},
		{errorOf(runtime.Batch(ring(2), ring(3))), runtime.ErrShape, "3 by 3"},
		{errorOf(runtime.BlockDiag(pair)), runtime.ErrShape, "is a batch"},
		{errorOf(runtime.BlockDiag(ring(2), must(ring(2).Pad(math.MaxInt32-1, 2, 0, 0)))), either(strconv.IntSize == 64, runtime.ErrLimit, runtime.ErrShape), "rows"},
		{errorOf(pair.Repeat(2)), runtime.ErrShape, "already"},
		{errorOf(ring(2).Repeat(-1)), runtime.ErrShape, "-1 samples"},
		{errorOf(ring(2).Repeat(math.MaxInt)), runtime.ErrLimit, "limit"},
		{errorOf(ring(2).Pad(3, 3, 2, 0)), runtime.ErrShape, "does not fit"},
		{errorOf(segments.Coalesce()), runtime.ErrShape, "no columns"},
	}
	if past := math.MaxInt; strconv.IntSize == 64 {
		cases = append(cases,
			refusal{errorOf(runtime.NewCOO(2, past>>32+1, ints{}, ints{})), runtime.ErrLimit, "2147483648 columns"},
			refusal{errorOf(runtime.NewMask(past>>32+1, 2, 0, runtime.Causal())), runtime.ErrLimit, "2147483648 rows"},
			refusal{errorOf(runtime.FromMask(runtime.Make[bool]().Broadcast(1<<30, 1<<30))), runtime.ErrLimit, "memory"},
			refusal{errorOf(runtime.Batch(must(ring(2).Repeat(past >> 8)))), runtime.ErrLimit, "memory"},
		)
	}
	for _, c := range cases {
		t.Run(c.text, func(t *testing.T) { wantError(t, c.err, c.kind, c.text) })
	}
}

func TestRulesMayReachTheEndsOfInt64(t *testing.T) {
	wide := runtime.Rule{Mask: &abi.Mask{Row: func(r *abi.Ranges, _, _, _ int64, _ []int64) {
		r.Keep(math.MinInt64, math.MaxInt64, 4)
		r.Keep(1, math.MaxInt64, math.MaxInt64)
		r.Keep(math.MinInt64+4, math.MaxInt64, math.MaxInt64)
		r.Keep(math.MaxInt64, math.MinInt64, 1)
	}}}
	if _, col := must(runtime.NewMask(1, 10, 0, wide)).Indices(); !slices.Equal(col, []int32{0, 1, 3, 4, 8}) {
		t.Errorf("got the columns %v", col)
	}
}

func TestNoSamplesOfAHugeMaskHaveNoIndices(t *testing.T) {
	if strconv.IntSize < 64 {
		t.Skip("its edges do not fit an int")
	}
	huge := must(runtime.NewMask(1<<14, math.MaxInt32, math.MaxInt32>>1, runtime.Causal()))
	for _, p := range []*runtime.Pattern{huge, must(huge.Repeat(0))} {
		if row, col := p.Indices(); row != nil || col != nil {
			t.Errorf("got %d indices", len(row))
		}
	}
}
