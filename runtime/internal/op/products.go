package op

import (
	"math"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/fault"
	"github.com/kgen/kgen/runtime/internal/view"
)

// A frame says which of the axes of [B,N,H,D] the caller's operands have. Its
// methods check an operand against it and add the axes that it lacks. After a
// fault they do nothing.
type frame struct {
	*Call
	batched, headed, wide bool
	err                   error
}

func (c *Call) productShapes() error {
	f := frame{Call: c, wide: true}
	if c.Kind == ReduceEdges {
		return f.reduceEdges()
	}
	lead := X
	if c.Kind == GAT {
		lead = V
	}
	if err := f.read(lead); err != nil {
		return err
	}
	heads, width := f.sizes(lead)
	rows, cols := c.Pattern.Rows, c.Pattern.Cols
	switch c.Kind {
	case SpMM:
		f.rows(cols, "columns", heads, width, X, DX)
		f.rows(rows, "rows", heads, width, Out, G, Arg)
		f.weights(heads, W, DW)
		f.argFits()
	case SDDMM:
		f.rows(rows, "rows", heads, width, X, DX)
		if _, yWidth := f.sizes(Y); yWidth != width && f.err == nil && c.Views[Y].Rank == f.rank() {
			return fault.New(fault.ErrShape, "x has width %d, but y has width %d", width, yWidth)
		}
		f.rows(cols, "columns", heads, width, Y, DY)
		f.wide = c.Combine != abi.Dot
		f.edges(heads, width, Out, G)
	case Attention:
		f.attention(heads, width)
	case GAT:
		f.rows(cols, "columns", heads, width, V, DV)
		f.attended(heads, width)
		f.wide = false
		f.rows(rows, "rows", heads, 1, X, DX)
		f.rows(cols, "columns", heads, 1, Y, DY)
	}
	return f.err
}

// read learns the axes from the leading operand.
func (f *frame) read(lead Operand) error {
	v := &f.Views[lead]
	f.batched = f.Pattern.Batched || f.Repeated
	if !f.batched && v.Rank == 4 {
		f.batched, f.Repeated, f.Repeat = true, true, v.Shape[0]
		if f.Pattern.Edges > math.MaxInt/max(1, f.Repeat) {
			return fault.New(fault.ErrLimit, "%d samples of %d edges are past the limit", f.Repeat, f.Pattern.Edges)
		}
	}
	f.headed = v.Rank > f.rank()
	if v.Rank == f.rank() {
		return nil
	}
	if f.batched {
		return fault.New(fault.ErrShape, "%s has shape %v, but a batched pattern needs [B,N,D] or [B,N,H,D]", f.name(lead), v.Sizes())
	}
	return fault.New(fault.ErrShape, "%s has shape %v, and must be [N,D], [N,H,D] or [B,N,H,D]", f.name(lead), v.Sizes())
}

func (f *frame) rank() int {
	return dims{rank: 1}.and(f.batched, 0).and(f.headed, 0).and(f.wide, 0).rank
}

// sizes returns the heads and the width that an operand claims.
func (f *frame) sizes(role Operand) (heads, width int) {
	v := &f.Views[role]
	heads, width = 1, v.Shape[max(0, v.Rank-1)]
	if f.headed {
		heads = v.Shape[max(0, v.Rank-2)]
	}
	return heads, width
}

// rows checks operands with one row for each of the pattern's rows or columns.
func (f *frame) rows(count int, of string, heads, width int, roles ...Operand) {
	want := dims{}.and(f.batched, f.Pattern.Samples()*f.Repeat)
	rowAxis := want.rank
	want = want.and(true, count).and(f.headed, heads).and(f.wide, width)
	for _, role := range roles {
		if !f.Has(role) || f.err != nil {
			continue
		}
		v := &f.Views[role]
		if v.Rank == want.rank && v.Shape[rowAxis] != count {
			f.err = fault.New(fault.ErrShape, "%s has %d rows, the pattern has %d %s", f.name(role), v.Shape[rowAxis], count, of)
		} else if f.err = f.expect(role, want); f.err == nil {
			if !f.batched {
				v.Insert(0, 1, 0)
			}
			f.complete(v)
		}
	}
}

// complete adds the head and width axes where they are missing.
func (f *frame) complete(v *view.View) {
	if !f.headed {
		v.Insert(2, 1, 0)
	}
	if !f.wide {
		v.Insert(3, 1, v.Type.Size())
	}
}

// edges checks operands with values for each edge of the whole batch.
func (f *frame) edges(heads, width int, roles ...Operand) {
	for _, role := range roles {
		if !f.Has(role) || f.err != nil {
			continue
		}
		v, edges := &f.Views[role], f.Pattern.Edges
		if v.Rank > 0 && v.Shape[0] != f.Repeat*edges {
			f.err = fault.New(fault.ErrShape, "%s has values for %d edges, the pattern has %d", f.name(role), v.Shape[0], f.Repeat*edges)
		} else if f.err = f.expect(role, dims{}.and(true, f.Repeat*edges).and(f.headed, heads).and(f.wide, width)); f.err == nil {
			v.Shape[0] = edges
			v.Insert(0, f.Repeat, edges*v.Stride[0])
			f.complete(v)
		}
	}
}

// weights checks edge values that heads and repeats may share.
func (f *frame) weights(heads int, roles ...Operand) {
	for _, role := range roles {
		if !f.Has(role) || f.err != nil {
			continue
		}
		v, call := &f.Views[role], f.Call
		own := frame{Call: call, headed: v.Rank > 1}
		repeat, ownHeads := call.Repeat, heads
		if v.Rank > 0 && v.Shape[0] == f.Pattern.Edges {
			call.Repeat = 1
		}
		if v.Rank == 2 && v.Shape[1] == 1 {
			ownHeads = 1
		}
		own.edges(ownHeads, 1, role)
		call.Repeat, f.err = repeat, own.err
		for _, axis := range [...]int{0, 2} {
			if v.Shape[axis] == 1 {
				v.Stride[axis] = 0
			}
		}
	}
}

// argFits checks that edge numbers fit the 32 bits in which kernels note the winners.
func (f *frame) argFits() {
	if edges := f.Repeat * f.Pattern.Edges; f.err == nil && edges > math.MaxInt32 && f.Reduce >= abi.Max && (f.Backward || f.Has(Arg)) {
		f.err = fault.New(fault.ErrLimit, "Arg and the gradients of max and min take %d edges at most, not %d", math.MaxInt32, edges)
	}
}

func (f *frame) reduceEdges() error {
	w := &f.Views[X]
	if w.Rank < 1 || w.Rank > 3 {
		return fault.New(fault.ErrShape, "w has shape %v, and must be [E], [E,H] or [E,H,D]", w.Sizes())
	}
	// With no weights to tell them apart, the heads of [E,H] are a width.
	f.batched, f.headed, f.wide = f.Pattern.Batched || f.Repeated, w.Rank == 3, w.Rank > 1
	heads, width := f.sizes(X)
	f.edges(heads, width, X, DX)
	f.rows(f.Pattern.Rows, "rows", heads, width, Out, G, Arg)
	f.argFits()
	return f.err
}

func (f *frame) attention(heads, width int) {
	shared, keyWidth := f.sizes(Y)
	_, valueWidth := f.sizes(V)
	switch {
	case f.Views[Y].Rank != f.rank():
		shared = heads
	case keyWidth != width:
		f.err = fault.New(fault.ErrShape, "q has width %d, but k has width %d", width, keyWidth)
	case shared != heads && (shared == 0 || heads%shared != 0):
		f.err = fault.New(fault.ErrShape, "q has %d heads, which is no multiple of the %d heads of k", heads, shared)
	}
	f.rows(f.Pattern.Rows, "rows", heads, width, X, DX)
	f.rows(f.Pattern.Cols, "columns", shared, width, Y, DY)
	f.rows(f.Pattern.Cols, "columns", shared, valueWidth, V, DV)
	f.attended(heads, valueWidth)
	if !f.With(OptScale) && width > 0 {
		f.Scale = 1 / math.Sqrt(float64(width))
	}
}

// attended checks what attention and GAT share: the result, the bias, the stats and the slopes.
func (f *frame) attended(heads, width int) {
	f.rows(f.Pattern.Rows, "rows", heads, width, Out, G)
	f.rows(f.Pattern.Rows, "rows", heads, 2, Stats)
	f.weights(heads, W, DW)
	if f.Has(Slopes) && f.err == nil {
		f.err = f.expect(Slopes, dims{}.and(true, heads))
	}
}
