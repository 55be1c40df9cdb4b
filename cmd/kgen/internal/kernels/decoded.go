package kernels

import (
	"github.com/kgen/kgen/cmd/kgen/internal/simd"
	"github.com/kgen/kgen/runtime/abi"
)

// The emitters here take their one large operand through a [simd.Decoder], and all others in f32. They are
// for rows that take more work to decode than to use, and so have few, short loops.
var decodingEmitters = map[abi.Op]func(*kernel, *simd.Decoder){
	abi.OpSpMM: decodedSpMM, abi.OpSDDMM: decodedDots, abi.OpTile: decodedTile, abi.OpTileDot: decodedTileDots, abi.OpConvert: dequantize,
}

// stripOf returns the function that gives the address of a strip in a row of a matrix.
func (k *kernel) stripOf(matrix string, strip simd.Strip) func(row integer) integer {
	first := k.Plus(k.Arg(matrix+".Data"), strip.Origin)
	if k.pins > 0 {
		first = k.Hold(first)
	} else {
		first = k.SpillInt(first)
	}
	return func(row integer) integer { return k.Plus(k.Times(row, k.arg(matrix+".Stride")), first) }
}

// finishStrip returns the function that blends the results of a strip and stores them, or where it may streams them.
func (k *kernel) finishStrip(streams bool) func(strip simd.Strip, result vec, dst simd.Row) {
	blend := k.blend()
	finish := blend.unlessPlain()
	return func(strip simd.Strip, result vec, dst simd.Row) {
		each := func(do func(at chunk, dst simd.Row, part vec)) func() {
			return func() {
				for at, part := range strip.Parts(result) {
					do(at, dst, part)
				}
			}
		}
		finish(result, each(func(at chunk, dst simd.Row, part vec) { blend.plusOld(part, at, dst) }))
		if streams && strip.Aligned() {
			k.IfElse(k.Streams("Stream").Not(), each(chunk.Store), each(chunk.Stream))
		} else {
			each(chunk.Store)()
		}
	}
}

// decodedSpMM is spmm with the strips outermost, so that no row branches on the width.
func decodedSpMM(k *kernel, x *simd.Decoder) {
	finish := k.finishStrip(k.reduce == abi.Sum && k.out == k.Compute)
	k.pin("X.Stride", "W.Stride")
	col, e := k.Var(k.Arg("Col.data")), k.Var(constant(0))
	mayPrefetch := k.lookahead(e, k.tuning.Prefetch)
	x.Strips(k.tuning.Tile, func(strip simd.Strip) {
		k.Set(e, constant(0))
		rowOf := k.stripOf("X", strip)
		k.eachRow(func(row listedRow) {
			k.If(mayPrefetch, func() { prefetchEdges(k, e, col, k.Arg("W.Data")) })
			result := k.Keep(reduceDecoded(k, strip, row, func(term func(weight vec, x integer)) {
				end, weight := k.Plus(row.count(), e), k.row("W", row.first(), k.Compute).Start
				k.While("edges", k.Less(e, end), func() {
					k.If(mayPrefetch, func() { strip.Prefetch(rowOf(k.Int32After(col, e, k.tuning.Prefetch))) })
					term(k.Splat(weight, constant(0)), rowOf(k.Int32(col, e)))
					k.Advance(weight, k.arg("W.Stride"))
					k.Advance(e, constant(1))
				})
			}))
			finish(strip, result, k.row("Dst", row.index(), k.out))
		})
	})
	k.endStream()
}

func reduceDecoded(k *kernel, strip simd.Strip, row listedRow, eachTerm func(func(weight vec, x integer))) vec {
	if k.reduce < abi.Max {
		sum := strip.WeightedSum()
		if eachTerm(sum.Add); k.reduce == abi.Mean {
			return k.Div(sum.Total(), k.Float(k.Most(row.count(), constant(1))))
		}
		return sum.Total()
	}
	by, start := k.extremum()
	best := k.Zeros(strip.Vectors)
	k.If(k.Is(row.count(), 0).Not(), func() { k.Assign(best, k.Keep(start)) })
	eachTerm(func(weight vec, x integer) {
		strip.Load(x, func(i int, value vec) { k.Join(by, best[i:i+1], k.Mul(weight, value)) })
	})
	return strip.Restore(best)
}

// decodedDots is the Mixed form of sddmm.
func decodedDots(k *kernel, y *simd.Decoder) {
	s := sampler{k: k, blend: k.blend(), e: k.Var(constant(0))}
	k.pin("Col.data", "Y.Data", "Y.Stride")
	s.mayPrefetch = k.lookahead(s.e, k.tuning.Prefetch)
	bytes := k.SpillInt(k.Plus(y.RowBytes(), constant(simd.CacheLine/2))) // on average, so many lie in a further line
	s.eachBatch(func(eachEdge func(dot func() vec)) {
		eachEdge(func() vec {
			k.If(s.mayPrefetch, func() {
				later := simd.Row{Start: s.column(k.tuning.Prefetch).Start, Type: simd.Bool}
				k.Count("lines", bytes, simd.CacheLine, func(at integer) { k.Whole(at, 1).Prefetch(later) })
			})
			x, sums, n := k.row("X", s.owner(), k.Compute), k.Zeros(2), 0
			y.Each([]integer{s.column(0).Start}, func(at chunk, values vec) {
				k.AddProduct(sums[n%2:][:1], values, at.Load(x))
				n++
			})
			return y.Restore(k.Tree(simd.Add, sums, 1))
		})
	})
}

// decodedTileDots is tileDot.
func decodedTileDots(k *kernel, y *simd.Decoder) {
	x, bytes := k.tileRows(), k.SpillInt(y.RowBytes())
	k.Count("pairs", k.Arg("Col.len"), 2, func(pair integer) {
		k.If(k.Is(k.Arg("Next.Data"), 0).Not(), func() { k.prefetchNext(pair, 2, bytes) })
		key := func(j int) integer { return k.row("Y", k.Int32After(k.Arg("Col.data"), pair, j), k.in).Start }
		sums := k.Zeros(2 * len(x))
		y.Each([]integer{key(0), key(1)}, func(at chunk, both vec) { k.addDots(sums, at, x, both) })
		k.storeDots(pair, 2, y.Restore(k.Sums(sums)))
	})
}

// decodedTile is the Indexed form of tile. It spreads the prefetching evenly over all strips, as if the rows of Next had no gaps.
func decodedTile(k *kernel, b *simd.Decoder) {
	finish, height := k.finishStrip(false), k.geometry.TileRows
	k.pin("B.Stride", "A.Step")
	next, offsets := k.nextOrB(), k.multiples("A.Stride")
	b.Strips(min(k.tuning.Tile, k.tileVectors()), func(strip simd.Strip) {
		rowOf, first := k.stripOf("B", strip), k.SpillInt(k.Var(constant(0)))
		k.DoWhile("tiles", k.Less(first, k.Arg("Rows")), func() {
			sums, a, col := k.Zeros(height*strip.Vectors), k.row("A", first, k.Compute).Start, k.Var(k.Arg("Col.data"))
			end := k.SpillInt(k.element(col, k.Arg("Depth"), 4))
			k.DoWhile("depth", k.Less(col, end), func() {
				for line := 0; line < strip.Bytes(); line += simd.CacheLine {
					k.Whole(constant(line), 1).PrefetchFar(simd.Row{Start: next, Type: simd.Bool})
				}
				values := make(vec, strip.Vectors)
				strip.Load(rowOf(k.Int32(col, constant(0))), func(i int, value vec) { values[i] = value[0] })
				for i, offset := range offsets {
					k.AddProduct(sums[i*len(values):][:len(values)], k.Splat(a, offset), values)
				}
				k.Advance(next, constant(strip.Bytes()))
				k.Advance(a, k.arg("A.Step"))
				k.Advance(col, constant(4))
			})
			k.Note("The rows go through memory, so that one copy of the code finishes them all.")
			row := simd.Row{Start: k.Buffer(len(sums) * k.VectorBytes), Type: k.Compute}
			k.Whole(constant(0), len(sums)).Store(row, sums)
			k.Repeat("rows", constant(height), func() {
				finish(strip, k.Keep(strip.Restore(k.Whole(constant(0), strip.Vectors).Load(row))), k.row("Dst", first, k.Compute))
				k.Advance(row.Start, constant(strip.Vectors*k.VectorBytes))
				k.Advance(first, constant(1))
			})
		})
	})
}
