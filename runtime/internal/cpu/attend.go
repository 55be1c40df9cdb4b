package cpu

import (
	"sync/atomic"
	"unsafe"

	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/sparse"
)

// An attender runs attention and GAT as sweeps over a pattern, each of which computes the
// scores anew, a block or a tile at a time:
//
//	forward, by rows:     out = Σ p·v
//	backward, by rows:    dq = Σ ds·k             ds = p·(g·v - g·out)
//	backward, by columns: dk = Σ ds·q, dv = Σ p·g
//
// So every result is summed in one order, whoever works on it. Where the pattern has tiles, the
// sweep by columns may give dq as well: see queryGradient.
type attender[C float] struct {
	*job
	q, k, v, g, bias array
	heads            int
	slopes           []C
	stats            array       // [B,M,H,2], for a forward sweep to write
	rowStats         array       // [B,M,H,3]: each row's top, the inverse of its sum, and g·out
	deadWithNaN      atomic.Bool // q or g is not finite in a row with a sum of 0
	deadWithEdges    atomic.Bool
	dbias            array // for the backward sweep by rows to write

	dq   queryGradient
	dead deadRowCopier[C]

	sweep
	edges edgeSweep[C]
	bands bandSweep[C]
}

// A sweep gives each of a pattern's rows its results. In the backward sweep by columns the
// pattern is the transpose, and k and v are the own operands.
type sweep struct {
	pattern            *sparse.Pattern
	backward, byColumn bool
	// Scores come from own[0] and other[0], and their gradients from own[1] and other[1].
	own, other [2]array
	// results[0] sums other[0] by the scores' gradients, and results[1] other[1] by the probabilities.
	results [2]array
	beta    float64
}

func (a *attender[C]) run(j *job) {
	a.job, a.q, a.k, a.v, a.g, a.bias = j, j.array(op.X), j.array(op.Y), j.array(op.V), j.array(op.G), j.array(op.W)
	a.heads, a.stats = a.q.size[heads], j.array(op.Stats)
	for _, operand := range [...]*array{&a.q, &a.k, &a.v, &a.g} {
		if operand.present() && operand.size[width] == 0 { // a dot product of nothing is that of zeros
			operand.size[width] = 1
			*operand = j.everywhere(zero, operand.size)
		}
	}
	if j.Has(op.Slopes) && a.heads > 0 {
		slopes := &j.Views[op.Slopes]
		a.slopes = take[C](&j.arena, a.heads)
		j.copyTensor(packedPlane(pointer(a.slopes), j.compute, 1), plane{data: slopes.Data, dtype: slopes.Type}, slopes.Shape[:1], []int{j.compute.Size()}, slopes.Stride[:])
	}
	if j.Backward {
		a.gradients()
	} else {
		a.forward(j.array(op.Out))
	}
	*a = attender[C]{}
}

func (a *attender[C]) forward(out array) {
	a.sweep = sweep{pattern: a.Pattern, own: [2]array{a.q}, other: [2]array{a.k, a.v}, results: [2]array{1: out}}
	a.runSweep(a.stats.present())
}

func (a *attender[C]) gradients() {
	size := a.q.size
	if size[width] = 2; !a.stats.present() {
		a.stats = a.scratchArray(a.compute, size)
		a.forward(array{})
	}
	size[width] = 3
	a.rowStats = a.scratchArray(a.compute, size)
	if !a.rowStats.empty() {
		a.parallel((*rowStatTasks[C])(a), size[samples]*ceilDiv(size[rows], statRows), 2*a.g.count())
	}

	a.cleanDeadInputs()
	a.openQueryGradient()
	a.sweep = sweep{
		pattern: a.Pattern.T(), backward: true, byColumn: true, beta: a.gradientBeta(),
		own: [2]array{a.k, a.v}, other: [2]array{a.q, a.g}, results: [2]array{a.array(op.DY), a.array(op.DV)},
	}
	a.runSweep(a.dq.sums.present())
	if !a.closeQueryGradient() {
		a.gradientsByRows()
	}
}

func (a *attender[C]) gradientsByRows() {
	// The gradient of a shared bias is first taken for each repeat and head.
	dbias := a.array(op.DW)
	shared := dbias.present() && (dbias.size[samples] != a.Repeat || dbias.size[heads] != a.heads)
	if a.dbias = dbias; shared {
		a.dbias = a.scratchArray(a.compute, [4]int{a.Repeat, a.Pattern.Edges, a.heads, 1})
		zeros := a.everywhere(zero, a.dbias.size)
		a.copyArray(&a.dbias, &zeros)
	}
	a.sweep = sweep{
		pattern: a.Pattern, backward: true, beta: a.gradientBeta(),
		own: [2]array{a.q, a.g}, other: [2]array{a.k, a.v}, results: [2]array{a.array(op.DX)},
	}
	before := a.saveDeadRows()
	a.runSweep(dbias.present())
	a.copyDeadRows(a.array(op.DX), before)
	switch {
	case shared:
		a.parallel((*sharedBiasTasks[C])(a), ceilDiv(a.Pattern.Edges, sparse.StretchEdges), 4*a.dbias.count())
	case !dbias.empty() && a.beta == 0:
		a.padEdges(a.Pattern, &dbias)
	}
}

// runSweep runs a.sweep if it has a result, or is wanted for what it writes on the side.
func (a *attender[C]) runSweep(wanted bool) {
	for i := range a.results {
		switch result := &a.results[i]; {
		case result.empty():
			*result = array{}
		case a.heads == 0 && a.beta == 0: // k and v have heads, but no query uses them
			zeros := a.everywhere(zero, result.size)
			a.copyArray(result, &zeros)
		default:
			wanted = true
		}
	}
	if wanted && a.heads > 0 && !a.own[0].empty() && !a.bands.run(a) {
		a.edges.run(a)
	}
}

// work returns the cost of the sweep, in the units of workPerWorker.
func (a *attender[C]) work() int {
	return a.Repeat * (a.pattern.Edges + a.pattern.Samples()*a.pattern.Rows) * a.heads * (a.q.size[width] + a.v.size[width] + 16)
}

// headOf returns the head of an array that serves a head of the queries.
func (a *attender[C]) headOf(operand *array, head int) int {
	return head / (a.heads / operand.size[heads])
}

// dropOut applies dropout to count values, step apart, of some edges in one head.
func (a *attender[C]) dropOut(values []C, step, count int, edges edgeList, repeat, head int) {
	coin, factors := op.NewCoin(a.Dropout, a.Seed, head), [2]C{C(1 / (1 - a.Dropout)), 0}
	edges.first += repeat * a.pattern.Edges
	for i := range count {
		values[i*step] *= factors[coin.Dropped(edges.at(i))&1]
	}
}

// distance returns what ALiBi multiplies by its slope, for a row and a column of a part.
func distance(part *sparse.Part, row, col int) int {
	d := row + part.Offset() - col
	return max(d, -d)
}

func elementOf[C float](a *array, sample, row, head, column int) *C {
	return (*C)(a.at(sample, row, head, column))
}

// inverse returns what turns a row's exps into probabilities, which is 0 for a row with nothing in it.
func inverse[C float](sum C) C {
	if sum == 0 {
		return 0
	}
	return 1 / sum
}

// sharedBiasTasks is an attender while it sums dbias over the repeats and heads that share the bias.
type sharedBiasTasks[C float] attender[C]

func (a *sharedBiasTasks[C]) do(w *worker, task int) {
	dst, first := a.array(op.DW), task*sparse.StretchEdges
	count := min(sparse.StretchEdges, a.Pattern.Edges-first)
	sums := take[C](&w.arena, count)
	for target := range dst.size[samples] * dst.size[heads] {
		repeat, head := target/dst.size[heads], target%dst.size[heads]
		for i := range sums {
			sum := 0.0
			for r := repeat; r < repeat+a.Repeat/dst.size[samples]; r++ {
				for _, term := range unsafe.Slice(elementOf[C](&a.dbias, r, first+i, head, 0), a.heads/dst.size[heads]) {
					sum += float64(term)
				}
			}
			sums[i] = C(sum)
		}
		w.transfer(dst.plane(repeat, first, head, 0), packedPlane(pointer(sums), a.compute, 1), count, 1, a.beta != 0)
	}
}
