package cpu

import (
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
)

// A band's products leave the memory idle, and the copies between them would wait for it. So each
// product is given some rows to prefetch, from those that the task will copy next.

// A wishList is rows to prefetch, in slices of abi.SoonBytes.
type wishList struct {
	wishes [4]wish
	count  int
}

type wish struct {
	abi.Matrix
	rows, bytes int
	row, column int // how far it has been granted
}

// add wishes for some rows of one head.
func (l *wishList) add(a *array, sample, top, head, rows int) {
	if a.present() && a.adjacent(a.dtype) {
		l.wishes[l.count] = wish{Matrix: a.matrix(sample, top, head, 0), rows: rows, bytes: a.size[width] * a.dtype.Size()}
		l.count++
	}
}

// next returns where to prefetch some rows, or the zero Matrix when all is granted.
func (l *wishList) next(rows int) abi.Matrix {
	for i := range l.count {
		if w := &l.wishes[i]; w.column < w.bytes {
			soon := abi.Matrix{Data: unsafe.Add(w.Data, w.row*w.Stride+w.column), Stride: w.Stride}
			if w.row += rows; w.row >= w.rows {
				w.row, w.column = 0, w.column+abi.SoonBytes
			}
			return soon
		}
	}
	return abi.Matrix{}
}

// wishForBands lists the band's results, and the own operands of the band that the worker is likely to take next.
func (t *bandTask[C]) wishForBands(ownHead int) {
	for i := range t.own {
		t.bandWishes.add(&t.results[i], t.sample, t.Top, ownHead, t.Rows)
		if t.next != nil {
			t.bandWishes.add(&t.own[i], t.sample, t.next.Top, ownHead, t.next.Rows)
		}
	}
}

// wishForChunks lists a chunk's rows of dq, and the operands of the chunk after it.
func (t *bandTask[C]) wishForChunks(index int) {
	t.chunkWishes.count = 0
	if chunk := &t.Chunks[index]; t.sumsQueries() {
		t.chunkWishes.add(&t.dq.sums, t.sample, t.Part.Left+int(chunk.From), t.head, int(chunk.Count))
	}
	later := t.Chunks[index+1:]
	if len(later) == 0 && t.next != nil {
		later = t.next.Chunks
	}
	for i := 0; i < len(t.other) && len(later) > 0; i++ {
		t.chunkWishes.add(&t.other[i], t.sample, t.Part.Left+int(later[0].From), t.headOf(&t.other[i], t.head), int(later[0].Count))
	}
}

// multiply runs the product in the worker's arguments.
func (t *bandTask[C]) multiply() {
	a := &t.w.tile
	if a.Soon = t.chunkWishes.next(a.Rows); a.Soon.Data == nil {
		a.Soon = t.bandWishes.next(a.Rows)
	}
	t.product.Kernel.(func(*abi.Tile))(a)
}
