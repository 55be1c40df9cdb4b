// Package message plans the passes of a message on the CPU, over the row blocks of a pattern.
package message

import (
	"slices"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/cpu/plan"
	"github.com/kgen/kgen/runtime/internal/cpu/spmm"
	"github.com/kgen/kgen/runtime/internal/dispatch"
	"github.com/kgen/kgen/runtime/internal/memory"
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/schedule"
	"github.com/kgen/kgen/runtime/internal/stage"
	"github.com/kgen/kgen/runtime/internal/view"
)

// An operand is an array in its place, as the pass sees it. A result that is not wanted has no array.
type operand struct {
	stage.Array
	place  abi.Place
	single bool // an edge value that stands for all channels
	used   bool // the kernel has it
}

type result[C stage.Float] struct {
	operand
	hubs    spmm.HubSums[C]
	final   stage.Array // of a shared result, whose Array has a partial sum for each task
	streams bool        // in the run under way
}

// A pass is an op.Pass on arrays.
type pass[C stage.Float] struct {
	op.Pass
	kernel       *abi.Variant
	blocks       *schedule.RowBlocks
	params       abi.Params
	repeat       int
	heads, width int
	columns      int                       // of the width, in one kernel call
	together     int                       // heads, in one kernel call
	headOf       [spmm.DirectColumns]int32 // for each element of their rows
	far          bool
	// Rows keep their order where that is worth their mispredicted ends: memory then delivers wide edge
	// values faster, and results for the edges need no scattering.
	keepsOrder bool

	inputs  []operand
	results []result[C]
	g, arg  operand
	hoisted []stage.Array
	room    struct {
		hoisted [abi.MaxVariables]stage.Array
		inputs  [abi.MaxVariables]operand
		results [abi.MaxVariables]result[C]
	}

	round schedule.Round // that is running
}

// Plan adds the steps of a pass. g is absent in a forward one. arg has the edges that win, or is absent.
func Plan[C stage.Float](b *plan.Builder, step *op.Pass, g, arg stage.Array) {
	s, call := plan.New[pass[C]](b), b.Call
	lead := b.Array(call.Lead())
	s.Pass, s.params, s.repeat, s.heads, s.width = *step, call.Params, call.Repeat, lead.Heads(), lead.Width()
	if s.heads == 0 || s.repeat == 0 {
		s.clearShared(b)
		return
	}
	s.blocks = schedule.RowBlocksOf(s.Pattern)
	s.inputs, s.results = s.room.inputs[:len(call.Formula.Arrays)], s.room.results[:len(call.Formula.Arrays)]
	whole := call.ResultPlace().Seen(s.Form())
	s.g, s.arg = s.operand(g, whole), s.operand(arg, whole)
	for i, input := range call.Formula.Arrays {
		s.inputs[i] = s.operand(b.Array(op.Input+op.Operand(i)), input.Place.Seen(s.Form()))
		r := &s.results[i]
		r.operand = s.operand(b.Array(s.Results[i].Operand), s.Results[i].Place)
		r.used = s.Results[i].Computed
	}
	s.spreadShared(b)
	s.joinHeads()
	s.selectKernel(b)
	s.stageOperands(b)
	s.planHoisted(b)
	s.planHubs(b)
	b.Add(s)
	s.finishResults(b)
}

func (s *pass[C]) operand(a stage.Array, place abi.Place) operand {
	return operand{Array: a, place: place, single: place == abi.InEdge && a.Present() && a.Width() != s.width, used: a.Present()}
}

// operands yields all that have an array.
func (s *pass[C]) operands(yield func(*operand) bool) {
	more := (!s.g.Present() || yield(&s.g)) && (!s.arg.Present() || yield(&s.arg))
	for i := range s.inputs {
		more = more && yield(&s.inputs[i]) && (!s.results[i].Present() || yield(&s.results[i].operand))
	}
}

// joinHeads makes heads and width one axis, if all operands allow it. If one tells the heads apart, a kernel still takes several at once.
func (s *pass[C]) joinHeads() {
	single := false
	for o := range s.operands {
		if single = single || o.single; !o.Joinable() {
			return
		}
	}
	if single {
		s.together = s.heads
		return
	}
	for o := range s.operands {
		stage.JoinHeads(&o.Array)
	}
	s.heads, s.width = 1, s.heads*s.width
}

func (s *pass[C]) selectKernel(b *plan.Builder) {
	key := abi.Key{Op: s.Op, Form: s.Form(), In: s.inputs[0].Type, Out: b.Compute, Formula: b.Call.Formula.ID}
	switch {
	case s.By >= abi.Max:
		key.Reduce = abi.Max
	case s.Share == op.ToWinner:
		key.Form |= abi.Select
	case s.Op == abi.OpApplyEdges && !s.results[0].single:
		key.Combine = abi.Mul
	}
	// A short head would leave wide vectors idle, but heads share a strip. Where their channels are summed, only forward and from half a vector on.
	summed := slices.ContainsFunc(s.results, func(r result[C]) bool { return r.single })
	widest := b.Select.Nearest(key, dispatch.AnyWidth)
	share := s.together > 1 && (!summed || !s.g.Present() && 2*s.width*b.Compute.Size() == widest.Geometry.WithDefaults().VectorBytes)
	if s.kernel = b.Select.Nearest(key, s.width); share && s.kernel.Dim == 0 {
		s.kernel = widest
	}
	b.Select.UseMain(s.kernel, "evaluates the message at each edge of a row, and keeps the row's sums in registers")
}

// dtypeOf returns the type in which the kernel takes an operand.
func (s *pass[C]) dtypeOf(o *operand) abi.Dtype {
	for i := range s.inputs {
		if o == &s.inputs[i] {
			return s.kernel.In
		}
	}
	if o == &s.arg {
		return view.Int32
	}
	return s.kernel.Out
}

// stageOperands packs what edges gather from. Each task stages its own share of the rest, a few columns at a time.
func (s *pass[C]) stageOperands(b *plan.Builder) {
	s.columns, s.keepsOrder = spmm.DirectColumns, s.Op == abi.OpApplyEdges && s.results[0].single
	for o := range s.operands {
		switch dtype := s.dtypeOf(o); {
		case o.place == abi.InCol || o.place == abi.Shared:
			b.Pack(&o.Array, dtype)
			s.far = s.far || o.place == abi.InCol && o.FarFor(s.Pattern)
		case !o.single && !o.Adjacent(dtype):
			s.columns = spmm.StagedColumns
		case o.place == abi.InEdge:
			s.far = s.far || o.Far()
			s.keepsOrder = s.keepsOrder || o.Far() && o.Stride[stage.Rows] >= 2*memory.CacheLine
		}
	}
	s.columns = max(s.columns, s.kernel.Dim)
	if s.together = min(s.together, s.kernel.Geometry.WithDefaults().VectorBytes/b.Compute.Size(), s.columns/max(1, s.width)); s.together < 2 {
		s.together = 1
	}
	for i := 0; i < s.together*s.width && s.together > 1; i++ {
		s.headOf[i] = int32(i / s.width)
	}
}

func (s *pass[C]) planHubs(b *plan.Builder) {
	for i := range s.results {
		r := &s.results[i]
		reduction := spmm.Reduction{Pattern: s.Pattern, Dst: r.Array, By: s.By, Alpha: s.Alpha, Beta: s.Beta}
		switch {
		case r.place != abi.InRow || !r.used || !r.Present() && s.Arg == op.None:
			continue
		case s.Arg != op.None:
			reduction.Arg, reduction.Dst.Size = s.arg.Array, s.arg.Size
		case s.g.Present(): // the kernel has applied Alpha, which its other results need
			reduction.Alpha = 1
		}
		r.hubs.Plan(b, s.blocks, &reduction)
	}
}

// finishResults adds what follows the walk: padding, and the sums of the shared results.
func (s *pass[C]) finishResults(b *plan.Builder) {
	for i := range s.results {
		switch r := &s.results[i]; {
		case !r.Present():
		case r.place == abi.Shared:
			planTotal[C](b, r.final, r.Array, s.Beta)
		case r.place == abi.InEdge && (!b.Call.Backward || s.Beta == 0): // a gradient that accumulates leaves padding as it is
			b.PadEdges(s.Pattern, r.Array)
		}
	}
}

func (s *pass[C]) Run(r *plan.Runner) {
	for i := range s.results {
		result := &s.results[i]
		result.streams = result.Present() && result.place != abi.Shared && !result.single && s.Beta == 0 && result.Streams(s.kernel.Out)
	}
	p, rounds := s.Pattern, s.blocks.Rounds(s.repeat)
	work := s.repeat * (p.Edges + 2*p.Samples()*p.Rows) * s.heads * (len(s.inputs)*s.width + 12) / rounds
	for i := range rounds {
		s.round = s.blocks.Round(s.repeat, i)
		r.Parallel(s, s.round.Tasks(), work)
		for i := range s.results {
			if result := &s.results[i]; result.hubs.Partial.Len() > 0 {
				result.hubs.Join(r, s.round)
			}
		}
	}
}
