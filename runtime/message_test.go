package runtime_test

import (
	"math"
	"slices"
	"testing"

	"github.com/kgen/kgen/runtime"
	"github.com/kgen/kgen/runtime/abi"
)

// A messaging is a built-in message with its operands. Its reference calls the message's plain Go, one element at a time.
type messaging struct {
	*trial
	frame
	message           *abi.Message
	params            abi.Params
	inputs, gradients []*operand
	values            [][]float64

	// The arguments of the plain Go, which would else be allocated for each element.
	room     [3][2]float64
	narrow   [4]float32
	in, out  [3][]float64
	narrowIn [3][]float32
	upstream [1]float64
}

func (t *trial) messaging() *messaging {
	m := &messaging{trial: t, frame: t.frame(t.anyGraph()), message: pick(t, abi.Messages()...)}
	t.note("the message %s", m.message.Name)
	m.params.Float[0] = pick(t, 0.25, -1.5)
	heads := either(m.headed, []int{m.heads}, nil)
	for _, array := range m.message.Arrays {
		input := t.input(array.Name, t.features, [...][]int{
			abi.InRow:  m.dense(m.rows, m.heads, m.frame.width),
			abi.InCol:  m.dense(m.cols, m.heads, m.frame.width),
			abi.InEdge: slices.Concat([]int{len(m.edges)}, heads, []int{pick(t, 1, m.frame.width, m.frame.width)}),
			abi.Shared: append(pick(t, slices.Clone(heads), nil), m.frame.width),
		}[array.Place]...)
		if array.Place == abi.InEdge {
			t.poison(input, m.frame.graph)
		}
		m.inputs = append(m.inputs, input)
	}
	for _, input := range m.inputs {
		m.gradients = append(m.gradients, t.gradient("d"+input.name, input))
	}
	return m
}

func (m *messaging) bound(operands []*operand) runtime.Message[float32] {
	var tensors []tensor
	for _, o := range operands {
		tensors = append(tensors, o.tensor())
	}
	return runtime.NewMessage(m.message, m.params, tensors...)
}

// read takes the inputs' values, for the calls of at that follow.
func (m *messaging) read() {
	m.values = nil
	for _, input := range m.inputs {
		m.values = append(m.values, input.values())
	}
}

// place returns the element of input i that an edge reads in a column, which counts through the heads.
func (m *messaging) place(i, number, column int) int {
	e, columns := m.edges[number], m.heads*m.frame.width
	switch shape := m.inputs[i].shape; m.message.Arrays[i].Place {
	case abi.InRow:
		return (e.sample*m.rows+e.row)*columns + column
	case abi.InCol:
		return m.source(number)*columns + column
	case abi.InEdge:
		return (number*columns + column) / (m.frame.width / shape[len(shape)-1])
	default:
		return column % volume(shape)
	}
}

// at returns the message, and adds weight·g times its derivatives to the sums.
func (m *messaging) at(number, column int, weight, g float64, sums []*sums) float64 {
	room, narrow, in, out, narrowIn := &m.room, &m.narrow, &m.in, &m.out, &m.narrowIn
	m.upstream[0] = g
	for i := range m.inputs {
		room[i][0] = m.values[i][m.place(i, number, column)]
		in[i], out[i], narrow[i], narrowIn[i] = room[i][:1], room[i][1:], float32(room[i][0]), narrow[i:i+1]
	}
	if sums != nil {
		m.message.F64.Gradients(out[:], m.upstream[:], in[:], &m.params)
		for i, s := range sums { // 1 - sigmoid cancels, so the error goes by g
			s.addRough(m.place(i, number, column), weight*out[i][0], math.Abs(weight*out[i][0])+math.Abs(weight*g))
		}
	} else if m.compute == f32 { // which decides the winner
		m.message.F32.Value(narrow[3:], narrowIn[:], &m.params)
		return float64(narrow[3])
	}
	m.message.F64.Value(out[0], in[:], &m.params)
	return out[0][0]
}

func (m *messaging) gradientSums(want results) (all []*sums) {
	for _, gradient := range m.gradients {
		all = append(all, want.of(gradient, m.gradientBeta()))
	}
	return all
}

func propagateProblem(t *trial) *problem {
	m := t.messaging()
	r, columns := t.reduction(m.frame, m.dense(m.rows, m.heads, m.frame.width)), m.heads*m.frame.width
	if m.message.Name == "gated" && r.by >= runtime.Max && !t.smooth { // the last bits of a sigmoid differ between targets
		t.with(runtime.Variant("go"), "Variant(go)")
	}
	each := func(visit func(i, column int, edges []int, share float64)) {
		m.read()
		for row, all := range m.byRow() {
			for column := range columns {
				edges, best := all, 0.0
				for j, number := range either(r.by >= runtime.Max, all, nil) {
					term := either(r.by == runtime.Min, -1.0, 1) * m.at(number, column, 0, 0, nil)
					if j == 0 || !math.IsNaN(best) && (term > best || math.IsNaN(term)) {
						best, edges = term, all[j:j+1]
					}
				}
				visit(row*columns+column, column, edges, r.alpha/either(r.by == runtime.Mean, float64(len(all)), 1))
			}
		}
	}
	p := r.problem(func(options ...runtime.Option) error {
		return runtime.Propagate(r.dst.tensor(), m.Pattern, m.bound(m.inputs), options...)
	}, func(options ...runtime.Option) error {
		return runtime.PropagateGrad(m.bound(m.gradients), m.Pattern, r.g.tensor(), m.bound(m.inputs), options...)
	})
	p.forward.reference = func(want results) {
		dst, arg := want.of(r.dst, r.beta), want.of(r.arg, 0)
		each(func(i, column int, edges []int, share float64) {
			for _, number := range edges {
				dst.add(i, share*m.at(number, column, 0, 0, nil))
			}
			if arg.addRough(i, -1, 0); len(edges) > 0 {
				arg.addRough(i, float64(edges[0]+1), 0)
			}
		})
	}
	p.backward.reference = func(want results) {
		g, sums := r.g.values(), m.gradientSums(want)
		each(func(i, column int, edges []int, share float64) {
			for _, number := range edges {
				m.at(number, column, share, g[i], sums)
			}
		})
	}
	return p
}

func applyEdgesProblem(t *trial) *problem {
	m, kept := t.messaging(), t.chance(0.5)
	if kept {
		t.with(runtime.Elementwise(), "Elementwise")
	}
	for !kept && m.gradients[0] == nil { // else nothing may be left to contradict a wrong width
		m.gradients[0] = t.gradient("the first gradient", m.inputs[0])
	}
	alpha, beta := t.maybe("Alpha", runtime.Alpha, 1, -0.5, 1.3), t.maybe("Beta", runtime.Beta, 0, 1, -0.7, 0)
	shape := slices.Concat([]int{len(m.edges)}, either(m.headed, []int{m.heads}, nil), either(kept, []int{m.frame.width}, nil))
	dst := t.destination("dst", t.mixed(), beta, shape...)
	g, columns := t.input("g", dst.dtype, shape...), m.heads*m.frame.width
	t.poison(g, m.frame.graph)
	each := func(visit func(i, number, column int)) {
		m.read()
		for number, e := range m.edges {
			for column := range either(e.padding(), 0, columns) {
				visit((number*columns+column)/either(kept, 1, m.frame.width), number, column)
			}
		}
	}
	return &problem{
		out: dst, g: g,
		forward: pass{func(options []runtime.Option) error {
			return runtime.ApplyEdges(dst.tensor(), m.Pattern, m.bound(m.inputs), options...)
		}, func(want results) {
			sums := want.of(dst, beta)
			for i := range sums.value {
				if m.edges[i/volume(shape[1:])].padding() {
					sums.value[i], sums.size[i] = 0, 0
				}
			}
			each(func(i, number, column int) { sums.add(i, alpha*m.at(number, column, 0, 0, nil)) })
		}},
		backward: pass{func(options []runtime.Option) error {
			return runtime.ApplyEdgesGrad(m.bound(m.gradients), m.Pattern, g.tensor(), m.bound(m.inputs), options...)
		}, func(want results) {
			gs, sums := g.values(), m.gradientSums(want)
			each(func(i, number, column int) { m.at(number, column, alpha, gs[i], sums) })
		}},
	}
}

func TestMessagesByHand(t *testing.T) {
	p := must(runtime.NewCSR(2, 2, []int{0, 2, 3}, []int{0, 1, 1}))
	column := func(values ...float32) tensor { return runtime.View(values, len(values), 1) }
	x, e, g, out, dx, de := column(1, -2), column(-1, 3, 5), column(10, 100), column(0, 0), column(0, 0), column(0, 0, 0)
	scores, da := runtime.Make[float32](3), runtime.Make[float32](1)
	attention := runtime.GATv2(column(1, 4), x, runtime.View([]float32{3}), 0.5)
	succeed(t,
		runtime.Propagate(out, p, runtime.GINE(x, e)), runtime.PropagateGrad(runtime.GINE(dx, de), p, g, runtime.GINE(x, e)),
		runtime.ApplyEdges(scores, p, attention),
		runtime.ApplyEdgesGrad(runtime.GATv2(tensor{}, tensor{}, da, 0), p, runtime.View([]float32{1, 10, 100}), attention),
	)
	got := slices.Concat(out.Data(), dx.Data(), de.Data(), scores.Data(), da.Data())
	if want := []float32{1, 3, 0, 110, 0, 10, 100, 6, -1.5, 6, 197}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAWrongMessageIsRefused(t *testing.T) {
	p, x, e, y := ring(5), noise(5, 3), noise(ring(5).Edges(), 3), noise(5, 3)
	unknown := *abi.Messages()[0]
	unknown.ID++
	wantError(t, runtime.Propagate(y, p, runtime.Message[float32]{}), runtime.ErrShape, "zero Message")
	wantError(t, runtime.Propagate(y, p, runtime.GINE(x, tensor{})), runtime.ErrShape, "e is missing")
	wantError(t, runtime.Propagate(y, p, runtime.NewMessage(abi.Messages()[0], abi.Params{}, x)), runtime.ErrShape, "has 2 inputs")
	wantError(t, runtime.Propagate(y, p, runtime.NewMessage(&unknown, abi.Params{}, x, x)), runtime.ErrShape, "not registered")
	wantError(t, runtime.Propagate(x, p, runtime.GINE(x, e)), runtime.ErrAlias, "dst overlaps x")
	wantError(t, runtime.Propagate(y, p, runtime.GINE(x, e), runtime.Elementwise()), runtime.ErrOption, "Elementwise")
	succeed(t, runtime.PropagateGrad(runtime.GINE(y, tensor{}), p, x, runtime.GINE(x, e)))
	// The plan of that call is in the cache, and must not serve this one.
	wantError(t, runtime.PropagateGrad(runtime.Filter(y, tensor{}), p, x, runtime.GINE(x, e)), runtime.ErrShape, "filter", "gine")
}

// A sum of 2^22 tenths along a row, across the channels, and into a shared input.
func TestLongSumsOfMessagesAreBlocked(t *testing.T) {
	const n = 1 << 22
	tenth, one, zero := runtime.View([]float32{0.1}), runtime.View([]float32{1}), runtime.Make[float32](1, 1)
	hub, edge := must(runtime.NewMask(1, n, n, runtime.Causal())), must(runtime.NewMask(1, 1, 0, runtime.Causal()))
	along, across, shared := runtime.Make[float32](1, 1), runtime.Make[float32](1), runtime.Make[float32](1)
	succeed(t,
		runtime.Propagate(along, hub, runtime.Filter(tenth.Broadcast(n, 1), one.Broadcast(n, 1))),
		runtime.ApplyEdges(across, edge, runtime.GATv2(one.Broadcast(1, n), zero.Broadcast(1, n), tenth.Broadcast(n), 0)),
		runtime.ApplyEdgesGrad(runtime.GATv2(tensor{}, tensor{}, shared, 0), hub, one.Broadcast(n), runtime.GATv2(zero, tenth.Broadcast(n, 1), one, 0)),
	)
	for _, sum := range slices.Concat(along.Data(), across.Data(), shared.Data()) {
		if math.Abs(float64(sum)/n-0.1) > 2e-6 {
			t.Errorf("the mean of tenths is %v", sum/n)
		}
	}
}
