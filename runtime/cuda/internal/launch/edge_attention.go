package launch

import (
	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/dispatch"
	"github.com/kgen/kgen/runtime/internal/ints"
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/view"
)

// edgeWalks is the way that takes every call: a team of threads walks the edges of a row.
type edgeWalks struct {
	*job
	args           attentionArgs
	byRows         schedule
	kind, gradKind abi.Op
	grad           *abi.CUDAKernel
}

func (j *job) byEdges(args attentionArgs) *edgeWalks {
	if view.Narrow(j.dtype) && j.mixCache() {
		args = j.attentionOperands()
	}
	w := &edgeWalks{job: j, args: args, byRows: j.balanced(j.call.Pattern, args.heads), kind: abi.OpAttention, gradKind: abi.OpAttentionGrad}
	if w.args.indices = w.byRows.indices; j.call.Kind == op.GAT {
		w.kind, w.gradKind = abi.OpGAT, abi.OpGATGrad
	}
	return w
}

func (w *edgeWalks) kernelOf(kind abi.Op, width int) *abi.CUDAKernel {
	return w.kernel(w.gathering(w.scoreKey(kind), w.args.v), width)
}

func (w *edgeWalks) forward() {
	args, width := w.args, int(w.args.valueWidth)
	if w.call.Kind == op.Attention && args.keyWidth != args.valueWidth {
		width = dispatch.AnyWidth
	}
	args.dst = args.out
	w.sumRows(w.kernelOf(w.kind, width), args, w.byRows, args.valueWidth, 2)
}

func (w *edgeWalks) Measure(m op.Measurement) {
	dst, width := w.roomToMeasure(&w.args, m)
	args := w.args
	args.dst, args.valueWidth = dst, width
	w.sumRows(w.kernelOf(w.kind, dispatch.AnyWidth), args, w.byRows, width, 2)
	w.selector.Demote()
	w.grad = w.kernelOf(w.gradKind, dispatch.AnyWidth)
	if args = w.args; m.Out != op.None {
		args.pass, args.sinkTerms, args.packed = passDelta, w.sinkTerms(m), flag(args.packed != 0 && w.rowsInPacks(args.valueWidth, args.out))
		w.sumRows(w.grad, args, w.byRows, 0, 0)
	}
}

func (w *edgeWalks) Sweep(s op.Sweep) {
	if args := w.args; s.Tables {
		args.pattern, args.tiles = w.byRows.rows, 1
		w.tableTerms(&args.scoring, int(args.pattern.tasks(args.heads)*args.lanes), func(p pass, threads int) {
			args.pass = p
			launch(w.job, w.grad, args, threads)
		})
	}
	args := w.args
	if args.dst, args.dv = w.rows(s.Results[0]), w.rows(s.Results[1]); s.ByColumn {
		args.pass, args.dstHeads = passKeys, w.heads(op.V)
		w.sumRows(w.grad, args, w.balanced(s.Pattern, args.dstHeads), args.keyWidth, args.valueWidth)
	} else if args.pass = passQueries; s.Results[0] != op.None {
		w.sumRows(w.grad, args, w.byRows, args.keyWidth, 0)
	}
	if s.Bias != op.None {
		args.pass, args.dst, args.pattern, args.tiles = passBias, w.rows(s.Bias), w.edgeWriting(w.byRows), 1
		args.dstRepeats, args.dstHeads = int64(w.call.Views[s.Bias].Shape[0]), w.heads(s.Bias)
		launch(w.job, w.grad, args, int(args.dstRepeats*args.pattern.count*args.dstHeads*args.lanes))
	}
}

// sumRows launches a pass that sums over rows, and again to merge the pieces of hubs, which
// leave two partial results of the given widths.
func (w *edgeWalks) sumRows(k *abi.CUDAKernel, args attentionArgs, rows schedule, width, secondWidth int64) {
	args.partial = rowsOf(w.temporary(w.call.Compute(), w.call.Repeat, rows.slots, int(args.dstHeads), int(width)))
	args.secondPartial = rowsOf(w.temporary(w.call.Compute(), w.call.Repeat, rows.slots, int(args.dstHeads), int(secondWidth)))
	if args.pass == passKeys {
		width = max(width, secondWidth)
	}
	args.indices, args.tiles = rows.indices, max(1, ints.CeilDiv(w.accesses(width, args.packed), args.lanes))
	for phase, pieces := range rows.summing() {
		args.phase, args.pattern = phase, pieces
		launch(w.job, k, args, int(pieces.tasks(args.dstHeads)*args.tiles*args.lanes))
	}
}
