package cpu

import (
	"sync/atomic"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/sparse"
)

// A queryGradient lets the backward sweep by columns give dq too, which saves the sweep by rows
// with two of its three products. Many bands add to one row of dq. They go in phases within which no two
// share a row, so the order of that sum is fixed.
type queryGradient struct {
	sums array // of the compute type, if the sweep is to give dq
	// spoiled says that a hole may have met a NaN. The sweep by rows must then give dq after all.
	spoiled atomic.Bool
}

// leastPhaseTasks keeps many workers busy. It cannot depend on their number, as the bits would too.
const leastPhaseTasks = 24

// openQueryGradient decides whether the sweep by columns gives dq, and if so starts its sums.
func (a *attender[C]) openQueryGradient() {
	dq := a.array(op.DX)
	if dq.empty() || a.Has(op.DW) || !a.Has(op.DY) && !a.Has(op.DV) || a.k.empty() || !a.tiles() {
		return
	}
	if dq.data == a.Views[op.DY].Data || dq.data == a.Views[op.DV].Data { // they accumulate into one array
		return
	}
	bands := a.Pattern.T().Bands()
	if len(bands.Phases) == 0 || a.Repeat*a.k.size[heads]*len(bands.All) < leastPhaseTasks*len(bands.Phases) {
		return
	}
	start := a.everywhere(zero, dq.size)
	if a.dq.sums = dq; a.With(op.OptAccumulate) || !dq.adjacent(a.compute) {
		a.dq.sums = a.scratchArray(a.compute, dq.size)
	}
	if a.With(op.OptAccumulate) {
		start = dq
	}
	a.copyArray(&a.dq.sums, &start)
}

// closeQueryGradient reports whether the sweep by columns has given dq.
func (a *attender[C]) closeQueryGradient() bool {
	dq, sums := a.array(op.DX), a.dq.sums
	if a.dq.sums = (array{}); !sums.present() || a.dq.spoiled.Load() {
		return false
	}
	if sums.data != dq.data {
		a.copyArray(&dq, &sums)
	}
	return true
}

// sumsQueries reports whether the task adds to dq. A second, careful round would add it again.
func (t *bandTask[C]) sumsQueries() bool { return t.dq.sums.present() && !t.careful }

// sumQueries computes dq[step] += scale·Σ grads[step][lane]·k[lane], in the chunk's scratch.
func (t *tile[C]) sumQueries() {
	size, columns := t.compute.Size(), t.q.size[width]
	t.w.tile = abi.Tile{
		Rows: padded(t.steps), Depth: t.strip.rows, Width: columns, Alpha: t.Scale, Beta: 1,
		Dst: abi.Matrix{Data: pointer(t.queries[t.skip*columns:]), Stride: columns * size},
		A:   abi.Grid{Data: pointer(t.grads), Stride: abi.Lanes * size, Step: size}, B: t.strip.keys.matrix(),
	}
	// The steps that pad the tile fall on later queries of the chunk, and must add 0 to them.
	clear(t.grads[t.steps*abi.Lanes : padded(t.steps)*abi.Lanes])
	t.multiply()
}

// addQueries adds a chunk's share to dq.
func (t *bandTask[C]) addQueries(chunk *sparse.Chunk) {
	count, columns := int(chunk.Count), t.q.size[width]
	sums := t.queries[:count*columns]
	if !finite(t.w, sums) {
		t.dq.spoiled.Store(true)
	}
	t.w.transfer(t.dq.sums.plane(t.sample, t.Part.Left+int(chunk.From), t.head, 0), packedPlane(pointer(sums), t.compute, columns), count, columns, true)
}
