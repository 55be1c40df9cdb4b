package cpu

import (
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/sparse"
)

// A cellReducer runs a reduction cell by cell. A task is one block of rows in one slice
// of the width. It copies each cell's share of x, which packed is sure to fit the first cache.
type cellReducer[C float] struct {
	*reducer[C]
	cells                []sparse.CellBlock
	columns              int // in a slice
	fullSlice, lastSlice *abi.Variant
}

// cellBytes is the size of a slice of a row of x.
const cellBytes = 256

// run runs the reduction through cells, if the pattern has them.
func (r *cellReducer[C]) run(owner *reducer[C]) bool {
	r.reducer = owner
	columns := r.dst.size[width]
	if !r.plainSum() || r.With(op.OptOnce) || columns*r.compute.Size() < cellBytes/2 {
		return false
	}
	key := abi.Key{Op: abi.OpSpMM, In: r.compute, Out: r.compute}
	if r.columns = min(columns, cellBytes/r.compute.Size()); r.forced != nil && !fits(r.forced, key, r.columns) {
		return false
	}
	if r.cells = r.pattern.Cells().All; len(r.cells) == 0 {
		return false
	}
	r.fullSlice, r.lastSlice = r.kernel(key, r.columns), r.kernel(key, columns%r.columns)
	r.chose(r.fullSlice, "the rows are long, so they take their columns in ranges that fit the first cache")
	r.parallel(r, r.Repeat*len(r.cells)*r.dst.size[heads]*ceilDiv(columns, r.columns), r.work())
	return true
}

func (r *cellReducer[C]) do(w *worker, task int) {
	slices := ceilDiv(r.dst.size[width], r.columns)
	column, head := task%slices*r.columns, task/slices%r.dst.size[heads]
	task /= slices * r.dst.size[heads]
	repeat, b := task/len(r.cells), &r.cells[task%len(r.cells)]
	sample, columns, kernel := repeat*r.pattern.Samples()+b.Sample, min(r.columns, r.dst.size[width]-column), r.fullSlice
	if columns < r.columns {
		kernel = r.lastSlice
	}
	sums, x := take[C](&w.arena, b.Rows*columns), w.plane(r.compute, sparse.CellColumns, columns)
	clear(sums)
	result, weights := packedPlane(pointer(sums), r.compute, columns), plane{data: r.address(one)}
	if r.w.present() && b.Edges > 0 {
		if weights = r.w.edges(repeat, w.edgesOf(b.Part, b.Side, b.Begin, b.Edges), head, 0); weights.index != nil || weights.dtype != r.compute {
			weights = w.stage(weights, r.compute, b.Edges, 1)
		}
	}
	for i := range b.Cells {
		cell := &b.Cells[i]
		w.move(x, r.x.plane(sample, b.Part.Left+cell.From, head, column), cell.Columns, columns)
		w.spmm = abi.SpMM{Rows: cell.Rows, Col: cell.Stream, Width: columns, Dst: result.matrix(), W: weights.matrix(), X: x.matrix(), Alpha: r.alpha, Beta: 1}
		kernel.Kernel.(func(*abi.SpMM))(&w.spmm)
	}
	r.finish(w, r.dst.plane(sample, b.Top, head, column), result, b.Rows, columns)
}

// finish writes result + beta·dst to dst.
func (r *reducer[C]) finish(w *worker, dst, result plane, rows, columns int) {
	if r.beta != 0 && r.beta != 1 {
		old := w.stage(dst, r.compute, rows, columns)
		for row := range rows {
			sums := unsafe.Slice((*C)(result.row(row)), columns)
			for i, value := range unsafe.Slice((*C)(old.row(row)), columns) {
				sums[i] += C(r.beta) * value
			}
		}
	}
	w.transfer(dst, result, rows, columns, r.beta == 1)
}
