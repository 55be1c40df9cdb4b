package cpu

import (
	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/sparse"
)

// leastTileWidth is the width from which a tile saves more than packing it costs.
const leastTileWidth = 24

const tiledReason = "neighbouring rows have most columns in common, so they go through register tiles"

// panelsFor returns the panels of a pattern if a tiled kernel is the better choice for them.
func (j *job) panelsFor(p *sparse.Pattern, tiled abi.Op, columns int) *sparse.Panels {
	if !j.allows(tiled) || j.With(op.OptOnce) || columns < leastTileWidth && j.forced == nil {
		return nil
	}
	if panels := p.Panels(); len(panels.All) > 0 {
		return panels
	}
	return nil
}

// A panel is a sparse.Panel, opened for one task.
type panel struct {
	*sparse.Panel
	starts [abi.TileRows + 1]int // of each row among the panel's edges
	count  int
	edges  edgeList
	col    []int32
	slot   []uint16
}

func (w *worker) openPanel(p *sparse.Panel) panel {
	opened := panel{Panel: p, col: p.Col, slot: p.Slot}
	if p.Part == nil {
		return opened
	}
	ptr := p.Ptr()
	for row, position := range ptr {
		opened.starts[row] = int(position - ptr[0])
	}
	opened.count = opened.starts[p.Rows]
	opened.edges = w.edgesOf(p.Part, p.Side, int(ptr[0]), opened.count)
	if p.Depth > 0 && p.Slot == nil {
		opened.slot = take[uint16](&w.arena, opened.count)
		for i, col := range opened.columns(w) {
			opened.slot[i] = uint16(int(col) - p.From)
		}
	}
	return opened
}

// list gives a panel whose columns are a range their list, for a kernel that gathers.
func (p *panel) list(w *worker) {
	if p.col == nil {
		p.col = take[int32](&w.arena, p.Depth)
		for i := range p.col {
			p.col[i] = int32(p.From + i)
		}
	}
}

// columns returns the column of each of the panel's edges.
func (p *panel) columns(w *worker) []int32 {
	if p.count == 0 {
		return nil
	}
	return p.Side.ColumnsAt(int(p.Ptr()[0]), take[int32](&w.arena, p.count))
}

// left returns the pattern's column at which the panel's own start.
func (p *panel) left() int {
	if p.count == 0 {
		return 0
	}
	return p.Part.Left
}
