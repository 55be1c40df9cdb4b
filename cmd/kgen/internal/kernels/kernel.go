package kernels

import (
	"unsafe"

	"github.com/kgen/kgen/cmd/kgen/internal/plan"
	"github.com/kgen/kgen/cmd/kgen/internal/simd"
	"github.com/kgen/kgen/runtime/abi"
)

type (
	integer = simd.Int
	vec     = simd.Vec
	mask    = simd.Mask
	chunk   = simd.Chunk
)

var constant = simd.Const

// A kernel is the variant that is being emitted. Its methods read the parts of the
// arguments that several ops share.
type kernel struct {
	*simd.Function
	variant  *plan.Variant
	op       abi.Op
	form     abi.Form
	reduce   abi.Reduce
	combine  abi.Combine
	in, out  abi.Dtype
	geometry abi.Geometry
	tuning   plan.Tuning
	dim      int
	pins     int // that are left
	pinned   map[string]integer
}

func (k *kernel) has(form abi.Form) bool { return k.form&form != 0 }

func (k *kernel) width() integer {
	if k.dim != 0 && !k.has(abi.Heads) {
		return constant(k.dim)
	}
	return k.Arg("Width")
}

// fitWidth emits body for the kernel's width, and gives it the most vectors of a strip. A width of up to so many
// half vectors goes in those, if the machine has them: whole ones would idle, and reach into further cache lines.
func (k *kernel) fitWidth(halves int, body func(tile int)) {
	whole := func() { body(k.tuning.Tile) }
	if halves == 0 {
		whole()
		return
	}
	k.IfHalves(k.AtMost(k.width(), constant(halves*k.Lanes/2)), func() { body(min(halves, k.tuning.Tile)) }, whole)
}

// fewHeads emits body for each width that fills a vector or halves it evenly, as the heads of GAT do, and nothing for
// the others. An edge is then so little work that every branch counts.
func (k *kernel) fewHeads(body func(whole chunk)) {
	for lanes := 1; lanes <= k.Lanes; lanes *= 2 {
		k.If(k.Is(k.width(), lanes), func() { body(k.Partial(constant(0), 1, constant(lanes))) })
	}
}

// halvesByType is for fitWidth. An 8-bit type takes so long to convert that two halves are slower than a whole.
func (k *kernel) halvesByType() int {
	if min(k.in.Size(), k.out.Size()) == 1 {
		return 1
	}
	return 3
}

// pin moves arguments that an inner loop reads into registers, the most important first.
// The loops that gather are bound by their loads.
func (k *kernel) pin(arguments ...string) {
	for _, name := range arguments {
		if k.pins--; k.pins >= 0 {
			k.pinned[name] = k.Var(k.Arg(name))
		}
	}
}

func (k *kernel) arg(name string) integer {
	if register, ok := k.pinned[name]; ok {
		return register
	}
	return k.Arg(name)
}

// row returns a row of the abi.Matrix with the given name.
func (k *kernel) row(matrix string, index integer, dtype abi.Dtype) simd.Row {
	return simd.Row{Start: k.Hold(k.Plus(k.Times(index, k.arg(matrix+".Stride")), k.arg(matrix+".Data"))), Type: dtype}
}

// packed returns the elements of the compute type that an argument points to.
func (k *kernel) packed(pointer string) simd.Row {
	return simd.Row{Start: k.Var(k.Arg(pointer)), Type: k.Compute}
}

// element returns the address of an element of the compute type or of a list.
func (k *kernel) element(start, index integer, size int) integer {
	return k.Pointer(k.Address(start, index, size))
}

// A listedRow is an abi.Row. Its fields are read where they are used, which saves registers.
type listedRow struct {
	k           *kernel
	cursor, end integer
	ahead       int // rows past the cursor
}

// The fields of an abi.Row, which are int32.
const (
	rowIndex = iota
	rowFirst
	rowCount
	rowFields
	rowBytes = int(unsafe.Sizeof(abi.Row{}))
)

func (r listedRow) field(i int) integer { return r.k.Int32(r.cursor, constant(r.ahead*rowFields+i)) }
func (r listedRow) index() integer      { return r.field(rowIndex) }
func (r listedRow) first() integer      { return r.field(rowFirst) }
func (r listedRow) count() integer      { return r.field(rowCount) }

func (r listedRow) after(rows int) listedRow {
	r.ahead += rows
	return r
}

func (r listedRow) skip(rows int) { r.k.Advance(r.cursor, constant(rows*rowBytes)) }

// hasMore returns the condition that so many rows come after r.
func (r listedRow) hasMore(rows int) simd.Condition {
	return r.k.Less(r.k.Plus(r.cursor, constant(rows*rowBytes)), r.end)
}

// leadsAlike returns the conditions that r is the first of some rows of one length.
func (r listedRow) leadsAlike(rows int) []simd.Condition {
	conditions := []simd.Condition{r.hasMore(rows - 1)}
	for i := rows - 1; i > 0; i-- {
		conditions = append(conditions, r.k.SameInt32(r.cursor, rowCount, i*rowFields+rowCount))
	}
	return conditions
}

// eachRow emits body for each of the argument Rows.
func (k *kernel) eachRow(body func(listedRow)) {
	row := listedRow{k: k, cursor: k.Var(k.Arg("Rows.data"))}
	row.end = k.SpillInt(k.Plus(k.Times(k.Arg("Rows.len"), constant(rowBytes)), row.cursor))
	k.DoWhile("rows", k.Less(row.cursor, row.end), func() {
		body(row)
		row.skip(1)
	})
}

// A blend finishes results as Alpha·result + Beta·Dst.
type blend struct {
	k           *kernel
	alpha, beta vec
}

func (k *kernel) blend() blend {
	b := blend{k, k.Number("Alpha"), k.Spill(k.Number("Beta"))}
	if k.dim == 0 || k.dim > k.VectorRegisters()/2*k.Lanes || k.in != k.Compute || k.form != 0 {
		b.alpha = k.Spill(b.alpha)
	}
	return b
}

// withBeta emits body unless Beta is 0, and gives it the function that adds Beta·Dst to a variable.
func (b blend) withBeta(body func(add func(result vec, at chunk, dst simd.Row))) {
	k := b.k
	k.If(k.Nonzero("Beta"), func() {
		beta := k.Keep(b.beta)
		body(func(result vec, at chunk, dst simd.Row) {
			for i, single := range at.Singles {
				k.AddProduct(result[i:i+1], beta, single.Load(dst))
			}
		})
	})
}

// plusOld adds Beta·Dst to a variable, and with a Beta of 0 does not read Dst.
func (b blend) plusOld(result vec, at chunk, dst simd.Row) {
	b.withBeta(func(add func(vec, chunk, simd.Row)) { add(result, at, dst) })
}

func (b blend) finish(result vec, at chunk, dst simd.Row) vec {
	result = b.k.Mul(result, b.alpha)
	b.plusOld(result, at, dst)
	return result
}

// inPlace returns finish for a variable and for short rows: with an Alpha of 1 and a Beta of 0 it is one branch.
func (b blend) inPlace() func(result vec, at chunk, dst simd.Row) {
	finish := b.unlessPlain()
	return func(result vec, at chunk, dst simd.Row) { finish(result, func() { b.plusOld(result, at, dst) }) }
}

func (b blend) unlessPlain() func(result vec, plusOld func()) {
	k := b.k
	scales := k.SpillInt(k.UnlessOne("Alpha"))
	blends := k.SpillInt(k.Or(scales, k.Arg("Beta")))
	return func(result vec, plusOld func()) {
		k.If(k.Is(blends, 0).Not(), func() {
			k.If(k.Is(scales, 0).Not(), func() { k.Scale(result, b.alpha) })
			plusOld()
		})
	}
}

// endStream makes what the hint Stream has let a kernel write visible to other cores.
func (k *kernel) endStream() { k.If(k.Streams("Stream"), k.Fence) }

// lookahead returns the condition that the hint Far is set, and that Col has an
// entry a number of edges past the index that e holds.
func (k *kernel) lookahead(e integer, edges int) simd.Condition {
	if k.tuning.Prefetch == 0 {
		return k.Is(constant(0), 1)
	}
	limit := k.Var(constant(0))
	k.If(k.Hint("Far"), func() { k.Set(limit, k.Minus(k.Arg("Col.len"), constant(edges))) })
	if k.pins--; k.pins < 0 {
		limit = k.SpillInt(limit)
	}
	return k.Less(e, limit)
}
