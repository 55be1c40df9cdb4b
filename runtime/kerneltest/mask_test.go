package kerneltest

import (
	"errors"
	"slices"
	"testing"

	"github.com/kgen/kgen/runtime/abi"
)

// overlapping has ranges that overlap, with steps, and arithmetic that can fail.
var overlapping = &abi.Mask{
	Name: "overlapping", Params: []string{"reach", "step"}, Expression: "overlapping",
	Row: func(r *abi.Ranges, row, _, cols int64, params []int64) {
		r.Keep(r.Sub(row, params[0]), r.Add(row, params[0]), params[1])
		r.Keep(0, r.Div(cols, params[0]), 2)
	},
}

func TestExpand(t *testing.T) {
	got, err := expand(2, 6, 1, abi.Rule{Mask: overlapping, Params: []int64{2, 3}})
	if want := []edge{{0, 0}, {0, 2}, {1, 0}, {1, 2}, {1, 3}}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v and %v, want %v", got, err, want)
	}
}

func TestCheckMask(t *testing.T) { CheckMask(t, overlapping) }

func TestAMaskThatChangesItsMindIsCaught(t *testing.T) {
	for name, later := range map[string]func(*abi.Ranges){
		"other columns": func(r *abi.Ranges) { r.Keep(1, 1, 1) },
		"an error":      func(r *abi.Ranges) { r.Err = errors.New("no") },
	} {
		asked := false
		fickle := &abi.Mask{Name: name, Expression: name, Row: func(r *abi.Ranges, _, _, _ int64, _ []int64) {
			if r.Keep(0, 0, 1); asked {
				later(r)
			}
			asked = true
		}}
		if verifyRule(1, 2, 0, abi.Rule{Mask: fickle}) == nil {
			t.Errorf("%s: the mask passes", name)
		}
	}
}
