package kerneltest

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/cases"
)

// Benchmark times every registered CPU variant whose name starts with prefix, on a
// block of typical work that fits in the near caches. Variants that do the same
// work get the same block, and names that differ in impl alone:
//
//	BenchmarkKernels/op=spmm/dtype=f32/dim=64/impl=mine.spmm64
//
// so that benchstat -col /impl puts them side by side.
func Benchmark(b *testing.B, prefix string) {
	b.Helper()
	for _, v := range registered(b, prefix) {
		c, dim := cases.Realistic(v)
		b.Run(benchmarkName(v, dim), func(b *testing.B) {
			if err := runnable(v); err != nil {
				b.Skip(err)
			}
			var memory arena
			defer func() {
				if err := memory.free(); err != nil {
					b.Error(err)
				}
			}()
			// Operands that all start on a page would compete for the same cache sets.
			at, err := memory.place(c, staggered)
			if err != nil {
				b.Fatal(err)
			}
			_, call := c.Bind(v.Kernel, at)
			for b.Loop() {
				call()
			}
		})
	}
}

func benchmarkName(v *abi.Variant, dim int) string {
	op := []string{v.Op.String()}
	if v.Reduce != abi.Sum {
		op = append(op, v.Reduce.String())
	}
	if v.Combine != abi.Dot {
		op = append(op, v.Combine.String())
	}
	op = append(op, strings.Fields(v.Form.String())...)
	dtype := v.In.String()
	if v.Out != v.In {
		dtype += "_to_" + v.Out.String()
	}
	return fmt.Sprintf("op=%s/dtype=%s/dim=%d/impl=%s", strings.Join(op, "_"), dtype, dim, path.Base(v.Name))
}
