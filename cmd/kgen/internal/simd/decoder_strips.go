package simd

import (
	"cmp"
	"iter"
	"math/bits"
)

// A Strip is the part of a [Decoder]'s rows whose results stay in registers.
//
// A strip of 2^n vectors takes any width above half of that, as two halves of which the second is moved back over the
// first. So few sizes serve all widths. That suits work in which lanes never meet, and all loads come before the stores.
type Strip struct {
	d *Decoder
	// Origin is the bytes from the start of a row to the address that the strip's methods take.
	Origin  Int
	Vectors int
	blocks  []block
	parts   []Chunk // of the values, in the order of the vectors
}

// Strips emits body for every strip of the width, which has up to most vectors.
func (d *Decoder) Strips(most int, body func(Strip)) {
	switch vectors := d.Block / d.f.Lanes; {
	case d.Block == 0:
		d.stripsOfRow(floorPower(most/d.perCodes()), body)
	case vectors <= most:
		d.stripsOfBlocks(floorPower(most/vectors), body)
	default:
		d.stripsInBlocks(max(1, most/d.perCodes()), body)
	}
}

func floorPower(n int) int { return 1 << (bits.Len(uint(max(1, n))) - 1) }

// cut emits body for the pieces of a length, each with the least power of two of grains that covers it, up to most.
func (d *Decoder) cut(length Int, grain, most int, body func(first, count Int, grains int)) {
	f := d.f
	var from func(first, count Int, grains int)
	from = func(first, count Int, grains int) {
		if grains == most {
			body(first, count, grains)
			return
		}
		f.IfElse(f.AtMost(count, Const(grains*grain)), func() { body(first, count, grains) }, func() { from(first, count, 2*grains) })
	}
	if n, known := length.Known(); known && n <= most*grain {
		from(Const(0), length, 1)
		return
	}
	d.countOnStack("strips", length, most*grain, func(first Int) {
		from(first, f.SpillInt(f.Least(f.Minus(length, first), Const(most*grain))), 1)
	})
}

// countOnStack is [Function.Count] for an outer loop, which offers the registers to the inner ones.
func (d *Decoder) countOnStack(name string, count Int, step int, body func(i Int)) {
	i := d.f.SpillInt(d.f.Var(Const(0)))
	d.f.DoWhile(name, d.f.Less(i, count), func() {
		body(i)
		d.f.Advance(i, Const(step))
	})
}

// stripsOfRow is for rows that are one block.
func (d *Decoder) stripsOfRow(most int, body func(Strip)) {
	f := d.f
	length := f.SpillInt(d.over(d.width, d.perCodes()))
	d.cut(length, f.Lanes, most, func(first, count Int, grains int) {
		origin := d.over(first, d.perElement())
		var b block
		if d.CodesAt > 0 {
			b.start = d.spot(f.Hold(f.Minus(Const(0), origin)), 0)
		}
		if min(d.ScaleAt, d.OffsetAt) < 0 {
			b.end = d.spot(f.Hold(f.Minus(d.elements(d.width), origin)), 0)
		}
		if codes := d.spot(Const(0), d.CodesAt); grains == 1 {
			b.runs = []run{d.newRun(f.Partial(first, 1, count), length, codes)}
		} else {
			back := f.Minus(count, Const(grains/2*f.Lanes))
			b.runs = []run{
				d.newRun(f.Whole(first, grains/2), length, codes),
				d.newRun(f.Whole(f.SpillInt(f.Plus(first, back)), grains/2), length, d.spot(f.Hold(d.over(back, d.perElement())), d.CodesAt)),
			}
			b.runs[0].inOrder, b.runs[1].inOrder = false, false
		}
		body(d.newStrip(f.Times(origin, Const(d.element.Size())), []block{b}))
	})
}

// stripsOfBlocks is for blocks of which one or more fit a strip.
func (d *Decoder) stripsOfBlocks(most int, body func(Strip)) {
	f := d.f
	origin := f.SpillInt(f.Var(Const(0)))
	d.cut(d.width, d.Block, most, func(first, count Int, grains int) {
		var blocks []block
		for i := range grains/2 + 1 { // all of one block or two, and else the first half
			blocks = append(blocks, d.wholeBlock(i, f.Whole(first, 0)))
		}
		if grains > 2 {
			back := f.Minus(count, Const(grains/2*d.Block))
			values, bytes := f.Whole(f.SpillInt(f.Plus(first, back)), 0), f.Hold(d.elements(back))
			blocks = blocks[:grains/2]
			for i := range grains / 2 {
				b := d.wholeBlock(i, values)
				b.start.At, b.end.At, b.runs[0].codes.At = bytes, bytes, bytes
				blocks = append(blocks, b)
			}
		}
		for _, b := range blocks {
			b.runs[0].inOrder = false
		}
		body(d.newStrip(origin, blocks))
		f.Advance(origin, Const(d.Bytes(most*d.Block)))
	})
}

// stripsInBlocks is for blocks that take several strips.
func (d *Decoder) stripsInBlocks(most int, body func(Strip)) {
	f, length := d.f, d.Block/d.perCodes()
	for length%(most*f.Lanes) != 0 {
		most--
	}
	origin := f.SpillInt(f.Var(Const(0)))
	d.countOnStack("blocks", d.width, d.Block, func(first Int) {
		d.countOnStack("strips", Const(length), most*f.Lanes, func(within Int) {
			b := d.wholeBlock(0, f.Whole(f.SpillInt(f.Plus(first, within)), 0))
			r := &b.runs[0]
			r.values.Vectors, r.codes.At, r.inOrder = most, f.Hold(d.over(within, d.perElement())), false
			body(d.newStrip(origin, []block{b}))
		})
		f.Advance(origin, Const(d.Bytes(d.Block)))
	})
}

func (d *Decoder) newStrip(origin Int, blocks []block) Strip {
	s := Strip{d: d, Origin: origin, blocks: blocks}
	add := func(part Chunk) {
		s.Vectors += part.Vectors
		if last := len(s.parts) - 1; last >= 0 && s.parts[last].At == part.At && s.parts[last].Skip+s.parts[last].Vectors*d.f.Lanes == part.Skip {
			s.parts[last].Vectors += part.Vectors
		} else {
			s.parts = append(s.parts, part)
		}
	}
	for _, b := range blocks {
		for _, r := range b.runs {
			if add(r.values); d.Halves {
				upper := r.upper(r.values)
				if upper.At != r.values.At {
					upper.At = d.f.SpillInt(upper.At)
				}
				add(upper)
			}
		}
	}
	return s
}

// Aligned reports whether the strip is whole vectors that start on multiples of one, if the width is a multiple of 16.
func (s Strip) Aligned() bool { return s.parts[0].Tail == nil && (s.d.Block != 0 || !s.d.Halves) }

// walk goes through the vectors of a row. It calls open at the start of each block.
func (s Strip) walk(row Int, open func(i int, b block) factors, visit func(vector int, x Vec)) {
	done, each := 0, s.d.perCodes()
	for i, b := range s.blocks {
		of := open(i, b)
		for _, r := range b.runs {
			read := s.d.reader(row, r, of)
			for j := range r.values.Vectors * each {
				visit(done+j%each*r.values.Vectors+j/each, read(j))
			}
			done += r.values.Vectors * each
		}
	}
}

// Load emits body for each of the strip's vectors of a row. What is made of them must go through [Strip.Restore].
func (s Strip) Load(row Int, body func(vector int, x Vec)) {
	s.walk(row, func(_ int, b block) factors { return s.d.open(row, b) }, body)
}

// Restore puts the lanes of results in order, and applies [Decoder.Restore].
func (s Strip) Restore(results Vec) Vec {
	if !s.blocks[0].runs[0].inOrder {
		results = s.d.ordered(results)
	}
	return s.d.Restore(results)
}

// Parts yields where the strip's results go in a row of floats, and those that go there. The parts may overlap.
func (s Strip) Parts(results Vec) iter.Seq2[Chunk, Vec] {
	return func(yield func(Chunk, Vec) bool) {
		rest := results
		for _, part := range s.parts {
			if part.At = s.d.f.Hold(part.At); !yield(part, rest[:part.Vectors]) {
				return
			}
			rest = rest[part.Vectors:]
		}
	}
}

// Bytes returns the strip's share of a row's bytes, rounded up.
func (s Strip) Bytes() int {
	d, values := s.d, s.Vectors*s.d.f.Lanes
	n := cmp.Or(d.Block, values)
	return (values*(n*d.Bits/8+d.Scale.Size()+d.Offset.Size()) + n - 1) / n
}

// Prefetch asks for the cache lines of the strip in a row, which need not start on one.
func (s Strip) Prefetch(row Int) {
	d, size := s.d, s.d.element.Size()
	ask := func(at Chunk, bytes int) { d.f.machine.Prefetch(at.Place(Row{row, d.element}).Plus(bytes), 1) }
	first, last := s.blocks[0], s.blocks[len(s.blocks)-1]
	from, to := first.runs[0].codes, last.runs[len(last.runs)-1]
	for offset := 0; offset < s.Bytes() && (offset == 0 || offset < s.Vectors*d.f.Lanes*d.Bits/8); offset += CacheLine {
		ask(from, offset)
	}
	ask(to.codes, to.values.Vectors*d.f.Lanes/d.perElement()*size-1)
	if d.CodesAt > 0 {
		ask(first.start, 0)
	}
	if min(d.ScaleAt, d.OffsetAt) < 0 {
		ask(last.end, -1)
	}
}

// A WeightedSum is Σ weight·row in a strip. It takes the codes alone through its vectors:
//
//	Σ weight·(scale·level + offset) = Σ (weight·scale)·level + Σ weight·offset
type WeightedSum struct {
	s               Strip
	levels, offsets Vec // for each vector; for each block
}

// WeightedSum returns a sum of no rows.
func (s Strip) WeightedSum() WeightedSum {
	sum := WeightedSum{s: s, levels: s.d.f.Zeros(s.Vectors)}
	if s.d.Offset.Size() > 0 {
		sum.offsets = s.d.f.Zeros(len(s.blocks))
	}
	return sum
}

// Add adds a row.
func (w WeightedSum) Add(weight Vec, row Int) {
	d, f, scaled := w.s.d, w.s.d.f, weight
	w.s.walk(row, func(i int, b block) factors {
		of := d.factors(row, b)
		if of.offset != nil {
			f.AddProduct(w.offsets[i:i+1], weight, of.offset)
		}
		scaled = d.apply(factors{scale: of.scale}, weight)
		return factors{values: d.levels}
	}, func(vector int, level Vec) { f.AddProduct(w.levels[vector:vector+1], scaled, level) })
}

// Total returns the sum, which is restored.
func (w WeightedSum) Total() Vec {
	for i, each := 0, w.s.Vectors/len(w.s.blocks); w.offsets != nil && i < w.s.Vectors; i++ {
		w.s.d.f.Join(Add, w.levels[i:i+1], w.offsets[i/each:][:1])
	}
	return w.s.Restore(w.levels)
}
