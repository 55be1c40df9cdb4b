package spmm

import (
	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/cpu/plan"
	"github.com/kgen/kgen/runtime/internal/dispatch"
	"github.com/kgen/kgen/runtime/internal/ints"
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/schedule"
	"github.com/kgen/kgen/runtime/internal/stage"
)

// byColumnBlocks sums long rows one range of columns at a time. A task is some rows in one slice
// of the width. It copies each block's share of x, which packed is sure to fit the first cache.
// One copy of all of x for all tasks is no faster.
type byColumnBlocks[C stage.Float] struct {
	Reduction
	rows                 []schedule.BlockedRows
	columns              int // in a slice
	fullSlice, lastSlice *abi.Variant
}

// columnBlockBytes is the size of a slice of a row of x.
const columnBlockBytes = 256

// planByColumnBlocks applies to a plain sum of wide rows over a fairly dense pattern.
func planByColumnBlocks[C stage.Float](b *plan.Builder, r *Reduction) bool {
	width := r.Dst.Width()
	if !r.plainSum() || b.Call.With(op.OptOnce) || width*b.Compute.Size() < columnBlockBytes/2 {
		return false
	}
	key, columns := abi.Key{Op: abi.OpSpMM}, min(width, columnBlockBytes/b.Compute.Size())
	kernel := b.Select.Best(b.Key(key), columns)
	if b.Select.Forced != nil && kernel != b.Select.Forced || len(schedule.ColumnBlocksOf(r.Pattern)) == 0 {
		return false
	}
	s := plan.New[byColumnBlocks[C]](b)
	s.Reduction, s.rows, s.columns = *r, schedule.ColumnBlocksOf(r.Pattern), columns
	s.fullSlice = b.Select.UseMain(kernel, "the rows are long, so they take their columns in ranges that fit the first cache")
	s.lastSlice = b.Kernel(key, width%columns)
	b.Add(s)
	return true
}

func (s *byColumnBlocks[C]) Run(r *plan.Runner) {
	r.Parallel(s, s.Repeat*len(s.rows)*s.Dst.Heads()*ints.CeilDiv(s.Dst.Width(), s.columns), s.work())
}

func (s *byColumnBlocks[C]) Do(w *stage.Worker, task int) {
	slices := ints.CeilDiv(s.Dst.Width(), s.columns)
	column, head := task%slices*s.columns, task/slices%s.Dst.Heads()
	task /= slices * s.Dst.Heads()
	repeat, rows := task/len(s.rows), &s.rows[task%len(s.rows)]
	sample, columns, kernel := s.sample(repeat, rows.Sample), min(s.columns, s.Dst.Width()-column), s.fullSlice
	if columns < s.columns {
		kernel = s.lastSlice
	}
	sums, x := stage.Zeroed[C](w, rows.Count*columns), w.Plane(kernel.In, schedule.BlockColumns, columns)
	var edges stage.Edges
	if s.W.Present() {
		edges = w.Edges(&rows.Rows, rows.Begin, rows.Edges)
	}
	weights := s.weights(w, repeat, edges, rows.Edges, head, 1)
	for i := range rows.Blocks {
		block := &rows.Blocks[i]
		w.Move(x, s.X.Plane(sample, rows.Left()+block.From, head, column), block.Columns, columns)
		w.SpMM = abi.SpMM{
			Rows: block.Sorted, Col: block.Stream, Width: columns, Alpha: s.Alpha, Beta: 1,
			Dst: stage.MatrixOf(sums, columns), W: weights.Matrix(), X: x.Matrix(),
		}
		dispatch.Call(kernel, &w.SpMM)
	}
	Finish(w, s.Dst.Plane(sample, rows.Top, head, column), sums, s.Beta, rows.Count, columns)
}
