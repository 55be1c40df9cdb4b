// Package faulty registers a masked softmax that is right, and copies of it with a fault in each.
package faulty

import (
	"math"
	"os"
	"slices"
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
)

func init() {
	key := abi.Key{Op: abi.OpSoftmax, Form: abi.Keep, In: abi.F32, Out: abi.F32}
	for _, fault := range []string{"right", "tail", "overread", "leak", "crash", "exit", "large"} {
		abi.Register(abi.Variant{Name: "faulty." + fault, Key: key, Baseline: true, Kernel: func(a *abi.Softmax) { softmax(a, fault) }})
	}
}

func entries[T any](g abi.Grid, row abi.Row) []T {
	return unsafe.Slice((*T)(unsafe.Add(g.Data, int(row.Index)*g.Stride+int(row.First)*g.Step)), row.Count)
}

var sink float32

func softmax(a *abi.Softmax, fault string) {
	switch {
	case fault == "crash":
		go panic("planted") // where no recover can reach it
		select {}
	case fault == "exit":
		os.Exit(3)
	case fault == "large" && len(a.Rows) > 100:
		return
	}
	for _, row := range a.Rows {
		if row.Count == 0 {
			continue
		}
		x, keep, dst := entries[float32](a.X, row), entries[bool](a.Keep, row), entries[float32](a.Dst, row)
		if fault == "overread" {
			sink = unsafe.Slice(&x[0], len(x)+1)[len(x)]
		}
		scores := make([]float64, len(x))
		for j := range x {
			if scores[j] = float64(float32(a.Scale) * x[j]); !keep[j] && fault == "leak" {
				scores[j] += math.Inf(-1)
			} else if !keep[j] {
				scores[j] = math.Inf(-1)
			}
		}
		top, sum := max(slices.Max(scores), -math.MaxFloat32), 0.0
		for _, score := range scores {
			sum += math.Exp(score - top)
		}
		for j, score := range scores {
			switch {
			case fault == "tail" && len(x) > 8 && j >= len(x)&^7:
			case !keep[j] && score == score:
				dst[j] = 0
			default:
				dst[j] = float32(math.Exp(score-top) / max(sum, 1))
			}
		}
	}
}
