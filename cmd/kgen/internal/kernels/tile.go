package kernels

import (
	"slices"

	"github.com/kgen/kgen/cmd/kgen/internal/simd"
	"github.com/kgen/kgen/runtime/abi"
)

// tileVectors returns the width of a register tile. Its sums, a row of B and an element of A fill the registers.
func (k *kernel) tileVectors() int { return (k.VectorRegisters() - 1) / (k.geometry.TileRows + 1) }

// tile emits Dst = Alpha·A·B + Beta·Dst. Each load from B serves TileRows rows.
func tile(k *kernel) {
	finish, tileVectors := k.finishTile(), k.tileVectors()
	if k.MultipliesByLane() {
		tileVectors = min(tileVectors, laneTileVectors)
	}
	k.pin("A.Step", "B.Stride")
	if k.form == abi.Indexed {
		k.pin("B.Data", "Col.data", "Depth")
	}
	strip := func(at chunk) {
		at = at.Overlapping()
		first := k.Var(constant(0))
		tiles := func(name string, rows int) {
			k.While(name, k.AtMost(first, k.SpillInt(k.Minus(k.Arg("Rows"), constant(rows)))), func() {
				prefetchTile(k, at, first, rows)
				finish(at, first, tileSums(k, at, first, rows))
				k.Advance(first, constant(rows))
			})
		}
		if rows := 2 * k.geometry.TileRows; k.form == 0 && !k.MultipliesByLane() && (rows+1)*at.Vectors < k.VectorRegisters() {
			k.Note("A narrow strip leaves registers free, so it takes two tiles at a time.")
			tiles("tall_tiles", rows)
		}
		tiles("tiles", k.geometry.TileRows)
	}
	if tileVectors > 4 { // such strips come out even
		k.Cut(k.width(), tileVectors).Each(strip)
		return
	}
	k.Note("A last strip of one vector would wait for its FMAs, so it takes one from the strip before.")
	width, left := k.SpillInt(k.width()), k.Var(k.width())
	k.While("evenly", k.Less(constant((tileVectors+1)*k.Lanes), left), func() { k.Advance(left, constant(-tileVectors*k.Lanes)) })
	k.If(k.Is(left, (tileVectors+1)*k.Lanes), func() { k.Advance(width, constant(-2*k.Lanes)) })
	k.Cut(width, tileVectors).Each(strip)
	k.If(k.Less(width, k.width()), func() { strip(k.Whole(k.Hold(width), 2)) })
}

// finishTile returns the function that blends the sums of some rows from first on, and stores them.
func (k *kernel) finishTile() func(at chunk, first integer, sums []vec) {
	blend := k.blend()
	finish := blend.unlessPlain()
	return func(at chunk, first integer, sums []vec) {
		eachRow := func(body func(dst simd.Row, sum vec)) {
			k.eachOfRows("Dst", first, len(sums), func(i int, dst simd.Row) { body(dst, sums[i]) })
		}
		finish(slices.Concat(sums...), func() {
			blend.withBeta(func(add func(vec, chunk, simd.Row)) { eachRow(func(dst simd.Row, sum vec) { add(sum, at, dst) }) })
		})
		eachRow(at.Store)
	}
}

// eachOfRows emits body for some rows of a matrix, from first on.
func (k *kernel) eachOfRows(matrix string, first integer, rows int, body func(i int, row simd.Row)) {
	row := k.row(matrix, first, k.Compute)
	for i := range rows {
		if i > 0 {
			k.Advance(row.Start, k.Arg(matrix+".Stride"))
		}
		body(i, row)
	}
}

// prefetchTile asks for what the hint Soon names, and for the tile's own place in Dst if its rows are too far apart for the hardware to.
func prefetchTile(k *kernel, at chunk, first integer, rows int) {
	if k.form != 0 {
		return
	}
	k.If(k.Is(k.Arg("Soon.Data"), 0).Not(), func() {
		k.eachOfRows("Soon", first, rows, func(_ int, row simd.Row) { k.Whole(constant(0), abi.SoonBytes/k.VectorBytes).PrefetchFar(row) })
	})
	if at.Vectors == packedVectors {
		k.If(k.Less(constant(abi.SoonBytes), k.Arg("Dst.Stride")), func() {
			k.eachOfRows("Dst", first, rows, func(_ int, row simd.Row) { at.Prefetch(row) })
		})
	}
}

// multiples returns an argument times 0, 1, 2, …, for each row of a tile.
func (k *kernel) multiples(argument string) []integer {
	offsets := make([]integer, k.geometry.TileRows)
	for i := 1; i < len(offsets); i++ {
		offsets[i] = k.Hold(k.Times(k.arg(argument), constant(i)))
	}
	return offsets
}

// tileSums returns a strip of A·B for some rows from first on, which are one tile or two.
func tileSums(k *kernel, at chunk, first integer, rows int) []vec {
	sums := make([]vec, rows)
	for i := range sums {
		sums[i] = k.Zeros(at.Vectors)
	}
	offsets := k.multiples("A.Stride")
	var a []integer // where each tile is in A
	for i := 0; i < rows; i += len(offsets) {
		a = append(a, k.row("A", k.Plus(first, constant(i)), k.Compute).Start)
	}
	if k.MultipliesByLane() {
		tileByLanes(k, at, sums, a[0], offsets)
		return sums
	}
	step := func(b simd.Row) {
		strip := loadStrip(k, at, b)
		for i, sum := range sums {
			k.AddProduct(sum, k.Splat(a[i/len(offsets)], offsets[i%len(offsets)]), strip)
		}
		for _, tile := range a {
			k.Advance(tile, k.arg("A.Step"))
		}
	}
	listed := func(depth integer) simd.Row { return k.row("B", k.Int32(k.arg("Col.data"), depth), k.Compute) }
	run := func(name string, count integer, b simd.Row) {
		k.Repeat(name, count, func() {
			step(b)
			k.Advance(b.Start, k.arg("B.Stride"))
		})
	}
	switch {
	case k.has(abi.Picked):
		eachRun(k, &a[0], func(depth integer) { run("run", k.Arg("Run"), listed(depth)) })
	case k.has(abi.Indexed):
		k.IfElse(k.Is(k.Arg("Next.Data"), 0), func() {
			k.Count("depth", k.arg("Depth"), 1, func(depth integer) { step(listed(depth)) })
		}, func() {
			k.Count("fetching_depth", k.arg("Depth"), 1, func(depth integer) {
				at.PrefetchFar(k.row("Next", depth, k.Compute))
				step(listed(depth))
			})
		})
	case at.Vectors == packedVectors:
		b := k.packed("B.Data")
		tilePacked(k, at, sums, a, offsets, b, func(steps integer) { run("depth", steps, b) })
	default:
		run("depth", k.Arg("Depth"), k.packed("B.Data"))
	}
	return sums
}

// loadStrip returns a strip of a row of B. The hardware cannot guess the next strip of scattered rows.
func loadStrip(k *kernel, at chunk, b simd.Row) vec {
	if k.has(abi.Indexed) {
		for bytes, line := at.Vectors*k.VectorBytes, 0; line < bytes; line += simd.CacheLine {
			k.Whole(at.Start(), 1).PrefetchAhead(b, 2*bytes-line-1)
		}
	}
	return k.Keep(at.Load(b))
}

// eachRun emits body for the first step of each run of the Picked form, and moves a to where that is in A.
func eachRun(k *kernel, a *integer, body func(depth integer)) {
	start, depth := k.SpillInt(*a), k.Var(constant(0))
	k.DoWhile("runs", k.Less(depth, k.Arg("Depth")), func() {
		*a = k.Plus(k.Times(k.Int32(k.Arg("Pick.data"), depth), k.arg("A.Step")), start)
		body(depth)
		k.Advance(depth, k.Arg("Run"))
	})
}

// nextOrB returns a variable for the rows of the hint Next. Without that hint it is B, which costs less to ask for than a branch in each step.
func (k *kernel) nextOrB() integer {
	next := k.Var(k.Arg("Next.Data"))
	k.If(k.Is(next, 0), func() { k.Set(next, k.Arg("B.Data")) })
	return next
}
