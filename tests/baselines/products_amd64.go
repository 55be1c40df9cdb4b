//go:build !purego && !noasm

package baselines

import (
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
)

func init() {
	register("spmm_avx2", abi.Key{Op: abi.OpSpMM, Target: abi.AVX2}, 0, spmmAVX2)
	register("sddmm_avx2", abi.Key{Op: abi.OpSDDMM, Target: abi.AVX2}, 0, sddmmAVX2)
}

// edgesAhead is how early the features of an edge are prefetched.
const edgesAhead = 16

// prefetched returns for how many edges a kernel prefetches: those with a column so far ahead.
func prefetched(col []int32, far bool) int {
	if !far {
		return 0
	}
	return max(0, len(col)-edgesAhead)
}

// spmmStrip is a strip of the width that fits in registers. Offsets and strides are in bytes.
type spmmStrip struct {
	rows                        []abi.Row
	col                         []int32
	x, w, dst                   unsafe.Pointer
	xStride, wStride, dstStride int
	last                        int // the offset of the last vector, which may overlap the one before
	prefetched                  int
	alpha, beta                 float32
	readsDst                    bool
}

func spmmAVX2(a *abi.SpMM) {
	const widest = 13 * 8
	if a.Width < 8 {
		spmmGo(a)
		return
	}
	s := spmmStrip{
		rows: a.Rows, col: a.Col, w: a.W.Data, xStride: a.X.Stride, wStride: a.W.Stride, dstStride: a.Dst.Stride,
		prefetched: prefetched(a.Col, a.Far), alpha: float32(a.Alpha), beta: float32(a.Beta), readsDst: a.Beta != 0,
	}
	for done := 0; done < a.Width; {
		width := a.Width - done
		if width > widest {
			width = 64 // whole cache lines, and more than a vector is left
		}
		s.x, s.dst, s.last = unsafe.Add(a.X.Data, 4*done), unsafe.Add(a.Dst.Data, 4*done), 4*(width-8)
		spmm(&s, (width-1)/8)
		done += width
	}
}

// spmm runs on a strip of so many vectors and the last one.
//
//go:noescape
func spmm(s *spmmStrip, vectors int)

// dotStrip is a multiple of 8 edges, and a strip of the width. Strides are in bytes.
type dotStrip struct {
	row, col         []int32
	x, y             unsafe.Pointer
	xStride, yStride int
	dst              *float32
	prefetched       int
	mask             [8]int32 // of the last vector
	alpha, beta      float32
	readsDst         bool
}

func sddmmAVX2(a *abi.SDDMM) {
	const widest = 16 * 8
	dst, whole := rowOf(a.Dst, 0, len(a.Row)), len(a.Row)&^7
	s := dotStrip{xStride: a.X.Stride, yStride: a.Y.Stride, alpha: float32(a.Alpha), beta: float32(a.Beta), readsDst: a.Beta != 0}
	for done := 0; done < a.Width; done, s.beta, s.readsDst = done+widest, 1, true {
		width := min(widest, a.Width-done)
		s.x, s.y, s.mask = unsafe.Add(a.X.Data, 4*done), unsafe.Add(a.Y.Data, 4*done), [8]int32{}
		for lane := range (width-1)%8 + 1 {
			s.mask[lane] = -1
		}
		if whole > 0 {
			s.row, s.col, s.dst, s.prefetched = a.Row[:whole], a.Col, &dst[0], prefetched(a.Col, a.Far)
			dots(&s, (width-1)/8)
		}
		if whole < len(a.Row) {
			lastDots(s, (width-1)/8, a.Row[whole:], a.Col[whole:], dst[whole:])
		}
	}
}

// lastDots pads fewer than 8 edges with repeats of the last.
func lastDots(s dotStrip, vectors int, row, col []int32, dst []float32) {
	var rows, cols [8]int32
	var results [8]float32
	for i := range results {
		e := min(i, len(row)-1)
		rows[i], cols[i], results[i] = row[e], col[e], dst[e]
	}
	s.row, s.col, s.dst, s.prefetched = rows[:], cols[:], &results[0], 0
	dots(&s, vectors)
	copy(dst, results[:])
}

// dots runs on a strip of so many vectors and the last one.
//
//go:noescape
func dots(s *dotStrip, vectors int)
