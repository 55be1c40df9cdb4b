package op

import (
	"math"
	"testing"
)

func TestEveryOptionHasItsName(t *testing.T) {
	if last := OptionSet(1) << (len(optionNames) - 1); last != OptSinksGrad || last.String() != "SinkLogitsGrad" || OptLog.String() != "Log" {
		t.Errorf("the names are out of step with the options: the last is %b, named %v", last, last)
	}
}

// Neighbouring edges, heads and seeds must be dropped independently, each with the given probability.
func TestDropoutIsFairAndIndependent(t *testing.T) {
	const draws = 1 << 16
	for _, p := range []float64{0, 0.1, 0.6} {
		counts := map[string]float64{}
		for i := range draws {
			seed, edge, head := uint64(i%4), i/16, i/4%4
			if !dropped(p, seed, edge, head) {
				continue
			}
			for with, also := range map[string]bool{
				"itself": true, "the next seed": dropped(p, seed+1, edge, head),
				"the next edge": dropped(p, seed, edge+1, head), "the next head": dropped(p, seed, edge, head+1),
			} {
				if also {
					counts[with]++
				}
			}
		}
		for with, share := range map[string]float64{"itself": p, "the next seed": p * p, "the next edge": p * p, "the next head": p * p} {
			if want := share * draws; math.Abs(counts[with]-want) > 5*math.Sqrt(want) {
				t.Errorf("at %v, an edge is dropped with %s %v times, want about %v", p, with, counts[with], want)
			}
		}
	}
}

func dropped(p float64, seed uint64, edge, head int) bool {
	return NewDropoutRNG(p, seed, head).Dropped(edge) == 1
}
