package cases

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/shapes"
)

// A builder makes one case.
type builder struct {
	*abi.Variant // with the defaults in its Geometry
	*Case
	*rand.Rand
	shape
	flavour flavour
	phase   abi.Phase
	toggle  bool // decides the option that matters most, such as a Beta of 0
}

var (
	nan = math.NaN()
	inf = math.Inf(1)
)

// untouched fills the gaps of an output. Those of an input hold NaN, so that a
// stray read spoils a result, and a stray write changes a gap.
const untouched = -0.8125

// growth is how many times the default's size a vector has, and at least 1. Sizes that are
// there to fill vectors grow with it.
func (b *builder) growth() int { return max(1, b.Geometry.VectorBytes/abi.BraidBytes) }

func (b *builder) has(form abi.Form) bool { return b.Form&form != 0 }

// oneIn is true once in n times, and never in a realistic case.
func (b *builder) oneIn(n int) bool { return b.flavour != realistic && b.IntN(n) == 0 }

// choose returns one of the choices, and in a realistic case the first.
func choose[T any](b *builder, choices ...T) T {
	if b.flavour == realistic {
		return choices[0]
	}
	return choices[b.IntN(len(choices))]
}

func (b *builder) gap() int { return choose(b, 0, 0, 1, 3, 8) }

func (b *builder) alpha() float64 { return choose(b, 1, 1, -0.5, 0.3) }

func (b *builder) beta() float64 {
	if !b.toggle {
		return 0
	}
	return choose(b, 1, -0.7)
}

// uniform returns a number between -1 and 1.
func (b *builder) uniform() float64 { return 2*b.Float64() - 1 }

// coarse returns one of a few numbers whose products are exact, and often equal.
func (b *builder) coarse() float64 { return float64(b.IntN(9)-4) / 4 }

func (b *builder) add(o Operand, elements int) *Operand {
	o.Bytes = make([]byte, elements*o.Size)
	b.Operands = append(b.Operands, &o)
	return &o
}

func (b *builder) floats(name string, dtype abi.Dtype, elements int) *Operand {
	o := b.add(Operand{Name: name, Dtype: dtype, Size: dtype.Size()}, elements)
	o.fill(nan)
	return o
}

func (b *builder) ints(name string, values []int32) *Operand {
	o := b.add(Operand{Name: name, Kind: Int32, Size: 4}, len(values))
	copy(Elements[int32](o.Bytes), values)
	return o
}

// randomBits returns count words of any bits.
func (b *builder) randomBits(name string, count int) *Operand {
	o := b.ints(name, make([]int32, count))
	for i := range count {
		o.setBits(i, uint64(b.Uint32()))
	}
	return o
}

func indicesOf(rows []abi.Row) (indices []int32) {
	for _, row := range rows {
		indices = append(indices, row.Index)
	}
	return indices
}

// rowList returns the Rows operand, which it first shuffles.
func (b *builder) rowList(rows []abi.Row) *Operand {
	b.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	if !b.oneIn(2) {
		slices.SortStableFunc(rows, func(a, b abi.Row) int { return int(a.Count - b.Count) })
	}
	return b.orderedRows(rows)
}

func (b *builder) orderedRows(rows []abi.Row) *Operand {
	o := b.ints("Rows", make([]int32, 3*len(rows)))
	copy(Elements[abi.Row](o.Bytes), rows)
	return o
}

// A frame is the layout of a matrix, in elements.
type frame struct{ rows, width, stride int }

func (b *builder) frame(rows, width int) frame { return frame{rows, width, width + b.gap()} }

func (f frame) elements() int { return max(0, (f.rows-1)*f.stride+f.width) }

// each visits every element of the listed rows, or of all rows if none is listed.
func (f frame) each(visit func(i int), rows ...int32) {
	if len(rows) == 0 {
		for row := range f.rows {
			rows = append(rows, int32(row))
		}
	}
	for _, row := range rows {
		for col := range f.width {
			visit(int(row)*f.stride + col)
		}
	}
}

// written marks the listed rows of o, or all if none is listed, as those that the kernel sets.
func (f frame) written(o *Operand, rows ...int32) *Operand {
	o.Stride, o.Written = f.stride, make([]bool, o.Len())
	f.each(func(i int) { o.Written[i] = true }, rows...)
	return o
}

// input returns a matrix of drawn values. In a special case, a few are not finite or 0.
func (b *builder) input(name string, dtype abi.Dtype, f frame, draw func() float64) *Operand {
	if dtype.Quantized != nil {
		return b.codedInput(name, dtype, f, draw)
	}
	o := b.finite(name, dtype, f, draw)
	if b.flavour == special && f.rows > 0 {
		for range b.IntN(2 + f.width/4) {
			o.setSpecial(b.IntN(f.rows)*f.stride+b.IntN(f.width), choose(b, nan, nan, inf, -inf, 0))
		}
	}
	return o
}

func (b *builder) finite(name string, dtype abi.Dtype, f frame, draw func() float64) *Operand {
	o := b.floats(name, dtype, f.elements())
	o.Stride = f.stride
	f.each(func(i int) { o.set(i, draw()) })
	return o
}

// output returns a matrix whose listed rows (all, if none is listed) the kernel
// sets. They start with drawn values, or with NaN if draw is nil.
func (b *builder) output(name string, dtype abi.Dtype, f frame, draw func() float64, rows ...int32) *Operand {
	o := b.floats(name, dtype, f.elements())
	o.fill(untouched)
	if draw == nil {
		draw = math.NaN
	}
	f.each(func(i int) { o.set(i, draw()) }, rows...)
	return f.written(o, rows...)
}

// destination returns the Dst of a kernel that has a Beta.
func (b *builder) destination(dtype abi.Dtype, f frame, beta float64, rows ...int32) *Operand {
	if beta == 0 {
		return b.output("Dst", dtype, f, nil, rows...)
	}
	return b.output("Dst", dtype, f, b.uniform, rows...)
}

// overwrite makes dst the same memory as input, which has the same layout.
func overwrite(dst, input *Operand) {
	dst.Over = input
	copy(dst.Bytes, input.Bytes)
}

// indices returns n numbers below limit. The first and the last row of an operand
// lie against the guard pages, so those two come up most.
func (b *builder) indices(n, limit int) []int32 {
	list := make([]int32, n)
	for i := range list {
		list[i] = int32(b.IntN(limit))
	}
	if n > 0 {
		i := b.IntN(n)
		list[i], list[(i+1)%n] = 0, int32(limit-1)
	}
	return list
}

// nodes returns how many rows a matrix has from which n edges gather.
func (b *builder) nodes(n int) int {
	if b.flavour == realistic {
		return 128
	}
	return max(1, min(n, 5))
}

// counts returns the lengths of the rows of a block. The first and the last have
// the shape's length, and the others are no longer.
func (b *builder) counts() []int {
	size := b.width * max(b.length, 1)
	rows := 1 + b.IntN(1+min(3, 300*b.growth()/size))
	if b.Dim != 0 {
		rows = 1 + b.IntN(4) // there is no smaller width to show what several rows do
	}
	switch {
	case b.flavour == realistic && b.Op == abi.OpSpMM:
		rows = 128
	case b.flavour == realistic:
		rows = max(1, 16384/size)
	case size <= 32*b.growth() && b.oneIn(3):
		rows = 5 + b.IntN(15*b.growth())
	}
	counts := slices.Repeat([]int{b.length}, rows)
	if shapes.DimIsLength(b.Variant) && (b.Dim != 0 || b.flavour == realistic) || b.oneIn(4) {
		return counts
	}
	for i := 1; i < rows-1; i++ {
		if counts[i] = b.IntN(b.length + 1); b.oneIn(4) {
			counts[i] = 0
		}
	}
	return counts
}

// block returns rows of the given lengths in order, with holes among their indices
// and entries. Their entries follow one another, or else each row starts anew.
func (b *builder) block(counts []int, consecutive bool) []abi.Row {
	rows := make([]abi.Row, len(counts))
	var index, first int32
	for i, count := range counts {
		rows[i] = abi.Row{Index: index, First: first, Count: int32(count)}
		if !consecutive {
			first, count = 0, 0
		}
		index += choose[int32](b, 1, 1, 1, 2)
		first += int32(count) + choose[int32](b, 0, 0, 0, 3)
	}
	return rows
}
