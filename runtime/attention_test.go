package runtime_test

import (
	"math"

	"github.com/kgen/kgen/runtime"
	"github.com/kgen/kgen/runtime/internal/op"
)

// An attention is the operands of Attention or GAT. frame.width is that of v.
type attention struct {
	*trial
	frame
	gat                   bool
	keyHeads, keyWidth    int
	scale, slope, dropout float64
	seed                  uint64
	biasAt                func(number, head int) int

	q, k, v, bias, slopes, out, stats, g, dq, dk, dv, dbias *operand
	sinks, dsinks                                           *operand
	scoring
}

// A weighing is one head of one row. Its slices have an entry for each edge.
type weighing struct {
	row, head      int
	edges, sources []int // the latter count heads of k and v
	top, sum       float64
	roughness      float64   // how much a score's rounding error is magnified
	p, kept, steep []float64 // the softmax, dropout's factor, and LeakyReLU's slope
	inner          []float64 // the derivative of the formula,
	elements       []int     // and what it read
	sink           float64   // the weight of the sink
}

func (a *attention) each(visit func(w *weighing)) {
	q, k, bias, slopes := a.q.values(), a.k.values(), a.bias.values(), a.slopes.values()
	formula, sinks := a.formula(), a.sinks.values()
	for row, edges := range a.byRow() {
		for head := range a.heads {
			w := &weighing{row: row*a.heads + head, head: head, edges: edges, roughness: drift(len(edges))}
			for _, number := range edges {
				source := a.source(number)*a.keyHeads + head/(a.heads/a.keyHeads)
				var score, size float64
				add := func(term float64) { score, size = score+term, size+math.Abs(term) }
				for d := range a.keyWidth {
					x, y := q[w.row*a.keyWidth+d], k[source*a.keyWidth+d]
					add(either(a.gat, x+y, a.scale*x*y))
				}
				value, inner, element := formula(score, a.edges[number].distance, head)
				w.inner, w.elements = append(w.inner, inner), append(w.elements, element)
				score, size = value, size+math.Abs(value-score)
				if a.bias != nil {
					add(bias[a.biasAt(number, head)])
				}
				if a.slopes != nil {
					add(-slopes[head] * math.Abs(float64(a.edges[number].distance)))
				}
				steep := either(a.gat && !(score > 0), a.slope, 1)
				w.sources, w.p, w.steep = append(w.sources, source), append(w.p, steep*score), append(w.steep, steep)
				w.kept = append(w.kept, either(op.NewDropoutRNG(a.dropout, a.seed, head).Dropped(number) == 1, 0, 1/(1-a.dropout)))
				if finite(size) {
					w.roughness = max(w.roughness, size/4)
				}
			}
			if w.top, w.sum = weigh(w.p); sinks != nil && w.sum != 0 {
				w.top, w.sum = weigh(append(w.p, sinks[head]))
				w.sink = math.Exp(sinks[head]-w.top) / w.sum
			}
			for j, score := range w.p {
				w.p[j] = either(w.sum == 0, 0, math.Exp(score-w.top)/w.sum)
			}
			visit(w)
		}
	}
}

// addWeighted adds weight·value. Where the weight of a kept edge vanishes, a NaN beside it may or may not show.
func addWeighted(s *sums, i int, weight, value, size float64) {
	if s.addRough(i, weight*value, math.Abs(weight)*size); math.Abs(weight) < 1e-30 && !finite(value) {
		s.free(i)
	}
}

func (a *attention) forward(want results) {
	v, out, stats, width := a.v.values(), want.of(a.out, 0), want.of(a.stats, 0), a.frame.width
	a.each(func(w *weighing) {
		for j, source := range w.sources {
			for d, value := range v[source*width:][:width] {
				if addWeighted(out, w.row*width+d, w.p[j]*w.kept[j], value, math.Abs(value)*w.roughness); w.kept[j] == 0 && !finite(w.p[j]) {
					out.free(w.row*width + d)
				}
			}
		}
		stats.addRough(2*w.row, w.top, w.roughness)
		if stats.addRough(2*w.row+1, w.sum, w.sum*w.roughness); !finite(w.top) {
			stats.free(2 * w.row)
		}
	})
}

func (a *attention) backward(want results) {
	q, k, v, g, out := a.q.values(), a.k.values(), a.v.values(), a.g.values(), a.out.values()
	beta, width := a.gradientBeta(), a.frame.width
	dq, dk, dv, dbias := want.of(a.dq, beta), want.of(a.dk, beta), want.of(a.dv, beta), want.of(a.dbias, beta)
	dtable, dsinks := want.of(a.dtable, beta), want.of(a.dsinks, beta)
	a.each(func(w *weighing) {
		g := g[w.row*width:][:width]
		// delta is Σ p·dp. An op may take it as g·out.
		var delta, deltaSize, fromOut float64
		dp, dpSize := make([]float64, len(w.p)), make([]float64, len(w.p))
		for j, source := range w.sources {
			for d, value := range v[source*width:][:width] {
				dp[j], dpSize[j] = dp[j]+w.kept[j]*g[d]*value, dpSize[j]+w.kept[j]*math.Abs(g[d]*value)
				if addWeighted(dv, source*width+d, w.p[j]*w.kept[j], g[d], math.Abs(g[d])*w.roughness); w.kept[j] == 0 && !finite(w.p[j]) {
					dv.free(source*width + d)
				}
			}
			delta, deltaSize = delta+w.p[j]*dp[j], deltaSize+w.p[j]*dpSize[j]
		}
		for d := range width {
			fromOut += g[d] * out[w.row*width+d]
		}
		if w.sum != 0 {
			if dsinks.addRough(w.head, -w.sink*delta, w.sink*(deltaSize*w.roughness+math.Abs(fromOut-delta)/a.epsilon()/32)); finite(delta) != finite(fromOut) {
				dsinks.free(w.head)
			}
		}
		for j, source := range w.sources {
			slope := w.steep[j] * w.p[j] * (dp[j] - delta)
			size := math.Abs(w.steep[j]) * w.p[j] * (dpSize[j] + deltaSize) * w.roughness
			// So it is with a NaN that only a vanishing weight, or a dropped edge, carries.
			vague := !finite(slope) && (w.p[j]*w.kept[j] < 1e-30 || w.kept[j] == 0 || finite(fromOut))
			add := func(s *sums, i int, factor float64) {
				if s.addRough(i, slope*factor, size*math.Abs(factor)); vague || slope == 0 && !finite(factor) {
					s.free(i)
				}
			}
			add(dtable, w.elements[j], 1)
			if dbias != nil {
				add(dbias, a.biasAt(w.edges[j], w.head), 1)
			}
			vague, slope = vague || slope == 0 && !finite(w.inner[j]), slope*w.inner[j]
			for d := range a.keyWidth {
				qAt, kAt := w.row*a.keyWidth+d, source*a.keyWidth+d
				add(dq, qAt, either(a.gat, 1, a.scale*k[kAt]))
				add(dk, kAt, either(a.gat, 1, a.scale*q[qAt]))
			}
		}
	})
}

// attention makes what Attention and GAT share, around q and k of the given type and width.
func (t *trial) attention(a *attention, keys *dtype, keyWidth ...int) *problem {
	if t.specials != nil {
		t.specials = []float64{math.NaN()}
	}
	a.keyWidth = volume(keyWidth)
	a.q, a.k = t.input("q", keys, a.dense(a.rows, a.heads, keyWidth...)...), t.input("k", keys, a.dense(a.cols, a.keyHeads, keyWidth...)...)
	a.v = t.input("v", t.features, a.dense(a.cols, a.keyHeads, a.frame.width)...)
	if !a.gat && t.chance(0.5) && !a.dotsAlone {
		a.scoring = t.scoring(a.heads)
	}
	a.out = t.output("out", t.mixed(), a.dense(a.rows, a.heads, a.frame.width)...)
	a.g = t.input("g", a.out.dtype, a.out.shape...)
	if t.chance(0.4) && !a.dotsAlone {
		if t.specials != nil {
			t.specials = []float64{math.NaN(), math.Inf(1), math.Inf(-1), math.Inf(-1)}
		}
		a.bias, a.biasAt = t.weights("bias", a.frame)
		t.silence(a.bias)
	}
	if !a.gat && t.chance(0.3) {
		a.sinks = t.input("sinks", t.mixed(), a.heads)
		a.dsinks = t.gradient("dsinks", a.sinks)
	}
	if t.chance(0.3) && !a.dotsAlone {
		a.slopes = t.filled("slopes", pick(t, f32, f64), func() float64 { return float64(t.IntN(9)) / 64 }, a.heads)
	}
	if t.chance(0.5) {
		a.stats = t.output("stats", t.compute, a.dense(a.rows, a.heads, 2)...)
	}
	a.seed = t.Uint64()
	if !a.dotsAlone {
		a.dropout = t.maybe("Dropout", func(p float64) runtime.Option { return runtime.Dropout(p, a.seed) }, 0, 0, 0.1, 0.6)
	}
	a.dq, a.dk, a.dv, a.dbias = t.gradient("dq", a.q), t.gradient("dk", a.k), t.gradient("dv", a.v), t.gradient("dbias", a.bias)
	both := func(options []runtime.Option) []runtime.Option {
		return append(options, runtime.Bias(a.bias.tensor()), runtime.ALiBi(a.slopes.tensor()), runtime.Stats(a.stats.tensor()),
			a.option(a.scoring.table), runtime.SinkLogits(a.sinks.tensor()))
	}
	forward := either(a.gat, runtime.GAT[float32, float32, float32], runtime.Attention[float32, float32])
	backward := either(a.gat, runtime.GATGrad[float32, float32, float32], runtime.AttentionGrad[float32, float32])
	return &problem{
		out: a.out, g: a.g,
		forward: pass{func(options []runtime.Option) error {
			return forward(a.out.tensor(), a.Pattern, a.q.tensor(), a.k.tensor(), a.v.tensor(), both(options)...)
		}, a.forward},
		backward: pass{func(options []runtime.Option) error {
			return backward(a.dq.tensor(), a.dk.tensor(), a.dv.tensor(), a.Pattern, a.g.tensor(), a.out.tensor(),
				a.q.tensor(), a.k.tensor(), a.v.tensor(), append(both(options), runtime.BiasGrad(a.dbias.tensor()),
					runtime.ScoreGrad(a.option(a.dtable)), runtime.SinkLogitsGrad(a.dsinks.tensor()))...)
		}, a.backward},
	}
}

func attentionProblem(t *trial) *problem { return t.attentionOver(t.frame(t.anyGraph())) }

func (t *trial) attentionOver(f frame) *problem {
	a := &attention{trial: t, frame: f}
	if a.keyHeads = a.heads; a.headed && t.chance(0.4) {
		a.keyHeads = max(1, a.heads/2)
		a.heads = a.keyHeads * pick(t, 2, 2, 2, 3, 3, 0)
	}
	keyWidth := either(t.chance(0.6), a.frame.width, t.width(a.heads*(len(a.edges)+a.rows+a.cols)))
	a.scale = t.maybe("Scale", runtime.Scale, 1/math.Sqrt(float64(keyWidth)), 0.125, -0.03, 0)
	return t.attention(a, t.features, keyWidth)
}

func gatProblem(t *trial) *problem { return t.gatOver(t.frame(t.anyGraph())) }

func (t *trial) gatOver(f frame) *problem {
	a := &attention{trial: t, frame: f, gat: true}
	a.keyHeads, a.slope = a.heads, t.maybe("Slope", runtime.Slope, 0.2, 0.01, 1, 1.5)
	// Exact sums, so that rounding cannot carry a score across LeakyReLU's kink.
	t.coarse = !t.smooth
	return t.attention(a, t.mixed())
}
