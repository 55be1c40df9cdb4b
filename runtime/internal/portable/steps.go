package portable

import (
	"unsafe"

	"github.com/kgen/kgen/internal/quantized"
	"github.com/kgen/kgen/runtime/abi"
)

func (k *kernel[C]) tile(a *abi.Tile) {
	var sums, buffer [chunk]C
	for i := range a.Rows {
		weights := unsafe.Add(a.A.Data, i*a.A.Stride)
		for from := 0; from < a.Width; from += chunk {
			sum := sums[:min(chunk, a.Width-from)]
			clear(sum)
			for d := range a.Depth {
				row, column := d, d
				if k.has(abi.Picked) {
					within := d % a.Run
					row, column = int(a.Col[d-within])+within, int(a.Pick[d-within])+within
				} else if k.has(abi.Indexed) {
					row = int(a.Col[d])
				}
				addScaled(sum, *at[C](weights, column, a.A.Step), k.in.load(buffer[:len(sum)], a.B, row, from, a.Width))
			}
			k.compute.blend(sum, buffer[:], C(a.Alpha), C(a.Beta), a.Dst, i, from)
		}
	}
}

func (k *kernel[C]) tileDot(a *abi.TileDot) {
	var buffer [chunk]C
	dst := unsafe.Slice((*C)(a.Dst), len(a.Col)*k.TileRows)
	for j, col := range a.Col {
		for i := range k.TileRows {
			var sum float64
			for from := 0; from < a.Width; from += chunk {
				n := min(chunk, a.Width-from)
				sum += dot(span[C](a.X, i, from, n), k.in.load(buffer[:n], a.Y, int(col), from, a.Width))
			}
			dst[j*k.TileRows+i] = C(sum)
		}
	}
}

func (k *kernel[C]) online(a *abi.Online) {
	rows := func(data unsafe.Pointer, count int) []C { return unsafe.Slice((*C)(data), count*k.Lanes) }
	scores, out, maxima, sums := rows(a.Scores, a.Steps), rows(a.Out, a.Depth), rows(a.Top, 1), rows(a.Sum, 1)
	for lane, before := range maxima {
		rowMax := before
		for i := lane; i < len(scores); i += k.Lanes {
			rowMax = max(rowMax, scores[i])
		}
		rescale := exp(before - rowMax)
		sum := float64(rescale * sums[lane])
		for i := lane; i < len(scores); i += k.Lanes {
			scores[i] = exp(scores[i] - rowMax)
			sum += float64(scores[i])
		}
		for i := lane; i < len(out); i += k.Lanes {
			out[i] *= rescale
		}
		maxima[lane], sums[lane] = rowMax, C(sum)
	}
}

func (k *kernel[C]) reweigh(a *abi.Reweigh) {
	for row := range a.Rows {
		of, query := func(m abi.Matrix, row int) []C { return span[C](m, row, 0, a.Width) }, row
		if k.has(abi.Indexed) {
			query = int(a.Col[row])
			copy(span[C](abi.Matrix{Data: a.Gathered}, 0, row*a.Width, a.Width), of(a.Inverse, query))
		}
		scores, grads, rowMax, inverse, delta := of(a.Scores, row), of(a.Grads, row), of(a.Top, query), of(a.Inverse, query), of(a.Delta, query)
		for i := range scores {
			scores[i] = exp(min(scores[i]-rowMax[i], 0)) * inverse[i]
			if grads[i] = scores[i] * (grads[i] - delta[i]); inverse[i] == 0 {
				grads[i] = 0
			}
		}
	}
}

func (k *kernel[C]) convert(a *abi.Convert) {
	var buffer, sums [chunk]C
	for row := range a.Rows {
		if l := k.out.layout; l != nil {
			quantized.Encode(l, span[byte](a.Dst, row, 0, l.Bytes(a.Width)), span[C](a.Src, row, 0, a.Width))
			continue
		}
		for from := 0; from < a.Width; from += chunk {
			values := k.in.load(buffer[:min(chunk, a.Width-from)], a.Src, row, from, a.Width)
			dst, step := unsafe.Pointer(nil), k.out.size
			if k.has(abi.Transposed) {
				dst, step = element(a.Dst, from, row, k.out.size), a.Dst.Stride
			} else {
				dst = element(a.Dst, row, from, k.out.size)
			}
			if k.has(abi.Accumulate) {
				sum := sums[:len(values)]
				k.out.gather(sum, dst, step)
				addScaled(sum, 1, values)
				values = sum
			}
			k.out.scatter(values, dst, step)
		}
	}
}
