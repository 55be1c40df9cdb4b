package command

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/kgen/kgen/cmd/kgen/internal/run"
	"github.com/kgen/kgen/cmd/kgen/internal/usage"
	"github.com/kgen/kgen/runtime"
)

type softmaxCommand struct {
	X       string   `required:"" placeholder:"X" help:"The scores."`
	Dim     int      `default:"-1" help:"The axis."`
	Keep    string   `placeholder:"M" help:"Booleans that broadcast to --x; false leaves an entry out."`
	Pattern []string `sep:"none" placeholder:"P" help:"A mask over the last two axes."`
	Bias    string   `placeholder:"B" help:"Added to the scaled scores; it broadcasts."`
	Scale   *float64 `placeholder:"S" help:"Multiplies the scores (default: 1)."`
	Log     bool     `help:"Log-softmax."`
}

func (softmaxCommand) Help() string {
	return "Example:\n\n\tkgen run softmax --x scores.npy --pattern window:left=255,right=0"
}

func (c softmaxCommand) Run(ctx *kong.Context, parent *runCommand) error {
	return parent.Common.execute(ctx, run.Job{
		Op: run.Softmax, X: c.X, Dim: c.Dim, Keep: c.Keep, Patterns: c.Pattern, Bias: c.Bias,
		Options: slices.Concat(ifGiven(c.Scale, runtime.Scale), ifSet(c.Log, runtime.Log())),
	})
}

type sparseSoftmaxCommand struct {
	X       string   `required:"" placeholder:"X" help:"The scores of the edges."`
	Ptr     string   `xor:"rows" placeholder:"PTR" help:"Row r has the edges PTR[r] to PTR[r+1]-1."`
	Pattern []string `xor:"rows" sep:"none" placeholder:"P" help:"The pattern, in place of --ptr."`
	Dim     int      `default:"0" help:"The axis of --x that runs over the edges."`
	PoolDim *int     `placeholder:"D" help:"The pattern is an N-d coo, and a row is the entries that differ only along D."`
	Log     bool     `help:"Log-softmax."`
}

func (sparseSoftmaxCommand) Help() string {
	return "--grad may be an .npz file with another pattern, which is projected.\n\n" +
		"Example:\n\n\tkgen run sparse-softmax --x scores.npy --ptr ptr.npy"
}

func (c sparseSoftmaxCommand) Run(ctx *kong.Context, parent *runCommand) error {
	switch {
	case c.Ptr == "" && len(c.Pattern) == 0:
		return usage.Errorf("sparse-softmax needs --ptr or --pattern")
	case c.PoolDim != nil && len(c.Pattern) != 1:
		return usage.Errorf("--pool-dim needs exactly one --pattern")
	}
	return parent.Common.execute(ctx, run.Job{
		Op: run.SparseSoftmax, X: c.X, Ptr: c.Ptr, Patterns: c.Pattern, Dim: c.Dim, PoolDim: c.PoolDim,
		Options: ifSet(c.Log, runtime.Log()),
	})
}

// patternFlag is the pattern of an op that cannot do without one.
type patternFlag struct {
	Pattern []string `required:"" sep:"none" placeholder:"P" help:"A file or a mask; see \"kgen run --help\"."`
}

type spmmCommand struct {
	patternFlag
	X          string `placeholder:"X" help:"[N,D] or [N,H,D], with a row for each column of the pattern."`
	Message    string `xor:"weights" placeholder:"M" help:"Reduce this message, whose arrays are given by --input, in place of --x."`
	W          string `xor:"weights" placeholder:"W" help:"The weights, [E] or [E,H] (default: the values in the pattern's file)."`
	Unweighted bool   `xor:"weights" help:"Ignore the values in the pattern's file."`
	Reduce     string `enum:"sum,mean,max,min" default:"sum" help:"sum, mean, max or min."`
}

func (spmmCommand) Help() string {
	return "Example:\n\n\tkgen run spmm --pattern graph.mtx --x features.npy --reduce mean\n\n" + messageHelp()
}

func messageHelp() string { return "The messages are " + strings.Join(run.Messages(), ", ") + "." }

func (c spmmCommand) Run(ctx *kong.Context, parent *runCommand) error {
	if (c.X == "") == (c.Message == "") {
		return usage.Errorf("spmm needs either --x or --message")
	}
	return parent.Common.execute(ctx, run.Job{
		Op: run.SpMM, Message: c.Message, Patterns: c.Pattern, X: c.X, W: c.W, Unweighted: c.Unweighted,
		Reduce: named(c.Reduce, runtime.Sum, runtime.Mean, runtime.Max, runtime.Min),
	})
}

type sddmmCommand struct {
	patternFlag
	X           string   `placeholder:"X" help:"[M,D] or [M,H,D], with a row for each row of the pattern."`
	Y           string   `placeholder:"Y" help:"[N,D] or [N,H,D], with a row for each column."`
	Combine     string   `enum:"dot,add,sub,mul,div" default:"dot" help:"dot, add, sub, mul or div."`
	Message     string   `placeholder:"M" help:"Sum this message, whose arrays are given by --input, in place of --x and --y."`
	Elementwise bool     `help:"Keep the channels of the message."`
	Alpha       *float64 `placeholder:"A" help:"Multiplies the result (default: 1)."`
	Beta        *float64 `placeholder:"B" help:"Adds B times --w."`
	W           string   `placeholder:"W" help:"The old values for --beta, in the shape of the result."`
}

func (sddmmCommand) Help() string {
	return "Example:\n\n\tkgen run sddmm --pattern graph.mtx --x features.npy --y features.npy\n\n" + messageHelp()
}

func (c sddmmCommand) Run(ctx *kong.Context, parent *runCommand) error {
	switch {
	case c.Message == "" && (c.X == "" || c.Y == ""):
		return usage.Errorf("sddmm needs --x and --y, or else --message")
	case c.Message != "" && (c.X != "" || c.Y != "" || c.Combine != "dot"):
		return usage.Errorf("--message takes its arrays by --input, and no --x, --y or --combine")
	case c.Elementwise && c.Message == "":
		return usage.Errorf("--elementwise is for --message; with --x and --y, choose a --combine")
	case c.Beta == nil && c.W != "" || c.Beta != nil && *c.Beta != 0 && c.W == "":
		return usage.Errorf("--beta and --w go together: the result gains beta times w")
	}
	return parent.Common.execute(ctx, run.Job{
		Op: run.SDDMM, Patterns: c.Pattern, X: c.X, Y: c.Y, W: c.W, Message: c.Message, Elementwise: c.Elementwise,
		Combine: named(c.Combine, runtime.Dot, runtime.Add, runtime.Sub, runtime.Mul, runtime.Div),
		Options: slices.Concat(ifGiven(c.Alpha, runtime.Alpha), ifGiven(c.Beta, runtime.Beta)),
	})
}

type matMulCommand struct {
	X     string   `required:"" placeholder:"X" help:"[…,M,K]."`
	Y     string   `required:"" placeholder:"Y" help:"[…,K,N], or one [K,N] for the whole batch."`
	Alpha *float64 `placeholder:"A" help:"Multiplies the result (default: 1)."`
}

func (matMulCommand) Help() string {
	return "Example:\n\n\tkgen run matmul --x features.npy --y weights.npy"
}

func (c matMulCommand) Run(ctx *kong.Context, parent *runCommand) error {
	return parent.Common.execute(ctx, run.Job{Op: run.MatMul, X: c.X, Y: c.Y, Options: ifGiven(c.Alpha, runtime.Alpha)})
}

type attentionCommand struct {
	patternFlag
	Q      string   `required:"" placeholder:"Q" help:"The queries, [M,D] or [M,H,D]."`
	K      string   `required:"" placeholder:"K" help:"The keys, which may have fewer heads."`
	V      string   `required:"" placeholder:"V" help:"The values, which may have another width."`
	Scale  *float64 `placeholder:"S" help:"Multiplies the scores (default: 1/sqrt(D))."`
	Score  string   `placeholder:"F" help:"Take the scaled scores through this formula, whose tables are given by --input."`
	Bias   string   `placeholder:"B" help:"Added to the scores after that, [E] or [E,H]."`
	ALiBi  string   `name:"alibi" placeholder:"SLOPES" help:"One ALiBi slope for each head."`
	Sinks  string   `placeholder:"T" help:"One logit for each head, which joins every softmax and has no value."`
	Offset int      `placeholder:"N" help:"For --alibi or --score with a pattern in a file: the position of row 0 among the columns (default: 0)."`
}

func (attentionCommand) Help() string {
	return "Example:\n\n\tkgen run attention --pattern causal --q q.npy --k k.npy --v v.npy\n\nThe scores are " + strings.Join(run.Scores(), ", ") + "."
}

func (c attentionCommand) Run(ctx *kong.Context, parent *runCommand) error {
	if c.Offset != 0 && c.ALiBi == "" && c.Score == "" {
		return usage.Errorf("--offset moves no edge, only the rows that --alibi and --score see, and so needs one of those")
	}
	return parent.Common.execute(ctx, run.Job{
		Op: run.Attention, Patterns: c.Pattern, Q: c.Q, K: c.K, V: c.V, Bias: c.Bias, ALiBi: c.ALiBi, Score: c.Score, Sinks: c.Sinks, Offset: c.Offset,
		Options: ifGiven(c.Scale, runtime.Scale),
	})
}

type gatCommand struct {
	patternFlag
	Q     string   `required:"" placeholder:"Q" help:"The destinations' scores, [M,H]."`
	K     string   `required:"" placeholder:"K" help:"The sources' scores, [N,H]."`
	V     string   `required:"" placeholder:"V" help:"The sources' features, [N,H,D]."`
	Slope *float64 `placeholder:"S" help:"The slope of the LeakyReLU below zero (default: 0.2)."`
	Bias  string   `placeholder:"B" help:"Added to the scores, [E] or [E,H]."`
}

func (gatCommand) Help() string {
	return "Example:\n\n\tkgen run gat --pattern graph.mtx --q q.npy --k k.npy --v v.npy"
}

func (c gatCommand) Run(ctx *kong.Context, parent *runCommand) error {
	return parent.Common.execute(ctx, run.Job{
		Op: run.GAT, Patterns: c.Pattern, Q: c.Q, K: c.K, V: c.V, Bias: c.Bias,
		Options: ifGiven(c.Slope, runtime.Slope),
	})
}

type convertCommand struct {
	X string `required:"" placeholder:"X" help:"Floats to quantize, or uint8 to dequantize. Rows run along the last axis."`
}

func (convertCommand) Help() string {
	return "Example:\n\n\tkgen run convert --x features.npy --quantized q4_0 --out packed"
}

func (c convertCommand) Run(ctx *kong.Context, parent *runCommand) error {
	switch common := parent.Common; {
	case common.Quantized == "":
		return usage.Errorf("convert needs --quantized")
	case common.Grad != "" || common.PatternAs != nil:
		return usage.Errorf("convert has no gradient and no pattern, and so takes no --grad or --pattern-as")
	}
	return parent.Common.execute(ctx, run.Job{Op: run.Convert, X: c.X})
}

func ifGiven[T any](value *T, option func(T) runtime.Option) []runtime.Option {
	if value == nil {
		return nil
	}
	return []runtime.Option{option(*value)}
}

func ifSet(set bool, option runtime.Option) []runtime.Option {
	if !set {
		return nil
	}
	return []runtime.Option{option}
}

// named returns the choice with a name that the parser has checked.
func named[T fmt.Stringer](name string, choices ...T) T {
	return choices[slices.IndexFunc(choices, func(choice T) bool { return choice.String() == name })]
}
