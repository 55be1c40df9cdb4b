package launch

import (
	"slices"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/op"
)

const (
	widestTiled = 2 * tileSize
	// A tile has to hold this many edges on average.
	leastTileEdges = tileSize * tileSize / 8
	// A strip adds its tiles one after another. Longer sums go edge by edge, where they are blocked twice.
	mostTiles = 16384
)

func (j *job) variantsOf(kind abi.Op) []*abi.Variant {
	return abi.Candidates(abi.Key{Op: kind, Target: abi.CUDA, In: j.dtype, Out: j.dtype})
}

// suitsTiles reports whether the forward pass goes in tiles, unless another variant is named.
func (j *job) suitsTiles(a *attentionArgs) bool {
	if j.Kind != op.Attention || j.Has(op.W) || j.Dropout != 0 || len(j.variantsOf(abi.OpTiledAttention)) == 0 ||
		min(a.keyWidth, a.valueWidth) == 0 || max(a.keyWidth, a.valueWidth) > widestTiled || len(j.Pattern.Bands().All) == 0 {
		return false
	}
	return int64(j.Pattern.Edges) >= leastTileEdges*j.tiling(j.Pattern).tiles
}

// takesTiles reports whether a call that suits tiles runs in them.
func (j *job) takesTiles(a *attentionArgs) bool {
	if j.With(op.OptVariant) && !slices.ContainsFunc(slices.Concat(j.variantsOf(abi.OpTiledAttention), j.variantsOf(abi.OpTiledAttentionGrad)), j.named) {
		return false
	}
	return !j.Backward || !j.Has(op.DW) && (!j.Has(op.DY) && !j.Has(op.DV) || j.tiling(j.Pattern.T()).longest*a.group <= mostTiles)
}

func (j *job) tiledAttention(a *attentionArgs) {
	args := tiledAttentionArgs{
		rowKeys: a.q, colKeys: a.k, slopes: a.slopes, stats: a.stats, repeats: int64(j.Repeat),
		dstHeads: a.heads, group: a.group, keyWidth: a.keyWidth, valueWidth: a.valueWidth, packed: a.packed, scale: a.scale,
	}
	rows := j.tiling(j.Pattern)
	if !j.Backward {
		args.dst, args.summed, args.dstWidth = a.out, a.v, a.valueWidth
		j.sweep(j.kernel(abi.Key{Op: abi.OpTiledAttention}, anyWidth), args, rows)
		return
	}
	if !j.Has(op.Stats) {
		args.stats = j.perQuery(2)
		j.sweep(j.kernel(abi.Key{Op: abi.OpTiledAttention}, anyWidth), args, rows)
	}

	k := j.kernel(abi.Key{Op: abi.OpTiledAttentionGrad}, anyWidth)
	args.pass, args.delta, args.rowValues, args.colValues, args.beta = passDelta, j.perQuery(1), a.g, a.out, a.beta
	j.sweep(k, args, rows)
	if j.Has(op.DX) {
		args.pass, args.dst, args.colValues, args.summed, args.dstWidth = passQueries, j.rows(op.DX), a.v, a.k, a.keyWidth
		j.sweep(k, args, rows)
	}
	args.rowKeys, args.colKeys, args.rowValues, args.colValues = a.k, a.q, a.v, a.g
	args.dstHeads, _ = j.sizes(op.V)
	if j.Has(op.DY) {
		args.pass, args.dst, args.summed, args.dstWidth = passKeys, j.rows(op.DY), a.q, a.keyWidth
		j.sweep(k, args, j.tiling(j.Pattern.T()))
	}
	if j.Has(op.DV) {
		args.pass, args.dst, args.summed, args.dstWidth = passValues, j.rows(op.DV), a.g, a.valueWidth
		j.sweep(k, args, j.tiling(j.Pattern.T()))
	}
}

// sweep launches a block for each head of each strip.
func (j *job) sweep(k *abi.CUDAKernel, args tiledAttentionArgs, t tiling) {
	args.strips, args.runs, args.masks, args.count, args.cols = t.strips, t.runs, t.masks, t.count, t.cols
	launch(j, k, args, int(args.count*args.repeats*args.dstHeads)*blockOf(k), blockOf(k))
}
