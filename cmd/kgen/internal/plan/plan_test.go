package plan_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kgen/kgen/cmd/kgen/internal/plan"
	"github.com/kgen/kgen/cmd/kgen/internal/spec"
	"github.com/kgen/kgen/runtime/abi"
)

// planOf plans a spec whose entries start on line 2.
func planOf(t *testing.T, entries ...string) (*plan.Plan, error) {
	t.Helper()
	text := "kernels:\n- " + strings.Join(entries, "\n- ") + `
dtypes:
  half: {exponent: 5, mantissa: 10}
  log_bf16: {exponent: 6, mantissa: 9}
`
	file := filepath.Join(t.TempDir(), "k.yaml")
	if err := os.WriteFile(file, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	model, err := spec.Load(file)
	if err != nil {
		t.Fatal(err)
	}
	return plan.New(model)
}

func variantsOf(t *testing.T, entries ...string) map[string]*plan.Variant {
	t.Helper()
	p, err := planOf(t, entries...)
	if err != nil {
		t.Fatal(err)
	}
	variants := map[string]*plan.Variant{}
	for _, v := range p.Variants {
		variants[strings.TrimSuffix(v.Name(), "_avx2")] = v
	}
	return variants
}

func TestEntriesBringTheirKernels(t *testing.T) {
	for _, c := range []struct{ entry, has, lacks string }{
		{"{op: spmm, dtype: f32}", "spmm_sum_f32 sddmm_dot_f32", "spmm_max_f32 scatter_f32 spmm_sum_f64"},
		{"{op: spmm, dtype: f32, pattern: coo}", "scatter_f32", ""},
		{"{op: spmm, dtype: f32, dim: 24}", "spmm_sum_f32_d24 spmm_sum_f32 sddmm_dot_f32_d24", ""},
		{"{op: spmm, dtype: f32, reduce: mean}", "spmm_mean_f32 spmm_sum_f32", ""},
		{"{op: spmm, dtype: f64, reduce: max}", "spmm_max_f64 spmm_max_arg_f64 spmm_sum_select_f64 sddmm_dot_select_f64", "spmm_min_f64"},
		{"{op: spmm, dtype: bf16}", "spmm_sum_bf16 spmm_sum_bf16_to_f32 convert_bf16_to_f32 convert_f32_to_bf16", "spmm_sum_f32"},
		{"{op: sddmm, dtype: f32, combine: sub}", "sddmm_sub_f32 spmm_sum_f32", "sddmm_add_f32"},
		{"{op: softmax, dtype: f32}", "softmax_f32 softmax_inner_f32 softmax_log_f32 softmax_grad_inner_log_f32", "softmax_keep_f32"},
		{"{op: softmax, dtype: f32, axis: last, pattern: keep}", "softmax_keep_f32 softmax_grad_keep_f32", "softmax_inner_keep_f32"},
		{"{op: softmax, dtype: f32, pattern: causal, dim: 40}", "softmax_f32_d40 softmax_inner_f32", "softmax_inner_f32_d40"},
		{"{op: softmax, dtype: f32, pattern: [window, documents]}", "softmax_f32", "softmax_spanned_f32"},
		{"{op: softmax, dtype: f32, pattern: longformer}", "softmax_spanned_f32 softmax_grad_log_spanned_f32 softmax_bias_spanned_f32", "softmax_spanned_stepped_f32"},
		{"{op: softmax, dtype: f16, pattern: neighborhood}", "softmax_spanned_f16", "softmax_spanned_stepped_f16"},
		{"{op: softmax, dtype: f32, pattern: dilated}", "softmax_spanned_stepped_f32", "softmax_spanned_f32"},
		{"{op: softmax, dtype: f16, out: f32}", "softmax_f16_to_f32 softmax_grad_f32_to_f16", "softmax_f16"},
		{"{op: sparse-softmax, dtype: f32, dim: 1}", "softmax_f32", "softmax_inner_f32 softmax_f32_d1"},
		{"{op: sparse-softmax, dtype: f32, dim: 4}", "softmax_inner_f32_d4 softmax_inner_f32", "softmax_f32"},
		{"{op: attention, dtype: f32}", "tile_f32 online_f32 reweigh_f32 sddmm_dot_f32 spmm_sum_f32", "sddmm_rectify_f32"},
		{"{op: gat, dtype: f32}", "sddmm_rectify_f32 reweigh_f32 spmm_sum_f32", "online_f32"},
		{"{op: spmm, dtype: f32, target: cuda}", "", "spmm_sum_f32"},
	} {
		variants := variantsOf(t, c.entry)
		for name := range strings.FieldsSeq(c.has) {
			if variants[name] == nil {
				t.Errorf("%s lacks %s", c.entry, name)
			}
		}
		for name := range strings.FieldsSeq(c.lacks) {
			if variants[name] != nil {
				t.Errorf("%s brings %s", c.entry, name)
			}
		}
	}
}

func TestEveryTargetGetsTheWorkDone(t *testing.T) {
	const entry = "{op: [spmm, sparse-softmax, attention], dtype: [f32, half], dim: [1, 16], tune: {prefetch: 3}, target: %s}"
	wide := variantsOf(t, fmt.Sprintf(entry, "avx512"))
	for name := range variantsOf(t, fmt.Sprintf(entry, "avx2")) {
		switch own, fallen := wide[name+"_avx512"], wide[name]; {
		case (own == nil) == (fallen == nil):
			t.Errorf("%s is for both targets, or for neither", name)
		case own != nil && own.Geometry.VectorBytes != 64:
			t.Errorf("%s has the geometry %+v", own.Name(), own.Geometry)
		case fallen != nil && (!fallen.Incidental || fallen.Prefetch == 3 || fallen.Geometry != abi.Geometry{}):
			t.Errorf("%s took what was meant for AVX-512: %+v", fallen.Name(), fallen)
		}
	}
}

func TestRareSoftmaxFormsShareAKernel(t *testing.T) {
	variants := variantsOf(t, "{op: softmax, dtype: [f32, f16], dim: [any, 40], pattern: [dense, keep]}",
		"{op: softmax, dtype: f64, pattern: keep, tune: {unroll: 2}}")
	for name, want := range map[string]string{
		"softmax_log_keep_f32": "softmax_log_keep_bias_stats_f32", "softmax_inner_bias_f32": "softmax_inner_keep_bias_stats_f32",
		"softmax_grad_stats_f32": "softmax_grad_keep_stats_f32", "softmax_keep_bias_stats_f32": "",
		"softmax_inner_log_f32": "", "softmax_keep_f32": "", "softmax_log_keep_f32_d40": "", "softmax_log_keep_f16": "", "softmax_log_keep_f64": "",
	} {
		if got := variants[name].General; got != variants[want] {
			t.Errorf("%s calls %+v, want %q", name, got, want)
		}
	}
}

func TestTheLimitIsForEachTarget(t *testing.T) {
	if variants := variantsOf(t, "{op: spmm, dtype: f32, dim: "+dimsUpTo(2000)+"}"); len(variants) < 10000 {
		t.Errorf("there are %d variants", len(variants))
	}
}

func TestTheLargestSpecsOfTheFirstReleaseFit(t *testing.T) {
	for entry, dims := range map[string]int{"attention, dtype: f32": 2040, "gat, dtype: f32": 2041, "attention, dtype: [f16, bf16]": 1020} {
		if _, err := planOf(t, "{op: "+entry+", dim: "+dimsUpTo(dims)+"}"); err != nil {
			t.Errorf("%s: %v", entry, err)
		}
	}
}

func dimsUpTo(last int) string {
	dims := make([]string, last)
	for i := range dims {
		dims[i] = fmt.Sprint(i + 1)
	}
	return "[" + strings.Join(dims, ",") + "]"
}

func TestBuiltinPlan(t *testing.T) {
	model, err := spec.Load("../../../../specs")
	if err != nil {
		t.Fatal(err)
	}
	describe := func() (lines []string) {
		p, err := plan.New(model)
		if err != nil {
			t.Fatal(err)
		}
		widths := map[abi.Key][]int{}
		for _, v := range p.Variants {
			widths[v.Key] = append(widths[v.Key], v.Dim)
			lines = append(lines, fmt.Sprint(v.Name(), v.Key, v.Tuning))
		}
		for _, v := range p.Variants {
			if !slices.Contains(widths[v.Key], 0) && !v.Has(abi.Heads|abi.Braided) { // those are shortcuts past the plain kernel
				t.Errorf("%s has no any-width kernel beside it", v.Name())
			}
			if v.Key.In != v.In.ABI() || v.Key.Out != v.Out.ABI() || v.Args() == nil || v.Unroll < 1 || v.Tile < 1 {
				t.Errorf("%s is incomplete: %+v", v.Name(), v)
			}
		}
		return lines
	}
	forward := describe()
	slices.Reverse(model.Entries)
	if len(forward) == 0 || !slices.Equal(forward, describe()) {
		t.Error("the plan is empty, or depends on the order of the entries")
	}
}

func TestExplicitTuningWins(t *testing.T) {
	const plain = "{op: spmm, dtype: f32, dim: [24, any]}"
	chosen := variantsOf(t, plain)
	entries := []string{plain, "{op: spmm, dtype: f32, dim: 24, tune: {prefetch: 0}}", "{op: spmm, dtype: f32, dim: 24, tune: {unroll: 7, prefetch: 0}}"}
	for range 2 {
		got := variantsOf(t, entries...)
		want := chosen["spmm_sum_f32_d24"].Tuning
		want.Unroll, want.Prefetch = 7, 0
		if tuning := got["spmm_sum_f32_d24"].Tuning; tuning != want {
			t.Errorf("the tuning is %+v, want %+v", tuning, want)
		}
		for _, name := range []string{"spmm_sum_f32", "sddmm_dot_f32_d24"} {
			if got[name].Tuning != chosen[name].Tuning {
				t.Errorf("%s took the tuning of another kernel", name)
			}
		}
		slices.Reverse(entries)
	}
}

func TestFaults(t *testing.T) {
	wide := "target: avx2, dim: " + dimsUpTo(2048) + "}"
	for want, entries := range map[string][]string{
		"gets unroll 3 here, but 2 at":          {"{op: spmm, dtype: f32, tune: {unroll: 2}}", "{op: spmm, dtype: f32, tune: {unroll: 3}}"},
		"rename the dtype log_bf16, defined at": {"{op: softmax, dtype: log_bf16}", "{op: softmax, dtype: bf16}"},
		"rename the dtype log_bf16":             {"{op: softmax, dtype: bf16}", "{op: softmax, dtype: log_bf16}"},
		"more than 8192 variants":               {"{op: spmm, dtype: f32, " + wide, "{op: spmm, dtype: f64, " + wide},
	} {
		_, err := planOf(t, entries...)
		faults, _ := errors.AsType[spec.Errors](err)
		if len(faults) == 0 || faults[0].Line != 3 || !strings.Contains(faults[0].Message, want) {
			t.Errorf("got %v, want %q on line 3", err, want)
		}
	}
}

func TestAMaskedEntryDisplacesNoOtherKernel(t *testing.T) {
	for name, v := range variantsOf(t, "{op: [softmax, sparse-softmax, spmm, sddmm, attention], dtype: f32, pattern: [causal, dilated], dim: [8, 64]}") {
		if v.Incidental == v.Has(abi.Spanned) && !v.Has(abi.Bias) {
			t.Errorf("%s: incidental is %v", name, v.Incidental)
		}
	}
}
