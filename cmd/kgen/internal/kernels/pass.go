package kernels

import (
	"github.com/kgen/kgen/cmd/kgen/internal/plan"
	"github.com/kgen/kgen/cmd/kgen/internal/simd"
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
	line             line
	chunk, inScratch chunk
	starts           map[string][]simd.Row // of each operand in each row
	scratch          simd.Row
	streams          bool
}

func (k *kernel) typeOf(operand string) abi.Dtype {
	return map[string]abi.Dtype{"X": k.in, "G": k.in, "Dst": k.out, "Bias": k.Compute, "Keep": simd.Bool}[operand]
}

// open returns a place that knows where some operands start.
func (l line) open(saves bool, operands ...string) place {
	k := l.k
	here := place{line: l, starts: map[string][]simd.Row{}}
	for i, name := range operands {
		if l.compressed != nil {
			here.starts[name] = []simd.Row{{Start: k.Hold(l.compressed[name]), Type: k.Compute}}
			continue
		}
		dtype := k.typeOf(name)
		for _, listed := range l.rows {
			row := k.row(name, listed.index(), dtype)
			if l.strip != nil {
				row.Start = k.Plus(row.Start, k.Times(listed.first(), k.Arg(name+".Step")))
			} else {
				row.Start = k.element(row.Start, k.Times(listed.first(), constant(l.heads)), dtype.Size())
			}
			if l.wide != nil {
				row.Start = k.element(row.Start, l.strip.Start(), dtype.Size())
			}
			if l.bundled() && i > 0 { // there are registers for one operand's
				row.Start = k.SpillInt(row.Start)
			}
			here.starts[name] = append(here.starts[name], row)
		}
	}
	if saves && l.short == nil {
		here.scratch = simd.Row{Start: k.Var(l.saves), Type: k.Compute}
	}
	return here
}

// each emits body for every chunk of the line.
func (l line) each(p pass, body func(place)) {
	k := l.k
	here := l.open(p.saves, p.operands...)
	here.streams = p.streams
	if p.fetches {
		here.avoidStreamedDst()
	}
	visit := func(at, inScratch chunk) {
		here.chunk, here.inScratch = at, inScratch
		here.prefetch(l.fetchedIn(p)...)
		body(here)
	}
	switch walk := (simd.Walk{Name: p.name, Count: l.count, Unroll: 1}); {
	case l.short != nil:
		visit(*l.short, chunk{})
	case l.period != nil:
		l.period.walk(p.name, l.count, func(at chunk, elements integer) {
			visit(at, *l.strip)
			for _, name := range p.operands {
				row := here.starts[name][0]
				k.Set(row.Start, k.element(row.Start, elements, row.Type.Size()))
			}
			if p.saves {
				k.Advance(here.scratch.Start, constant(k.VectorBytes))
			}
		})
		if p.saves {
			k.Set(l.period.saved, k.Over(k.Minus(here.scratch.Start, l.saves), k.Compute.Size()))
		}
	case l.strip != nil:
		left := k.Var(l.count)
		k.While(p.name, k.Is(left, 0).Not(), func() {
			if l.wide == nil {
				visit(*l.strip, k.Whole(constant(0), l.vectors()))
			} else {
				k.Count(p.name+"_run", *l.wide, l.vectors()*k.Lanes, func(lane integer) { visit(k.Whole(lane, l.vectors()), k.Whole(lane, l.vectors())) })
			}
			for _, name := range p.operands {
				k.Advance(here.starts[name][0].Start, k.Arg(name+".Step"))
			}
			if p.saves {
				k.Advance(here.scratch.Start, constant(l.vectors()*k.VectorBytes))
			}
			k.Advance(left, constant(-1))
		})
	case l.bundled():
		k.Each(walk, func(at chunk) {
			if visit(at, k.Whole(constant(0), bundleRows)); p.saves {
				k.Advance(here.scratch.Start, constant(bundleRows*k.VectorBytes))
			}
		})
	default:
		if !p.rare {
			walk.Unroll = k.tuning.Unroll
		}
		walk.Untailed = p.streams
		if p.sum != nil {
			walk.Sum = p.sum.running
		}
		k.Each(walk, func(at chunk) { visit(at, at.Uncut()) })
	}
}

// eachSaved emits body for all that the line has saved, which has no tail.
func (l line) eachSaved(p pass, body func(place)) {
	k := l.k
	walk := simd.Walk{Name: p.name, Count: l.count, Unroll: k.tuning.Unroll, Padded: l.vectors()}
	var fetched []string
	switch {
	case l.short != nil:
		body(l.open(false))
		return
	case l.period != nil:
		walk.Count = l.period.saved
	case l.strip != nil:
		walk.Count = k.Times(l.count, constant(l.vectors()*k.Lanes))
	case l.bundled():
		walk.Count, walk.Unroll, fetched = k.Times(l.count, constant(bundleRows)), bundleRows, []string{"X", "Dst"}
	default:
		walk.Sum, fetched = p.sum.running, []string{"X", "Dst"}
	}
	here := l.open(true, fetched...)
	here.avoidStreamedDst()
	k.Each(walk, func(at chunk) {
		if here.chunk, here.inScratch = at, at; l.bundled() {
			here.chunk = k.Whole(k.Over(at.Start(), bundleRows), 1)
		}
		here.prefetch(fetched...)
		body(here)
	})
}

// inOperands returns the chunk to load and to store.
func (p place) inOperands() chunk {
	if p.line.compressed != nil {
		return p.inScratch
	}
	return p.chunk
}

func (p place) load(operand string) vec { return p.inOperands().LoadEach(p.starts[operand]) }

func (p place) store(result vec) {
	if p.streams {
		p.chunk.Stream(p.starts["Dst"][0], result)
	} else {
		p.inOperands().StoreEach(p.starts["Dst"], result)
	}
}

func (p place) save(x vec) {
	if p.line.short != nil {
		*p.line.held = x
	} else {
		p.inScratch.Store(p.scratch, x)
	}
}

func (p place) saved() vec {
	if p.line.short != nil {
		return *p.line.held
	}
	return p.inScratch.Load(p.scratch)
}

// leftOut returns the mask of the entries that Keep leaves out. Lanes past the cut are among them.
func (p place) leftOut() mask { return p.line.k.SameInteger(p.load("Keep"), p.line.k.Zeros(1)) }

// leaveOut returns x with fill for what is not an entry of the softmax.
func (p place) leaveOut(x, fill vec) vec {
	k := p.line.k
	if !k.has(abi.Keep) || k.general() {
		x = p.chunk.Pad(x, fill)
	}
	if k.has(abi.Keep) {
		return k.withOperand("Keep", x, func(x vec) vec { return k.Where(p.leftOut(), fill, x) })
	}
	return x
}

// zeroLeftOut is leaveOut with 0, for an x that is 0 past the cut or is not used there.
func (p place) zeroLeftOut(x vec) vec {
	k := p.line.k
	if k.has(abi.Keep) {
		return k.withOperand("Keep", x, func(x vec) vec { return k.Unless(p.leftOut(), x) })
	}
	return x
}

// general reports whether the kernel also does the work of lesser forms, which give it nil for what they lack.
func (k *kernel) general() bool { return plan.IsGeneral(k.op, k.form) }

// ifGiven emits body, which a general kernel skips where an argument is nil.
func (k *kernel) ifGiven(pointer string, body func()) {
	if k.general() {
		k.If(k.Is(k.Arg(pointer), 0).Not(), body)
	} else {
		body()
	}
}

// withOperand returns apply(x), or x itself where a general kernel is not given the operand.
func (k *kernel) withOperand(name string, x vec, apply func(vec) vec) vec {
	if !k.general() {
		return apply(x)
	}
	x = k.Variable(len(x), x)
	k.ifGiven(name+".Data", func() { k.Assign(x, apply(x)) })
	return x
}
