package kernels

import (
	"github.com/kgen/kgen/cmd/kgen/internal/simd"
	"github.com/kgen/kgen/runtime/abi"
)

// laneTileVectors bounds a strip, so that the factors of several steps find registers too.
const laneTileVectors = 4

// A laneTile sums a tile on a machine whose products take a factor from any lane. One load then brings
// several elements of A, if they are adjacent: those of some rows in one step, or of one row in some steps.
type laneTile struct {
	k       *kernel
	at      chunk
	sums    []vec
	a       integer
	offsets []integer // of A's rows
	// strip loads from B and moves on, so a round calls it once for each of its steps, in order.
	strip func(step, steps int) vec
}

// tileByLanes adds A·B to the sums of a strip.
func tileByLanes(k *kernel, at chunk, sums []vec, a integer, offsets []integer) {
	t := &laneTile{k: k, at: at, sums: sums, a: a, offsets: offsets}
	rebased, b := at.Rebased(simd.Row{Start: k.arg("B.Data"), Type: k.Compute})
	listed := func(list, index integer) simd.Row {
		return simd.Row{Start: k.Plus(k.Times(k.Int32(list, index), k.arg("B.Stride")), b.Start), Type: k.Compute}
	}
	run := func(depth integer, row simd.Row) {
		t.strip = func(_, _ int) vec {
			defer k.Advance(row.Start, k.arg("B.Stride"))
			return loadStrip(k, rebased, row)
		}
		t.walk(depth)
	}
	switch {
	case k.has(abi.Picked):
		eachRun(k, &t.a, func(depth integer) { run(k.Arg("Run"), listed(k.arg("Col.data"), depth)) })
	case k.has(abi.Indexed):
		col := k.Var(k.arg("Col.data"))
		t.strip = func(step, steps int) vec {
			if step == steps-1 {
				defer k.Advance(col, constant(4*steps))
			}
			return loadStrip(k, rebased, listed(col, constant(step)))
		}
		t.walk(k.arg("Depth"))
	default:
		run(k.Arg("Depth"), b)
	}
}

// walk takes some steps in the way that suits A. Those that no way suits come first, one at a time.
func (t *laneTile) walk(depth integer) {
	k, size, rows := t.k, t.k.Compute.Size(), len(t.sums)
	steps, round := k.Lanes, func() { t.round(k.Lanes, t.factorsOfSteps(k.Lanes)) }
	if (rows+1)*t.at.Vectors+rows > k.VectorRegisters() {
		steps, round = 2, t.twoSteps
	}
	byRows, alone := k.Is(k.Arg("A.Stride"), size), k.Var(depth)
	if k.has(abi.Picked) { // its A is the edges' weights, which go row by row
		byRows = k.Is(constant(0), 1)
	}
	k.If(k.Is(k.arg("A.Step"), size), func() { k.Set(alone, k.And(depth, steps-1)) })
	k.If(byRows, func() { k.Set(alone, constant(0)) })
	k.If(k.Is(alone, 0).Not(), func() {
		k.Repeat("depth", alone, func() {
			t.round(1, t.factorsOfSteps(1))
			k.Advance(t.a, k.arg("A.Step"))
		})
	})
	k.IfElse(byRows, func() { t.walkByRows(depth) }, func() {
		k.If(k.Less(alone, depth), func() {
			k.Repeat("depth_by_steps", k.Over(depth, steps), func() {
				round()
				k.Advance(t.a, constant(steps*size))
			})
		})
	})
}

// walkByRows is the way of decoding, which also gives the hint Next.
func (t *laneTile) walkByRows(depth integer) {
	k, fetch := t.k, func() {}
	if k.has(abi.Indexed) {
		at, next := t.at.Rebased(simd.Row{Start: k.nextOrB(), Type: k.Compute})
		fetch = func() {
			at.PrefetchFar(next)
			k.Advance(next.Start, k.Arg("Next.Stride"))
		}
	}
	k.Repeat("depth_by_rows", depth, func() {
		fetch()
		var factors vec
		t.round(1, func(row int) vec {
			if row == len(factors) {
				factors = append(factors, k.Factors(t.a, constant(row*k.Compute.Size()), min(k.Lanes, len(t.sums)-row))...)
			}
			return factors[row:]
		})
		k.Advance(t.a, k.arg("A.Step"))
	})
}

func (t *laneTile) factorsOfSteps(steps int) func(row int) vec {
	return func(row int) vec { return t.k.Factors(t.a, t.offsets[row], steps) }
}

// round takes some steps. It holds each row's factors for them all, and one strip at a time.
func (t *laneTile) round(steps int, load func(row int) vec) {
	factors := make([]vec, len(t.sums))
	for step := range steps {
		strip := t.strip(step, steps)
		for row, sum := range t.sums {
			if step == 0 {
				factors[row] = load(row)
			}
			t.k.AddProduct(sum, factors[row][step:][:1], strip)
		}
	}
}

// twoSteps is round for a tile that leaves too few registers. It holds both strips, and the factors of two rows at a time.
func (t *laneTile) twoSteps() {
	both, vectors, factors := append(t.strip(0, 2), t.strip(1, 2)...), t.at.Vectors, make([]vec, len(t.sums))
	for top := 0; top < len(t.sums); top += 2 { // two rows take turns, which parts their loads, and the two FMAs of a sum
		for j := range both {
			for row := top; row < min(top+2, len(t.sums)); row++ {
				if j == 0 {
					factors[row] = t.factorsOfSteps(2)(row)
				}
				t.k.AddProduct(t.sums[row][j%vectors:][:1], factors[row][j/vectors:][:1], both[j:j+1])
			}
		}
	}
}
