package runtime_test

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"testing"

	"github.com/kgen/kgen/runtime"
)

// attempt makes a call that may fail, and checks that one that does has written nothing.
func (t *trial) attempt(p *problem, backward bool, more ...runtime.Option) error {
	before := t.snapshot()
	err := t.call(p, backward, more...)
	if err != nil && !t.unchanged(before) {
		t.Fatalf("an output has changed despite the error %q", err)
	}
	return err
}

// refusal returns the error of the first direction that has one.
func (t *trial) refusal(p *problem) error {
	if err := t.attempt(p, false); err != nil {
		return err
	}
	return t.attempt(p, true)
}

func (t *trial) replace(o *operand, d *dtype, shape ...int) {
	*o = *t.filled(o.name+", replaced", d, func() float64 { return 1 }, shape...)
}

func TestAWrongSizeIsNamed(t *testing.T) {
	eachFamily(t, 60, func(t *trial, build func(*trial) *problem) {
		p := build(t)
		o := pick(t, t.operands...)
		if len(o.shape) == 0 || volume(o.shape) > 4000 {
			o = p.out
		}
		shape, axis := slices.Clone(o.shape), t.IntN(len(o.shape))
		shape[axis] = 5*shape[axis] + 131
		if volume(shape) > 1<<18 {
			t.Skip("too large")
		}
		t.replace(o, o.dtype, shape...)
		wantError(t, t.refusal(p), runtime.ErrShape, strconv.Itoa(shape[axis]))
	})
}

func TestAForeignDtypeIsRefused(t *testing.T) {
	eachFamily(t, 15, func(t *trial, build func(*trial) *problem) {
		p := build(t)
		foreign := either(t.features == f64, f32, f64)
		t.replace(p.g, foreign, p.g.shape...)
		if len(t.gradients) > 0 {
			wantError(t, t.refusal(p), runtime.ErrShape, "f64")
		}
	})
}

func TestOverlapIsRefused(t *testing.T) {
	eachFamily(t, 30, func(t *trial, build func(*trial) *problem) {
		t.smooth = true
		p := build(t)
		if len(p.out.places) < 2 || len(t.gradients) == 0 {
			t.Skip("too small to overlap")
		}
		// A gradient that starts at the last element of g shares that one.
		dx := pick(t, t.gradients...).operand
		if size := max(dx.dtype.size, p.g.dtype.size); len(dx.places) > 0 {
			last := p.g.offset(len(p.g.places)-1) / size * size
			memory := t.allocate(len(p.g.memory) + len(dx.memory))
			p.g.memory, dx.memory, dx.first = memory, memory[last:], 0
			if last == 0 || p.g.offset(len(p.g.places)-1) != last {
				t.Skip("not a partial overlap")
			}
			wantError(t, t.attempt(p, true), runtime.ErrAlias, "overlaps")
		}
		p.out.strides = slices.Clone(p.out.strides)
		p.out.strides[slices.Index(p.out.shape, slices.Max(p.out.shape))] = 0
		wantError(t, t.attempt(p, false), runtime.ErrAlias, "dst overlaps itself")
	})
}

func TestWrongOptionsAreRefused(t *testing.T) {
	one := runtime.Make[float32](1)
	wrong := []runtime.Option{
		runtime.Workers(0), runtime.Workers(-3), runtime.Variant(""), runtime.Variant("no such kernel"), runtime.Accumulate(),
		runtime.BiasGrad(one), runtime.Scale(math.NaN()), runtime.Slope(math.Inf(1)), runtime.Reduce(9), runtime.Combine(5),
		runtime.Dropout(1, 0), runtime.Dropout(-0.1, 0), runtime.Dropout(math.NaN(), 0),
	}
	eachFamily(t, 3, func(t *trial, build func(*trial) *problem) {
		p := build(t)
		for i, option := range wrong {
			t.note("wrong option %d", i)
			wantError(t, t.attempt(p, false, option), runtime.ErrOption)
		}
		wantError(t, t.attempt(p, true, runtime.Log(), runtime.Alpha(2)), runtime.ErrOption, "gradient", "does not apply")
	})
}

// TestNoShapeOrOverlapPanics gives operands other ranks, sizes, types and places at random. A few such calls are valid.
func TestNoShapeOrOverlapPanics(t *testing.T) {
	eachFamily(t, 150, func(t *trial, build func(*trial) *problem) {
		p := build(t)
		victims := slices.Clone(t.operands)
		t.Shuffle(len(victims), func(i, j int) { victims[i], victims[j] = victims[j], victims[i] })
		// The same harm to several operands gets past the checks that compare them.
		harm, place, size := t.IntN(6), t.IntN(9), t.IntN(3)
		for _, o := range victims[:pick(t, 1, 2, len(victims)-1, len(victims))] {
			shape, axis := slices.Clone(o.shape), place%max(1, len(o.shape))
			switch {
			case harm == 0 && len(shape) < 8:
				t.replace(o, o.dtype, slices.Insert(shape, place%(len(shape)+1), size)...)
			case harm == 1 && len(shape) > 0:
				t.replace(o, o.dtype, slices.Delete(shape, axis, axis+1)...)
			case harm == 2 && len(shape) > 0:
				shape[axis] = size
				t.replace(o, o.dtype, shape...)
			case harm == 3 && slices.Contains(floats, o.dtype):
				t.replace(o, pick(t, floats...), shape...)
			case harm == 4 && slices.Contains(floats, o.dtype):
				*o = *either(t.chance(0.5), p.out, p.g)
			default:
				t.replace(o, o.dtype, slices.Repeat([]int{size}, place%5)...)
			}
		}
		for _, backward := range []bool{false, true} {
			if err := t.attempt(p, backward); err != nil && !errors.Is(err, runtime.ErrAlias) {
				wantError(t, err, runtime.ErrShape)
			}
		}
	})
}

func TestErrorsNameTheOpAndTheOperand(t *testing.T) {
	p, x, none := ring(4), runtime.Make[float32](4, 2), tensor{}
	y, w := runtime.Make[float32](4, 2), runtime.Make[float32](p.Edges())
	segments := must(runtime.NewSegments([]int{0, 2, 4, 6, 8}))
	type foreign struct{ Bits uint8 }
	for _, c := range []struct {
		err, kind error
		text      string
	}{
		{runtime.SpMM(y, p, w, x.Slice(0, 0, 3)), runtime.ErrShape, "spmm: x has 3 rows, the pattern has 4 columns"},
		{runtime.SpMM(y, nil, w, x), runtime.ErrShape, "spmm: the pattern is nil"},
		{runtime.SpMM(y, new(runtime.Pattern), w, x), runtime.ErrShape, "the pattern is nil"},
		{runtime.SpMM(none, p, w, x), runtime.ErrShape, "dst is missing"},
		{runtime.SpMM(y, segments, w, x), runtime.ErrShape, "segments"},
		{runtime.SpMM(y, p, w, x.Slice(0, 3, 9)), runtime.ErrIndex, "x: cannot slice 3:9"},
		{runtime.SpMM(x, p, w, x), runtime.ErrAlias, "dst overlaps x"},
		{runtime.SpMM(y, p, w, x, runtime.Arg(runtime.Make[int32](4, 2))), runtime.ErrOption, "max or min"},
		{runtime.SpMMGrad(w, y, p, x, none, x), runtime.ErrShape, "spmm gradient: w is missing"},
		{runtime.SDDMMGrad(y, y, p, w, x, x), runtime.ErrAlias, "dy overlaps dx"},
		{runtime.SparseSoftmax(w, segments.T(), w), runtime.ErrShape, "no rows"},
		{runtime.ReduceEdges(y, segments.T(), w), runtime.ErrShape, "segments"},
		{runtime.Softmax(y, x, 2), runtime.ErrShape, "no dim 2"},
		{runtime.Softmax(y, x, 1, runtime.Mask(nil)), runtime.ErrShape, "nil"},
		{runtime.Softmax(y, x, 1, runtime.Mask(p)), runtime.ErrShape, "4 by 4"},
		{runtime.Softmax(y, x, 1, runtime.Mask(segments)), runtime.ErrShape, "segments"},
		{runtime.Softmax(x.Slice(0, 1, 4), x.Slice(0, 0, 3), 1), runtime.ErrAlias, "dst overlaps x"},
		{runtime.Softmax(y, runtime.Make[foreign](4, 2), 1), runtime.ErrShape, "no dtype"},
		{runtime.Attention(y, p, x, x, x, runtime.Stats(runtime.Make[float64](4, 2))), runtime.ErrShape, "stats is f64"},
		{runtime.Convert(x, x), runtime.ErrAlias, "convert: dst overlaps src"},
	} {
		t.Run(c.text, func(t *testing.T) { wantError(t, c.err, c.kind, c.text) })
	}
}

// Broadcast operands and empty rows cost the caller nothing, so they can describe more than any machine holds.
func TestScratchPastTheMachineIsAnError(t *testing.T) {
	if strconv.IntSize < 64 {
		t.Skip("such sizes do not fit an int")
	}
	const most, vast = math.MaxInt32, math.MaxInt >> 14
	one := runtime.Make[float32](1)
	tall := must(must(runtime.NewCOO(1, 1, []int{0}, []int{0})).Pad(most, most, 0, 0))
	batch := must(runtime.Batch(slices.Repeat([]*runtime.Pattern{tall}, 4096)...))
	edges := runtime.Make[float32](4096)
	wantError(t, runtime.SparseSoftmax(edges, batch, edges), runtime.ErrLimit, "memory")
	endless := must(runtime.NewSegments([]int{0, vast}))
	wantError(t, runtime.ReduceEdges(runtime.Make[float32](1), endless, one.Broadcast(endless.Edges())), runtime.ErrLimit, "memory")
	wide := one.Broadcast(1, vast)
	wantError(t, runtime.SDDMM(runtime.Make[float32](1), ring(1), wide, wide), runtime.ErrLimit, "memory")
}
