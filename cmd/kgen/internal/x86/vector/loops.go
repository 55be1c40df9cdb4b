package vector

import (
	"math/bits"

	"github.com/kgen/kgen/cmd/kgen/internal/x86/scalar"
)

// Walk is a pass over rows of one length.
type Walk struct {
	Name   string // of the loop, in the assembly
	Count  scalar.Int
	Unroll int // vectors at a time
	// Padded, if not 0, says that the rows go on to a multiple of this many vectors, and have no tail.
	Padded int
	// Untailed says that Count is a multiple of the lanes.
	Untailed bool
	// Sum, if set, is a variable that the body adds to. The walk sets it aside now and then,
	// so that no lane sums more than a few dozen terms in a row.
	Sum Vec
}

// Each emits body for all chunks of a walk: unrolled, then vector by vector, then the tail.
func (v *Vectors) Each(w Walk, body func(at Chunk)) {
	least := max(1, w.Padded)
	w.Unroll = max(least, w.Unroll/least*least)
	group := w.Unroll * v.Lanes
	count, known := w.Count.Known()
	if known && count <= group {
		v.rest(scalar.Const(0), count, w.Padded, body)
		return
	}
	at := v.Var(scalar.Const(0))
	loop := func(name string, vectors int, while scalar.Condition, after func()) {
		v.While(name, while, func() {
			body(v.Whole(at, vectors))
			v.Advance(at, scalar.Const(vectors*v.Lanes))
			after()
		})
	}
	fits := func(vectors int) scalar.Condition {
		return v.AtMost(at, v.Minus(w.Count, scalar.Const(vectors*v.Lanes)))
	}
	if known || w.Unroll != w.Padded {
		v.blocked(w.Sum, at, group, func(setAside func()) { loop(w.Name, w.Unroll, fits(w.Unroll), setAside) })
	} else {
		v.blocked(w.Sum, at, group, func(setAside func()) { loop(w.Name, w.Unroll, v.Less(at, w.Count), setAside) })
		return
	}
	switch {
	case known:
		v.rest(scalar.Const(count/group*group), count%group, w.Padded, body)
	case w.Padded > 0:
		loop(w.Name+"_rest", least, v.Less(at, w.Count), func() {})
	default:
		if w.Unroll > 1 {
			loop(w.Name+"_rest", 1, fits(1), func() {})
		}
		if !w.Untailed {
			v.If(v.Less(at, w.Count), func() { body(v.Partial(at, 1, v.Minus(w.Count, at))) })
		}
	}
}

// rest emits body for a known number of elements.
func (v *Vectors) rest(at scalar.Int, count, padded int, body func(Chunk)) {
	switch vectors := (count + v.Lanes - 1) / v.Lanes; {
	case count == 0:
	case padded > 0:
		body(v.Whole(at, (vectors+padded-1)/padded*padded))
	default:
		body(v.Partial(at, vectors, scalar.Const(count-(vectors-1)*v.Lanes)))
	}
}

// blocked runs a loop that advances at by group, and moves sum into a total every 32 rounds or so.
func (v *Vectors) blocked(sum Vec, at scalar.Int, group int, loop func(setAside func())) {
	if sum == nil {
		loop(func() {})
		return
	}
	total := v.Stash(v.Zeros(len(sum)))
	size := 1 << bits.Len(uint(group-1))
	loop(func() {
		v.If(v.HasBits(at, 31*size).Not(), func() {
			v.Assign(total, v.Add(total, sum))
			v.Assign(sum, v.Zeros(1))
		})
	})
	v.Join(Sum, sum, total)
}

// Strips is a width cut into pieces that stay in registers: full ones, and a last one of
// what is left. Cutting is done once, outside the loops.
type Strips struct {
	v          *Vectors
	tile, most int        // vectors in a full strip, and in the last at most
	full, left scalar.Int // elements in the full strips, and after them
	tail       *tail
}

// Cut returns the strips of a width, which have up to most vectors. Where there are
// several, the full ones have whole cache lines if most is large enough to choose.
func (v *Vectors) Cut(width scalar.Int, most int) Strips {
	s := Strips{v: v, tile: most, most: most}
	if most > 4 {
		s.tile = 1 << (bits.Len(uint(most)) - 1)
	}
	strip := s.tile * v.Lanes
	longest := max(strip-1, most*v.Lanes*min(1, most-s.tile)) // a width of just one full strip needs no tail
	if n, ok := width.Known(); ok {
		full := max(0, n-longest+strip-1) / strip * strip
		s.full, s.left = scalar.Const(full), scalar.Const(n-full)
		return s
	}
	left := v.Var(width)
	v.While("cut", v.Less(scalar.Const(longest), left), func() { v.Advance(left, scalar.Const(-strip)) })
	lanes := v.Plus(v.And(v.Minus(left, scalar.Const(1)), v.Lanes-1), scalar.Const(1))
	s.full, s.left, s.tail = v.Park(v.Minus(width, left)), v.Park(left), &tail{v.Park(lanes), v.Stash(v.firstLanes(lanes))}
	return s
}

// Single reports whether the width is known to be one strip.
func (s Strips) Single() bool {
	full, known := s.full.Known()
	return known && (full == 0 || full == s.tile*s.v.Lanes && s.left == scalar.Const(0))
}

// Each emits body for every strip.
func (s Strips) Each(body func(at Chunk)) {
	s.eachFull(body)
	s.eachLast(func(last Chunk) {
		if last.Vectors > 0 {
			body(last)
		}
	})
}

// Cases is for loops whose rounds are short. It emits single once for each width of a single strip,
// so that the loop in there has no branch on the width, and several for all that are wider.
func (s Strips) Cases(single func(only Chunk), several func()) {
	s.v.IfElse(s.v.Is(s.full, 0), func() { s.singles(s.most, single) }, several)
}

// UpTo emits single for each width of so many vectors at most, and nothing for wider ones.
func (s Strips) UpTo(vectors int, single func(only Chunk)) {
	s.v.If(s.v.Is(s.full, 0), func() {
		s.v.If(s.v.AtMost(s.left, scalar.Const(vectors*s.v.Lanes)), func() { s.singles(vectors, single) })
	})
}

func (s Strips) singles(most int, single func(only Chunk)) {
	s.full, s.most = scalar.Const(0), most
	s.eachLast(func(only Chunk) {
		if only.Vectors > 0 {
			single(only)
		}
	})
}

// Hoist is Cases for a loop that is the same in all of them.
func (s Strips) Hoist(loop func(each func(body func(at Chunk)))) {
	s.Cases(func(only Chunk) { loop(only.Alone) }, func() { loop(s.Each) })
}

func (s Strips) eachFull(body func(at Chunk)) {
	v, strip := s.v, s.tile*s.v.Lanes
	if n, ok := s.full.Known(); ok && n <= strip {
		v.rest(scalar.Const(0), n, 0, body)
		return
	}
	at := v.Var(scalar.Const(0))
	v.While("strips", v.Less(at, s.full), func() {
		body(v.Whole(at, s.tile))
		v.Advance(at, scalar.Const(strip))
	})
}

// eachLast emits body once for each size that the last strip can have, from 0 vectors up.
func (s Strips) eachLast(body func(last Chunk)) {
	v := s.v
	switch n, known := s.left.Known(); {
	case known && n == 0:
		body(v.Whole(s.full, 0))
	case known:
		v.rest(s.full, n, 0, body)
	default:
		at := v.Hold(s.full)
		v.Switch(s.left, v.Lanes, 0, s.most, func(vectors int) { body(Chunk{v: v, Vectors: vectors, at: at, tail: s.tail}) })
	}
}
