package kerneltest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kgen/kgen/runtime"
	"github.com/kgen/kgen/runtime/abi"
)

// CheckMask checks the patterns that [runtime.NewMask] builds from a mask, and their
// transposes, against its ranges tried column by column, for small sizes and seeded
// parameters. Parameters that break the mask's arithmetic must give an error.
func CheckMask(t *testing.T, mask *abi.Mask) {
	t.Helper()
	if err := verifyMask(mask); err != nil {
		t.Error(err)
	}
}

func verifyMask(mask *abi.Mask) error {
	random := rand.New(rand.NewPCG(1, uint64(len(mask.Params))))
	sizes := []int{0, 1, 2, 3, 5, 8, 13, 33}
	for _, rows := range sizes {
		for _, cols := range sizes {
			for _, offset := range []int{0, 0, 0, 1, 7, max(0, cols-rows)} {
				rule := abi.Rule{Mask: mask, Params: make([]int64, len(mask.Params))}
				for i := range rule.Params {
					if rule.Params[i] = 1 + random.Int64N(6); random.IntN(4) == 0 {
						rule.Params[i] = []int64{0, 0, -1, -3, 20, 100, math.MaxInt64}[random.IntN(7)]
					}
				}
				if err := verifyRule(rows, cols, offset, rule); err != nil {
					return fmt.Errorf("mask %s with %v = %v, %d×%d at offset %d: %w", mask.Name, mask.Params, rule.Params, rows, cols, offset, err)
				}
			}
		}
	}
	return nil
}

type edge struct{ row, col int32 }

func verifyRule(rows, cols, offset int, rule abi.Rule) error {
	want, broken := expand(rows, cols, offset, rule)
	pattern, err := runtime.NewMask(rows, cols, offset, rule)
	switch {
	case broken != nil && err == nil:
		return fmt.Errorf("a pattern is built, although %w", broken)
	case broken != nil:
		return nil
	case err != nil:
		return err
	}
	if got := edges(pattern.Indices()); !slices.Equal(got, want) {
		return fmt.Errorf("the edges are %v, and should be %v", got, want)
	}
	col, row := pattern.T().Indices()
	if got := edges(row, col); !slices.Equal(got, want) {
		return fmt.Errorf("the transpose, turned back, has the edges %v, and should have %v", got, want)
	}
	return nil
}

func edges(row, col []int32) []edge {
	list := make([]edge, min(len(row), len(col)))
	for e := range list {
		list[e] = edge{row[e], col[e]}
	}
	return list
}

// expand asks of every column whether some range keeps it.
func expand(rows, cols, offset int, rule abi.Rule) ([]edge, error) {
	var kept []edge
	for row := range rows {
		var r abi.Ranges
		if rule.Mask.Row(&r, int64(row+offset), int64(rows), int64(cols), rule.Params); r.Err != nil {
			return nil, r.Err
		}
		for col := range int64(cols) {
			if slices.ContainsFunc(r.Kept, func(k abi.Range) bool {
				return k.From <= col && col <= k.To && uint64(col-k.From)%uint64(k.Step) == 0
			}) {
				kept = append(kept, edge{int32(row), int32(col)})
			}
		}
	}
	return kept, nil
}
