package cpu

import (
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/portable"
	"github.com/kgen/kgen/runtime/internal/sparse"
)

// tileElements is the size of a task on dense data: with its result it fits a core's second cache many times.
const tileElements = 1 << 14

// A copier moves a whole tensor, tile by tile.
type copier struct {
	dst, src   plane
	outer      nest
	rows, cols split
}

func (j *job) convert() {
	dst, src := &j.Views[op.Out], &j.Views[op.X]
	if dst.Len() == 0 {
		return
	}
	narrow := func(d abi.Dtype) bool { return d != d.Compute() }
	switch key := (abi.Key{Op: abi.OpConvert, In: src.Type, Out: dst.Type}); {
	case key.In == key.Out || !narrow(key.In) && !narrow(key.Out):
		j.chose(portable.Variant(key), "a plain copy needs no kernel")
	case narrow(key.Out):
		key.In = abi.F32
		j.chose(j.kernel(key, 0), "rounds from f32")
	default:
		key.Out = abi.F32
		j.chose(j.kernel(key, 0), "widens to f32")
	}
	j.copyTensor(plane{data: dst.Data, dtype: dst.Type}, plane{data: src.Data, dtype: src.Type}, dst.Shape[:dst.Rank], dst.Stride[:], src.Stride[:])
}

func (j *job) copyArray(dst, src *array) {
	j.copyTensor(dst.plane(0, 0, 0, 0), src.plane(0, 0, 0, 0), dst.size[:], dst.stride[:], src.stride[:])
}

func (j *job) copyTensor(dst, src plane, shape, dstStride, srcStride []int) {
	c := &j.copier
	c.dst, c.src, c.outer.depth = dst, src, 0
	for i, size := range shape {
		c.outer.add(axis{size, offsets{dstStride[i], srcStride[i]}})
	}
	if elements := c.outer.count(); elements > 0 {
		c.outer.merge()
		cols, longest := c.outer.pop(), tileElements
		var rows axis
		for i := range c.outer.depth { // in a transpose, the tile's other side is where src is adjacent
			if size := src.dtype.Size(); cols.stride[1] > size && c.outer.axes[i].stride[1] == size {
				rows, longest = c.outer.remove(i), 128
				break
			}
		}
		if rows.size == 0 {
			rows = c.outer.pop()
		}
		c.cols = cols.split(longest)
		c.rows = rows.split(tileElements / c.cols.each)
		j.parallel(c, c.outer.count()*c.rows.count*c.cols.count, 2*elements)
	}
	c.dst, c.src = plane{}, plane{}
}

func (c *copier) do(w *worker, task int) {
	var o offsets
	cols, rows := c.cols.pick(&task, &o), c.rows.pick(&task, &o)
	outer := c.outer.at(task)
	tile := func(p plane, operand int) plane {
		return plane{data: unsafe.Add(p.data, outer[operand]+o[operand]), dtype: p.dtype, stride: c.rows.stride[operand], step: c.cols.stride[operand]}
	}
	w.move(tile(c.dst, 0), tile(c.src, 1), rows, cols)
}

// A padder writes one value to the padding among edge values.
type padder struct {
	pattern    *sparse.Pattern
	dst, value plane // dst.stride goes from edge to edge
	outer      nest
	cols       axis
}

// pad takes the axes of dst, other than the one over the pattern's edges, from j.padder.outer.
func (j *job) pad(p *sparse.Pattern, dst plane, value constant) {
	d := &j.padder
	if elements := d.outer.count(); elements > 0 {
		d.outer.merge()
		d.pattern, d.dst, d.value, d.cols = p, dst, j.uniform(value, dst.dtype), d.outer.pop()
		j.parallel(d, d.outer.count()*len(p.Parts), elements*p.Edges)
	}
	*d = padder{}
}

func (d *padder) do(w *worker, task int) {
	if part := &d.pattern.Parts[task%len(d.pattern.Parts)]; len(part.Leaf.Padding) > 0 {
		dst := d.dst
		dst.data = unsafe.Add(dst.data, d.outer.at(task / len(d.pattern.Parts))[0]+part.FirstEdge*dst.stride)
		dst.step, dst.index = d.cols.stride[0], part.Leaf.Padding
		w.move(dst, d.value, len(dst.index), d.cols.size)
	}
}

// padEdges zeroes the padding in an array of edge values.
func (j *job) padEdges(p *sparse.Pattern, a *array) {
	if !p.Padded() {
		return
	}
	for _, i := range [...]int{samples, heads, width} {
		j.padder.outer.add(axis{a.size[i], offsets{a.stride[i]}})
	}
	j.pad(p, a.plane(0, 0, 0, 0), zero)
}
