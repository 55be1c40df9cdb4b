// Package compare races the hand-written kernels of a Go package against the generated ones.
//
// The kernels exist only in a program that imports their package. So compare builds that
// package's test binary with package harness laid over it, runs it, and judges the times
// that it sends back. Nothing in the user's module is written to.
package compare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	goruntime "runtime"
	"slices"
	"time"

	"github.com/kgen/kgen/cmd/kgen/internal/compare/harness"
	"github.com/kgen/kgen/cmd/kgen/internal/progress"
	"github.com/kgen/kgen/cmd/kgen/internal/usage"
	"github.com/kgen/kgen/internal/memory"
	"github.com/kgen/kgen/runtime"
)

// Job is one comparison.
type Job struct {
	// Package is as the go command takes it. The default is kgen's baselines
	// in kgen's own module, and the current folder in any other.
	Package string
	// Pattern is a matrix file that replaces the default graphs.
	Pattern     string
	Ops, Dtypes []string
	Widths      []int
	Rounds      int
	Sample      time.Duration
	// Timeout is how long a kernel may take for its checks, or for one sample.
	Timeout time.Duration
	// Stderr shows the progress, if it is a terminal.
	Stderr io.Writer

	progress *progress.Line
}

// Run checks the kernels and times those that are right. A wrong kernel is in the report, and no error.
func (j Job) Run(ctx context.Context) (*Report, error) {
	j.progress = progress.Start(j.Stderr)
	defer j.progress.Stop()
	request := harness.Request{Ops: j.Ops, Dtypes: j.Dtypes, Widths: j.Widths, Rounds: j.Rounds, Sample: j.Sample, Targets: runtime.Targets()}
	request.Graphs, request.Small = defaultGraphs(), randomGraph("small", 24, 8, 2)
	if j.Pattern != "" {
		j.progress.Begin("reading "+j.Pattern, 0)
		graph, err := readGraph(j.Pattern)
		if err != nil {
			return nil, err
		}
		request.Graphs, request.GraphsOnly = []*harness.Graph{graph}, len(j.Ops) == 0
	}
	request.Memory = memory.NewBudget(0).Left()
	scratch, err := os.MkdirTemp("", "kgen-compare-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)

	j.progress.Begin("building "+cmp.Or(j.Package, "the kernels"), 0)
	binary, err := build(ctx, j.Package, scratch)
	if err != nil {
		return nil, err
	}
	request.Generated, request.NoGPU = binary.generated, binary.noGPU
	found, err := j.supervise(ctx, binary, request)
	if err != nil {
		return nil, err
	}
	if len(found.races)+len(found.faults)+len(found.skipped) == 0 {
		if len(j.Ops)+len(j.Dtypes)+len(j.Widths) > 0 || j.Pattern != "" {
			return nil, fmt.Errorf("%s has no hand-written kernel for %s that passes the filters", binary.Path, goruntime.GOARCH)
		}
		return nil, fmt.Errorf("%s has no hand-written kernel for %s: register one with abi.Register, in an init function", binary.Path, goruntime.GOARCH)
	}
	j.progress.Begin("measuring the machine", 0)
	report := newReport(found, measurePeaks(found.races, j.Sample))
	report.Package, report.CPU, report.GPU, report.Rounds = binary.Path, cpuName(), binary.gpu, j.Rounds
	return report, nil
}

// findings is what the harness has sent.
type findings struct {
	races           []harness.Race
	faults, skipped []harness.Remark
}

// supervise runs the harness until it comes to its end. Each time that a kernel
// ends the process, it starts again without that kernel.
func (j Job) supervise(ctx context.Context, binary *testBinary, request harness.Request) (*findings, error) {
	var faults []harness.Remark
	for {
		found, outcome, err := j.runOnce(ctx, binary, request)
		switch {
		case err != nil:
			return nil, err
		case outcome == nil:
			faults = append(faults, found.faults...)
			for _, fault := range found.faults {
				request.Faulty = append(request.Faulty, fault.Kernel)
			}
			continue
		case outcome.Usage:
			return nil, usage.Errorf("%s", outcome.Error)
		case outcome.Error != "":
			return nil, errors.New(outcome.Error)
		}
		found.faults = slices.Concat(faults, found.faults)
		return found, nil
	}
}
