package cpu

import (
	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/cpu/attention"
	"github.com/kgen/kgen/runtime/internal/cpu/decoding"
	"github.com/kgen/kgen/runtime/internal/cpu/matmul"
	"github.com/kgen/kgen/runtime/internal/cpu/message"
	"github.com/kgen/kgen/runtime/internal/cpu/plan"
	"github.com/kgen/kgen/runtime/internal/cpu/quantize"
	"github.com/kgen/kgen/runtime/internal/cpu/residues"
	"github.com/kgen/kgen/runtime/internal/cpu/sddmm"
	"github.com/kgen/kgen/runtime/internal/cpu/softmax"
	"github.com/kgen/kgen/runtime/internal/cpu/spmm"
	"github.com/kgen/kgen/runtime/internal/dispatch"
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/portable"
	"github.com/kgen/kgen/runtime/internal/stage"
	"github.com/kgen/kgen/runtime/internal/view"
)

// A backend hands each step of a call to its engine, which computes in C.
type backend[C stage.Float] struct {
	b *plan.Builder
	// What the steps of a gradient share: g divided by the degrees, and the edges that won.
	averaged, winners stage.Array
}

// lower adds the steps of the builder's call. Its backend is no field of [Device]: Go compiles the generic types that
// an imported one reaches, and so all engines, again in each package that imports the runtime.
func lower[C stage.Float](b *plan.Builder) {
	e := plan.New[backend[C]](b)
	e.b = b
	b.Call.Lower(e)
}

func (e *backend[C]) Convert() {
	b := e.b
	dst, src := &b.Call.Views[op.Out], &b.Call.Views[op.X]
	if dst.Type.Quantized != nil || src.Type.Quantized != nil {
		quantize.Plan(b)
		return
	}
	if dst.Len() == 0 {
		return
	}
	switch key := (abi.Key{Op: abi.OpConvert, In: src.Type, Out: dst.Type}); {
	case key.In == key.Out || !view.Narrow(key.In) && !view.Narrow(key.Out):
		b.Select.UseMain(portable.Variant(key), "a plain copy needs no kernel")
	case view.Narrow(key.Out):
		key.In = abi.F32
		b.Select.UseMain(b.Select.Best(key, dispatch.AnyWidth), "rounds from f32")
	default:
		key.Out = abi.F32
		b.Select.UseMain(b.Select.Best(key, dispatch.AnyWidth), "widens to f32")
	}
	b.TransferTensor(b.Buffer(op.Out), b.Buffer(op.X), dst.Shape[:dst.Rank], dst.Stride[:], src.Stride[:], false)
}

func (e *backend[C]) Zero(role op.Operand) {
	v := &e.b.Call.Views[role]
	e.b.TransferTensor(e.b.Buffer(role), stage.Zero(v.Type), v.Shape[:v.Rank], v.Stride[:], make([]int, view.MaxRank), false)
}

func (e *backend[C]) Normalize(step op.Normalization) { softmax.Plan[C](e.b, step) }

func (e *backend[C]) Reduce(step op.Reduction) {
	b := e.b
	r := spmm.Reduction{
		Pattern: step.Pattern, Repeat: b.Call.Repeat, Dst: b.Array(step.Dst), W: b.Array(step.W), Arg: b.Array(step.Arg),
		By: step.By, Alpha: step.Alpha, Beta: step.Beta, FromEdges: step.FromEdges,
	}
	r.X, r.Winners = e.shared(step.X, step.Share)
	for i, f := range step.Factors {
		r.Factors[i] = spmm.Factor{Rows: b.Array(f.Rows), By: f.By, OwnRow: f.OwnRow}
	}
	if step.Dst == op.None {
		size := b.Array(op.G).Size
		e.winners = b.Scratch(view.Int32, size)
		r.Dst, r.Arg = b.Scratch(b.Compute, size), e.winners
	}
	spmm.Plan[C](b, &r)
}

func (e *backend[C]) Sample(step op.Sampling) {
	b := e.b
	s := sddmm.Sampling{Pattern: b.Call.Pattern, Repeat: b.Call.Repeat, Dst: b.Array(step.Dst), Y: b.Array(step.Y), By: step.By, Alpha: step.Alpha, Beta: step.Beta}
	if s.X, s.Winners = e.shared(step.X, step.Share); step.Y == op.None {
		s.Y, s.By = stage.Everywhere(stage.One(b.Compute), [4]int{1, 1, s.X.Heads(), s.X.Width()}), abi.Mul
	}
	if sddmm.Plan[C](b, s); s.Dst.Len() > 0 && (!b.Call.Backward || s.Beta == 0) { // a gradient that accumulates leaves padding as it is
		b.PadEdges(s.Pattern, s.Dst)
	}
}

func (e *backend[C]) Pass(step op.Pass) {
	b := e.b
	var g, arg stage.Array
	switch {
	case step.Op == abi.OpPropagateGrad || step.Op == abi.OpApplyEdgesGrad:
		g, arg = e.shared(op.G, step.Share)
	case b.Call.Backward:
		e.winners = b.Scratch(view.Int32, b.Array(op.G).Size)
		arg = e.winners
	default:
		arg = b.Array(step.Arg)
	}
	message.Plan[C](b, &step, g, arg)
}

// shared returns an operand as a step takes it, and the winners of its elements if only they count.
func (e *backend[C]) shared(role op.Operand, share op.Share) (x, winners stage.Array) {
	switch x = e.b.Array(role); share {
	case op.ByDegree:
		if !e.averaged.Present() {
			e.averaged = spmm.PlanAverage[C](e.b, e.b.Call.Pattern, x)
		}
		x = e.averaged
	case op.ToWinner:
		if !e.winners.Present() {
			e.winners = e.b.Array(op.Arg)
			e.b.Pack(&e.winners, view.Int32)
		}
		winners = e.winners
	}
	return x, winners
}

func (e *backend[C]) Multiply(step op.Product) { matmul.Plan[C](e.b, step) }

func (e *backend[C]) Attend() {
	if !decoding.Plan[C](e.b) {
		residues.Plan(e.b, attention.Plan[C])
	}
}
