package command

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/dustin/go-humanize"

	"github.com/kgen/kgen/cmd/kgen/internal/run"
	"github.com/kgen/kgen/cmd/kgen/internal/usage"
	"github.com/kgen/kgen/runtime"
)

type runCommand struct {
	Softmax       softmaxCommand       `cmd:"" help:"Softmax along an axis of an array, with masks and a bias."`
	SparseSoftmax sparseSoftmaxCommand `cmd:"" help:"Softmax over the edges of each row."`
	SpMM          spmmCommand          `cmd:"" name:"spmm" help:"Sparse matrix times dense matrix."`
	SDDMM         sddmmCommand         `cmd:"" name:"sddmm" help:"Combine the two ends of each edge."`
	Attention     attentionCommand     `cmd:"" help:"Attention over the edges of a pattern."`
	GAT           gatCommand           `cmd:"" name:"gat" help:"A graph attention layer."`
	MatMul        matMulCommand        `cmd:"" name:"matmul" help:"Dense matrix times dense matrix."`
	Convert       convertCommand       `cmd:"" help:"Quantize an array of floats, or dequantize one of bytes."`

	Common commonFlags `embed:"" group:"On every op:"`
}

// commonFlags are the flags that every op takes.
type commonFlags struct {
	Out       string   `placeholder:"DIR" help:"Write DIR/out.npy, in place of printing the first values."`
	Grad      string   `placeholder:"G" help:"The gradient of the result. Also runs backward, for dx.npy and so on."`
	Input     []string `sep:"none" placeholder:"NAME=FILE" help:"An array of the score, the message or the mask."`
	PatternAs *string  `enum:"neighbors,mask,edges" placeholder:"KIND" help:"What an integer array as --pattern is: neighbors (the default), mask or edges."`
	Transpose bool     `help:"Use the pattern's transpose."`
	Dtype     string   `placeholder:"T" help:"Round the arrays to T and give the results in T (default: the type of --x or --q)."`
	Quantized string   `placeholder:"Q" help:"Every uint8 operand holds rows of the quantized dtype Q. The others are f32."`
	Once      bool     `help:"The pattern is for one use; a timed call includes building it."`
	Device    string   `enum:"cpu,cuda" default:"cpu" help:"cpu or cuda."`
	Workers   *int     `placeholder:"N" help:"Use N goroutines at most (default: one for each core)."`
	Variant   string   `placeholder:"NAME" help:"Force a kernel that kgen list names, or \"go\" for the portable ones."`
	Repeat    *int     `placeholder:"N" help:"Time N calls after a warm-up call."`
	JSON      bool     `help:"Print the variants and the times as JSON, and nothing else."`
	MaxMemory string   `placeholder:"SIZE" help:"Refuse input that needs more, as in 256MiB (default: the memory available)."`
	packageFlag
}

func (runCommand) Help() string {
	return `An array is a.npy, a.npz:NAME or a.safetensors:NAME. A pattern is one of these, and several --pattern flags make a batch:

	a.mtx              Matrix Market; this and other text may have .gz or .bz2
	a.csv              an edge on each line: source, target and perhaps a weight; also .txt, .tsv, .edges
	a.smtx             from the Deep Learning Matrix Collection
	a.npz              from scipy.sparse.save_npz
	an array           a boolean mask, or an integer table of neighbours with -1 as padding; see --pattern-as
	` + strings.Join(run.Masks(), "\n\t") + `

A mask by name also takes rows=N, cols=N and offset=N. The dtypes are ` + strings.Join(run.Dtypes(), ", ") + `,
and for --quantized ` + strings.Join(run.QuantizedDtypes(), ", ") + `.

Examples:

	kgen run spmm --pattern graph.mtx --x features.npy
	kgen run attention --pattern causal --q q.npy --k k.npy --v v.npy --out result`
}

// execute completes an op's job, runs it and prints the report.
func (c commonFlags) execute(ctx *kong.Context, job run.Job) error {
	if err := c.complete(&job); err != nil {
		return err
	}
	job.Stderr = ctx.Stderr
	report, err := job.Run()
	if err != nil {
		return err
	}
	for _, warning := range report.Warnings {
		fmt.Fprintln(ctx.Stderr, "kgen: warning:", warning)
	}
	switch {
	case c.JSON:
		err = json.NewEncoder(ctx.Stdout).Encode(report)
	case c.Out == "" || c.Repeat != nil:
		_, err = io.WriteString(ctx.Stdout, report.String())
	}
	return err
}

func (c commonFlags) complete(job *run.Job) error {
	job.Out, job.Grad, job.Transpose, job.Once = c.Out, c.Grad, c.Transpose, c.Once
	job.Dtype, job.CUDA, job.Variant, job.Inputs = c.Dtype, c.Device == "cuda", c.Variant, c.Input
	job.Quantized = c.Quantized
	job.Options = append(job.Options, ifGiven(c.Workers, runtime.Workers)...)
	if c.PatternAs != nil {
		job.PatternAs = *c.PatternAs
	}
	switch {
	case c.Transpose && len(job.Patterns) == 0:
		return usage.Errorf("--transpose needs a --pattern")
	case c.Workers != nil && *c.Workers < 1:
		return usage.Errorf("--workers must be at least 1, not %d", *c.Workers)
	case c.Repeat != nil && *c.Repeat < 1:
		return usage.Errorf("--repeat must be at least 1, not %d", *c.Repeat)
	case c.Repeat != nil:
		job.Repeat = *c.Repeat
	case c.JSON:
		job.Repeat = 1
	}
	if c.MaxMemory != "" {
		bytes, err := humanize.ParseBytes(c.MaxMemory)
		if err != nil || bytes == 0 {
			return usage.Errorf("--max-memory must be a size such as 256MiB or 2GB, not %q", c.MaxMemory)
		}
		job.MaxMemory = int64(min(bytes, math.MaxInt64))
	}
	return nil
}
