package launch

import (
	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/view"
)

// Pass launches a message's kernel over the rows, again to merge the pieces of hubs, and once more
// for the results that are summed over the channels.
func (j *job) Pass(p op.Pass) {
	args := messageArgs{floats: j.call.Params.Float, ints: j.call.Params.Int, reduce: int64(p.By), alpha: p.Alpha, beta: p.Beta}
	args.heads, args.width = j.sizes(j.call.Lead())
	for i := range j.call.Formula.Arrays {
		args.in[i] = j.channels(op.Input+op.Operand(i), args.width)
	}
	if args.arg, args.degree = j.share(p.Share); p.By == abi.Mean {
		args.degree = j.degrees(j.call.Pattern)
	}
	if p.Arg != op.None {
		if !j.call.Has(op.Arg) {
			j.winners = rowsOf(j.temporary(view.Int32, j.call.Views[op.G].Sizes()...))
		}
		args.arg = j.winners
	}
	args.g = j.channels(op.G, args.width)

	rows := j.balanced(p.Pattern, args.heads)
	args.indices = rows.indices
	pieces, hubs, summed, walked := rows.rows, 0, false, p.Arg != op.None
	var shared [abi.MaxVariables]*view.View
	for i, r := range p.Results {
		if r.Operand == op.None {
			continue
		}
		args.dst[i] = j.channels(r.Operand, args.width)
		single := r.Place == abi.InEdge && args.dst[i].step == 0
		if summed, walked = summed || single, walked || !single; r.Place == abi.InEdge {
			pieces = j.edgeWriting(rows)
		}
		if r.Place == abi.InRow {
			hubs = i + 1
		}
	}
	for i, r := range p.Results {
		if r.Operand != op.None && r.Place == abi.Shared {
			shared[i] = j.temporary(j.call.Compute(), 1, int(pieces.tasks(1)), int(args.heads), int(args.width))
			args.dst[i] = rowsOf(shared[i])
		}
	}
	shape := []int{j.call.Repeat, rows.slots, int(args.heads), int(args.width)}
	partial := j.temporary(j.call.Compute(), append([]int{max(hubs, 1)}, shape...)...)
	args.partial = tensor{data: partial.Address(), size: int64(partial.Type.Size()), step: int64(partial.Stride[4])}
	args.partial.stride = [8]int64{int64(partial.Stride[1]), int64(partial.Stride[2]), int64(partial.Stride[3]), int64(partial.Stride[0])}
	if p.By >= abi.Max {
		args.partialArg = rowsOf(j.temporary(view.Int32, shape...))
	}
	args.packed = flag(j.allPacked(&args))

	k, accesses := j.kernel(abi.Key{Op: p.Op, Form: p.Form(), Formula: j.call.Formula.ID}, int(args.width)), j.accesses(args.width, args.packed)
	if args.pattern = pieces; walked {
		launch(j, k, args, int(pieces.tasks(args.heads)*accesses))
	}
	if args.phase, args.lanes = phaseFinish, lanesFor(accesses); summed {
		launch(j, k, args, int(pieces.tasks(args.heads)*args.lanes))
	}
	if args.phase, args.pattern = phaseMerge, rows.hubs; hubs > 0 || p.Arg != op.None {
		launch(j, k, args, int(rows.hubs.tasks(args.heads)*accesses))
	}
	for i, terms := range shared {
		if terms != nil {
			j.fold(j.call.Views[p.Results[i].Operand], *terms, p.Beta)
		}
	}
}

// channels describes an operand of a message. One whose single element stands for all channels has a step of 0.
func (j *job) channels(role op.Operand, width int64) tensor {
	t := j.rows(role)
	if int64(j.call.Views[role].Shape[3]) != width {
		t.step = 0
	} else if width == 1 {
		t.step = t.size
	}
	return t
}

func (j *job) allPacked(args *messageArgs) bool {
	for _, t := range append(append(args.in[:], args.dst[:]...), args.g) {
		if t.step != 0 && !inPacks(j.dtype, args.width, t) {
			return false
		}
	}
	return inPacks(j.dtype, args.width)
}
