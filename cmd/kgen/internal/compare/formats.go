package compare

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"path"
	goruntime "runtime"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
)

// WriteTable writes the report for people.
func (r *Report) WriteTable(w io.Writer) error {
	var out bytes.Buffer
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	if len(r.Pairs) > 0 {
		fmt.Fprintf(table, "%s\nRATIO is the hand-written time over the generated time; ~ marks no significant difference.\n", r.machine())
		fmt.Fprintf(table, "ERROR and SHARE are those of the hand-written kernel, then of the generated one.\n\n")
		fmt.Fprintf(table, "OP\tDTYPE\tSHAPE\tHAND-WRITTEN\tTIME\tGENERATED\tRATIO\t%.0f%% INTERVAL\tERROR\tSHARE\n", 100*confidence)
		for _, p := range r.Pairs {
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%.2f to %.2f\t%.0e %.0e\t%s\n", p.Op, p.Dtype, p.Shape, path.Base(p.Hand.Name),
				duration(p.Hand.Median), p.generatedTime(), p.ratio(), p.Low, p.High, p.Hand.Error, p.Generated.Error, p.shares())
		}
		fmt.Fprintf(table, "\nAGAINST\tPAIRS\tGEOMETRIC MEAN\tLOWEST\tHIGHEST\n")
		for _, k := range r.Kinds {
			fmt.Fprintf(table, "%s\t%d\t%.2f\t%.2f\t%.2f\n", k.Name, k.Pairs, k.Mean, k.Lowest, k.Highest)
		}
	}
	if err := table.Flush(); err != nil {
		return err
	}
	if len(r.Pairs) > 0 && len(r.Skipped) > 0 {
		out.WriteByte('\n')
	}
	for _, skipped := range r.Skipped {
		fmt.Fprintf(&out, "%s was not timed: %s\n", skipped.Kernel, skipped.Reason)
	}
	_, err := out.WriteTo(w)
	return err
}

func (r *Report) machine() string {
	text := fmt.Sprintf("%s, one core, %d rounds.", r.CPU, r.Rounds)
	if r.GPU != "" {
		text += " GPU: " + r.GPU + "."
	}
	if r.Peaks.FMAs > 0 {
		text += fmt.Sprintf(" FMA rate: %.1f G/s.", r.Peaks.FMAs/1e9)
	}
	if sizes := slices.Sorted(maps.Keys(r.Peaks.Copy)); len(sizes) > 0 {
		var rates []string
		for _, size := range slices.Compact([]int{sizes[0], sizes[len(sizes)-1]}) {
			rates = append(rates, fmt.Sprintf("%.0f GB/s in %s", r.Peaks.Copy[size]/1e9, humanize.IBytes(uint64(size))))
		}
		text += " Copy rate: " + strings.Join(rates, " to ") + "."
	}
	return text
}

func duration(ns float64) string {
	switch {
	case ns < 999_500:
		return fmt.Sprintf("%.3g µs", ns/1e3)
	case ns < 999_500_000:
		return fmt.Sprintf("%.3g ms", ns/1e6)
	}
	return fmt.Sprintf("%.2f s", ns/1e9)
}

func (p Pair) generatedTime() string {
	if p.Generated.Target == "go" {
		return duration(p.Generated.Median) + " (portable)"
	}
	return duration(p.Generated.Median)
}

func (p Pair) ratio() string {
	if !p.Significant {
		return fmt.Sprintf("%.2f ~", p.Ratio)
	}
	return fmt.Sprintf("%.2f", p.Ratio)
}

func (p Pair) shares() string {
	if p.Bound == "" {
		return "-"
	}
	return fmt.Sprintf("%.0f%% %.0f%% of %s", 100*p.Hand.Share, 100*p.Generated.Share, p.Bound)
}

// WriteJSON writes all of the report, with every sample.
func (r *Report) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}

// WriteBenchmarks writes every sample as Go benchmark text, for benchstat -col /impl.
func (r *Report) WriteBenchmarks(w io.Writer) error {
	var out bytes.Buffer
	fmt.Fprintf(&out, "goos: %s\ngoarch: %s\npkg: %s\ncpu: %s\n", goruntime.GOOS, goruntime.GOARCH, r.Package, r.CPU)
	written := map[string]bool{}
	for _, p := range r.Pairs {
		work := fmt.Sprintf("op=%s/dtype=%s/shape=%s", p.Op, p.Dtype, strings.Join(strings.Fields(p.Shape), "_"))
		if p.Hand.Target == "cuda" {
			work += "/device=cuda"
		}
		for i, side := range []Side{p.Generated, p.Hand} {
			name := work + "/impl=" + []string{"generated", path.Base(side.Name)}[i]
			if written[name] {
				continue
			}
			written[name] = true
			for _, ns := range side.Samples {
				fmt.Fprintf(&out, "BenchmarkCompare/%s\t%d\t%.0f ns/op\n", name, side.Calls, ns)
			}
		}
	}
	_, err := out.WriteTo(w)
	return err
}
