package kernels

import "github.com/kgen/kgen/cmd/kgen/internal/simd"

// tileDot emits the dot products of TileRows rows of X with some rows of Y at a time, enough to hide the latency of the FMAs.
func tileDot(k *kernel) { k.fitWidth(3, func(int) { tileDots(k) }) }

func tileDots(k *kernel) {
	x, done := k.tileRows(), k.Var(constant(0))
	take := func(name string, columns, unroll int) {
		k.While(name, k.AtMost(done, k.Minus(k.Arg("Col.len"), constant(columns))), func() {
			k.If(k.Is(k.Arg("Next.Data"), 0).Not(), func() { k.prefetchNext(done, columns, k.Times(k.width(), constant(k.Compute.Size()))) })
			y, sums := make([]simd.Row, columns), k.Zeros(columns*len(x))
			for j := range y {
				y[j] = k.row("Y", k.Int32After(k.Arg("Col.data"), done, j), k.Compute)
			}
			k.Each(simd.Walk{Name: "width", Count: k.width(), Unroll: unroll}, func(at chunk) {
				for _, single := range at.Singles {
					k.addDots(sums, single, x, single.LoadEach(y))
				}
			})
			k.storeDots(done, columns, k.Sums(sums))
			k.Advance(done, constant(columns))
		})
	}
	if columns := k.Chains() / len(x); columns > 2 {
		take("columns", columns, simd.CacheLine/k.VectorBytes)
	}
	take("pairs", 2, 1)
}

// prefetchNext asks for so many bytes of some rows of Next, from first on.
func (k *kernel) prefetchNext(first integer, count int, bytes integer) {
	rows := []simd.Row{k.row("Next", first, simd.Bool)}
	for len(rows) < count {
		rows = append(rows, simd.Row{Start: k.Plus(rows[len(rows)-1].Start, k.Arg("Next.Stride")), Type: simd.Bool})
	}
	k.Count("lines", bytes, simd.CacheLine, func(at integer) {
		for _, row := range rows {
			k.Whole(at, 1).PrefetchFar(row)
		}
	})
}

func (k *kernel) tileRows() []simd.Row {
	x := make([]simd.Row, k.geometry.TileRows)
	for i := range x {
		x[i] = k.row("X", constant(i), k.Compute)
	}
	return x
}

// addDots adds the products of one vector of each x with that of each of some rows of Y.
func (k *kernel) addDots(sums vec, at chunk, x []simd.Row, y vec) {
	y = k.Keep(y)
	for i, row := range x {
		var own vec
		for j := range y {
			own = append(own, sums[j*len(x)+i])
		}
		k.AddProduct(own, at.Load(row), y)
	}
}

// storeDots stores those of some columns, from first on.
func (k *kernel) storeDots(first integer, columns int, dots vec) {
	rows := k.geometry.TileRows
	k.Partial(k.Times(first, constant(rows)), len(dots), constant(min(columns*rows, k.Lanes))).Store(k.packed("Dst"), dots)
}
