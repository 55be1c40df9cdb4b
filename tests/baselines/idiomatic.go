package baselines

import (
	"math"

	"github.com/kgen/kgen/runtime/abi"
)

// The loops that a careful Go programmer writes: over slices, in the order of the
// memory, with no allocation and no bounds check in an inner loop.

func softmaxGo(a *abi.Softmax) {
	scale := float32(a.Scale)
	for _, row := range a.Rows {
		if row.Count == 0 {
			continue
		}
		x, dst := entries(a.X, row, 0, int(row.Count)), entries(a.Dst, row, 0, int(row.Count))
		top := float32(-math.MaxFloat32) // so that a row of -Inf gives 0, not NaN
		for _, value := range x {
			if score := scale * value; score > top {
				top = score
			}
		}
		sum := 0.0
		for i, value := range x {
			e := math.Exp(float64(float32(scale*value) - top))
			dst[i], sum = float32(e), sum+e
		}
		inverse := float32(1 / max(sum, 1))
		for i := range dst {
			dst[i] *= inverse
		}
	}
}

func softmaxHeadsGo(a *abi.Softmax) {
	const together = 16
	var tops [together]float32
	var sums [together]float64
	for head := 0; head < a.Width; head += together {
		heads := min(together, a.Width-head)
		for _, row := range a.Rows {
			softmaxOfHeads(a, row, head, tops[:heads], sums[:heads])
		}
	}
}

func softmaxOfHeads(a *abi.Softmax, row abi.Row, first int, tops []float32, sums []float64) {
	scale, end := float32(a.Scale), first+len(tops)
	for h := range tops {
		tops[h], sums[h] = -math.MaxFloat32, 0
	}
	for j := range int(row.Count) {
		for h, value := range entries(a.X, row, j, end)[first:] {
			if score := scale * value; score > tops[h] {
				tops[h] = score
			}
		}
	}
	for j := range int(row.Count) {
		dst := entries(a.Dst, row, j, end)[first:]
		for h, value := range entries(a.X, row, j, end)[first:] {
			e := math.Exp(float64(float32(scale*value) - tops[h]))
			dst[h], sums[h] = float32(e), sums[h]+e
		}
	}
	inverses := tops
	for h, sum := range sums {
		inverses[h] = float32(1 / max(sum, 1))
	}
	for j := range int(row.Count) {
		dst := entries(a.Dst, row, j, end)[first:]
		for h := range dst {
			dst[h] *= inverses[h]
		}
	}
}

func spmmGo(a *abi.SpMM) {
	alpha, beta, cols := float32(a.Alpha), float32(a.Beta), a.Col
	for _, row := range a.Rows {
		dst := rowOf(a.Dst, row.Index, a.Width)
		if beta == 0 {
			clear(dst)
		} else {
			for i := range dst {
				dst[i] *= beta
			}
		}
		for j, col := range cols[:row.Count] {
			weight := alpha * rowOf(a.W, row.First+int32(j), 1)[0]
			for i, value := range rowOf(a.X, col, len(dst)) {
				dst[i] += weight * value
			}
		}
		cols = cols[row.Count:]
	}
}

func sddmmGo(a *abi.SDDMM) {
	alpha, beta, dst := float32(a.Alpha), float32(a.Beta), rowOf(a.Dst, 0, len(a.Row))
	for e, row := range a.Row {
		x, y := rowOf(a.X, row, a.Width), rowOf(a.Y, a.Col[e], a.Width)
		var dot float32
		for i, value := range x {
			dot += value * y[i]
		}
		if beta == 0 {
			dst[e] = alpha * dot
		} else {
			dst[e] = alpha*dot + beta*dst[e]
		}
	}
}
