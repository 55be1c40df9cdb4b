package runtime_test

import (
	"math"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"unsafe"

	"github.com/kgen/kgen/runtime"
	"github.com/kgen/kgen/runtime/internal/view"
)

// elements returns a tensor's elements in row-major order, by its public description.
func elements(x runtime.Tensor[int32]) []int32 {
	all := []int32{}
	for _, place := range places(x.Shape(), x.Strides()) {
		all = append(all, x.Data()[place])
	}
	return all
}

// factors returns a random shape of count elements.
func (t *trial) factors(count int) []int {
	shape := slices.Repeat([]int{1}, 1+t.IntN(5))
	if count == 0 {
		shape[0], count = 0, 6
	}
	for factor := 2; count > 1; {
		if count%factor != 0 {
			factor++
			continue
		}
		shape[t.IntN(len(shape))] *= factor
		count /= factor
	}
	return shape
}

// evenlySpaced reports whether strides exist that give a shape these elements, which are their own places.
func evenlySpaced(elements []int32, shape []int) bool {
	strides := make([]int, len(shape))
	for axis, size := range shape {
		if size > 1 && len(elements) > 0 {
			strides[axis] = int(elements[volume(shape[axis+1:])] - elements[0])
		}
	}
	return slices.EqualFunc(places(shape, strides), elements, func(place int, e int32) bool { return place == int(e-elements[0]) })
}

// TestViewsMatchCopies derives views in a chain, and does the same to a plain copy.
func TestViewsMatchCopies(t *testing.T) {
	trials(t, 1500, 0, func(t *trial) {
		want := make([]int32, pick(t, 0, 1, 24, 36, 60, 64, 120))
		for i := range want {
			want[i] = int32(i)
		}
		shape := t.factors(len(want))
		x := runtime.View(slices.Clone(want), shape...)
		for range 6 {
			rank, first := len(shape), 0
			strides := make([]int, rank)
			for axis := range strides {
				strides[axis] = volume(shape[axis+1:])
			}
			t.note("from %v with strides %v", x.Shape(), x.Strides())
			switch axis, kind := t.IntN(rank), t.IntN(4); {
			case kind == 0:
				order, oldShape, oldStrides := t.Perm(rank), slices.Clone(shape), slices.Clone(strides)
				for i, axis := range order {
					shape[i], strides[i], order[i] = oldShape[axis], oldStrides[axis], axis-pick(t, 0, rank)
				}
				x = x.Permute(order...)
			case kind == 1:
				from := t.IntN(shape[axis]/2 + 1)
				to := shape[axis] - t.IntN((shape[axis]-from)/2+1)
				x, shape[axis], first = x.Slice(axis-pick(t, 0, rank), from, to), to-from, from*strides[axis]
			case kind == 2 && rank < 8:
				if shape[axis] == 1 {
					shape[axis], strides[axis] = t.size(3), 0
				}
				shape, strides = slices.Insert(shape, 0, t.size(2)), slices.Insert(strides, 0, 0)
				x = x.Broadcast(shape...)
			default:
				to := t.factors(len(want))
				asked := slices.Clone(to)
				if len(want) > 0 && t.chance(0.5) {
					asked[t.IntN(len(to))] = -1
				}
				if reshaped := x.Reshape(asked...); evenlySpaced(want, to) {
					x, shape, strides = reshaped, to, nil
				} else {
					wantError(t, reshaped.Err(), runtime.ErrShape, "without a copy")
				}
			}
			if old := want; strides != nil {
				want = nil
				for _, place := range places(shape, strides) {
					want = append(want, old[first+place])
				}
			}
			if t.must(x.Err()); !slices.Equal(x.Shape(), shape) || x.Len() != len(want) || !slices.Equal(elements(x), want) {
				t.Fatalf("got %v %v, want %v %v", x.Shape(), elements(x), shape, want)
			}
		}
	})
}

func TestABadViewCarriesItsError(t *testing.T) {
	data := make([]float32, 6)
	x := runtime.View(data, 2, 3)
	for _, c := range []struct {
		view tensor
		kind error
		text string
	}{
		{runtime.View(data, 2, 2), runtime.ErrShape, "4 elements, but the slice has 6"},
		{runtime.View(data, -2, -3), runtime.ErrShape, "negative"},
		{runtime.View(data, 1, 1, 1, 1, 1, 1, 1, 2, 3), runtime.ErrLimit, "9 axes"},
		{runtime.Make[float32](1<<30, 1<<30, 1<<30), runtime.ErrLimit, "too many"},
		{runtime.Make[float32](1<<28, 1<<28), runtime.ErrLimit, either(strconv.IntSize == 64, "memory", "too many")},
		{runtime.Strided(data, []int{2, 3}, []int{4, 1}), runtime.ErrShape, "reaches 7"},
		{runtime.Strided(data, []int{2, 3}, []int{1}), runtime.ErrShape, "1 strides"},
		{runtime.Strided(data, []int{2}, []int{-1}), runtime.ErrShape, "negative"},
		{runtime.Strided(data, []int{5}, []int{math.MaxInt / 2}), runtime.ErrLimit, "overflows"},
		{x.Reshape(4, -1), runtime.ErrShape, "[4 -1]"},
		{x.Reshape(-1, -1), runtime.ErrShape, "[-1 -1]"},
		{x.Reshape(5), runtime.ErrShape, "of 5"},
		{x.Permute(0, 0), runtime.ErrShape, "permutation"},
		{x.Permute(0, 1, 2), runtime.ErrShape, "permutation"},
		{x.Slice(2, 0, 0), runtime.ErrShape, "no axis 2"},
		{x.Slice(1, 2, 1), runtime.ErrIndex, "2:1"},
		{x.Broadcast(3), runtime.ErrShape, "broadcast"},
		{x.Broadcast(2, 6), runtime.ErrShape, "[2 6]"},
		{tensor{}.Reshape(1), runtime.ErrShape, "zero Tensor"},
	} {
		t.Run(c.text, func(t *testing.T) {
			chained := c.view.Reshape(-1).Permute(0).Slice(0, 0, 0).Broadcast(0)
			wantError(t, chained.Err(), c.kind, c.text)
			wantError(t, runtime.Softmax(x, chained, 0), c.kind, c.text)
			if chained.Len()+len(chained.Data())+len(chained.Shape())+len(chained.Strides()) != 0 {
				t.Error("the view is not empty")
			}
		})
	}
}

func TestMakeGivesAlignedZeros(t *testing.T) {
	for size := 1; size < 200; size++ {
		data := runtime.Make[int32](size).Data()
		if uintptr(unsafe.Pointer(&data[0]))%64 != 0 || !slices.Equal(data, make([]int32, size)) {
			t.Fatalf("got %v at %p", data, data)
		}
	}
}

func TestATensorCannotBeConvertedToAnotherType(t *testing.T) {
	if reflect.TypeFor[runtime.Tensor[runtime.F16]]().ConvertibleTo(reflect.TypeFor[runtime.Tensor[runtime.BF16]]()) {
		t.Error("a tensor of f16 converts to one of bf16")
	}
}

// retyped lets one test serve all dtypes. The ops go by the dtype inside a view.
func retyped[To, From runtime.Elem](t runtime.Tensor[From]) runtime.Tensor[To] {
	return runtime.Tensor[To](view.Seal[To](*view.Open((*view.Sealed[From])(&t))))
}
