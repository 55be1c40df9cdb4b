package kernels

import (
	"github.com/kgen/kgen/cmd/kgen/internal/simd"
	"github.com/kgen/kgen/runtime/abi"
)

// online emits one step of a running softmax for the Lanes rows of its geometry, one in each lane.
func online(k *kernel) {
	maxima, sums := k.packed("Top"), k.packed("Sum")
	eachStep := func(name, matrix, count string, body func(simd.Row)) {
		row, left := k.packed(matrix), k.Var(k.Arg(count))
		k.While(name, k.Is(left, 0).Not(), func() {
			body(row)
			k.Advance(row.Start, constant(k.geometry.Lanes*k.Compute.Size()))
			k.Advance(left, constant(-1))
		})
	}
	k.Cut(constant(k.geometry.Lanes), k.tileVectors()).Each(func(at chunk) {
		rowMax := k.Variable(at.Vectors, at.Load(maxima))
		eachStep("maxima", "Scores", "Steps", func(scores simd.Row) { k.Join(simd.Max, rowMax, at.Load(scores)) })

		k.Note("What was summed under the old maximum is rescaled by exp(old - new).")
		rise := k.Sub(at.Load(maxima), rowMax)
		at.Store(maxima, rowMax)
		rescale := k.Exp(rise)
		eachStep("rescale", "Out", "Depth", func(out simd.Row) { at.Store(out, k.Mul(rescale, at.Load(out))) })
		at.Store(sums, k.Mul(rescale, at.Load(sums)))

		sum := k.Zeros(at.Vectors)
		eachStep("exps", "Scores", "Steps", func(scores simd.Row) {
			e := k.Exp(k.Sub(at.Load(scores), at.Load(maxima)))
			at.Store(scores, e)
			k.Join(simd.Add, sum, e)
		})
		at.Store(sums, k.Add(sum, at.Load(sums)))
	})
}

// reweigh emits p = exp(s - Top)·Inverse over the scores, and p·(dp - Delta) over their gradients.
func reweigh(k *kernel) {
	// A stat that has been subtracted already is nil.
	weigh := func(count integer, scores, grads, inverse simd.Row, rowMax, delta *simd.Row) {
		k.Each(simd.Walk{Name: "weights", Count: count, Unroll: 3}, func(at chunk) {
			less := func(values simd.Row, stat *simd.Row) vec {
				if stat == nil {
					return at.Load(values)
				}
				return k.Sub(at.Load(values), at.Load(*stat))
			}
			p := k.Mul(k.Exp(k.NoMoreThan(less(scores, rowMax), k.Zero())), at.Load(inverse))
			at.Store(scores, p)
			at.Store(grads, k.Only(k.Differs(at.Load(inverse), k.Zero()), k.Mul(p, less(grads, delta))))
		})
	}
	if k.has(abi.Indexed) {
		gatherStats(k)
		k.Note("An edge's heads seldom fill a vector, so exp takes all edges as one row.")
		weigh(k.Hold(k.Times(k.Arg("Rows"), k.width())), k.packed("Scores.Data"), k.packed("Grads.Data"), k.packed("Gathered"), nil, nil)
		return
	}
	k.fitWidth(1, func(int) {
		k.Count("rows", k.Arg("Rows"), 1, func(i integer) {
			row := func(matrix string) simd.Row { return k.row(matrix, i, k.Compute) }
			weigh(k.width(), row("Scores"), row("Grads"), row("Inverse"), new(row("Top")), new(row("Delta")))
		})
	})
}

// gatherStats subtracts Top and Delta from each edge's scores and gradients, and copies its Inverse.
func gatherStats(k *kernel) {
	e, done := k.Var(constant(0)), k.Var(constant(0))
	k.pin("Col.data", "Top.Stride")
	mayPrefetch := k.lookahead(e, k.tuning.Prefetch)
	scores, grads, gathered := k.packed("Scores.Data"), k.packed("Grads.Data"), k.packed("Gathered")
	statsOf := func(ahead int) func(string) simd.Row {
		offset := k.Hold(k.Times(k.Int32After(k.arg("Col.data"), e, ahead), k.arg("Top.Stride")))
		return func(matrix string) simd.Row {
			return simd.Row{Start: k.Hold(k.Plus(offset, k.Arg(matrix+".Data"))), Type: k.Compute}
		}
	}
	edges := func(heads eachStrip) {
		k.While("edges", k.Less(e, k.Arg("Rows")), func() {
			k.If(mayPrefetch, func() {
				later := statsOf(k.tuning.Prefetch)
				heads(func(at chunk) {
					for _, stat := range []string{"Top", "Inverse", "Delta"} {
						at.Uncut().Prefetch(later(stat))
					}
				})
			})
			stat := statsOf(0)
			heads(func(at chunk) {
				own := at.Moved(done)
				own.Store(scores, k.Sub(own.Load(scores), at.Load(stat("Top"))))
				own.Store(grads, k.Sub(own.Load(grads), at.Load(stat("Delta"))))
				own.Store(gathered, at.Load(stat("Inverse")))
			})
			k.Advance(done, k.width())
			k.Advance(e, constant(1))
		})
	}
	k.fewHeads(func(at chunk) { edges(at.Alone) })
	edges(k.Cut(k.width(), 1).Each)
}

// adjust emits Values = Values·Factor + Bias in the slots that Keep names, and Hole in the others.
// Most calls have just one of the three, so each has a pass of its own.
func adjust(k *kernel) {
	pass := func(matrix string, strip func(at chunk) func(x vec, operand simd.Row) vec) {
		k.If(k.Is(k.Arg(matrix+".Data"), 0).Not(), func() {
			k.pin("Values.Stride", matrix+".Stride")
			k.Count("lanes", k.Arg("Width"), k.Lanes, func(lane integer) {
				at, values, operand := k.Whole(lane, 1), k.packed("Values.Data"), k.packed(matrix+".Data")
				change := strip(at)
				k.Repeat("rows", k.Arg("Rows"), func() {
					at.Store(values, change(at.Load(values), operand))
					k.Advance(values.Start, k.arg("Values.Stride"))
					k.Advance(operand.Start, k.arg(matrix+".Stride"))
				})
			})
		})
	}
	by := func(op func(a, b vec) vec) func(chunk) func(vec, simd.Row) vec {
		return func(at chunk) func(vec, simd.Row) vec {
			return func(x vec, operand simd.Row) vec { return op(x, at.Load(operand)) }
		}
	}
	pass("Factor", by(k.Mul))
	pass("Bias", by(k.Add))
	pass("Keep", func(at chunk) func(vec, simd.Row) vec {
		hole, kept := k.Number("Hole"), k.BitMask(at.Start())
		return func(x vec, bits simd.Row) vec { return k.Where(kept(bits.Start), x, hole) }
	})
}

// drop emits dropout's factors, from the hash of SplitMix64.
func drop(k *kernel) {
	boost, stored := k.Number("Boost"), simd.Typed(k.Function, simd.Int32, abi.F64) // an f32 is the low half of a word
	k.InWords(func() {
		below, colKeys := k.Number("Below"), k.packed("ColKey.data")
		k.Count("rows", k.Arg("RowKey.len"), 1, func(i integer) {
			rowKey, dst := k.Splat(k.element(k.Arg("RowKey.data"), i, simd.Word), constant(0)), k.row("Dst", i, stored)
			k.Each(simd.Walk{Name: "keys", Count: k.Arg("ColKey.len"), Unroll: 3}, func(at chunk) {
				z := k.AddWords(rowKey, at.Load(colKeys))
				z = k.MulWords(k.XorShift(z, 30), k.Pattern("mix", 0xbf58476d1ce4e5b9))
				z = k.MulWords(k.XorShift(z, 27), k.Pattern("mix", 0x94d049bb133111eb))
				at.Store(dst, k.Unless(k.AboveInteger(below, k.ShiftRight(k.XorShift(z, 31), 32)), boost))
			})
		})
	})
}
