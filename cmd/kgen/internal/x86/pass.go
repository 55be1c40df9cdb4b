package x86

import (
	"github.com/kgen/kgen/cmd/kgen/internal/x86/vector"
	"github.com/kgen/kgen/runtime/abi"
)

// A pass goes over a line once.
type pass struct {
	name     string
	operands []string // those that it loads or stores
	saves    bool     // it uses what is saved
	sum      *fold    // that it adds to
	rare     bool     // not worth unrolling
	fetches  bool     // it keeps the memory busy in a long row
	streams  bool     // it writes Dst around the caches
}

// A place is one chunk of a line.
type place struct {
	line
	chunk, inScratch chunk
	starts           map[string][]vector.Row // of each operand in each row
	scratch          vector.Row
	streams          bool
}

// open returns a place that knows where some operands start.
func (l line) open(saves bool, operands ...string) place {
	here := place{line: l, starts: map[string][]vector.Row{}}
	for i, name := range operands {
		dtype := map[string]abi.Dtype{"X": l.In, "G": l.In, "Dst": l.Out, "Bias": l.Compute, "Keep": vector.Bool}[name]
		for _, listed := range l.rows {
			row := l.row(name, listed.index(), dtype)
			if l.strip != nil {
				row.Start = l.Plus(row.Start, l.Times(listed.first(), l.Arg(name+".Step")))
			} else {
				row.Start = l.element(row.Start, l.Times(listed.first(), constant(l.heads)), dtype.Size())
			}
			if l.bundled() && i > 0 { // there are registers for one operand's
				row.Start = l.Park(row.Start)
			}
			here.starts[name] = append(here.starts[name], row)
		}
	}
	if saves && l.short == nil {
		here.scratch = vector.Row{Start: l.Var(l.saves), Type: l.Compute}
	}
	return here
}

// each emits body for every chunk of the line.
func (l line) each(p pass, body func(place)) {
	here := l.open(p.saves, p.operands...)
	here.streams = p.streams
	if p.fetches {
		here.spareDst()
	}
	visit := func(at, inScratch chunk) {
		here.chunk, here.inScratch = at, inScratch
		here.prefetch(l.fetchedIn(p)...)
		body(here)
	}
	switch walk := (vector.Walk{Name: p.name, Count: l.count, Unroll: 1}); {
	case l.short != nil:
		visit(*l.short, chunk{})
	case l.strip != nil:
		left := l.Var(l.count)
		l.While(p.name, l.Is(left, 0).Not(), func() {
			visit(*l.strip, l.Whole(constant(0), l.vectors()))
			for _, name := range p.operands {
				l.Advance(here.starts[name][0].Start, l.Arg(name+".Step"))
			}
			if p.saves {
				l.Advance(here.scratch.Start, constant(l.vectors()*vector.Bytes))
			}
			l.Advance(left, constant(-1))
		})
	case l.bundled():
		l.Each(walk, func(at chunk) {
			if visit(at, l.Whole(constant(0), bundleRows)); p.saves {
				l.Advance(here.scratch.Start, constant(bundleRows*vector.Bytes))
			}
		})
	default:
		if !p.rare {
			walk.Unroll = l.Unroll
		}
		walk.Untailed = p.streams
		if p.sum != nil {
			walk.Sum = p.sum.running
		}
		l.Each(walk, func(at chunk) { visit(at, at.Uncut()) })
	}
}

// eachSaved emits body for all that the line has saved, which has no tail.
func (l line) eachSaved(p pass, body func(place)) {
	walk := vector.Walk{Name: p.name, Count: l.count, Unroll: l.Unroll, Padded: l.vectors()}
	var fetched []string
	switch {
	case l.short != nil:
		body(l.open(false))
		return
	case l.strip != nil:
		walk.Count = l.Times(l.count, constant(l.vectors()*l.Lanes))
	case l.bundled():
		walk.Count, walk.Unroll, fetched = l.Times(l.count, constant(bundleRows)), bundleRows, []string{"X", "Dst"}
	default:
		walk.Sum, fetched = p.sum.running, []string{"X", "Dst"}
	}
	here := l.open(true, fetched...)
	here.spareDst()
	l.Each(walk, func(at chunk) {
		if here.chunk, here.inScratch = at, at; l.bundled() {
			here.chunk = l.Whole(l.Over(at.Start(), bundleRows), 1)
		}
		here.prefetch(fetched...)
		body(here)
	})
}

func (p place) load(operand string) (values vec) {
	for _, row := range p.starts[operand] {
		if loaded := p.chunk.Load(row); p.bundled() {
			values = append(values, p.Keep(loaded)...)
		} else {
			values = loaded
		}
	}
	return values
}

func (p place) store(result vec) {
	if p.streams {
		p.chunk.Stream(p.starts["Dst"][0], result)
	} else {
		p.chunk.StoreEach(p.starts["Dst"], result)
	}
}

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
