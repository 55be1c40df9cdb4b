package sparse

import (
	"math"
	"slices"

	"github.com/kgen/kgen/runtime/internal/fault"
	"github.com/kgen/kgen/runtime/internal/machine"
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
	if err := machine.Fits("entries", t.Slots, 32); err != nil {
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
	if p.Columnless || p.Rowless {
		return coordinates{}, fault.New(fault.ErrShape, "a pattern of segments has no columns")
	}
	c := coordinates{shape: []int{p.Rows, p.Cols}}
	if p.Batched {
		c.shape = []int{p.Batch, p.Rows, p.Cols}
	}
	if err := checkVolume(c.shape); err != nil {
		return c, err
	}
	if err := machine.Fits("edges", p.Edges, 32); err != nil {
		return c, err
	}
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

// Coalesce returns the distinct edges of p in row-major order.
func (p *Pattern) Coalesce() (*Pattern, error) {
	c, err := p.coordinates()
	if err != nil {
		return nil, err
	}
	places := slices.Compact(slices.Sorted(slices.Values(c.place)))
	if p.pools != nil {
		return (&pools{coordinates{c.shape, places}, p.pools.dim}).pattern()
	}
	if len(places) > 0 && places[0] < 0 {
		places = places[1:]
	}
	merged := &Pattern{Rows: p.Rows, Cols: p.Cols, Batch: p.Batch, Batched: p.Batched, Edges: len(places)}
	rows, cols := int64(p.Rows), int64(p.Cols)
	for sample := range p.Samples() {
		count, _ := slices.BinarySearch(places, int64(sample+1)*rows*cols)
		list := &List{Row: make([]int32, count), Col: make([]int32, count)}
		for i, place := range places[:count] {
			list.Row[i], list.Col[i] = int32(place/cols%rows), int32(place%cols)
		}
		leaf := &Leaf{Rows: p.Rows, Cols: p.Cols, Edges: count, givenList: list}
		merged.Parts = append(merged.Parts, Part{Leaf: leaf, Sample: sample, FirstEdge: merged.Edges - len(places)})
		places = places[count:]
	}
	return merged, nil
}
