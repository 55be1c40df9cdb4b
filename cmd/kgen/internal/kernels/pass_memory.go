package kernels

import "github.com/kgen/kgen/runtime/abi"

// How a softmax's passes keep the memory busy: what they prefetch, and when they write around the caches.

// fetchedIn returns the operands whose later rows a pass asks for. Short lines come in the order of their lengths,
// which the hardware cannot follow. A row that is walked asks during exp, when the memory would be idle.
func (l line) fetchedIn(p pass) []string {
	gradient := l.k.op == abi.OpSoftmaxGrad
	scattered := l.short != nil || l.strip != nil || l.bundled() && gradient
	switch {
	case p.rare:
		return nil
	case p.streams && gradient:
		return l.inputs
	case scattered && gradient && p.sum == nil: // the pass before has asked for the inputs
		return []string{"Dst"}
	case scattered || p.fetches:
		return p.operands
	}
	return nil
}

func (k *kernel) plain() bool {
	return k.form&^(abi.Log|abi.Inner) == 0 && k.in == k.Compute && k.out == k.Compute
}

// mayStream reports whether the line heeds the hint Stream: it is a long row of a plain kernel.
func (l line) mayStream() bool {
	return l.k.plain() && l.short == nil && l.strip == nil && !l.bundled()
}

// write is each for the pass that stores the results.
func (l line) write(p pass, body func(place)) {
	k := l.k
	if !l.mayStream() || p.rare {
		l.each(p, body)
		return
	}
	k.IfElse(k.Streams("Stream").Not(), func() { l.each(p, body) }, func() {
		p.streams = true
		l.each(p, body)
	})
}

// avoidStreamedDst is for a pass that only prefetches Dst. What is streamed must stay out of the caches, so X then stands in.
func (p place) avoidStreamedDst() {
	k := p.line.k
	if p.line.mayStream() {
		k.If(k.Hint("Stream"), func() { k.Set(p.starts["Dst"][0].Start, p.starts["X"][0].Start) })
	}
}

func (p place) prefetch(operands ...string) {
	if len(operands) == 0 || p.line.compressed != nil {
		return
	}
	ahead := p.chunk.Uncut().Moved(p.line.ahead)
	for _, name := range operands {
		for _, row := range p.starts[name] {
			if name != "Keep" && name != "Bias" { // these are usually shared, and so at hand
				ahead.Prefetch(row)
			}
		}
	}
}
