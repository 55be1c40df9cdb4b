// Package stage describes operands on the host, and copies them to and from scratch.
//
// Where an operand is not as a kernel needs it (strided, permuted, or of another type), a task
// stages its share of it. So a few kernels with simple contracts serve every view.
package stage

import (
	"sync"

	"golang.org/x/sys/cpu"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/dispatch"
	"github.com/kgen/kgen/runtime/internal/schedule"
)

// Float is a compute type.
type Float interface{ float32 | float64 }

// A Worker is what a task has to itself.
type Worker struct {
	Arena // lasts for the task
	Args
	Scoring     abi.Scoring // is large, and cleared by its user
	Conversions *Conversions
	_           cpu.CacheLinePad
}

// Args is room for the arguments of kernels, which would otherwise move to the heap.
type Args struct {
	Softmax abi.Softmax
	SpMM    abi.SpMM
	SDDMM   abi.SDDMM
	Scatter abi.Scatter
	Tile    abi.Tile
	TileDot abi.TileDot
	Online  abi.Online
	Reweigh abi.Reweigh
	Adjust  abi.Adjust
	Drop    abi.Drop
	convert abi.Convert
}

// Conversions are the kernels with which a call stages.
type Conversions struct {
	Compute abi.Dtype
	Kernels []*abi.Variant
}

// Edges is the edges First + Numbers[i] of a pattern, or with no numbers First + i.
type Edges struct {
	First   int
	Numbers []int64
}

// At returns the number of the i-th edge.
func (e Edges) At(i int) int {
	if e.Numbers != nil {
		return e.First + int(e.Numbers[i])
	}
	return e.First + i
}

// Edges returns those at count positions of some rows' side, from begin on.
func (w *Worker) Edges(rows *schedule.Rows, begin, count int) Edges {
	switch side := rows.Side; {
	case count == 0:
		return Edges{}
	case side.Edge != nil:
		return Edges{rows.Part.FirstEdge, side.Edge[begin : begin+count]}
	case side.Numbered():
		return Edges{rows.Part.FirstEdge, side.EdgesAt(begin, Take[int64](w, count))}
	}
	return Edges{First: rows.Part.FirstEdge + begin}
}

// Labels returns the numbers of some edges as an Arg holds them, after those of earlier repeats.
func (w *Worker) Labels(e Edges, count, before int) []int32 {
	labels := Take[int32](w, count)
	for i := range labels {
		labels[i] = int32(before + e.At(i))
	}
	return labels
}

// Stream returns a block's columns in the order of its sorted rows.
func (w *Worker) Stream(b *schedule.Block) []int32 {
	if b.Edges == 0 || b.Stream != nil {
		return b.Stream
	}
	return b.Side.ColumnsAt(b.Begin, Take[int32](w, b.Edges))
}

// Unsort puts the rows of a copy of a block back in their own order, if that is the order of its edges too. It reports whether it has.
func (w *Worker) Unsort(b *schedule.Block) (done bool) {
	if done = b.Stream != nil && b.Side.Edge == nil; done {
		rows := Take[abi.Row](w, b.Count)
		for _, row := range b.Sorted {
			rows[row.Index] = row
		}
		b.Sorted, b.Stream = rows, b.Side.Col[b.Begin:]
	}
	return done
}

// Positions returns the places of a block's edges within it, in the order of its sorted rows.
func (w *Worker) Positions(b *schedule.Block) []int32 {
	return BySortedRows(w, b, Counting(), b.Edges)
}

// BySortedRows returns a value of each of a block's edges, in the order of its sorted rows, at the start of a list of some length.
func BySortedRows[T int32 | int64](w *Worker, b *schedule.Block, values []T, length int) []T {
	// A short row is copied as so many values, and the next row overwrites the surplus.
	const short = 8
	sorted, at := Take[T](w, length+short), 0
	for _, row := range b.Sorted {
		if from := values[row.First:]; row.Count <= short && len(from) >= short {
			held := [short]T(from) // a direct copy would call memmove, lest the two overlap
			*(*[short]T)(sorted[at:]) = held
		} else {
			copy(sorted[at:], from[:row.Count])
		}
		at += int(row.Count)
	}
	return sorted[:length]
}

// Counting returns 0, 1, 2, …, for a kernel that gathers but is to take rows in order.
var Counting = sync.OnceValue(func() []int32 {
	all := make([]int32, schedule.BlockSize)
	for i := range all {
		all[i] = int32(i)
	}
	return all
})

// Dots sets dots[i] to the dot product of row i of x and of y, by a kernel of SDDMM for their type.
func Dots[C Float](w *Worker, kernel *abi.Variant, dots []C, x, y abi.Matrix, width int) {
	w.SDDMM = abi.SDDMM{Row: Counting()[:len(dots)], Col: Counting(), Width: width, X: x, Y: y, Alpha: 1, Dst: MatrixOf(dots, 1)}
	dispatch.Call(kernel, &w.SDDMM)
}

// Finite reports whether no value is NaN or infinite, by their sum of squares. Where that overflows it errs towards no.
func Finite[C Float](w *Worker, dot *abi.Variant, values []C) bool {
	if len(values) == 0 {
		return true
	}
	squares, all := Take[C](w, 1), abi.Matrix{Data: Pointer(values)}
	Dots(w, dot, squares, all, all, len(values))
	return squares[0]*0 == 0
}

// ScaleRows sets row i of dst to factors[i] times that of src, by a kernel of SpMM on a diagonal.
func ScaleRows[C Float](w *Worker, sum *abi.Variant, dst, src Plane, factors []C, columns int) {
	diagonal := Take[abi.Row](w, len(factors))
	for i := range diagonal {
		diagonal[i] = abi.Row{Index: int32(i), First: int32(i), Count: 1}
	}
	result := w.Output(dst, sum.Out, len(factors), columns, false)
	w.SpMM = abi.SpMM{
		Rows: diagonal, Col: Counting(), Width: columns, Alpha: 1,
		Dst: result.Matrix(), W: MatrixOf(factors, 1), X: w.Stage(src, sum.In, len(factors), columns).Matrix(),
	}
	dispatch.Call(sum, &w.SpMM)
	w.Commit(&result)
}
