package compare

import (
	"errors"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"golang.org/x/perf/benchmath"

	"github.com/kgen/kgen/cmd/kgen/internal/compare/harness"
)

const (
	confidence = 0.95
	// FewestRounds is the fewest samples whose median has an interval of that confidence.
	FewestRounds = 6
)

// Report is the result of a comparison.
type Report struct {
	Package string `json:"package"`
	CPU     string `json:"cpu"`
	GPU     string `json:"gpu,omitempty"`
	Rounds  int    `json:"rounds"`
	Peaks   Peaks  `json:"peaks"`
	Pairs   []Pair `json:"pairs"`
	Kinds   []Kind `json:"kinds"`
	// Wrong kernels failed a check, and skipped ones could not be timed.
	Wrong   []harness.Remark `json:"wrong"`
	Skipped []harness.Remark `json:"skipped"`
}

// Pair is a hand-written kernel and the generated one on the same work.
type Pair struct {
	harness.Work
	Kind      string `json:"kind"`
	Hand      Side   `json:"hand_written"`
	Generated Side   `json:"generated"`
	// Ratio is the hand-written time over the generated one: the median over the rounds, from Low to High.
	Ratio float64 `json:"ratio"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
	// Significant says that the interval leaves out 1.
	Significant bool `json:"significant"`
	// Bound is the machine's rate that the shares are of, "copy" or "FMA". It is empty on a GPU.
	Bound string `json:"bound,omitempty"`
}

// Side is one kernel of a pair.
type Side struct {
	harness.Entrant
	Median float64 `json:"median_ns"`
	Share  float64 `json:"share"`
}

// Kind sums up the pairs whose hand-written kernels have one package and one target.
type Kind struct {
	Name    string  `json:"name"`
	Pairs   int     `json:"pairs"`
	Mean    float64 `json:"geometric_mean"`
	Lowest  float64 `json:"lowest"`
	Highest float64 `json:"highest"`
}

func newReport(found *findings, peaks Peaks) *Report {
	r := &Report{
		Peaks: peaks, Pairs: []Pair{}, Kinds: []Kind{},
		Wrong: append([]harness.Remark{}, found.faults...), Skipped: append([]harness.Remark{}, found.skipped...),
	}
	// A kernel that is wrong on one shape loses the times that it got on others.
	wrong := func(e harness.Entrant) bool {
		return slices.ContainsFunc(r.Wrong, func(fault harness.Remark) bool { return fault.Kernel == e.Name })
	}
	for _, race := range found.races {
		for _, hand := range race.Entrants[1:] {
			if !wrong(hand) && !wrong(race.Entrants[0]) {
				r.add(newPair(race.Work, hand, race.Entrants[0], peaks))
			}
		}
	}
	return r
}

func newPair(work harness.Work, hand, generated harness.Entrant, peaks Peaks) Pair {
	p := Pair{Work: work, Kind: hand.Target}
	if owner, _, named := strings.Cut(path.Base(hand.Name), "."); named {
		p.Kind = owner + " " + hand.Target
	}
	var floor float64
	if hand.Target != "cuda" {
		floor, p.Bound = peaks.floor(work)
	}
	side := func(e harness.Entrant) Side {
		median := summarize(e.Samples).Center
		return Side{e, median, floor / median}
	}
	p.Hand, p.Generated = side(hand), side(generated)

	// Dividing within each round cancels what slowed the whole round.
	ratios := make([]float64, len(hand.Samples))
	for round := range ratios {
		ratios[round] = hand.Samples[round] / generated.Samples[round]
	}
	ratio := summarize(ratios)
	p.Ratio, p.Low, p.High, p.Significant = ratio.Center, ratio.Lo, ratio.Hi, ratio.Lo > 1 || ratio.Hi < 1
	return p
}

// summarize returns the median, and an interval that assumes no distribution.
func summarize(samples []float64) benchmath.Summary {
	return benchmath.AssumeNothing.Summary(benchmath.NewSample(slices.Clone(samples), &benchmath.DefaultThresholds), confidence)
}

func (r *Report) add(p Pair) {
	r.Pairs = append(r.Pairs, p)
	at := slices.IndexFunc(r.Kinds, func(k Kind) bool { return k.Name == p.Kind })
	if at < 0 {
		at, r.Kinds = len(r.Kinds), append(r.Kinds, Kind{Name: p.Kind, Mean: 1, Lowest: p.Ratio, Highest: p.Ratio})
	}
	k := &r.Kinds[at]
	k.Pairs++
	k.Mean *= math.Pow(p.Ratio/k.Mean, 1/float64(k.Pairs))
	k.Lowest, k.Highest = min(k.Lowest, p.Ratio), max(k.Highest, p.Ratio)
}

// Verdict returns an error that describes each wrong kernel, and each ratio below the limit.
// A limit that no ratio was measured against is not met.
func (r *Report) Verdict(limit float64) error {
	var all []error
	for _, fault := range r.Wrong {
		all = append(all, fmt.Errorf("%s is wrong, and was not timed: %s", fault.Kernel, fault.Reason))
	}
	for _, p := range r.Pairs {
		if p.Ratio < limit {
			all = append(all, fmt.Errorf("%s %s %s: %s has %.3f times the speed of %s, which is below %v",
				p.Op, p.Dtype, p.Shape, p.Generated.Name, p.Ratio, p.Hand.Name, limit))
		}
	}
	if limit > 0 && len(r.Pairs) == 0 {
		all = append(all, fmt.Errorf("no kernel was timed, so no ratio reaches %v", limit))
	}
	return errors.Join(all...)
}
