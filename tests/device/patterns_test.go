package device

import (
	"math/rand/v2"
	"testing"

	"github.com/kgen/kgen/runtime"
	"github.com/kgen/kgen/tests/device/own"
)

type namedPattern struct {
	name string
	*runtime.Pattern
}

// rows returns the shape of an operand with the pattern's rows, and cols that with its columns.
func (p namedPattern) rows(rest ...int) []int { return p.shape(p.Rows(), rest) }
func (p namedPattern) cols(rest ...int) []int { return p.shape(p.Cols(), rest) }

func (p namedPattern) shape(count int, rest []int) []int {
	if samples, batched := p.Samples(); batched {
		return append([]int{samples, count}, rest...)
	}
	return append([]int{count}, rest...)
}

// patterns returns one of every kind. The first has a hub among its rows and among its columns.
func patterns(t *testing.T) []namedPattern {
	random := rand.New(rand.NewPCG(2, 3))
	ok := func(p *runtime.Pattern, err error) *runtime.Pattern {
		t.Helper()
		must(t, err)
		return p
	}
	draw := func(count, from, below int) []int32 {
		values := make([]int32, count)
		for i := range values {
			values[i] = int32(from + random.IntN(below-from))
		}
		return values
	}
	list := func(rows, cols, edges int) *runtime.Pattern {
		return ok(runtime.NewCOO(rows, cols, draw(edges, 0, rows), draw(edges, 0, cols)))
	}
	row, col := draw(700, 1, 13), draw(700, 0, 17)
	for i := range 300 {
		row[2*i], col[2*i+1] = 4, 9
	}
	hubs := ok(runtime.NewCOO(14, 18, row, col))
	neighbors := ok(runtime.NewNeighbors(7, runtime.View(draw(2*6*5, -1, 7), 2, 6, 5)))
	table := ok(runtime.NewNeighbors(4, runtime.View(draw(5*3, -1, 4), 5, 3)))
	causal := ok(runtime.NewMask(6, 9, 3, runtime.Causal()))
	combs := ok(runtime.NewMask(9, 40, 2, own.Combs(3, 7)))
	return []namedPattern{
		{"hubs", hubs},
		{"repeated", ok(table.Repeat(3))},
		{"repeated hub", ok(list(1, 30, 300).Repeat(2))},
		{"csr", ok(runtime.NewCSR(4, 9, []int32{0, 0, 7, 8, 20}, draw(20, 0, 9)))},
		{"neighbors", neighbors},
		{"transposed neighbors", neighbors.T()},
		{"overhanging blocks", ok(runtime.NewBlocks(7, 8, 3, 5, []int{0, 2, 2, 3}, []int{1, 0, 1}))},
		{"unequal batch", ok(runtime.Batch(list(6, 9, 30), list(6, 9, 0), causal))},
		{"dead rows", ok(runtime.NewMask(12, 8, -4, runtime.Dilated(2, 1, 3)))},
		{"own mask", combs},
		{"transposed own mask", combs.T()},
		{"hub of a mask", ok(runtime.NewMask(2, 900, 700, own.Combs(2, 9)))},
		{"composed", ok(ok(runtime.BlockDiag(causal, list(0, 3, 0), table.T(), causal.T(), causal)).Pad(31, 40, 2, 5))},
		{"no edges", list(3, 4, 0)},
		{"no rows", list(0, 4, 0)},
		{"no samples", ok(table.Repeat(0))},
	}
}
