// Package shapes chooses the sizes at which a kernel is tested: those that reach every tail and every unrolled loop.
package shapes

import (
	"cmp"
	"math/rand/v2"
	"reflect"
	"slices"

	"github.com/kgen/kgen/internal/quantized"
	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/ints"
)

// Shape is the two sizes that a kernel loops over: the adjacent elements of a row, and the entries, edges or steps.
type Shape struct{ Width, Length int }

func takes[Args any](v *abi.Variant) bool { return v.Op.Args() == reflect.TypeFor[Args]() }

// DimIsLength reports whether a variant's Dim is the length of its rows, and not their width.
func DimIsLength(v *abi.Variant) bool {
	return takes[abi.Softmax](v) && v.Form&(abi.Inner|abi.Braided) == 0
}

func upTo(last int, more ...int) []int {
	sizes := make([]int, last)
	for i := range sizes {
		sizes[i] = i + 1
	}
	return append(sizes, more...)
}

// sizes returns the widths and the lengths that reach every tail and every unrolled loop.
func sizes(v *abi.Variant, random *rand.Rand) (widths, lengths []int) {
	widths, lengths = upTo(70, 96, 100, 127, 128, 129, 135, 200, 257, 1000), upTo(20, 31, 32, 33, 40, 70, 300)
	if takes[abi.Propagate](v) { // a loop for each size of strip, and none unrolled
		return append(upTo(18, 24, 31, 32, 33, 40, 47, 48, 49, 63, 64, 65, 80, 100, 127, 128, 129), 257), upTo(4, 9, 17, 70)
	}
	if g := Grain(v); v.In.Quantized != nil || v.Out.Quantized != nil {
		return quantizedWidths(g, v.Geometry.VectorBytes/4), upTo(5, 17, 40, 70)
	}
	if takes[abi.Scoring](v) { // no tails, and nothing unrolled
		return []int{17, 33, 48, abi.ScoreSide}, []int{1, 2, 3, 8, 9, 16, 17, 33, abi.ScoreSide}
	}
	if v.Geometry.VectorBytes == abi.BraidBytes {
		return widths, lengths
	}
	// The other targets have 32 registers, and may have a loop for each number of them that a row fills.
	const registers = 32
	lanes := v.Geometry.VectorBytes / v.In.Compute().Size()
	for vectors := 70/lanes + 1; vectors <= registers+2; vectors++ {
		widths = append(widths, vectors*lanes-1-random.IntN(lanes-1), vectors*lanes)
	}
	return append(widths, (2*registers+3)*lanes+1), append(lengths, 23, 24, 25, 47, 48, 49, 63, 64, 65, 129)
}

// Of returns the shapes of a variant's cases, from small to large.
func Of(v *abi.Variant, random *rand.Rand) []Shape {
	var all []Shape
	tails, lengths := sizes(v, random)
	switch {
	case DimIsLength(v) && v.Dim != 0:
		return slices.Repeat([]Shape{{1, v.Dim}}, 16)
	case DimIsLength(v):
		for _, length := range slices.Concat([]int{0}, upTo(17), tails, []int{5000, 65536}) {
			all = append(all, Shape{1, length})
		}
	default:
		for _, length := range append(lengths, 0) {
			width := cmp.Or(v.Dim, []int{2, 3, 4, 8, 11, 16, 32}[random.IntN(7)])
			if length > 40 {
				width = cmp.Or(v.Dim, min(width, v.Geometry.VectorBytes/4))
			}
			if length < 10 || width*length < 20_000 {
				all = append(all, Shape{width, length}, Shape{cmp.Or(v.Dim, 1), length})
			}
		}
		if v.Dim != 0 {
			break
		}
		for _, width := range tails {
			all = append(all, Shape{width, 2 + random.IntN(1+min(3, 100/width))})
		}
		if takes[abi.Softmax](v) {
			all = append(all, Shape{2, 5000})
		}
	}
	slices.SortStableFunc(all, func(a, b Shape) int { return cmp.Compare(a.Width*max(a.Length, 1), b.Width*max(b.Length, 1)) })
	return all
}

// Grain returns the number of which a variant's widths are multiples.
func Grain(v *abi.Variant) int {
	if q := cmp.Or(v.In.Quantized, v.Out.Quantized); q != nil {
		return quantized.Grain(q)
	}
	return 1
}

// quantizedWidths returns every tail of up to two vectors, and then one of each number of vectors, to past two strips.
func quantizedWidths(grain, lanes int) []int {
	widths := append(upTo(2*lanes+1), 3*grain, 1000)
	for vectors := 3; vectors <= 18; vectors++ {
		widths = append(widths, vectors*lanes-1-vectors%(lanes-1), vectors*lanes)
	}
	for i := range widths {
		widths[i] = ints.RoundUp(widths[i], grain)
	}
	slices.Sort(widths)
	if widths = slices.Compact(widths); grain >= lanes { // few are left, and so each can go twice
		return slices.Repeat(widths, 2)
	}
	return widths
}
