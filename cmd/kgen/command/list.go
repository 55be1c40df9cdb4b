package command

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/alecthomas/kong"

	"github.com/kgen/kgen/cmd/kgen/internal/run"
	"github.com/kgen/kgen/cmd/kgen/internal/usage"
	"github.com/kgen/kgen/runtime"
	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/cuda"
)

type listCommand struct {
	Op       string `placeholder:"OP" help:"Only the variants of this kind of kernel, such as spmm."`
	Dtype    string `placeholder:"T" help:"Only those that read or write T."`
	Target   string `placeholder:"TARGET" help:"Only those for one target: avx2, avx512, neon or cuda."`
	Runnable bool   `help:"Only those that this machine can run."`
	JSON     bool   `help:"Print JSON."`
	packageFlag
}

func (listCommand) Help() string {
	return `A variant's name is what "kgen run --variant" takes. Work for which no variant can run on the CPU goes to portable Go kernels, which are not listed.

Examples:

	kgen list
	kgen list --op spmm --dtype bf16 --runnable
	kgen list --package ./kernels`
}

type listing struct {
	Variants   []listedVariant     `json:"variants"`
	Dtypes     []string            `json:"dtypes"`
	Quantized  []string            `json:"quantized"`
	Masks      []string            `json:"masks"`
	MaskTables map[string][]string `json:"mask_tables"`
	Scores     []string            `json:"scores"`
	Messages   []string            `json:"messages"`
	Targets    []string            `json:"cpu_targets"` // those that run here, the widest first
}

type listedVariant struct {
	Name     string `json:"name"`
	Op       string `json:"op"`
	Dtype    string `json:"dtype"`
	Out      string `json:"out"`
	Width    int    `json:"width"` // 0 for any
	Target   string `json:"target"`
	Baseline bool   `json:"baseline"`
	Runnable bool   `json:"runnable"`
	WhyNot   string `json:"why_not,omitempty"`
}

var assembled = []abi.Target{abi.AVX2, abi.AVX512, abi.NEON}

func (c listCommand) Run(ctx *kong.Context) error {
	if err := c.checkFilters(); err != nil {
		return err
	}
	list := listing{Variants: []listedVariant{}, Dtypes: run.Dtypes(), Quantized: run.QuantizedDtypes(), Masks: run.Masks(), Scores: run.Scores(), Messages: run.Messages(), MaskTables: run.MaskTables()}
	for _, target := range runtime.Targets() {
		list.Targets = append(list.Targets, target.String())
	}
	obstacles := map[abi.Target]string{}
	for _, v := range abi.Variants() {
		row := listedVariant{
			Name: v.Name, Op: v.Op.String(), Dtype: v.In.String(), Out: v.Out.String(),
			Width: v.Dim, Target: v.Target.String(), Baseline: v.Baseline,
		}
		if !passes(c.Op, row.Op) || !passes(c.Dtype, row.Dtype, row.Out) || !passes(c.Target, row.Target) {
			continue
		}
		if _, probed := obstacles[v.Target]; !probed {
			obstacles[v.Target] = obstacle(v.Target)
		}
		row.WhyNot, row.Runnable = obstacles[v.Target], obstacles[v.Target] == ""
		if row.Runnable || !c.Runnable {
			list.Variants = append(list.Variants, row)
		}
	}
	for _, target := range assembled { // one of another architecture has no variant in this build
		if target.String() == c.Target {
			obstacles[target] = obstacle(target)
		}
	}
	if c.JSON {
		return json.NewEncoder(ctx.Stdout).Encode(list)
	}
	_, err := ctx.Stdout.Write(list.text(obstacles))
	return err
}

func passes(filter string, values ...string) bool {
	return filter == "" || slices.Contains(values, filter)
}

func (c listCommand) checkFilters() error {
	var ops []string
	for _, v := range abi.Variants() {
		ops = append(ops, v.Op.String())
	}
	ops = slices.Compact(slices.Sorted(slices.Values(ops)))
	check := func(flag, value string, valid ...string) error {
		if passes(value, valid...) {
			return nil
		}
		return usage.Errorf("unknown %s %q: the %ss are %s", flag, value, flag, strings.Join(valid, ", "))
	}
	return cmp.Or(check("op", c.Op, ops...), check("dtype", c.Dtype, append(run.Dtypes(), run.QuantizedDtypes()...)...),
		check("target", c.Target, abi.AVX2.String(), abi.AVX512.String(), abi.NEON.String(), abi.CUDA.String(), abi.Go.String()))
}

// obstacle returns why this process cannot run a target's kernels, or "" if it can.
func obstacle(target abi.Target) string {
	if target == abi.CUDA {
		gpu, err := cuda.Open(0)
		if err == nil {
			err = gpu.Close()
		}
		if err != nil {
			return err.Error()
		}
		return ""
	}
	switch running := runtime.Targets(); {
	case slices.Contains(running, target):
		return ""
	case linked(target) && os.Getenv("KGEN_TARGET") == running[0].String():
		return fmt.Sprintf("KGEN_TARGET=%v turns it off, whether or not the CPU has it", running[0])
	}
	return "this CPU lacks " + map[abi.Target]string{abi.AVX2: "AVX2, FMA or F16C", abi.AVX512: "AVX-512 F, BW, DQ or VL", abi.NEON: "NEON"}[target]
}

// linked reports whether this build has kernels for a target.
func linked(target abi.Target) bool {
	return slices.ContainsFunc(abi.Variants(), func(v *abi.Variant) bool { return v.Target == target })
}

func (l listing) text(obstacles map[abi.Target]string) []byte {
	var text bytes.Buffer
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "VARIANT\tOP\tDTYPE\tWIDTH\tTARGET\tRUNS HERE")
	for _, v := range l.Variants {
		dtype, width, runs := v.Dtype, "any", "yes"
		if v.Out != v.Dtype {
			dtype += "->" + v.Out
		}
		if v.Width > 0 {
			width = strconv.Itoa(v.Width)
		}
		if !v.Runnable {
			runs = "no"
		} else if v.Baseline {
			runs = "if named"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", v.Name, v.Op, dtype, width, v.Target, runs)
	}
	table.Flush()

	text.WriteByte('\n')
	for _, target := range slices.Sorted(maps.Keys(obstacles)) {
		if why := obstacles[target]; why != "" {
			fmt.Fprintf(&text, "%v does not run here: %s\n", target, why)
		}
	}
	if asked := os.Getenv("KGEN_TARGET"); asked != "" && asked != l.Targets[0] {
		fmt.Fprintf(&text, "KGEN_TARGET=%s is ignored: it names no target that this CPU runs\n", asked)
	}
	if !slices.ContainsFunc(assembled, linked) {
		text.WriteString("this build has no assembly: it is for neither amd64 nor arm64, or has the tag noasm or purego\n")
	}
	fmt.Fprintf(&text, "this CPU runs: %s\ndtypes: %s\nmasks: %s\n", strings.Join(l.Targets, " "), strings.Join(l.Dtypes, " "), strings.Join(l.Masks, " "))
	for _, mask := range slices.Sorted(maps.Keys(l.MaskTables)) {
		fmt.Fprintf(&text, "the mask %s takes as --input: %s\n", mask, strings.Join(l.MaskTables[mask], " "))
	}
	fmt.Fprintf(&text, "quantized dtypes: %s\n", strings.Join(l.Quantized, " "))
	fmt.Fprintf(&text, "scores: %s\n", strings.Join(l.Scores, " "))
	fmt.Fprintf(&text, "messages: %s\n", strings.Join(l.Messages, " "))
	return text.Bytes()
}
