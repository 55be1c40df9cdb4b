package kerneltest

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kgen/kgen/runtime/abi"
)

var registeredCalls atomic.Int64

func init() {
	v := afterSpMM(func(*abi.SpMM, func(int) *float32) { registeredCalls.Add(1) })
	v.Name, v.Baseline = "example.com/mine.spmm", true
	wrong := afterSpMM(func(*abi.SpMM, func(int) *float32) { panic("this kernel has another prefix") })
	wrong.Name, wrong.Baseline = "example.com/other.spmm", true
	abi.Register(*v, *wrong)
}

func TestCheckRunsTheVariantsUnderItsPrefix(t *testing.T) {
	before := registeredCalls.Load()
	t.Run("mine", func(t *testing.T) { Check(t, "example.com/mine.") })
	if registeredCalls.Load() == before {
		t.Error("the kernel did not run")
	}
}

func BenchmarkKernels(b *testing.B) { Benchmark(b, "example.com/mine.") }

func TestBenchmarkNamesHaveOneKeyInEachPart(t *testing.T) {
	v := &abi.Variant{Name: "example.com/mine.fast", Key: abi.Key{Op: abi.OpSpMM, Reduce: abi.Max, Form: abi.Arg, In: abi.F32, Out: abi.F32}}
	if got, want := benchmarkName(v, 64), "op=spmm_max_arg/dtype=f32/dim=64/impl=mine.fast"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestCheckDtype(t *testing.T) {
	for _, d := range narrowDtypes {
		CheckDtype(t, d)
	}
	for says, d := range map[string]abi.Dtype{"32 bits": abi.F32, "code": {Exponent: 8, Mantissa: 7, Bias: 100}} {
		if err := verifyDtype(d); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%v: got %v, want an error that says %q", d, err, says)
		}
	}
}
