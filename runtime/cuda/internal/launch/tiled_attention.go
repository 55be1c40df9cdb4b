package launch

import (
	"slices"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/dispatch"
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/sparse"
)

const (
	widestTiled = 2 * tileSize
	// leastTileEdges is what plain tiles must hold on average, to be faster than going edge by edge.
	leastTileEdges = tileSize * tileSize / 8
	// mostUnblockedTiles bounds a row where its tiles are added in one running sum: on tensor cores, and in the first release's kernels.
	mostUnblockedTiles = 16384
)

// tiledKey prefers a kernel that holds the pattern's rule.
func (j *job) tiledKey(kind abi.Op) abi.Key {
	if key, ruled := j.ruledKey(kind); ruled {
		return key
	}
	return j.scoreKey(kind)
}

// inTiles returns the variants of a way through tiles that the call would run, the forward one first, or nil if it cannot go that way.
// No pass of it may then go another way, and so round its scores otherwise.
func (j *job) inTiles(a *attentionArgs, forward, backward abi.Op) []*abi.Variant {
	if j.call.Kind != op.Attention || j.stored.Size() != 0 || !j.selector.Allows(forward, backward) ||
		min(a.keyWidth, a.valueWidth) == 0 || max(a.keyWidth, a.valueWidth) > widestTiled {
		return nil
	}
	variants := []*abi.Variant{j.variant(j.tiledKey(forward), dispatch.AnyWidth)}
	if j.call.Backward {
		variants = append(variants, j.variant(j.tiledKey(backward), dispatch.AnyWidth))
	}
	if slices.Contains(variants, nil) {
		return nil
	}
	return variants
}

// longestSum returns the most tiles that a block of the call adds up.
func (j *job) longestSum(a *attentionArgs, kind abi.Op) int64 {
	longest := j.tiling(j.call.Pattern, kind).longest
	if j.call.SweepsColumns() {
		longest = max(longest, j.tiling(j.call.Pattern.T(), kind).longest*a.group)
	}
	return longest
}

func (j *job) takesPlainTiles(a *attentionArgs) bool {
	variants := j.inTiles(a, abi.OpTiledAttention, abi.OpTiledAttentionGrad)
	if variants == nil || j.call.Has(op.W) || j.call.Dropout != 0 || !j.fillsTiles(j.call.Pattern, abi.OpTiledAttention, leastTileEdges) {
		return false
	}
	return j.longestSum(a, abi.OpTiledAttention) <= mostUnblockedTiles || !slices.ContainsFunc(variants, func(v *abi.Variant) bool {
		k, _ := v.Kernel.(*abi.CUDAKernel)
		return k != nil && k.ArgumentBytes == 0
	})
}

// plainTiles is the way through tiles without tensor cores. Its kernel has one result at a time.
type plainTiles struct {
	*job
	operands attentionArgs
	grad     *abi.CUDAKernel
}

// over returns the arguments of a pass by the rows of a pattern, which have some heads, and its threads:
// a block for each head of each block of rows.
func (w *plainTiles) over(p *sparse.Pattern, heads int64, k *abi.CUDAKernel) (args tiledAttentionArgs, threads int) {
	a, t := &w.operands, w.tiling(p, abi.OpTiledAttention)
	return tiledAttentionArgs{
		rowKeys: a.q, colKeys: a.k, slopes: a.slopes, stats: a.stats, delta: a.delta, sinks: a.sinks, scoring: a.scoring, repeats: int64(w.call.Repeat),
		dstHeads: heads, group: a.group, keyWidth: a.keyWidth, valueWidth: a.valueWidth, packed: a.packed, scale: a.scale,
		blocks: t.blocks, runs: t.runs, masks: t.masks, corners: t.corners, ruling: t.ruling, count: t.count, cols: t.cols,
	}, int(t.count*heads) * w.call.Repeat * blockOf(k)
}

func (w *plainTiles) forward() { w.attend(w.operands.out, w.operands.valueWidth) }

func (w *plainTiles) attend(dst tensor, width int64) {
	k := w.kernel(w.tiledKey(abi.OpTiledAttention), dispatch.AnyWidth)
	args, threads := w.over(w.call.Pattern, w.operands.heads, k)
	args.dst, args.summed, args.dstWidth = dst, w.operands.v, width
	launch(w.job, k, args, threads)
}

func (w *plainTiles) Measure(m op.Measurement) {
	a := &w.operands
	w.attend(w.roomToMeasure(a, m))
	w.selector.Demote()
	w.grad = w.kernel(w.tiledKey(abi.OpTiledAttentionGrad), dispatch.AnyWidth)
	if args, threads := w.over(w.call.Pattern, a.heads, w.grad); m.Out != op.None {
		args.pass, args.rowValues, args.colValues, args.sinkTerms = passDelta, a.g, a.out, w.sinkTerms(m)
		launch(w.job, w.grad, args, threads)
	}
}

func (w *plainTiles) Sweep(s op.Sweep) {
	if a := &w.operands; s.Tables {
		args, threads := w.over(w.call.Pattern, a.heads, w.grad)
		args.rowValues, args.colValues = a.g, a.v
		w.tableTerms(&args.scoring, threads, func(p pass, threads int) {
			args.pass = p
			launch(w.job, w.grad, args, threads)
		})
	}
	args, threads := w.over(s.Pattern, w.heads(s.Own[0]), w.grad)
	args.rowKeys, args.colKeys, args.rowValues, args.colValues = w.rows(s.Own[0]), w.rows(s.Other[0]), w.rows(s.Own[1]), w.rows(s.Other[1])
	for i, result := range s.Results {
		if result != op.None {
			args.pass = map[op.Operand]pass{op.DX: passQueries, op.DY: passKeys, op.DV: passValues}[result]
			args.dst, args.summed, args.dstWidth, args.beta = w.rows(result), w.rows(s.Other[i]), int64(w.call.Views[result].Shape[3]), s.Beta
			launch(w.job, w.grad, args, threads)
		}
	}
}
