package runtime_test

import (
	"slices"
	"testing"

	"github.com/kgen/kgen/runtime"
)

func TestConvertRoundsEachElement(t *testing.T) {
	trials(t, 500, 10, func(t *trial) {
		shape, _ := t.denseShape()
		shape = shape[either(t.chance(0.05), len(shape), 0):]
		src, dst := t.input("src", t.features, shape...), t.output("dst", pick(t, floats...), shape...)
		t.verify(&problem{forward: pass{func(options []runtime.Option) error {
			return runtime.Convert(dst.tensor(), src.tensor(), options...)
		}, func(want results) {
			for i, value := range src.values() {
				want.of(dst, 0).addRough(i, dst.dtype.round(value), 0)
			}
		}}})
	})
}

func (g *graph) places() []int {
	places := make([]int, len(g.edges))
	for i, e := range g.edges {
		places[i] = either(e.padding(), -1, (e.sample*g.rows+e.row)*g.cols+e.col)
	}
	return places
}

func TestProjectMatchesByCoordinates(t *testing.T) {
	trials(t, 400, 3, func(t *trial) {
		var to, from *graph
		var target, source []int
		if shape := t.poolShape(); t.chance(0.3) {
			to, target = t.pools(shape, t.IntN(len(shape)))
			from, source = t.pools(shape, t.IntN(len(shape)))
		} else {
			to = t.anyGraph()
			from = either(t.chance(0.2), to, t.graph(to.rows, to.cols, either(to.batched, []int{to.samples}, nil)...))
			target, source = to.places(), from.places()
		}
		t.note("to %s from %s", to.name, from.name)
		each := []int{t.size(3), t.size(9)}[t.IntN(3):]
		src := t.input("src", t.features, append([]int{len(source)}, each...)...)
		dst := t.output("dst", t.mixed(), append([]int{len(target)}, each...)...)
		t.poison(src, from)
		byPlace, same := map[int][]int{}, slices.Equal(target, source)
		for number, place := range source {
			byPlace[place] = append(byPlace[place], number)
		}
		t.verify(&problem{forward: pass{func(options []runtime.Option) error {
			return runtime.Project(dst.tensor(), to.Pattern, src.tensor(), from.Pattern, options...)
		}, func(want results) {
			values, sums, width := src.values(), want.of(dst, 0), volume(each)
			for i := range sums.value {
				if place := target[i/width]; place >= 0 {
					for _, number := range either(same, []int{i / width}, byPlace[place]) {
						sums.add(i, values[number*width+i%width])
					}
				}
			}
		}}})
	})
}

// Whether Project copies or sums is its own affair, and does not show in what it refuses.
func TestProjectRefusesAlikeOnEveryPath(t *testing.T) {
	p := ring(4)
	src, dst := runtime.Make[float32](8, 2), runtime.Make[float32](8, 2)
	for _, to := range []*runtime.Pattern{p, p.T()} {
		wantError(t, runtime.Project(dst.Slice(0, 0, 7), to, src, p), runtime.ErrShape, "project: dst", "8 edges")
		wantError(t, runtime.Project(dst.Slice(1, 0, 1), to, src, p), runtime.ErrShape, "project: dst", "src has shape [8 2]")
		wantError(t, runtime.Project(src, to, src, p), runtime.ErrAlias, "project: dst overlaps src")
		wantError(t, runtime.Project(runtime.Make[float64](8, 2), to, src, p), runtime.ErrShape, "project: dst is f64")
		wantError(t, runtime.Project(dst, to, src, p, runtime.Alpha(2)), runtime.ErrOption, "project: ", "Alpha")
		wantError(t, runtime.Project(dst, to, src, p, runtime.Workers(0)), runtime.ErrOption, "project: Workers")
		wantError(t, runtime.Project(dst, must(to.Pad(5, 4, 0, 0)), src, p), runtime.ErrShape, "[5 4]", "[4 4]")
	}
}
