package runtime_test

import (
	"math"
	"slices"

	"github.com/kgen/kgen/runtime"
)

// A softmax is the operands of either kind. Each of lines lists the kept elements of one row.
type softmax struct {
	*trial
	x, y, g, dx, bias, dbias *operand
	lines                    [][]int
	scale                    float64
	log                      bool
}

func (t *trial) softmax(shape []int) *softmax {
	s := &softmax{trial: t, scale: 1, log: t.chance(0.4)}
	if s.log {
		t.with(runtime.Log(), "Log")
	}
	if !t.smooth && t.chance(0.2) {
		s.x = t.filled("x, in place", t.features, t.value, shape...)
		s.y = s.x
	} else {
		s.x, s.y = t.input("x", t.features, shape...), t.output("y", t.mixed(), shape...)
	}
	t.silence(s.x)
	switch inPlace := !t.smooth && s.y.dtype == t.features && t.chance(0.3); {
	case inPlace && t.chance(0.5):
		s.g, s.dx = t.input("g", s.y.dtype, shape...), s.y
		t.note("dx is y")
	case inPlace:
		s.g = t.filled("g, in place", s.y.dtype, t.value, shape...)
		s.dx = s.g
	default:
		s.g, s.dx = t.input("g", s.y.dtype, shape...), t.gradient("dx", s.x)
	}
	return s
}

// weigh returns the largest score, and Σ exp(score - largest).
func weigh(scores []float64) (top, sum float64) {
	top = math.Inf(-1)
	for _, score := range scores {
		top = max(top, score)
	}
	if math.IsInf(top, -1) {
		return top, 0
	}
	for _, score := range scores {
		sum += math.Exp(score - top)
	}
	return top, sum
}

func (s *softmax) nothing() float64 { return either(s.log, math.Inf(-1), 0) }

func (s *softmax) forward(want results) {
	x, bias, biasAt, y := s.x.values(), s.bias.values(), s.bias.spreadTo(s.x.shape), want.of(s.y, 0)
	for i := range y.value {
		y.value[i] = s.nothing()
	}
	var scores []float64
	for _, line := range s.lines {
		scores = scores[:0]
		for j, i := range line {
			if scores = append(scores, s.scale*x[i]); s.bias != nil {
				scores[j] += bias[biasAt[i]]
			}
		}
		top, sum := weigh(scores)
		for j, i := range line {
			rough := drift(len(line)) + (math.Abs(scores[j])+math.Abs(top))/8
			switch y.value[i] = 0; {
			case sum == 0:
				y.value[i] = s.nothing()
			case s.log:
				y.addRough(i, scores[j]-top-math.Log(sum), rough)
			default:
				y.addRough(i, math.Exp(scores[j]-top)/sum, math.Exp(scores[j]-top)/sum*rough)
			}
		}
	}
}

func (s *softmax) backward(want results) {
	y, g, biasAt := s.y.values(), s.g.values(), s.bias.spreadTo(s.x.shape)
	dx, dbias := want.of(s.dx, s.gradientBeta()), want.of(s.dbias, s.gradientBeta())
	for _, line := range s.lines {
		if !slices.ContainsFunc(line, func(i int) bool { return y[i] != s.nothing() }) {
			continue
		}
		var sum, size float64
		for _, i := range line {
			term := either(s.log, g[i], y[i]*g[i])
			sum, size = sum+term, size+math.Abs(term)*drift(len(line))
		}
		for _, i := range line {
			slope, rough := y[i]*(g[i]-sum), y[i]*(math.Abs(g[i])+size)
			if s.log {
				p := s.compute.round(math.Exp(y[i])) // it may underflow, and 0·Inf is NaN
				slope, rough = g[i]-p*sum, math.Abs(g[i])+p*size
			}
			if dx.addRough(i, s.scale*slope, math.Abs(s.scale)*rough); dbias != nil {
				dbias.addRough(biasAt[i], slope, rough)
			}
		}
	}
}

// denseShape returns a shape and a dim. Large ones have long rows, long inner rows or many rows.
func (t *trial) denseShape() (shape []int, dim int) {
	if t.large {
		shape = pick(t, []int{1, 65537 + t.IntN(9000)}, []int{2, 131073 - 9000 + t.IntN(18000)}, []int{2049 + t.IntN(3000), 2 + t.IntN(30)},
			[]int{2, 2049 + t.IntN(1500), 1 + t.IntN(17)}, []int{3, 90, 200 + t.IntN(60)}, []int{9000, 1 + t.IntN(9)})
		return shape, either(t.chance(0.75), slices.Index(shape, slices.Max(shape)), t.IntN(len(shape)))
	}
	shape = make([]int, pick(t, 1, 2, 2, 3, 3, 4, 5, 8))
	for _, axis := range t.Perm(len(shape)) {
		room := 2000
		for _, size := range shape {
			room /= max(1, size)
		}
		shape[axis] = either(t.chance(0.15), pick(t, 8, 16, 32, 64, 128), t.size(pick(t, 2, 5, 20, 70)))
		shape[axis] = min(shape[axis], max(1, room))
	}
	return shape, t.IntN(len(shape))
}

// broadcastable returns a shape that broadcasts to the given one.
func (t *trial) broadcastable(shape []int) []int {
	own := slices.Clone(shape[either(t.chance(0.4), t.IntN(len(shape)+1), 0):])
	for axis := range own {
		own[axis] = either(t.chance(0.3), 1, own[axis])
	}
	return own
}

// denseMask gives the op a mask over the last two axes, and returns whether it keeps an element.
func (t *trial) denseMask(shape []int) func(i int) bool {
	rank := len(shape)
	if rank < 2 || t.chance(0.6) {
		return func(int) bool { return true }
	}
	rows, cols := shape[rank-2], shape[rank-1]
	g := t.graph(rows, cols, either(rank > 2 && t.chance(0.5), shape[:1:1], nil)...)
	t.with(runtime.Mask(g.Pattern), "Mask(%s)", g.name)
	kept := make([]bool, g.samples*rows*cols)
	for _, e := range g.edges {
		if !e.padding() {
			kept[(e.sample*rows+e.row)*cols+e.col] = true
		}
	}
	return func(i int) bool { return kept[either(g.batched, i/volume(shape[1:]), 0)*rows*cols+i%(rows*cols)] }
}

func softmaxProblem(t *trial) *problem {
	shape, dim := t.denseShape()
	s, masked := t.softmax(shape), t.denseMask(shape)
	s.scale = t.maybe("Scale", runtime.Scale, 1, 0.125, 2, -0.7, 0)
	var keep *operand
	if t.chance(0.4) {
		share := pick(t, 0.02, 0.5, 0.9)
		keep = t.filled("keep", boolean, func() float64 { return either(t.chance(share), 1.0, 0) }, t.broadcastable(shape)...)
	}
	if t.chance(either(t.large, 0.6, 0.4)) {
		s.bias = t.input("bias", t.mixed(), t.broadcastable(shape)...)
		s.dbias = t.gradient("dbias", s.bias)
	}
	kept, keptAt, inner := keep.values(), keep.spreadTo(shape), volume(shape[dim+1:])
	s.lines = make([][]int, volume(shape[:dim])*inner)
	for i := range volume(shape) {
		if line := i/inner/shape[dim]*inner + i%inner; masked(i) && (keep == nil || kept[keptAt[i]] != 0) {
			s.lines[line] = append(s.lines[line], i)
		}
	}
	dim -= pick(t, 0, len(shape))
	t.note("dim %d", dim)
	both := func(options []runtime.Option) []runtime.Option {
		return append(options, runtime.Keep(retyped[bool](keep.tensor())), runtime.Bias(s.bias.tensor()))
	}
	return &problem{
		out: s.y, g: s.g,
		forward: pass{func(options []runtime.Option) error {
			return runtime.Softmax(s.y.tensor(), s.x.tensor(), dim, both(options)...)
		}, s.forward},
		backward: pass{func(options []runtime.Option) error {
			return runtime.SoftmaxGrad(s.dx.tensor(), s.g.tensor(), s.y.tensor(), dim, append(both(options), runtime.BiasGrad(s.dbias.tensor()))...)
		}, s.backward},
	}
}

func sparseSoftmaxProblem(t *trial) *problem { return t.sparseSoftmax(t.anyRows()) }

func (t *trial) sparseSoftmax(g *graph) *problem {
	shape := pick(t, nil, []int{t.size(9)}, []int{pick(t, 2, 4, 8, 16, 17, 70)}, []int{t.size(3), t.size(5)})
	if volume(shape)*len(g.edges) > 1<<17 {
		shape = either(len(g.edges) > 1<<16, nil, []int{2})
	}
	axis := either(t.chance(0.5), 0, t.IntN(len(shape)+1))
	if axis > 0 {
		t.with(runtime.EdgeAxis(axis-pick(t, 0, len(shape)+1)), "EdgeAxis(%d)", axis)
	}
	outer, inner := volume(shape[:axis]), volume(shape[axis:])
	s := t.softmax(slices.Insert(shape, axis, len(g.edges)))
	if axis == 0 {
		t.poison(s.x, g)
		t.poison(either(s.g == s.dx, nil, s.g), g)
	}
	for _, row := range g.byRow() {
		for head := range outer * inner {
			line := make([]int, len(row))
			for j, number := range row {
				line[j] = (head/inner*len(g.edges)+number)*inner + head%inner
			}
			s.lines = append(s.lines, line)
		}
	}
	return &problem{
		out: s.y, g: s.g,
		forward: pass{func(options []runtime.Option) error {
			return runtime.SparseSoftmax(s.y.tensor(), g.Pattern, s.x.tensor(), options...)
		}, s.forward},
		backward: pass{func(options []runtime.Option) error {
			return runtime.SparseSoftmaxGrad(s.dx.tensor(), g.Pattern, s.g.tensor(), s.y.tensor(), options...)
		}, s.backward},
	}
}
