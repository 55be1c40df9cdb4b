package kernels

import (
	"github.com/kgen/kgen/cmd/kgen/internal/simd"
	"github.com/kgen/kgen/runtime/abi"
)

// A line is the entries that a softmax runs over. The softmax emitters are written
// once for all its shapes:
//
//   - A short row is one chunk, and stays in registers.
//   - A long row is walked, and saves its scores in Scratch.
//   - A bundle is four rows of one length, short or walked. One row is a single chain of
//     some hundred cycles, and four of them keep the vector units busy.
//   - A strip is rows that lie side by side (the Inner form), one in each lane. It is walked
//     entry by entry, and needs no reduction across lanes. But where a few heads are
//     packed, they are taken as one row, whose reduction stops short of joining them. A few of
//     no fixed number go by a period.
//   - A wide strip is for a gradient, which is bound by memory. Each entry is a stream of its own, so it takes
//     a long run of each in turn, and keeps its sums on the stack.
//   - A compressed row (the Spanned form) is walked in Scratch, where its tail has room to be whole.
type line struct {
	k      *kernel
	rows   []listedRow
	heads  int      // in a row
	count  integer  // of a row's elements, or of a strip's entries
	ahead  integer  // the elements from those of a pass to those that it prefetches
	inputs []string // the operands that make up an entry
	short  *chunk
	strip  *chunk
	period *period  // of a strip
	wide   *integer // the lanes of a wide strip, which start at strip
	held   *vec     // what a short line has saved
	saves  integer  // where any other does
	// compressed says where each operand of such a row starts.
	compressed map[string]integer
}

const (
	bundleRows    = 4
	bundleVectors = 16 // the longest rows that are bundled
	shortVectors  = 2
	expRegisters  = 4       // that each vector takes on its way through exp
	stripVectors  = 2       // as many as Scratch has room for
	wideBytes     = 2 << 10 // of the longest run
	leastWide     = 8       // vectors
)

func (l line) bundled() bool { return len(l.rows) > 1 }

// vectors returns the size of a running maximum or sum.
func (l line) vectors() int {
	if l.strip != nil {
		return l.strip.Vectors
	}
	return len(l.rows)
}

// eachLine emits body for every line of the arguments.
func (k *kernel) eachLine(body func(line)) {
	l := line{k: k, heads: 1, inputs: []string{"X"}, saves: k.Arg("Scratch"), ahead: k.Arg("Ahead")}
	for _, optional := range []struct {
		name   string
		exists bool
	}{{"G", k.op == abi.OpSoftmaxGrad}, {"Bias", k.has(abi.Bias)}, {"Keep", k.has(abi.Keep)}} {
		if optional.exists {
			l.inputs = append(l.inputs, optional.name)
		}
	}
	switch {
	case k.has(abi.Spanned):
		l.eachSpanned(body)
	case !k.has(abi.Inner):
		l.eachAlong(body)
	case k.form&^(abi.Log|abi.Stats) == abi.Inner && k.dim != 0 && k.Lanes%k.dim == 0:
		packed := l
		packed.heads = k.dim
		k.IfElse(k.Is(l.gaps(), 0).Not(), func() { l.eachStrip(body) }, func() { packed.eachAlong(body) })
	default:
		l.eachStrip(body)
	}
	if k.plain() {
		k.endStream()
	}
}

// gaps returns 0 if a strip's entries follow one another in all operands.
func (l line) gaps() integer {
	k := l.k
	gaps := k.Minus(k.Arg("Dst.Step"), k.Times(k.width(), constant(k.out.Size())))
	for _, name := range l.inputs {
		gaps = k.Or(gaps, k.Minus(k.Arg(name+".Step"), k.Times(k.width(), constant(k.in.Size()))))
	}
	return gaps
}

func (l line) eachStrip(body func(line)) {
	k := l.k
	inWide := constant(0) // the lanes of the wide strips
	if k.op == abi.OpSoftmaxGrad && k.dim == 0 && k.form&^abi.Log == abi.Inner {
		inWide = k.SpillInt(k.Var(constant(0)))
		k.If(k.Less(k.width(), constant(leastWide*k.Lanes)).Not(), func() { k.Set(inWide, k.And(k.width(), -stripVectors*k.Lanes)) })
	}
	strips := k.Cut(k.Minus(k.width(), inWide), min(k.tuning.Tile, stripVectors))
	var narrow *period
	if k.dim == 0 && !k.has(abi.Keep|abi.Bias) && k.Lanes >= 4 {
		narrow = l.newPeriod()
	}
	k.eachRow(func(row listedRow) {
		l.rows, l.count = []listedRow{row}, row.count()
		walk := func(strip chunk, by *period) {
			own := l
			own.strip, own.period = &strip, by
			body(own)
		}
		byStrips := func() {
			k.If(k.Is(inWide, 0).Not(), func() {
				wide, most := l, wideBytes/k.Compute.Size()
				wide.ahead = k.SpillInt(k.Over(k.Arg("X.Step"), k.in.Size()))
				k.Count("wide_strips", inWide, most, func(first integer) {
					wide.strip, wide.wide = new(k.Whole(first, stripVectors)), new(k.SpillInt(k.Least(k.Minus(inWide, first), constant(most))))
					body(wide)
				})
			})
			strips.Each(func(strip chunk) { walk(strip.Moved(inWide), nil) })
		}
		if narrow == nil {
			byStrips()
			return
		}
		k.IfAll(narrow.applies(l.count), func() { walk(k.Whole(constant(0), 1), narrow) }, byStrips)
	})
}

// eachAlong emits body for rows whose elements are adjacent.
func (l line) eachAlong(body func(line)) {
	k := l.k
	fixed := k.dim != 0 && !k.has(abi.Inner)
	longest := bundleVectors * k.Lanes
	if k.op == abi.OpSoftmaxGrad { // it has no long chains, and a row of some vectors is bound by memory
		longest /= 4
	}
	bundles := k.plain() && k.dim <= longest
	bundle, registers := l, expRegisters
	if k.has(abi.Log) { // a score outlives its exp
		registers++
	}
	if bundles {
		if k.pins > 0 {
			k.AlignSpills()
		}
		bundle.saves = k.SpillInt(k.Buffer(bundleRows * bundleVectors * k.VectorBytes))
	}
	k.eachRow(func(row listedRow) {
		if l.rows, l.count = []listedRow{row}, constant(k.dim); !fixed {
			l.count = k.Times(row.count(), constant(l.heads))
		}
		if !bundles {
			l.byLength(shortVectors, body)
			return
		}
		bundle.rows, bundle.count = nil, l.count
		for i := range bundleRows {
			bundle.rows = append(bundle.rows, row.after(i))
		}
		alike := append(row.leadsAlike(bundleRows), k.AtMost(l.count, constant(longest)))
		k.IfAll(alike, func() {
			bundle.byLength(max(1, k.VectorRegisters()/(bundleRows*registers)), body)
			row.skip(bundleRows - 1)
		}, func() { l.byLength(shortVectors, body) })
	})
}

// byLength emits body for each size of short line, and for the others.
func (l line) byLength(short int, body func(line)) {
	k := l.k
	held := func(vectors int) {
		whole := k.Partial(constant(0), vectors, k.Minus(l.count, constant((vectors-1)*k.Lanes)))
		held := l
		held.short, held.held = &whole, new(vec)
		body(held)
	}
	k.Switch(l.count, k.Lanes, 0, short+1, func(vectors int) {
		switch {
		case vectors > short:
			body(l)
		case vectors == 1 && 2*l.heads <= k.Lanes:
			k.IfHalves(k.AtMost(l.count, constant(k.Lanes/2)), func() { held(1) }, func() { held(1) })
		case vectors > 0:
			held(vectors)
		case k.has(abi.Stats):
			l.settle("Top", map[abi.Op]vec{abi.OpSoftmax: k.Lowest(), abi.OpSoftmaxGrad: k.Zero()}[k.op])
			l.settle("Sum", k.Zero())
		}
	})
}

// spillInBundle moves a value of each row to the stack in a bundle whose exp needs all the registers.
func (l line) spillInBundle(x vec) vec {
	k := l.k
	if l.bundled() && k.VectorRegisters() <= bundleRows*expRegisters && (l.short == nil || k.has(abi.Log)) {
		return k.Spill(x)
	}
	return x
}

// settle returns a statistic of the line. The Stats form also stores it, or in the
// phase Finish takes that of the whole row in its place.
func (l line) settle(name string, own vec) vec {
	k := l.k
	if !k.has(abi.Stats) {
		return own
	}
	own, index := k.Variable(l.vectors(), own), l.rows[0].index()
	if k.has(abi.Inner) {
		index = k.Times(index, k.width())
	}
	row := simd.Row{Start: k.element(k.Arg(name), index, k.Compute.Size()), Type: k.Compute}
	load, store := func() vec { return k.Splat(row.Start, constant(0)) }, func() { k.StoreFirst(row.Start, own) }
	if l.period != nil {
		first := k.Partial(constant(0), 1, k.width())
		load, store = func() vec { return l.period.repeat(first.Load(row)) }, func() { first.Store(row, own) }
	} else if l.strip != nil {
		load, store = func() vec { return l.strip.Load(row) }, func() { l.strip.Store(row, own) }
	} else if heads := l.heads; heads > 1 { // they repeat through the vector
		first := k.Partial(constant(0), 1, constant(heads))
		load, store = func() vec { return k.Across(simd.Or, first.Load(row), heads) }, func() { first.Store(row, own) }
	}
	k.IfElse(k.Is(k.Arg("Phase"), int(abi.Finish)), func() { k.Assign(own, load()) }, func() { k.ifGiven("Top", store) })
	return own
}

// measure is each for a pass that only feeds a statistic. In the phase Finish a walked line does without it.
func (l line) measure(p pass, body func(place)) {
	k := l.k
	if k.has(abi.Stats) && l.short == nil {
		k.If(k.Is(k.Arg("Phase"), int(abi.Finish)).Not(), func() { l.each(p, body) })
	} else {
		l.each(p, body)
	}
}

func (l line) unlessMeasuring(body func()) {
	k := l.k
	if k.has(abi.Stats) {
		k.If(k.Is(k.Arg("Phase"), int(abi.Measure)).Not(), body)
	} else {
		body()
	}
}
