package cpu

import (
	"math"
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/sparse"
)

// A tile is a strip's rows by a range of columns, which are its steps.
type tile[C float] struct {
	*bandTask[C]
	strip       *strip[C]
	from        int // its first column, within the part
	skip, steps int // within the chunk
	hasHoles    bool
}

func (t *tile[C]) run() {
	t.dots(t.scores, 0, t.Scale)
	t.addBias()
	if t.hasHoles {
		t.blankHoles()
	}
	if t.backward {
		t.dots(t.grads, 1, 1)
		t.drop(t.grads)
		t.reweigh()
		t.sum(0, t.grads, t.Scale)
		if t.sumsQueries() {
			t.sumQueries()
		}
	} else {
		out := t.strip.results[1]
		t.w.online = abi.Online{
			Steps: t.steps, Depth: len(out) / abi.Lanes, Scores: pointer(t.scores), Out: pointer(out),
			Top: pointer(t.strip.stats), Sum: pointer(t.strip.stats[abi.Lanes:]),
		}
		t.weigh.Kernel.(func(*abi.Online))(&t.w.online)
	}
	t.drop(t.scores)
	t.sum(1, t.scores, 1)
}

func (t *tile[C]) matrix(values []C) abi.Matrix {
	return abi.Matrix{Data: pointer(values), Stride: abi.Lanes * t.compute.Size()}
}

// dots computes dst[step][lane] = alpha·other[step]·own[lane].
func (t *tile[C]) dots(dst []C, which int, alpha float64) {
	other := &t.others[which]
	t.w.tile = abi.Tile{
		Rows: padded(t.steps), Depth: t.other[which].size[width], Width: sparse.StripLanes(t.strip.rows), Alpha: alpha,
		Dst: t.matrix(dst), A: abi.Grid{Data: other.row(t.skip), Stride: other.stride, Step: other.step}, B: t.matrix(t.strip.own[which]),
	}
	t.multiply()
}

// sum computes result[d][lane] += alpha·Σ other[step][d]·weights[step][lane].
func (t *tile[C]) sum(which int, weights []C, alpha float64) {
	result, other := t.strip.results[which], &t.others[which]
	columns := len(result) / abi.Lanes
	switch {
	case result == nil:
	case t.careful && t.hasHoles:
		for run := range t.runs {
			for i := range int(run.Count) {
				weight := C(alpha) * weights[run.slot(i)]
				for d, value := range unsafe.Slice((*C)(other.row(t.skip+run.At(i))), columns) {
					result[d*abi.Lanes+run.lane] += weight * value
				}
			}
		}
	default:
		t.w.tile = abi.Tile{
			Rows: padded(columns), Depth: t.steps, Width: sparse.StripLanes(t.strip.rows), Alpha: alpha, Beta: 1,
			Dst: t.matrix(result), A: abi.Grid{Data: other.row(t.skip), Stride: other.step, Step: other.stride}, B: t.matrix(weights),
		}
		t.multiply()
	}
}

// reweigh turns the scores into probabilities, and grads into the scores' gradients.
func (t *tile[C]) reweigh() {
	stats, stride := t.strip.stats, 0
	if t.byColumn {
		stats, stride = t.stats[3*t.skip*abi.Lanes:], 3*abi.Lanes*t.compute.Size()
	}
	stat := func(i int) abi.Matrix { return abi.Matrix{Data: pointer(stats[i*abi.Lanes:]), Stride: stride} }
	t.w.reweigh = abi.Reweigh{
		Rows: t.steps, Width: sparse.StripLanes(t.strip.rows), Scores: t.matrix(t.scores), Grads: t.matrix(t.grads), Top: stat(0), Inverse: stat(1), Delta: stat(2),
	}
	t.weigh.Kernel.(func(*abi.Reweigh))(&t.w.reweigh)
	if t.dbias.present() && !t.careful { // a second, careful round would add it again
		for run := range t.runs {
			t.w.transfer(t.dbias.edges(t.repeat, t.edges(run), t.head, 0), t.planeOf(run, t.grads), int(run.Count), 1, t.beta != 0)
		}
	}
}

// A tileRun is some edges of one lane: a span of the tile's steps.
type tileRun struct {
	sparse.Span
	lane int
}

func (r tileRun) slot(i int) int { return r.At(i)*abi.Lanes + r.lane }

// row returns a lane's row within the part.
func (t *tile[C]) row(lane int) int { return t.strip.top - t.Part.Top + lane }

// runs yields the tile's edges, lane by lane and in order.
func (t *tile[C]) runs(yield func(tileRun) bool) {
	spans := t.Side.Spans()
	for lane := range t.strip.rows {
		for _, span := range sparse.Within(spans.Row(t.row(lane)), t.from, t.from+t.steps) {
			first, end := span.Below(t.from), span.Below(t.from+t.steps)
			if first < end && !yield(tileRun{sparse.Span{From: int32(span.At(first) - t.from), Count: int32(end - first), Step: span.Step}, lane}) {
				return
			}
		}
	}
}

func (t *tile[C]) edges(run tileRun) edgeList {
	row := t.row(run.lane)
	position := int(t.Side.Ptr[row]) + sparse.Rank(t.Side.Spans().Row(row), t.from+int(run.From))
	return t.w.edgesOf(t.Part, t.Side, position, int(run.Count))
}

// planeOf returns a run's slots as one column.
func (t *tile[C]) planeOf(run tileRun, values []C) plane {
	return plane{data: pointer(values[run.slot(0):]), dtype: t.compute, stride: int(run.Step) * abi.Lanes * t.compute.Size()}
}

// blankHoles gives the score -Inf to every slot that is no edge.
func (t *tile[C]) blankHoles() {
	spans := t.Side.Spans()
	for lane := range t.strip.rows {
		scores, covered := t.scores[lane:], 0 // the steps that are dealt with
		for _, span := range sparse.Within(spans.Row(t.row(lane)), t.from, t.from+t.steps) {
			for i, end := span.Below(t.from), span.Below(t.from+t.steps); i < end; i++ {
				if blank(scores, covered, span.At(i)-t.from); span.Step == 1 {
					i = end - 1
				}
				covered = span.At(i) - t.from + 1
			}
		}
		blank(scores, covered, t.steps)
	}
}

// blank sets some steps of the first lane to -Inf.
func blank[C float](scores []C, from, end int) {
	for slot, nothing := from*abi.Lanes, C(math.Inf(-1)); slot < end*abi.Lanes; slot += abi.Lanes {
		scores[slot] = nothing
	}
}

func (t *tile[C]) addBias() {
	if t.bias.present() {
		for run := range t.runs {
			bias := t.w.stage(t.bias.edges(t.repeat, t.edges(run), t.head, 0), t.compute, int(run.Count), 1)
			for i := range int(run.Count) {
				t.scores[run.slot(i)] += *(*C)(bias.row(i))
			}
		}
	}
	for step := 0; step < t.steps && t.slopes != nil; step++ {
		slope, scores := t.slopes[t.head], t.scores[step*abi.Lanes:][:abi.Lanes]
		for lane := range scores {
			scores[lane] -= slope * C(distance(t.Part, t.row(lane), t.from+step))
		}
	}
}

// drop applies dropout to a value of each edge.
func (t *tile[C]) drop(values []C) {
	if t.Dropout == 0 {
		return
	}
	for run := range t.runs {
		t.dropOut(values[run.slot(0):], int(run.Step)*abi.Lanes, int(run.Count), t.edges(run), t.repeat, t.head)
	}
}
