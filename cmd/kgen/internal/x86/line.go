package x86

import (
	"github.com/kgen/kgen/cmd/kgen/internal/x86/vector"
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
//     packed, they are taken as one row, whose reduction stops short of joining them.
type line struct {
	*kernel
	rows   []listedRow
	heads  int      // in a row
	count  integer  // of a row's elements, or of a strip's entries
	inputs []string // the operands that make up an entry
	short  *chunk
	strip  *chunk
	held   *vec    // what a short line has saved
	saves  integer // where any other does
}

const (
	bundleRows    = 4
	bundleVectors = 16 // the longest rows that are bundled
	shortVectors  = 2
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
	l := line{kernel: k, heads: 1, inputs: []string{"X"}, saves: k.Arg("Scratch")}
	for _, optional := range []struct {
		name   string
		exists bool
	}{{"G", k.Op == abi.OpSoftmaxGrad}, {"Bias", k.has(abi.Bias)}, {"Keep", k.has(abi.Keep)}} {
		if optional.exists {
			l.inputs = append(l.inputs, optional.name)
		}
	}
	switch {
	case !k.has(abi.Inner):
		l.eachAlong(body)
	case k.Form&^abi.Log == abi.Inner && k.dim != 0 && k.Lanes%k.dim == 0:
		gaps := k.Minus(k.Arg("Dst.Step"), constant(k.dim*k.Out.Size()))
		for _, name := range l.inputs {
			gaps = k.Either(gaps, k.Minus(k.Arg(name+".Step"), constant(k.dim*k.In.Size())))
		}
		packed := l
		packed.heads = k.dim
		k.IfElse(k.Is(gaps, 0).Not(), func() { l.eachStrip(body) }, func() { packed.eachAlong(body) })
	default:
		l.eachStrip(body)
	}
	if k.plain() {
		k.endStream()
	}
}

func (l line) eachStrip(body func(line)) {
	strips := l.Cut(l.width(), min(l.Tile, 2)) // two vectors are a cache line
	l.eachRow(func(row listedRow) {
		strips.Each(func(strip chunk) {
			l.rows, l.count, l.strip = []listedRow{row}, row.count(), &strip
			body(l)
		})
	})
}

// eachAlong emits body for rows whose elements are adjacent.
func (l line) eachAlong(body func(line)) {
	fixed := l.dim != 0 && !l.has(abi.Inner)
	longest := bundleVectors * l.Lanes
	if l.Op == abi.OpSoftmaxGrad { // it has no long chains, and a row of some vectors is bound by memory
		longest /= 4
	}
	bundles := l.plain() && l.dim <= longest
	bundle := l
	if bundles {
		if l.pins > 0 {
			l.AlignStashes()
		}
		bundle.saves = l.Park(l.Buffer(bundleRows * bundleVectors * vector.Bytes))
	}
	l.eachRow(func(row listedRow) {
		if l.rows, l.count = []listedRow{row}, constant(l.dim); !fixed {
			l.count = l.Times(row.count(), constant(l.heads))
		}
		if !bundles {
			l.byLength(shortVectors, body)
			return
		}
		bundle.rows, bundle.count = nil, l.count
		for i := range bundleRows {
			bundle.rows = append(bundle.rows, row.after(i))
		}
		alike := append(row.leadsAlike(bundleRows), l.AtMost(l.count, constant(longest)))
		l.IfAll(alike, func() {
			bundle.byLength(1, body)
			row.skip(bundleRows - 1)
		}, func() { l.byLength(shortVectors, body) })
	})
}

// byLength emits body for each size of short line, and for the others.
func (l line) byLength(short int, body func(line)) {
	l.Switch(l.count, l.Lanes, 0, short+1, func(vectors int) {
		switch {
		case vectors > short:
			body(l)
		case vectors > 0:
			held, whole := l, l.Partial(constant(0), vectors, l.Minus(l.count, constant((vectors-1)*l.Lanes)))
			held.short, held.held = &whole, new(vec)
			body(held)
		case l.has(abi.Stats):
			l.settle("Top", map[abi.Op]vec{abi.OpSoftmax: l.Lowest(), abi.OpSoftmaxGrad: l.Zero()}[l.Op])
			l.settle("Sum", l.Zero())
		}
	})
}

// A fold is a running maximum or sum over a line.
type fold struct {
	line
	by      vector.Reduction
	running vec
}

// fold starts at 0, or for a maximum at the lowest finite number.
func (l line) fold(by vector.Reduction) *fold {
	f := &fold{line: l, by: by}
	switch {
	case l.short != nil: // it takes its one chunk as it is
	case by == vector.Max:
		f.running = l.Variable(l.vectors(), l.Lowest())
	default:
		f.running = l.spare(l.Zeros(l.vectors()))
	}
	return f
}

func (f *fold) add(x vec) {
	switch {
	case f.short == nil:
		f.Join(f.by, f.running, x)
	case f.by == vector.Max:
		f.running = f.AtLeast(f.Tree(f.by, x, f.vectors()), f.Lowest())
	default:
		f.running = f.Tree(f.by, x, f.vectors())
	}
}

// result returns each row's result in all the lanes that the row has.
func (f *fold) result() vec {
	if f.strip != nil {
		return f.running
	}
	return f.Across(f.by, f.running, f.heads)
}

// spare moves a value of each row to the stack in a bundle, which needs its registers for exp.
func (l line) spare(x vec) vec {
	if l.bundled() && (l.short == nil || l.has(abi.Log)) {
		return l.Stash(x)
	}
	return x
}

// settle returns a statistic of the line. The Stats form also stores it, or in the
// phase Finish takes that of the whole row in its place.
func (l line) settle(name string, own vec) vec {
	if !l.has(abi.Stats) {
		return own
	}
	own, index := l.Variable(l.vectors(), own), l.rows[0].index()
	if l.strip != nil {
		index = l.Times(index, l.width())
	}
	row := vector.Row{Start: l.element(l.Arg(name), index, l.Compute.Size()), Type: l.Compute}
	load, store := func() vec { return l.Splat(row.Start, constant(0)) }, func() { l.StoreFirst(row.Start, own) }
	if l.strip != nil {
		load, store = func() vec { return l.strip.Load(row) }, func() { l.strip.Store(row, own) }
	}
	l.IfElse(l.Is(l.Arg("Phase"), int(abi.Finish)), func() { l.Assign(own, load()) }, store)
	return own
}

func (l line) unlessMeasuring(body func()) {
	if l.has(abi.Stats) {
		l.If(l.Is(l.Arg("Phase"), int(abi.Measure)).Not(), body)
	} else {
		body()
	}
}
