package simd

// smallStrip is the most vectors of a strip that [Function.Pieces] lets have a tail.
const smallStrip = 4

// Pieces is [Strips.Each] for a body that is long. Each size of small strip gets one copy of it, which serves
// with a tail and without, at the cost of a few instructions. If most is larger, one more copy takes whole strips of that size.
func (f *Function) Pieces(width Int, most int, body func(at Chunk)) {
	if _, known := width.Known(); known {
		f.Cut(width, most).Each(body)
		return
	}
	at, small := f.Var(Const(0)), min(most, smallStrip)
	loop := f.DoWhile
	if most > small {
		loop = f.While
		f.While("wide_strips", f.AtMost(at, f.SpillInt(f.Minus(width, Const(most*f.Lanes)))), func() {
			body(f.Whole(at, most))
			f.Advance(at, Const(most*f.Lanes))
		})
	}
	loop("strips", f.Less(at, width), func() {
		count := f.Least(f.Minus(width, at), Const(small*f.Lanes))
		f.Switch(count, f.Lanes, 1, small, func(vectors int) { body(f.Partial(at, vectors, f.Minus(count, Const((vectors-1)*f.Lanes)))) })
		f.Advance(at, Const(small*f.Lanes))
	})
}
