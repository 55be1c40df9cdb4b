package harness

import (
	"math/rand/v2"
	"time"
)

// interleave fills in the entrants' samples. A round times each entrant once, so that
// what slows the machine for a while slows all samples of that round alike. The order
// within a round is shuffled, so that none always follows the same other.
func interleave(entrants []Entrant, rounds int, sample time.Duration, measure func(entrant, calls int) (time.Duration, error)) error {
	for i := range entrants {
		once, err := measure(i, 1)
		if err != nil {
			return err
		}
		entrants[i].Calls = 1 + int(sample/max(once, time.Microsecond))
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range rounds {
		for _, i := range random.Perm(len(entrants)) {
			e := &entrants[i]
			elapsed, err := measure(i, e.Calls)
			if err != nil {
				return err
			}
			e.Samples = append(e.Samples, float64(max(elapsed, 1))/float64(e.Calls))
		}
	}
	return nil
}
