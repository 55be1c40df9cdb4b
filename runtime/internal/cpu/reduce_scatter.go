package cpu

import (
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/machine"
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/sparse"
)

// A scatterer runs a reduction on edge lists as they stand, by gather and scatter-add. A short list
// is one task. A long one is first dealt out to buckets of rows, each of which fits a core's cache
// and is a task. Either way a row adds its edges in their order.
type scatterer[C float] struct {
	*reducer[C]
	kernel *abi.Variant
	far    bool

	// The list that is being dealt out, and the edges of it that are on the table.
	list
	first, count int
	shift        int // a row's bucket is row >> shift
	buckets      int
	dealt        dealt
}

// A list is the edges of one part in one repeat.
type list struct {
	*sparse.Part
	repeat   int
	row, col []int32
}

const (
	// The sum of a hub is set aside after every batch of edges, to keep it blocked. That pays for only so many.
	maxHubs = 128
	batch   = sparse.PieceEdges
)

// run runs the reduction, if it was asked not to group the edges and need not.
func (s *scatterer[C]) run(r *reducer[C]) bool {
	p := r.pattern
	if !r.With(op.OptOnce) || !r.allows(abi.OpScatter) || !r.plainSum() || r.beta != 0 && r.beta != 1 || !r.dst.adjacent(r.compute) {
		return false
	}
	for i := range p.Parts {
		if part := &p.Parts[i]; !part.Leaf.Ungrouped() || len(part.Leaf.Hubs(part.Transposed)) > maxHubs {
			return false
		}
	}
	kernel := r.nearest(abi.Key{Op: abi.OpScatter, In: r.x.dtype, Out: r.compute}, r.dst.size[width])
	if kernel.In != r.x.dtype && p.Cols > p.Edges { // widening all of x would cost more than a sort
		return false
	}
	r.chose(kernel, "walks the edge list without grouping it, by gather and scatter-add")
	r.pack(&r.x, kernel.In)
	if r.beta == 0 && !p.Covered() {
		zeros := r.everywhere(zero, r.dst.size)
		r.copyArray(&r.dst, &zeros)
		r.beta = 1
	}
	*s = scatterer[C]{reducer: r, kernel: kernel, far: r.x.far() || r.dst.far()}
	lists, rowBytes := r.Repeat*len(p.Parts), r.dst.size[heads]*r.dst.size[width]*r.compute.Size()
	cheap := rowBytes <= machine.CacheLine && rowBytes*p.Rows <= 2*bucketBytes // to deal an edge would cost as much as to add it
	if cheap || lists >= leastBuckets || p.Edges < leastDealt*len(p.Parts) {
		r.parallel(s, lists, r.work())
	} else {
		for i := 0; i < lists && !r.rehearsing; i++ {
			s.runDealt(s.listOf(i), rowBytes)
		}
	}
	return true
}

func (s *scatterer[C]) listOf(index int) list {
	l := list{Part: &s.pattern.Parts[index%len(s.pattern.Parts)], repeat: index / len(s.pattern.Parts)}
	if l.row, l.col = l.Leaf.List().Row, l.Leaf.List().Col; l.Transposed {
		l.row, l.col = l.col, l.row
	}
	return l
}

func (s *scatterer[C]) do(w *worker, task int) {
	l := s.listOf(task)
	height, _ := l.Size()
	sums := s.openRows(w, &l, 0, height, s.beta == 0)
	for first, before := 0, w.mark; first < len(l.row); first, w.mark = first+batch, before {
		end := min(first+batch, len(l.row))
		sums.add(l.row[first:end], l.col[first:end], s.weights(w, l.repeat, edgeList{first: l.FirstEdge + first}, end-first))
	}
	sums.close()
}

// rowSums is a range of a list's rows, while a task adds to them.
type rowSums[C float] struct {
	*scatterer[C]
	worker *worker
	part   *sparse.Part
	sample int
	hubs   []int32
	totals []float64 // of each head of each hub
}

func (s *scatterer[C]) openRows(w *worker, l *list, top, count int, blank bool) rowSums[C] {
	r := rowSums[C]{scatterer: s, worker: w, part: l.Part, sample: l.repeat*s.pattern.Samples() + l.Sample, hubs: take[int32](&w.arena, maxHubs)[:0]}
	for head := 0; head < s.dst.size[heads] && blank && count > 0; head++ { // which brings the rows to this core
		w.move(s.dst.plane(r.sample, l.Top+top, head, 0), s.uniform(zero, s.compute), count, s.dst.size[width])
	}
	for _, hub := range l.Leaf.Hubs(l.Transposed) {
		if top <= int(hub) && int(hub) < top+count {
			r.hubs = append(r.hubs, hub)
		}
	}
	r.totals = take[float64](&w.arena, len(r.hubs)*s.dst.size[heads]*s.dst.size[width])
	clear(r.totals)
	return r
}

// add adds a batch of edges, and then sets the sums of hubs aside.
func (r *rowSums[C]) add(row, col []int32, weights plane) {
	columns, a := max(directColumns, r.kernel.Dim), &r.worker.scatter
	if r.w.size[heads] == 1 {
		weights.step = 0
	}
	for head := range r.dst.size[heads] {
		for column := 0; column < r.dst.size[width]; column += columns {
			*a = abi.Scatter{
				Row: row, Col: col, Width: min(columns, r.dst.size[width]-column), Alpha: r.alpha, Far: r.far,
				Dst: r.dst.matrix(r.sample, r.part.Top, head, column), X: r.x.matrix(r.sample, r.part.Left, head, column),
				W: abi.Matrix{Data: unsafe.Add(weights.data, head*weights.step), Stride: weights.stride},
			}
			r.kernel.Kernel.(func(*abi.Scatter))(a)
		}
	}
	for sums, totals := range r.hubRows {
		for i, sum := range sums {
			sums[i], totals[i] = 0, totals[i]+float64(sum)
		}
	}
}

func (r *rowSums[C]) close() {
	for sums, totals := range r.hubRows {
		for i := range sums {
			sums[i] += C(totals[i])
		}
	}
}

func (r *rowSums[C]) hubRows(yield func(sums []C, totals []float64) bool) {
	for i := range len(r.hubs) * r.dst.size[heads] {
		hub, head := int(r.hubs[i/r.dst.size[heads]]), i%r.dst.size[heads]
		if !yield(rowOf[C](&r.dst, r.sample, r.part.Top+hub, head), r.totals[i*r.dst.size[width]:]) {
			return
		}
	}
}
