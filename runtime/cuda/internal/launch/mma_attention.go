package launch

import (
	"fmt"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/dispatch"
	"github.com/kgen/kgen/runtime/internal/ints"
	"github.com/kgen/kgen/runtime/internal/op"
)

const (
	// fragmentSize is the rows and the columns of a factor that tensor cores take at once.
	fragmentSize = 16
	// leastMMAEdges is leastTileEdges on tensor cores.
	leastMMAEdges = tileSize * tileSize / 16
	// Forward splits the keys until there are enoughBlocks for any GPU, but leaves each split leastSplitTiles.
	enoughBlocks    = 512
	leastSplitTiles = 4
	// widestSums is how much of dk and dv fits the registers at once.
	widestSums = 192
)

func (j *job) takesTensorCores(a *attentionArgs) bool {
	cores := j.inTiles(a, abi.OpMMAAttention, abi.OpMMAAttentionGrad)
	if major, _ := j.launcher.context.Capability(); major < 8 || cores == nil {
		return false
	}
	if plain := j.inTiles(a, abi.OpTiledAttention, abi.OpTiledAttentionGrad); plain != nil && plain[0].Priority > cores[0].Priority {
		return false // a package that has only plain tiles keeps them
	}
	for _, role := range [...]op.Operand{op.X, op.Y, op.V, op.G} {
		if j.call.Has(role) && j.call.Views[role].Type != j.dtype {
			return false
		}
	}
	least := int64(leastMMAEdges)
	fold, rows := j.foldOf(a)
	if fold > 1 { // the keys are then read once for all those heads, which pays in tiles that are half full
		least = min(least, max(rows, 1)*tileSize/2)
	}
	if !j.fillsTiles(j.call.Pattern, abi.OpMMAAttention, least) {
		return false
	}
	if j.call.Backward {
		return j.longestSum(a, abi.OpMMAAttention) <= mostUnblockedTiles
	}
	return j.splitTiles(a.heads/fold) <= mostUnblockedTiles
}

// foldOf returns how many heads that share their keys fit in a block of forward as rows, and the most rows that a block has of each.
func (j *job) foldOf(a *attentionArgs) (fold, rows int64) {
	if j.call.Backward || a.group <= 1 {
		return 1, tileSize
	}
	for i := range j.call.Pattern.Parts {
		own, _ := j.call.Pattern.Parts[i].Size()
		rows = max(rows, int64(own))
	}
	if !j.call.Pattern.Covered() {
		rows = int64(j.call.Pattern.Rows)
	}
	for fold = min(a.group, tileSize/max(rows, 1)); fold > 1 && a.group%fold != 0; {
		fold--
	}
	return max(fold, 1), rows
}

// splitTiles returns the most tiles that one block of threads takes in forward.
func (j *job) splitTiles(heads int64) int64 {
	t := j.tiling(j.call.Pattern, abi.OpMMAAttention)
	splits := max(1, enoughBlocks/max(1, t.count*int64(j.call.Repeat)*heads))
	return max(ints.CeilDiv(t.longest, splits), leastSplitTiles)
}

// tensorCores is the way through tiles that multiplies on them. Its gradient measures in one pass, and needs no out.
type tensorCores struct {
	*job
	args mmaAttentionArgs // for the rows of the call's pattern
	k    *abi.CUDAKernel
}

func (j *job) onTensorCores(a *attentionArgs) *tensorCores {
	p := j.call.Pattern
	args := mmaAttentionArgs{
		q: a.q, k: a.k, v: a.v, g: a.g, bias: a.bias, slopes: a.slopes, sinks: a.sinks, scoring: a.scoring,
		repeats: int64(j.call.Repeat), samples: int64(p.Samples() * j.call.Repeat), rows: int64(p.Rows), cols: int64(p.Cols), edges: int64(p.Edges),
		heads: a.heads, group: a.group, dstHeads: a.heads, dstRepeats: int64(j.call.Repeat), keyWidth: a.keyWidth, valueWidth: a.valueWidth, packed: a.packed,
		splits: 1, splitTiles: mostUnblockedTiles, seed: a.seed, dropBelow: a.dropBelow, scale: a.scale, boost: a.boost,
	}
	args.fold, _ = j.foldOf(a)
	if args.through(j.tiling(p, abi.OpMMAAttention)); j.call.Has(op.W) || a.dropBelow != 0 {
		args.spanRows, args.spans = j.mask(p)
		args.numbers, args.numbered = j.numbers(p), 1
	}
	return &tensorCores{job: j, args: args}
}

func (a *mmaAttentionArgs) through(t tiling) {
	a.blocks, a.runs, a.masks, a.corners, a.ruling, a.count = t.blocks, t.runs, t.masks, t.corners, t.ruling, t.count
}

func (w *tensorCores) forward() {
	w.k = w.kernel(w.tiledKey(abi.OpMMAAttention), dispatch.AnyWidth)
	args := &w.args
	args.dst, args.stats, args.dstHeads = w.rows(op.Out), w.rows(op.Stats), args.heads/args.fold
	args.splitTiles = w.splitTiles(args.dstHeads)
	if args.splits = ints.CeilDiv(w.tiling(w.call.Pattern, abi.OpMMAAttention).longest, args.splitTiles); args.splits > 1 {
		args.partial = rowsOf(w.temporary(abi.F32, int(args.samples), int(args.rows*args.splits), int(args.heads), int(padded(args.valueWidth))))
		args.partialStats = rowsOf(w.temporary(abi.F32, int(args.samples), int(args.rows*args.splits), int(args.heads), 2))
	}
	if w.launch(args, w.threads(args)); args.splits > 1 {
		args.phase = phaseMerge
		w.launch(args, int(args.samples*args.rows*args.heads*warp))
	}
	if args.fold > 1 || args.splits > 1 {
		w.selector.Remark(fmt.Sprintf("heads in a tile: %d; splits of the keys: %d", args.fold, args.splits))
	}
}

func (w *tensorCores) Measure(m op.Measurement) {
	w.k, w.args.queries = w.kernel(w.tiledKey(abi.OpMMAAttentionGrad), dispatch.AnyWidth), rowsOf(w.perQuery(4))
	args := w.args
	if args.pass, args.sinkTerms = passDelta, w.sinkTerms(m); m.Out == op.None { // the stats alone
		args.v, args.g = tensor{}, tensor{}
	}
	w.launch(&args, w.threads(&args))
}

func (w *tensorCores) Sweep(s op.Sweep) {
	if args := w.args; s.Tables {
		w.tableTerms(&args.scoring, w.threads(&args), func(p pass, threads int) {
			args.pass = p
			w.launch(&args, threads)
		})
	}
	if args, dst := w.args, &w.call.Views[s.Bias]; s.Bias != op.None {
		sums := w.zeros(abi.F32, dst.Sizes()...)
		args.pass, args.dst, args.dstRepeats, args.dstHeads = passBias, rowsOf(sums), int64(dst.Shape[0]), w.heads(s.Bias)
		w.launch(&args, w.threads(&args))
		w.sum(dst, sums, 1, 0, s.Beta)
	}
	passes := [][2]op.Operand{s.Results}
	if padded(w.args.keyWidth)+padded(w.args.valueWidth) > widestSums {
		passes = [][2]op.Operand{{0: s.Results[0]}, {1: s.Results[1]}}
	}
	for _, results := range passes {
		args := w.args
		args.pass, args.dst, args.dv, args.dstHeads, args.beta = passQueries, w.rows(results[0]), w.rows(results[1]), w.heads(s.Own[0]), s.Beta
		if args.through(w.tiling(s.Pattern, abi.OpMMAAttention)); s.ByColumn {
			args.pass = passKeys
		}
		if results[0] == op.None { // dv needs no g·v
			args.v = tensor{}
		}
		if results != [2]op.Operand{} {
			w.launch(&args, w.threads(&args))
		}
	}
}

// threads returns a block for each split of each head of each block of rows.
func (w *tensorCores) threads(args *mmaAttentionArgs) int {
	return int(args.count*args.dstRepeats*args.dstHeads*args.splits) * blockOf(w.k)
}

// launch gives the kernel the widths of its panels, and shared memory for them.
func (w *tensorCores) launch(args *mmaAttentionArgs, threads int) {
	const rows, padding, size = 2 * tileSize, 8, 2
	key, value := padded(args.keyWidth), padded(args.valueWidth)
	addStep(w.job, *args, step{
		kernel: w.k, threads: threads, block: blockOf(w.k), shared: int(rows * (key + padding + value + padding) * size),
		options: []string{fmt.Sprint("-DKGEN_KEY_WIDTH=", key), fmt.Sprint("-DKGEN_VALUE_WIDTH=", value)},
	})
}

func padded(width int64) int64 { return ints.RoundUp(width, fragmentSize) }
