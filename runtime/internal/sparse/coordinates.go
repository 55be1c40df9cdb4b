package sparse

import (
	"cmp"
	"math"
	"slices"

	"github.com/kgen/kgen/runtime/internal/fault"
	"github.com/kgen/kgen/runtime/internal/memory"
)

// coordinates gives each edge its row-major place in a dense tensor, and padding -1.
type coordinates struct {
	shape []int
	place []int64
}

// pools is what a pattern of pools remembers of its N-d tensor.
type pools struct {
	coordinates
	dim int
}

func checkVolume(shape []int) error {
	volume := int64(1)
	for _, size := range shape {
		if size < 0 {
			return fault.New(fault.ErrShape, "shape %v has a negative size", shape)
		}
		if int64(size) > math.MaxInt64/volume {
			return fault.New(fault.ErrLimit, "shape %v has more than 2^63 places", shape)
		}
		volume *= max(1, int64(size))
	}
	return nil
}

// Pools returns the pattern whose rows are the entries of an N-d COO tensor that
// differ only along dim. The table has one row of indices for each axis.
func Pools[I Index](shape []int, t Table[I], dim int) (*Pattern, error) {
	shape = slices.Clone(shape)
	if dim < -len(shape) || dim >= len(shape) {
		return nil, fault.New(fault.ErrShape, "shape %v has no dim %d", shape, dim)
	}
	if t.Rows != len(shape) {
		return nil, fault.New(fault.ErrShape, "shape %v has %d axes, but there are indices for %d", shape, len(shape), t.Rows)
	}
	if err := checkVolume(shape); err != nil {
		return nil, err
	}
	if err := memory.Fits("a tensor's entries", t.Slots, 32); err != nil {
		return nil, err
	}
	place := make([]int64, t.Slots)
	for axis, size := range shape {
		for entry := range place {
			index := t.at(0, axis, entry)
			if uint64(index) >= uint64(size) {
				return nil, fault.New(fault.ErrIndex, "indices[%d, %d] is %d, but axis %d has size %d", axis, entry, index, axis, size)
			}
			place[entry] = place[entry]*int64(size) + int64(index)
		}
	}
	return (&pools{coordinates{shape, place}, (dim + len(shape)) % len(shape)}).pattern()
}

// pattern numbers the pools that have entries, in row-major order.
func (t *pools) pattern() (*Pattern, error) {
	size, inner := int64(t.shape[t.dim]), int64(1)
	for _, after := range t.shape[t.dim+1:] {
		inner *= int64(after)
	}
	row, col := make([]int64, len(t.place)), make([]int64, len(t.place))
	for entry, place := range t.place {
		col[entry] = place / inner % size
		row[entry] = place - col[entry]*inner
	}
	occupied := slices.Compact(slices.Sorted(slices.Values(row)))
	for entry, pool := range row {
		number, _ := slices.BinarySearch(occupied, pool)
		row[entry] = int64(number)
	}
	p, err := COO(len(occupied), int(size), row, col)
	if err == nil {
		p.pools = t
	}
	return p, err
}

func (p *Pattern) coordinates() (coordinates, error) {
	if p.pools != nil {
		return p.pools.coordinates, nil
	}
	c := coordinates{shape: []int{p.Rows, p.Cols}}
	if p.Batched {
		c.shape = []int{p.Batch, p.Rows, p.Cols}
	}
	if err := cmp.Or(p.CheckMatrix(), checkVolume(c.shape)); err != nil {
		return c, err
	}
	memory.Need("the coordinates of a pattern", p.Edges, 32)
	row, col := p.Indices()
	c.place = slices.Repeat([]int64{-1}, p.Edges)
	for _, part := range p.Parts {
		for edge := part.FirstEdge; edge < part.FirstEdge+part.Leaf.Edges; edge++ {
			if row[edge] >= 0 {
				c.place[edge] = (int64(part.Sample)*int64(p.Rows)+int64(row[edge]))*int64(p.Cols) + int64(col[edge])
			}
		}
	}
	return c, nil
}

// Coalesce returns the distinct edges of p in row-major order. Each part keeps its place and its offset.
func (p *Pattern) Coalesce() (_ *Pattern, err error) {
	defer memory.Catch(&err)
	if err := p.CheckMatrix(); err != nil {
		return nil, err
	}
	if p.pools != nil {
		memory.Need("the edges to coalesce", p.Edges, 48)
		places := slices.Compact(slices.Sorted(slices.Values(p.pools.place)))
		merged, err := (&pools{coordinates{p.pools.shape, places}, p.pools.dim}).pattern()
		if err != nil {
			return nil, err
		}
		return merged.WithOffset(p.Parts[0].offset)
	}
	var buffer ListBuffer
	merged := p.like()
	merged.Edges = 0
	for i := range merged.Parts {
		part := &merged.Parts[i]
		if !part.Leaf.Implicit() || part.Transposed {
			part.Leaf, part.Transposed = coalesced(part, &buffer), false
		}
		part.FirstEdge = merged.Edges
		merged.Edges += part.Leaf.Edges
	}
	return merged, nil
}

// coalesced sorts a list and does not group it, which would take memory for each row.
func coalesced(part *Part, buffer *ListBuffer) *Leaf {
	memory.Need("the edges to coalesce", part.Leaf.Edges, 8+4+4)
	places := make([]int64, 0, part.Leaf.Edges)
	part.eachEdge(buffer, func(_ int, row, col int32) { places = append(places, int64(row)<<32|int64(col)) })
	slices.Sort(places)
	places = slices.Compact(places)
	list := &List{Row: make([]int32, len(places)), Col: make([]int32, len(places))}
	for i, place := range places {
		list.Row[i], list.Col[i] = int32(place>>32), int32(place)
	}
	rows, cols := part.Size()
	return &Leaf{Rows: rows, Cols: cols, Edges: len(places), givenList: list}
}
