package matmul

import (
	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/cpu/plan"
	"github.com/kgen/kgen/runtime/internal/dispatch"
	"github.com/kgen/kgen/runtime/internal/ints"
	"github.com/kgen/kgen/runtime/internal/pool"
	"github.com/kgen/kgen/runtime/internal/stage"
)

// blocks gives each task a block of the result, in one piece of the depth.
type blocks[C stage.Float] struct {
	product
	kernel *abi.Variant
	// Of the result's rows and columns, of the depth, and of the depth's blocks in all terms.
	heights, widths, depths, pieces stage.Split
	pieceStride                     int // in dst
	tiles
}

const (
	// fewRows would leave much of a tile idle, and are bound by reading B anyway.
	fewRows = 3
	// Where B is read in place, this many of its rows go at a time, in runs that the hardware can prefetch.
	streamedDepth, streamedCols = 16, 512
	dotDepth                    = 1024
	// The largest block of the result. What it copies of A and B serves so many columns and rows.
	mostRows, mostCols = 1024, 288
	tasksEach          = 4
)

// selectWay selects the kernel, and cuts the depth to suit it.
func (s *blocks[C]) selectWay(b *plan.Builder) {
	key, forced := abi.Key{In: s.operands[slotB].Type, Out: b.Compute}, b.Select.Forced
	switch {
	case s.rows.Size >= fewRows || forced != nil && forced.Op == abi.OpTile:
		s.kernel = b.Select.UseMain(b.Select.Best(b.Key(abi.Key{Op: abi.OpTile}), s.cols.Size), "multiplies blocks that fit the caches, in register tiles")
		s.depths = s.depth.Split(s.planTiles())
	case s.depth.Size > 1 && s.adjacent(slotB, &s.depth):
		if key.Op = abi.OpSDDMM; s.operands[slotA].Type != key.In {
			key.In = b.Compute
		}
		s.kernel = b.Select.UseMain(b.Select.Nearest(key, dispatch.AnyWidth), "one side is a vector or two, so the product is dot products")
		s.depths = s.depth.Split(dotDepth)
	default:
		key.Op = abi.OpSpMM
		s.kernel = b.Select.UseMain(b.Select.Nearest(key, dispatch.AnyWidth), "one side is a vector or two, so the product is a weighted sum of rows")
		s.depths = s.depth.Split(max(streamedDepth, min(256, 4096/s.cols.Size)))
	}
}

// cut halves the blocks of the result, the longer side first, until each worker has a few.
func (s *blocks[C]) cut(b *plan.Builder) {
	height, width := max(1, s.height), max(64, s.panel)
	rows, cols := ints.CeilDiv(s.rows.Size, mostRows), ints.CeilDiv(s.cols.Size, mostCols)
	workers := pool.Workers(b.Call.Workers, s.work())
	if s.kernel.Op == abi.OpSpMM { // it needs long runs of B's rows, and its order of summation depends on the width
		cols, workers = ints.CeilDiv(s.cols.Size, streamedCols), 1
	}
	for tasks := s.batch.Count() * s.pieces.Count; workers > 1 && tasks*rows*cols < tasksEach*workers; {
		if down, across := s.rows.Size/rows, s.cols.Size/cols; across >= 2*width && (across > down || down < 16*height) {
			cols *= 2
		} else if down >= 16*height {
			rows *= 2
		} else {
			break
		}
	}
	s.heights = s.rows.Split(ints.RoundUp(ints.CeilDiv(s.rows.Size, rows), height))
	s.widths = s.cols.Split(ints.RoundUp(ints.CeilDiv(s.cols.Size, cols), max(16, s.panel)))
}

func (s *blocks[C]) Run(r *plan.Runner) {
	r.Parallel(s, s.batch.Count()*s.pieces.Count*s.heights.Count*s.widths.Count, s.work())
}

// A block is one kernel's worth of the product: sums = alpha·a·b + beta·sums.
type block struct {
	sums, a, b        stage.Plane
	rows, cols, depth int
	alpha, beta       float64
}

func (s *blocks[C]) plane(slot int, o *stage.Offsets, down, across *stage.Axis) stage.Plane {
	operand := &s.operands[slot]
	return stage.Plane{Data: operand.Data(o[slot]), Type: operand.Type, Stride: down.Stride[slot], Step: across.Stride[slot]}
}

func (s *blocks[C]) Do(w *stage.Worker, task int) {
	var corner stage.Offsets
	at := block{alpha: s.alpha, beta: s.beta}
	at.cols, at.rows = s.widths.Pick(&task, &corner), s.heights.Pick(&task, &corner)
	piece := task % s.pieces.Count
	corner[slotDst] += piece * s.pieceStride
	s.batch.Seek(task/s.pieces.Count, &corner)
	result := w.Output(s.plane(slotDst, &corner, &s.rows, &s.cols), s.kernel.Out, at.rows, at.cols, s.beta != 0)
	at.sums = result.Plane
	for index, before := piece*s.pieces.Each, w.Mark(); index < min((piece+1)*s.pieces.Each, s.pieces.Size); index, at.beta = index+1, 1 {
		o, term := corner, index
		at.depth = s.depths.Pick(&term, &o)
		s.terms.Seek(term, &o)
		at.a, at.b = s.plane(slotA, &o, &s.rows, &s.depth), s.plane(slotB, &o, &s.depth, &s.cols)
		switch s.kernel.Op {
		case abi.OpTile:
			s.multiply(w, s.kernel, &at)
		case abi.OpSDDMM:
			dots(w, s.kernel, &at)
		default:
			weightedSums(w, s.kernel, &at)
		}
		w.Free(before)
	}
	w.Commit(&result)
}

// dots takes each row of A with the columns of B, which lie in runs.
func dots(w *stage.Worker, kernel *abi.Variant, at *block) {
	a, columns := w.Stage(at.a, kernel.In, at.rows, at.depth), w.Stage(at.b.Transposed(), kernel.In, at.cols, at.depth)
	for row := range at.rows {
		w.SDDMM = abi.SDDMM{
			Row: stage.Counting()[:at.cols], Col: stage.Counting(), Width: at.depth, Alpha: at.alpha, Beta: at.beta,
			X: abi.Matrix{Data: a.Row(row)}, Y: columns.Matrix(), Dst: abi.Matrix{Data: at.sums.Row(row), Stride: kernel.Out.Size()},
		}
		dispatch.Call(kernel, &w.SDDMM)
	}
}

// weightedSums takes each row of A as the weights of the rows of B.
func weightedSums(w *stage.Worker, kernel *abi.Variant, at *block) {
	a, b := w.Stage(at.a, kernel.Out, at.rows, at.depth), w.Stage(at.b, kernel.In, at.depth, at.cols)
	whole := append(stage.Take[abi.Row](w, 1)[:0], abi.Row{Count: int32(at.depth)})
	for row := range at.rows {
		w.SpMM = abi.SpMM{
			Rows: whole, Col: stage.Counting(), Width: at.cols, Alpha: at.alpha, Beta: at.beta,
			W: abi.Matrix{Data: a.Row(row), Stride: kernel.Out.Size()}, X: b.Matrix(), Dst: abi.Matrix{Data: at.sums.Row(row)},
		}
		dispatch.Call(kernel, &w.SpMM)
	}
}
