package run

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// A Report says what ran. Its JSON form is what --json prints.
type Report struct {
	Forward  *Step `json:"forward"`
	Backward *Step `json:"backward,omitempty"`
	// Warnings say where the input may not mean what it was taken for.
	Warnings []string `json:"-"`

	previews []string
	samples  []*sample
}

// A Step is the choice and the times of one pass.
type Step struct {
	Variant     string  `json:"variant"`
	Target      string  `json:"target"`
	Nanoseconds []int64 `json:"ns"`

	reason string
}

// String returns the report for people: the first values of results that went to no file,
// how the pattern was read, what ran and why, and any times.
func (r *Report) String() string {
	var text strings.Builder
	for _, preview := range r.previews {
		text.WriteString(preview)
	}
	for _, s := range r.samples {
		fmt.Fprintf(&text, "pattern: %v\n", s)
	}
	for i, step := range []*Step{r.Forward, r.Backward} {
		if step == nil {
			continue
		}
		fmt.Fprintf(&text, "%s: %s on %s\n  %s\n", passNames[i], step.Variant, step.Target, step.reason)
		if ns := slices.Sorted(slices.Values(step.Nanoseconds)); len(ns) > 0 {
			median := (ns[(len(ns)-1)/2] + ns[len(ns)/2]) / 2
			fmt.Fprintf(&text, "  median %v, fastest %v of %d\n", time.Duration(median), time.Duration(ns[0]), len(ns))
		}
	}
	return text.String()
}
