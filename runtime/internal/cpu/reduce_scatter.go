package cpu

import (
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/machine"
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/sparse"
)

// scatterTasks is a reducer while it walks an edge list as it stands. Each task owns a
// range of rows and picks their edges from the whole list, so a row adds its edges in
// their order however many tasks there are.
type scatterTasks[C float] reducer[C]

const (
	// maxOwners bounds the tasks, since each reads the whole list.
	maxOwners = 8
	// The sum of a hub is set aside after every batch of edges, to keep it blocked. That pays for only so many.
	maxHubs = 128
	batch   = sparse.PieceEdges
)

// plainSum reports whether the reduction is a sum of gathered rows and nothing more.
func (r *reducer[C]) plainSum() bool {
	return r.by == abi.Sum && !r.fromEdges && !r.winners.present() && r.pattern.Edges > 0
}

// runScattered runs the reduction without grouping the edges, if it was asked to and may.
func (r *reducer[C]) runScattered() bool {
	p := r.pattern
	if !r.With(op.OptOnce) || !r.allows(abi.OpScatter) || !r.plainSum() || r.beta != 0 && r.beta != 1 || !r.dst.adjacent(r.compute) {
		return false
	}
	for i := range p.Parts {
		if part := &p.Parts[i]; !part.Leaf.Ungrouped() || len(part.Leaf.Hubs(part.Transposed)) > maxHubs {
			return false
		}
	}
	r.whole = r.nearest(abi.Key{Op: abi.OpScatter, In: r.x.dtype, Out: r.compute}, r.dst.size[width])
	if r.whole.In != r.x.dtype && p.Cols > p.Edges { // widening all of x would cost more than a sort
		r.whole = nil
		return false
	}
	r.chose(r.whole, "walks the edge list as it stands, by gather and scatter-add")
	r.pack(&r.x, r.whole.In)
	if r.beta == 0 && !p.Covered() {
		zeros := r.everywhere(zero, r.dst.size)
		r.copyArray(&r.dst, &zeros)
		r.beta = 1
	}
	lists := r.Repeat * len(p.Parts)
	r.owners, r.far = min(ceilDiv(r.headcount(r.work()), lists), maxOwners), r.x.far() || r.dst.far()
	if r.dst.size[heads]*r.dst.size[width]*r.compute.Size() <= machine.CacheLine && !r.far {
		r.owners = 1 // picking an edge would cost as much as adding it
	}
	r.parallel((*scatterTasks[C])(r), lists*r.owners, r.work())
	return true
}

func (s *scatterTasks[C]) do(w *worker, task int) {
	owner, list := task%s.owners, task/s.owners
	repeat, part := list/len(s.pattern.Parts), &s.pattern.Parts[list%len(s.pattern.Parts)]
	allRows, allCols := part.Leaf.List().Row, part.Leaf.List().Col
	if part.Transposed {
		allRows, allCols = allCols, allRows
	}
	height, _ := part.Size()
	from, to := int32(int64(height)*int64(owner)/int64(s.owners)), int32(int64(height)*int64(owner+1)/int64(s.owners))
	ownRows, ownCols, numbers := (*[batch]int32)(w.take(4*batch)), (*[batch]int32)(w.take(4*batch)), (*[batch]int64)(w.take(8*batch))
	sample, hubs := repeat*s.pattern.Samples()+part.Sample, part.Leaf.Hubs(part.Transposed)
	for head := 0; head < s.dst.size[heads] && s.beta == 0 && from < to; head++ { // which brings the rows to this core
		w.move(s.dst.plane(sample, part.Top+int(from), head, 0), s.uniform(zero, s.compute), int(to-from), s.dst.size[width])
	}
	totals := take[float64](&w.arena, len(hubs)*s.dst.size[heads]*s.dst.size[width])
	clear(totals)
	eachHubRow := func(visit func(sums []C, totals []float64)) {
		for i, hub := range hubs {
			for head := 0; head < s.dst.size[heads] && from <= hub && hub < to; head++ {
				visit(rowOf[C](&s.dst, sample, part.Top+int(hub), head), totals[(i*s.dst.size[heads]+head)*s.dst.size[width]:])
			}
		}
	}
	for begin, before := 0, w.mark; begin < len(allRows); begin, w.mark = begin+batch, before {
		end := min(begin+batch, len(allRows))
		row, col, edges := allRows[begin:end], allCols[begin:end], edgeList{first: part.FirstEdge + begin}
		if s.owners > 1 {
			count := pickEdges(ownRows, ownCols, numbers, row, col, from, to)
			row, col, edges.numbers = ownRows[:count], ownCols[:count], numbers[:count]
		}
		if len(row) > 0 {
			s.add(w, part, repeat, row, col, edges)
		}
		eachHubRow(func(sums []C, totals []float64) {
			for i, sum := range sums {
				sums[i], totals[i] = 0, totals[i]+float64(sum)
			}
		})
	}
	eachHubRow(func(sums []C, totals []float64) {
		for i := range sums {
			sums[i] = C(totals[i])
		}
	})
}

// pickEdges copies the edges of the rows from from to to-1, and returns their number. It
// has no branch, since which way one went would be a coin toss.
//
//go:noinline
func pickEdges(ownRows, ownCols *[batch]int32, numbers *[batch]int64, row, col []int32, from, to int32) int {
	var count uint
	for i, r := range row {
		numbers[count%batch] = int64(i)
		count += uint(uint32((r-to)&^(r-from)) >> 31)
	}
	col = col[:len(row)]
	for i, number := range numbers[:count] {
		ownRows[i%batch], ownCols[i%batch] = row[number], col[number]
	}
	return int(count)
}

func (s *scatterTasks[C]) add(w *worker, part *sparse.Part, repeat int, row, col []int32, edges edgeList) {
	sample := repeat*s.pattern.Samples() + part.Sample
	weights := (*reducer[C])(s).weights(w, repeat, edges, len(row))
	columns := max(directColumns, s.whole.Dim)
	for head := range s.dst.size[heads] {
		for column := 0; column < s.dst.size[width]; column += columns {
			w.scatter = abi.Scatter{
				Row: row, Col: col, Width: min(columns, s.dst.size[width]-column), Alpha: s.alpha, Far: s.far,
				Dst: s.dst.matrix(sample, part.Top, head, column), X: s.x.matrix(sample, part.Left, head, column),
				W: abi.Matrix{Data: unsafe.Add(weights.data, head*weights.step), Stride: weights.stride},
			}
			s.whole.Kernel.(func(*abi.Scatter))(&w.scatter)
		}
	}
}
