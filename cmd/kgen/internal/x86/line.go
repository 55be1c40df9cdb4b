package x86

import (
	"github.com/kgen/kgen/cmd/kgen/internal/x86/vector"
	"github.com/kgen/kgen/runtime/abi"
)

// A line is the entries that a softmax runs over. The softmax emitters are written
// once for its three shapes:
//
//   - a short row, which is one chunk and stays in registers;
//   - a long row, which is walked, and saves its scores in Scratch;
//   - a strip of rows that lie side by side (the Inner form), one in each lane. It is
//     walked entry by entry, and needs no reduction across lanes.
type line struct {
	*kernel
	listedRow
	count   integer
	vectors int      // of a running maximum or sum
	inputs  []string // the operands that make up an entry
	short   *chunk
	strip   *chunk
	held    *vec // what a short row has saved
}

// eachLine emits body for every line of the arguments.
func (k *kernel) eachLine(body func(line)) {
	l := line{kernel: k, vectors: 1, inputs: []string{"X"}}
	for _, optional := range []struct {
		name   string
		exists bool
	}{{"G", k.Op == abi.OpSoftmaxGrad}, {"Bias", k.has(abi.Bias)}, {"Keep", k.has(abi.Keep)}} {
		if optional.exists {
			l.inputs = append(l.inputs, optional.name)
		}
	}
	if k.has(abi.Inner) {
		strips := k.Cut(k.width(), min(k.Tile, 2)) // two vectors are a cache line
		k.eachRow(func(row listedRow) {
			strips.Each(func(strip chunk) {
				l.listedRow, l.count, l.strip, l.vectors = row, row.count(), &strip, strip.Vectors
				body(l)
			})
		})
		return
	}
	k.eachRow(func(row listedRow) {
		l.listedRow, l.count = row, constant(k.dim)
		if k.dim == 0 {
			l.count = row.count()
		}
		l.byLength(body)
	})
}

func (l line) byLength(body func(line)) {
	const shortVectors = 2
	l.Switch(l.count, l.Lanes, 0, shortVectors+1, func(vectors int) {
		switch {
		case vectors > shortVectors:
			body(l)
		case vectors > 0:
			short, whole := l, l.Partial(constant(0), vectors, l.Minus(l.count, constant((vectors-1)*l.Lanes)))
			short.short, short.held = &whole, new(vec)
			body(short)
		case l.has(abi.Stats):
			l.settle("Top", map[abi.Op]vec{abi.OpSoftmax: l.Lowest(), abi.OpSoftmaxGrad: l.Zero()}[l.Op])
			l.settle("Sum", l.Zero())
		}
	})
}

// operand returns the line's first entry in an abi.Grid.
func (l line) operand(name string) vector.Row {
	dtype := map[string]abi.Dtype{"X": l.In, "G": l.In, "Dst": l.Out, "Bias": l.Compute, "Keep": vector.Bool}[name]
	row := l.row(name, l.index(), dtype)
	if l.strip != nil {
		row.Start = l.Plus(row.Start, l.Times(l.first(), l.Arg(name+".Step")))
	} else {
		row.Start = l.element(row.Start, l.first(), dtype.Size())
	}
	return row
}

// A pass goes over a line once.
type pass struct {
	name       string
	reads      []string // the operands that it loads or stores
	saves      bool     // it uses what is saved
	sum        vec      // a variable that it adds to
	prefetches bool     // its operands and Dst, even in a long row
	rare       bool     // not worth unrolling
}

// each emits body for every chunk of the line.
func (l line) each(p pass, body func(place)) {
	here := place{line: l, rows: map[string]vector.Row{}}
	for _, name := range p.reads {
		here.rows[name] = l.operand(name)
	}
	if p.saves && l.short == nil {
		here.scratch = l.packed("Scratch")
	}
	// Short lines come in the order of their lengths, which the hardware cannot prefetch.
	prefetches := p.prefetches || (l.short != nil || l.strip != nil) && !p.rare && l.Op == abi.OpSoftmax
	if _, open := here.rows["Dst"]; p.prefetches && !open {
		p.reads, here.rows["Dst"] = append([]string{"Dst"}, p.reads...), l.operand("Dst")
	}
	visit := func(at chunk, inScratch chunk) {
		here.chunk, here.inScratch = at, inScratch
		if prefetches {
			here.prefetch(p.reads...)
		}
		body(here)
	}
	switch {
	case l.short != nil:
		visit(*l.short, chunk{})
	case l.strip != nil:
		left := l.Var(l.count)
		l.While(p.name, l.Is(left, 0).Not(), func() {
			visit(*l.strip, l.Whole(constant(0), l.vectors))
			for _, name := range p.reads {
				l.Advance(here.rows[name].Start, l.Arg(name+".Step"))
			}
			if p.saves {
				l.Advance(here.scratch.Start, constant(l.vectors*vector.Bytes))
			}
			l.Advance(left, constant(-1))
		})
	default:
		walk := vector.Walk{Name: p.name, Count: l.count, Unroll: l.Unroll, Sum: p.sum}
		if p.rare {
			walk.Unroll = 1
		}
		l.Each(walk, func(at chunk) { visit(at, at.Uncut()) })
	}
}

// eachSaved emits body for all that the line has saved, which has no tail. This is the
// pass that computes, so a long row fetches its successor here.
func (l line) eachSaved(p pass, body func(place)) {
	here := place{line: l, rows: map[string]vector.Row{}}
	if l.short != nil {
		body(here)
		return
	}
	here.scratch = l.packed("Scratch")
	walk := vector.Walk{Name: p.name, Count: l.count, Unroll: l.Unroll, Padded: l.vectors}
	if l.strip != nil {
		walk.Count = l.Times(l.count, constant(l.vectors*l.Lanes))
	} else {
		walk.Sum, here.rows["X"], here.rows["Dst"] = p.sum, l.operand("X"), l.operand("Dst")
	}
	l.Each(walk, func(at chunk) {
		here.chunk, here.inScratch = at, at
		if l.strip == nil {
			here.prefetch("X", "Dst")
		}
		body(here)
	})
}

// across reduces a running maximum or sum to its line's, in every lane.
func (l line) across(by vector.Reduction, x vec) vec {
	if l.strip != nil {
		return x
	}
	return l.Across(by, x)
}

// settle returns a statistic of the line. The Stats form also stores it, or in the
// phase Finish takes that of the whole row in its place.
func (l line) settle(name string, own vec) vec {
	if !l.has(abi.Stats) {
		return own
	}
	own, index := l.Variable(l.vectors, own), l.index()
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

// A place is one chunk of a line.
type place struct {
	line
	chunk, inScratch chunk
	rows             map[string]vector.Row
	scratch          vector.Row
}

func (p place) load(operand string) vec { return p.chunk.Load(p.rows[operand]) }
func (p place) store(result vec)        { p.chunk.Store(p.rows["Dst"], result) }

func (p place) save(x vec) {
	if p.short != nil {
		*p.held = x
	} else {
		p.inScratch.Store(p.scratch, x)
	}
}

func (p place) saved() vec {
	if p.short != nil {
		return *p.held
	}
	return p.inScratch.Load(p.scratch)
}

func (p place) prefetch(operands ...string) {
	ahead := p.chunk.Uncut().Moved(p.Arg("Ahead"))
	for _, name := range operands {
		if name != "Keep" && name != "Bias" { // these are usually shared, and so at hand
			ahead.Prefetch(p.rows[name])
		}
	}
}

// leftOut returns the mask of the entries that Keep leaves out. Lanes past the cut are among them.
func (p place) leftOut() vec { return p.SameInteger(p.load("Keep"), p.Zeros(1)) }

// leaveOut returns x with fill for what is not an entry of the softmax.
func (p place) leaveOut(x, fill vec) vec {
	if p.has(abi.Keep) {
		return p.Where(p.leftOut(), fill, x)
	}
	return p.chunk.Pad(x, fill)
}

// zeroLeftOut is leaveOut with 0, for an x that is 0 past the cut or is not used there.
func (p place) zeroLeftOut(x vec) vec {
	if p.has(abi.Keep) {
		return p.Unless(p.leftOut(), x)
	}
	return x
}
