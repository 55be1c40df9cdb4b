package matmul

import (
	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/dispatch"
	"github.com/kgen/kgen/runtime/internal/ints"
	"github.com/kgen/kgen/runtime/internal/memory"
	"github.com/kgen/kgen/runtime/internal/stage"
)

// tiles multiplies a block much as Goto does: B is copied into panels that stay in the second cache, and a few rows of A at a time go past them.
type tiles struct {
	height int // of a register tile
	panel  int // the columns of a panel, or 0 if B is not copied into panels
}

const (
	panelVectors, panelDepth = 3, 256
	// So many rows of A are copied at a time, and so many meet all the panels before the next do.
	copiedRows, cachedRows = 240, 48
	// inPlaceBytes of a B that is not copied stay in the first cache.
	inPlaceBytes = 24 << 10
	// A panel of B pays for its copy if so many rows use it.
	panelReuse = 24
)

// planTiles returns the depth of a block.
func (s *blocks[C]) planTiles() int {
	geometry, size := s.kernel.Geometry.WithDefaults(), s.kernel.In.Size()
	s.height, s.panel = geometry.TileRows, panelVectors*geometry.VectorBytes/size
	depth := panelDepth
	inPlace := s.operands[slotB].Type == s.kernel.In && s.adjacent(slotB, &s.cols)
	if stride := max(s.depth.Stride[slotB], s.cols.Size*size); inPlace && (stride <= s.panel*size || s.rows.Size < panelReuse) {
		s.panel, depth = 0, min(max(inPlaceBytes/stride, streamedDepth), depth)
	}
	return ints.CeilDiv(s.depth.Size, ints.CeilDiv(s.depth.Size, depth))
}

func (t *tiles) multiply(w *stage.Worker, kernel *abi.Variant, at *block) {
	compute, panel := kernel.In, at.cols
	panels, apart := at.b, 0 // the first, and the rows from one to the next
	if t.panel > 0 {
		panel, apart = t.panel, at.depth
		panels = w.Plane(compute, ints.CeilDiv(at.cols, panel)*at.depth, panel)
		for left := 0; left < at.cols; left += panel {
			w.Move(panels.From(left/panel*apart, 0), at.b.From(0, left), at.depth, min(panel, at.cols-left))
		}
	}
	for top, before := 0, w.Mark(); top < at.rows; {
		w.Free(before)
		rows := min(copiedRows, at.rows-top)
		if rows > t.height {
			rows -= rows % t.height
		}
		a, sums := t.rowsOfA(w, compute, at.a.From(top, 0), rows, at.depth, at.cols), stage.Output{Plane: at.sums.From(top, 0)}
		if rows < t.height { // the kernel writes a whole tile
			sums = stage.Output{Plane: w.Plane(compute, t.height, at.cols), Final: sums.Plane, Rows: rows, Cols: at.cols}
			w.Move(sums.Plane, stage.Uniform(stage.Zero(compute)), t.height, at.cols)
			w.Move(sums.Plane, sums.Final, rows, at.cols)
		}
		args := &w.Tile
		for first := 0; first < rows; first += cachedRows {
			*args = abi.Tile{Rows: max(min(cachedRows, rows-first), t.height), Depth: at.depth, Alpha: at.alpha, Beta: at.beta, A: abi.Grid{Data: a.Row(first), Stride: a.Stride, Step: a.Step}}
			for left := 0; left < at.cols; left += panel {
				args.Width, args.Dst, args.B = min(panel, at.cols-left), sums.From(first, left).Matrix(), panels.From(left/panel*apart, 0).Matrix()
				dispatch.Call(kernel, args)
			}
		}
		w.Commit(&sums)
		top += rows
	}
}

// rowsOfA returns some rows of A, as whole tiles of the compute type. The kernel takes any strides, but
// those of a transpose would put all its cache lines in a few sets.
func (t *tiles) rowsOfA(w *stage.Worker, compute abi.Dtype, a stage.Plane, rows, depth, uses int) stage.Plane {
	switch transposed := a.Step > a.Stride; {
	case rows < t.height:
		padded := w.Plane(compute, t.height, depth)
		w.Move(padded, stage.Uniform(stage.Zero(compute)), t.height, depth)
		w.Move(padded, a, rows, depth)
		return padded
	case a.Type == compute && (!transposed || uses <= 16):
		return a
	case transposed:
		columns := w.Plane(compute, depth, (ints.CeilDiv(rows*compute.Size(), memory.CacheLine)|1)*memory.CacheLine/compute.Size())
		w.Move(columns, a.Transposed(), depth, rows)
		return columns.Transposed()
	}
	return w.Copy(a, compute, rows, depth)
}
