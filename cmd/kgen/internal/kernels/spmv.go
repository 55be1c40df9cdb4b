package kernels

import (
	"github.com/kgen/kgen/cmd/kgen/internal/simd"
	"github.com/kgen/kgen/runtime/abi"
)

// spmvOr emits SpMM of width 1 with a row's edges in the lanes. Other kernels, and
// operands with gaps, get general, which has an edge in each vector.
func spmvOr(k *kernel, general func(*kernel)) {
	if k.dim != 1 || k.form != 0 || k.reduce > abi.Mean || k.in != k.Compute {
		general(k)
		return
	}
	size := k.Compute.Size()
	packed := []simd.Condition{k.Is(k.Arg("X.Stride"), size), k.Is(k.And(k.Arg("W.Stride"), ^size), 0)}
	k.IfAll(packed, func() { spmv(k) }, func() { general(k) })
}

// Rows of fewer edges than this usually come by length, so a branch on theirs is predicted.
const sortedRows = 32

func spmv(k *kernel) {
	finish, e := k.blend().inPlace(), k.Var(constant(0))
	x, col, weights, stride := k.packed("X.Data"), k.Var(k.Arg("Col.data")), k.Var(k.Arg("W.Data")), k.Var(k.Arg("W.Stride"))
	k.If(k.Is(stride, 0), func() { // one weight for all edges stands in every lane
		weight := k.Splat(weights, constant(0))
		k.Set(weights, k.Buffer(k.VectorBytes))
		k.Whole(constant(0), 1).Store(simd.Row{Start: weights, Type: k.Compute}, weight)
	})
	k.eachRow(func(row listedRow) {
		prefetchEdges(k, e, col, weights)
		left, sum := k.Var(row.count()), k.Zeros(1)
		w := simd.Row{Start: k.Var(k.Plus(k.Times(row.first(), stride), weights)), Type: k.Compute}
		advance := func(edges integer) {
			k.Advance(e, edges)
			k.Advance(w.Start, k.Times(stride, edges))
		}
		terms := func(edges int) vec {
			return k.Mul(k.Listed(x, col, e, edges), k.Partial(constant(0), 1, constant(edges)).Load(w))
		}
		k.While("edges", k.Less(left, constant(k.Lanes)).Not(), func() {
			k.Join(simd.Add, sum, terms(k.Lanes))
			advance(constant(k.Lanes))
			prefetchEdges(k, e, col, weights)
			k.Advance(left, constant(-k.Lanes))
		})
		k.IfElse(k.Less(row.count(), constant(sortedRows)), func() {
			k.Switch(left, 1, 0, k.Lanes-1, func(edges int) {
				if edges > 0 {
					k.Join(simd.Add, sum, terms(edges))
				}
			})
			k.Advance(e, left)
		}, func() {
			k.If(k.Is(left, 0).Not(), func() {
				k.Note("The last vector goes back over edges that are done, so that no branch depends on how many are left.")
				advance(k.Hold(k.Minus(left, constant(k.Lanes))))
				done := k.Partial(constant(0), 1, k.Hold(k.Minus(constant(k.Lanes), left))).Tail.Mask
				k.Join(simd.Add, sum, k.Unless(done, terms(k.Lanes)))
				k.Advance(e, constant(k.Lanes))
			})
		})
		result, first, dst := k.Across(simd.Add, sum, 1), k.Partial(constant(0), 1, constant(1)), k.row("Dst", row.index(), k.out)
		if k.reduce == abi.Mean {
			result = k.Div(result, k.Float(k.Most(row.count(), constant(1))))
		}
		finish(result, first, dst)
		first.Store(dst, result)
	})
}

// prefetchEdges asks for the columns and the packed weights of edges to come. Rows go by length, and
// so take their weights in an order that the hardware cannot follow: these are for the next call.
func prefetchEdges(k *kernel, e, col, weights integer) {
	const edges = 2048
	k.Whole(e, 1).PrefetchAhead(simd.Row{Start: col, Type: simd.Int32}, edges)
	k.Whole(e, 1).PrefetchAhead(simd.Row{Start: weights, Type: k.Compute}, edges*k.Compute.Size())
}
