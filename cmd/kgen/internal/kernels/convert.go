package kernels

import (
	"github.com/kgen/kgen/cmd/kgen/internal/simd"
	"github.com/kgen/kgen/runtime/abi"
)

// convert emits Dst = Src or Dst += Src. The conversion itself is the layer's load and store.
func convert(k *kernel) {
	rows := func() { k.fitWidth(k.halvesByType(), func(int) { convertRows(k) }) }
	switch {
	case k.has(abi.Transposed):
		k.IfHalves(k.Less(k.Least(k.Arg("Rows"), k.width()), constant(k.Lanes)), func() { transpose(k) }, func() { transpose(k) })
	case k.form == 0 && k.in == k.out:
		k.IfElse(k.Streams("Stream").Not(), rows, func() { streamRows(k) })
	default:
		rows()
	}
}

func streamRows(k *kernel) {
	k.Count("streamed_rows", k.Arg("Rows"), 1, func(i integer) {
		dst, src := k.row("Dst", i, k.out), k.row("Src", i, k.in)
		vectors := simd.CacheLine / k.VectorBytes
		k.Count("lines", k.width(), vectors*k.Lanes, func(first integer) {
			at := k.Whole(first, vectors)
			at.Stream(dst, at.Load(src))
		})
	})
	k.Fence()
}

func convertRows(k *kernel) {
	k.Count("rows", k.Arg("Rows"), 1, func(i integer) {
		dst, src := k.row("Dst", i, k.out), k.row("Src", i, k.in)
		later := k.row("Src", k.Plus(i, constant(k.tuning.Prefetch/2)), k.in) // short rows far apart defeat the hardware's prefetch
		k.Each(simd.Walk{Name: "elements", Count: k.width(), Unroll: max(2, simd.CacheLine/k.VectorBytes)}, func(at chunk) {
			at.Uncut().Prefetch(later)
			values := at.Load(src)
			if k.has(abi.Accumulate) {
				values = k.Add(values, at.Load(dst))
			}
			at.Store(dst, k.Keep(values))
		})
	})
}

// transpose goes square by square. One that the last row cuts reads that row again, to no effect.
func transpose(k *kernel) {
	k.Each(simd.Walk{Name: "down", Count: k.Arg("Rows"), Unroll: 1}, func(down chunk) {
		k.Each(simd.Walk{Name: "across", Count: k.width(), Unroll: 1}, func(across chunk) {
			var square vec
			src := k.row("Src", down.Start(), k.Compute)
			for i := range k.Lanes {
				square = append(square, k.Keep(across.Load(src))...)
				k.If(k.Less(constant(i+1), down.LastLanes()), func() { k.Advance(src.Start, k.Arg("Src.Stride")) })
			}
			dst := k.row("Dst", across.Start(), k.Compute)
			for i, column := range k.Transpose(square) {
				k.If(k.Less(constant(i), across.LastLanes()), func() {
					down.Store(dst, vec{column})
					k.Advance(dst.Start, k.Arg("Dst.Stride"))
				})
			}
		})
	})
}
