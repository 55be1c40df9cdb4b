package kernels

import "github.com/kgen/kgen/cmd/kgen/internal/simd"

// packedVectors is the width of the panels in which the runtime packs B, as its package matmul does. Other widths go step by step.
const packedVectors = 3

// tilePacked walks the depth several steps at a time, if B is a packed panel and A's elements are adjacent along one of its axes.
// Most addresses are then constants, so a step is only its loads and FMAs, which counts where two threads share a core.
// singly takes the steps that are left, which come first.
func tilePacked(k *kernel, at chunk, sums []vec, a, rowOffsets []integer, b simd.Row, singly func(steps integer)) {
	size, depth, group := k.Compute.Size(), k.Arg("Depth"), len(rowOffsets)
	byRows, alone := k.Is(k.Arg("A.Stride"), size), k.Var(depth)
	k.If(k.Is(k.Arg("B.Stride"), at.Vectors*k.VectorBytes), func() {
		k.If(k.Is(k.Least(k.Arg("A.Stride"), k.Arg("A.Step")), size), func() { k.Set(alone, k.And(depth, group-1)) })
	})
	k.If(k.Is(alone, 0).Not(), func() { singly(alone) })

	factor := k.SplatAfter
	if len(a) > 1 { // one tile alone has no loads to spare
		factor = func(base, offset integer, elements int) vec { return k.SplatEach(at.Vectors, base, offset, elements) }
	}
	walk := func(name string, element func(row, step int) vec, advance func()) {
		k.Repeat(name, k.Over(depth, group), func() {
			for step := range group {
				later := at
				later.Skip += step * at.Vectors * k.Lanes
				strip := k.Keep(later.Load(b))
				for row, sum := range sums {
					k.AddProduct(sum, element(row, step), strip)
				}
			}
			k.Advance(b.Start, constant(group*at.Vectors*k.VectorBytes))
			advance()
		})
	}
	k.If(k.Less(alone, depth), func() {
		k.IfElse(byRows.Not(), func() {
			walk("depth_by_steps", func(row, step int) vec { return factor(a[row/group], rowOffsets[row%group], step) }, func() {
				for _, tile := range a {
					k.Advance(tile, constant(group*size))
				}
			})
		}, func() {
			stepOffsets := k.multiples("A.Step")
			walk("depth_by_rows", func(row, step int) vec { return factor(a[0], stepOffsets[step], row) }, func() {
				k.Set(a[0], k.element(a[0], k.arg("A.Step"), group))
			})
		})
	})
}
