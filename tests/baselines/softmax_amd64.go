//go:build !purego && !noasm

package baselines

import (
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
)

func init() {
	heads := abi.Key{Op: abi.OpSoftmax, Target: abi.AVX2, Form: abi.Inner}
	register("softmax_avx2", abi.Key{Op: abi.OpSoftmax, Target: abi.AVX2}, 0, softmaxAVX2)
	register("softmax_heads4_avx2", heads, 4, softmaxAVX2)
	register("softmax_heads8_avx2", heads, 8, softmaxAVX2)
}

// softmaxBlock is what the assembly needs of a call. All sizes are in bytes.
type softmaxBlock struct {
	x, dst             unsafe.Pointer
	xStride, dstStride int
	step, ahead        int
}

const (
	vectorBytes = 32
	// A row of more bytes has enough vectors of its own to hide the latency of exp.
	shortRowBytes = 256
)

// softmaxAVX2 takes 1, 4 or 8 packed heads. A row is then one run of memory in which
// a lane always meets the same head, and only the folding of the lanes differs.
func softmaxAVX2(a *abi.Softmax) {
	step := 4 * a.Width
	if a.X.Step != step || a.Dst.Step != step {
		softmaxHeadsGo(a)
		return
	}
	x := a.X
	if a.Scale != 1 {
		x = scaled(a)
	}
	b := softmaxBlock{x.Data, a.Dst.Data, x.Stride, a.Dst.Stride, step, 4 * a.Ahead}
	for rows := a.Rows; len(rows) > 0; {
		taken, size := 1, int(rows[0].Count)*step
		switch {
		case size > shortRowBytes:
			b.long(&rows[0])
		case size > 0:
			body := (size - 1) &^ (vectorBytes - 1)
			for taken < len(rows) && uint(int(rows[taken].Count)*step-body-1) < vectorBytes {
				taken++
			}
			whole := taken &^ 3
			if whole > 0 {
				b.quads(rows[:whole], body)
			}
			if whole < taken { // a row may stand twice in a quad, which loads all before it stores
				quad := [4]abi.Row{rows[whole], rows[min(whole+1, taken-1)], rows[taken-1], rows[taken-1]}
				b.quads(quad[:], body)
			}
		}
		rows = rows[taken:]
	}
}

// scaled puts Scale·X in Dst, where the softmax then runs in place.
func scaled(a *abi.Softmax) abi.Grid {
	for _, row := range a.Rows {
		if n := int(row.Count) * a.Width; n > 0 {
			dst := entries(a.Dst, row, 0, n)
			for i, value := range entries(a.X, row, 0, n) {
				dst[i] = float32(a.Scale) * value
			}
		}
	}
	return a.Dst
}

func (b *softmaxBlock) long(row *abi.Row) {
	switch b.step {
	case 4:
		long1(b, row)
	case 16:
		long4(b, row)
	default:
		long8(b, row)
	}
}

// quads takes rows four at a time. Each has body bytes in whole vectors, and then 1 to 8 elements.
func (b *softmaxBlock) quads(rows []abi.Row, body int) {
	switch b.step {
	case 4:
		quads1(b, rows, body)
	case 16:
		quads4(b, rows, body)
	default:
		quads8(b, rows, body)
	}
}

//go:noescape
func long1(b *softmaxBlock, row *abi.Row)

//go:noescape
func quads1(b *softmaxBlock, rows []abi.Row, body int)

//go:noescape
func long4(b *softmaxBlock, row *abi.Row)

//go:noescape
func quads4(b *softmaxBlock, rows []abi.Row, body int)

//go:noescape
func long8(b *softmaxBlock, row *abi.Row)

//go:noescape
func quads8(b *softmaxBlock, rows []abi.Row, body int)
