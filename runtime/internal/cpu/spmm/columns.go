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
// of the width. x is packed in such slices, so that a block's share of it is sure to fit the first cache.
type byColumnBlocks[C stage.Float] struct {
	Reduction
	rows                 []schedule.BlockedRows
	sliced               stage.Array // X: its heads are the slices of X's heads, in whole cache lines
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
	s.Reduction, s.rows = *r, schedule.ColumnBlocksOf(r.Pattern)
	s.sliced = b.PackSlices(r.X, ints.RoundUp(columns, stage.LineOf[C]()))
	s.fullSlice = b.Select.UseMain(kernel, "the rows are long, so they take their columns in ranges that fit the first cache")
	s.lastSlice = b.Kernel(key, width%columns)
	b.Add(s)
	return true
}

func (s *byColumnBlocks[C]) Run(r *plan.Runner) {
	r.Parallel(s, s.Repeat*len(s.rows)*s.Dst.Heads()*ints.CeilDiv(s.Dst.Width(), s.sliced.Width()), s.work())
}

func (s *byColumnBlocks[C]) Do(w *stage.Worker, task int) {
	each := s.sliced.Width()
	slices := ints.CeilDiv(s.Dst.Width(), each)
	slice, head := task%slices, task/slices%s.Dst.Heads()
	task /= slices * s.Dst.Heads()
	repeat, rows := task/len(s.rows), &s.rows[task%len(s.rows)]
	sample, columns, kernel := s.sample(repeat, rows.Sample), min(each, s.Dst.Width()-slice*each), s.fullSlice
	if slice > 0 && columns < each {
		kernel = s.lastSlice
	}
	sums := stage.Zeroed[C](w, rows.Count*columns)
	var edges stage.Edges
	if s.W.Present() {
		edges = w.Edges(&rows.Rows, rows.Begin, rows.Edges)
	}
	weights := s.weights(w, repeat, edges, rows.Edges, head, 1)
	for i := range rows.Blocks {
		block := &rows.Blocks[i]
		w.SpMM = abi.SpMM{
			Rows: block.Sorted, Col: block.Stream, Width: columns, Alpha: s.Alpha, Beta: 1,
			Dst: stage.MatrixOf(sums, columns), W: weights.Matrix(), X: s.sliced.Matrix(sample, rows.Left()+block.From, head*slices+slice, 0),
		}
		dispatch.Call(kernel, &w.SpMM)
	}
	Finish(w, s.Dst.Plane(sample, rows.Top, head, slice*each), sums, s.Beta, rows.Count, columns)
}
