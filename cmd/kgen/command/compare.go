package command

import (
	"context"
	"errors"
	"io"
	"math"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/kgen/kgen/cmd/kgen/internal/compare"
	"github.com/kgen/kgen/cmd/kgen/internal/compare/harness"
	"github.com/kgen/kgen/cmd/kgen/internal/usage"
	"github.com/kgen/kgen/internal/atomicfile"
)

type compareCommand struct {
	Package string `arg:"" optional:"" help:"The package that registers your kernels. The default is the current folder, or in kgen's repository its baselines."`

	Op      []string `placeholder:"OP" help:"Only these of softmax, sparse-softmax, spmm and sddmm."`
	Dtype   []string `placeholder:"T" help:"Only the kernels that read these dtypes."`
	Width   []int    `placeholder:"N" help:"These widths in place of the default ones: of the features, the heads of a sparse softmax, or the rows of a dense one."`
	Pattern string   `placeholder:"FILE" help:"A sparse matrix or an edge list, in place of the default graphs."`

	Rounds  int           `default:"15" help:"Time each kernel so many times on each shape."`
	Sample  time.Duration `default:"5ms" help:"Repeat a call for this long in each round."`
	Timeout time.Duration `default:"1m" help:"Call a kernel wrong if its checks, or one sample, take longer."`

	Format    string  `enum:"table,bench,json,svg" default:"table" help:"What to print: table, bench (for benchstat), json or svg."`
	SVG       string  `placeholder:"FILE" help:"Also write the chart there."`
	FailBelow float64 `placeholder:"RATIO" help:"Fail if a generated kernel has less than RATIO times the speed of a hand-written one."`
}

func (compareCommand) Help() string {
	return `Each kernel is checked first. A wrong one is reported with its smallest failing input, is not timed, and makes the command fail. The others run in interleaved rounds, on one core.

Examples:

	kgen compare ./kernels
	kgen compare --op spmm --width 64,128 --pattern graph.mtx
	kgen compare --format bench | benchstat -col /impl -`
}

// widestCompared is the longest row that a dense softmax gives to one call of a kernel.
const widestCompared = 1 << 16

func (c compareCommand) check() error {
	for _, op := range c.Op {
		if !slices.Contains(harness.Ops, op) {
			return usage.Errorf("unknown op %q: the ops are %s", op, strings.Join(harness.Ops, ", "))
		}
	}
	switch {
	case slices.ContainsFunc(c.Width, func(width int) bool { return width < 1 || width > widestCompared }):
		return usage.Errorf("--width is %v, and each must be from 1 to %d", c.Width, widestCompared)
	case c.Rounds < compare.FewestRounds:
		return usage.Errorf("--rounds is %d, and a confidence interval needs %d", c.Rounds, compare.FewestRounds)
	case c.Sample < 0 || c.Timeout <= c.Sample:
		return usage.Errorf("--sample is %v, and must be from 0 to less than --timeout, which is %v", c.Sample, c.Timeout)
	case !(c.FailBelow >= 0) || math.IsInf(c.FailBelow, 0):
		return usage.Errorf("--fail-below is %v, and must be a ratio such as 0.9", c.FailBelow)
	}
	return nil
}

func (c compareCommand) Run(ctx *kong.Context) error {
	if err := c.check(); err != nil {
		return err
	}
	job := compare.Job{
		Package: c.Package, Pattern: c.Pattern, Ops: c.Op, Dtypes: c.Dtype, Widths: slices.Compact(slices.Sorted(slices.Values(c.Width))),
		Rounds: c.Rounds, Sample: c.Sample, Timeout: c.Timeout, Stderr: ctx.Stderr,
	}
	interruptible, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	report, err := job.Run(interruptible)
	if err != nil {
		return err
	}
	write := map[string]func(io.Writer) error{
		"table": report.WriteTable, "bench": report.WriteBenchmarks, "json": report.WriteJSON, "svg": report.WriteSVG,
	}
	err = write[c.Format](ctx.Stdout)
	if c.SVG != "" {
		err = errors.Join(err, atomicfile.WriteFile(c.SVG, report.WriteSVG))
	}
	return errors.Join(err, report.Verdict(c.FailBelow))
}
