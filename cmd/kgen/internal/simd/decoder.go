package simd

import (
	"github.com/kgen/kgen/cmd/kgen/internal/simd/code"
	"github.com/kgen/kgen/internal/quantized"
	"github.com/kgen/kgen/runtime/abi"
)

// A Decoder loads the rows of a quantized dtype as f32. It also takes a narrow float, as codes with no scale and no offset.
//
// Its vectors may lack a constant factor, which is cheaper to apply to what is summed from them: see [Decoder.Restore].
type Decoder struct {
	coding
	// Exact keeps the sign of a 0, and what an infinite scale gives. That may cost an instruction for each vector.
	Exact bool
	plain bool
	// The constants of codes under 8 bits: all levels, if they fit a vector, and how far each lane shifts the bytes that all share.
	levels, shifts Vec
}

// coding is what reading and writing rows of some width have in common.
type coding struct {
	f *Function
	*quantized.Layout
	width   Int
	element abi.Dtype // in which distances within a row count: a byte, or the narrow float
}

// A run is adjacent vectors of codes within a block. Where those are packed in halves, each holds two vectors of values.
type run struct {
	values  Chunk // in halves, the lower ones,
	high    Int   // which the others follow by so many
	codes   Chunk // from the address of the row
	inOrder bool  // the lanes of a vector must be
}

// A block is the runs that share a scale and an offset. Its ends count from the address of the row.
type block struct {
	start, end Chunk
	runs       []run
}

// factors are a block's scale and offset, each nil if it has none, and its values by code if they fit a vector.
type factors struct {
	scale, offset, values Vec
	zeroed                bool // the offset stands for the layout's Zero
	crowded               bool // they leave no register in which the upper halves could wait, so those are loaded again
}

// Decoder returns the decoder of rows of some width.
func (f *Function) Decoder(dtype abi.Dtype, width Int) *Decoder {
	if dtype.Quantized == nil {
		return &Decoder{coding: coding{f, &quantized.Layout{Quantization: &abi.Quantization{Bits: 8 * dtype.Size(), Float: dtype}}, width, dtype}, plain: true}
	}
	d := &Decoder{coding: coding{f, quantized.Of(dtype.Quantized), width, Bool}}
	if len(d.Levels) <= f.Lanes {
		d.levels = f.Keep(f.words("levels", func(i int) uint32 { return floatBits(d.Levels)[i%len(d.Levels)] }))
	}
	if d.perElement() > 1 {
		d.shifts = f.Keep(f.words("shifts", func(lane int) uint32 { return uint32(lane / d.wordsOfCodes() * d.Bits) }))
	}
	return d
}

// perElement returns how many adjacent values an element holds.
func (c *coding) perElement() int {
	if c.Halves {
		return 1
	}
	return max(1, 8/c.Bits)
}

// perCodes returns the vectors of values in each vector of a run.
func (c *coding) perCodes() int {
	if c.Halves {
		return 2
	}
	return 1
}

// over returns x divided by a power of two, which may be 1.
func (c *coding) over(x Int, power int) Int {
	if power == 1 {
		return x
	}
	return c.f.Over(x, power)
}

// wordsOfCodes returns the 32-bit words that the adjacent codes of a vector take, or 1 if less.
func (d *Decoder) wordsOfCodes() int { return max(1, d.f.Lanes*d.Bits/32) }

// elements returns the size of a row, or of the blocks that hold some values. Beyond 2^16 of those it may be a little more.
func (c *coding) elements(values Int) Int {
	f := c.f
	if c.Block == 0 {
		return f.Plus(c.over(values, c.perElement()*c.perCodes()), Const(c.Scale.Size()+c.Offset.Size()))
	}
	return f.Over(f.Times(values, Const((c.Bytes(c.Block)<<16+c.Block-1)/c.Block)), 1<<16)
}

// RowBytes returns the size of a row, for prefetching.
func (d *Decoder) RowBytes() Int { return d.f.Times(d.elements(d.width), Const(d.element.Size())) }

func (c *coding) spot(index Int, skip int) Chunk {
	return Chunk{f: c.f, Vectors: 1, At: index, Skip: skip}
}

// field returns where a scale or an offset is.
func (c *coding) field(row Int, b block, at int) code.Place {
	if at < 0 {
		return b.end.Place(Row{row, Bool}).Plus(at)
	}
	return b.start.Place(Row{row, Bool}).Plus(at)
}

// newRun returns the run of some values, whose codes start at a spot.
func (c *coding) newRun(values Chunk, high Int, codes Chunk) run {
	if codes.Tail = values.Tail; values.Tail != nil && c.perElement() > 1 {
		codes.Tail = c.f.Partial(Const(0), 1, c.f.Over(values.Tail.Count, c.perElement())).Tail
	}
	return run{values: values, high: high, codes: codes, inOrder: true}
}

// codesOf returns the codes of vector i of a run.
func (c *coding) codesOf(r run, i int) Chunk {
	codes := r.codes
	if codes.Skip += i * c.f.Lanes / c.perElement(); i < r.values.Vectors-1 {
		codes.Tail = nil
	}
	return codes
}

// upper returns the values that share their bytes with some of a run's lower half.
func (r run) upper(lower Chunk) Chunk {
	if high, known := r.high.Known(); known {
		lower.Skip += high
		return lower
	}
	return lower.Moved(r.high)
}

func (d *Decoder) factors(row Int, b block) (of factors) {
	if d.Scale.Size() > 0 {
		of.scale = d.f.factor(d.Scale, d.field(row, b, d.ScaleAt))
	}
	if d.Offset.Size() > 0 {
		of.offset = d.f.factor(d.Offset, d.field(row, b, d.OffsetAt))
	}
	return of
}

// factor returns a vector of the scale or the offset at a place.
func (f *Function) factor(d abi.Dtype, from code.Place) Vec {
	stored := f.machine.Repeat(d.Size(), from)
	if d != abi.E8M0 {
		return Vec{f.widen(d, stored)}
	}
	x := f.powerOfByte(f.binary(And, f.shift(ShiftRight, Vec{stored}, 1), f.Infinity(1)))
	f.AddProduct(x, x, f.Zero()) // Inf becomes NaN
	return x
}

// powerOfByte takes an exponent field in its place, and makes that of 0 stand for 2^-127.
func (f *Function) powerOfByte(field Vec) Vec {
	return f.binary(MaxInt32, field, f.integer("least_power", 1<<22))
}

// open returns the factors with which a block's values are read.
func (d *Decoder) open(row Int, b block) factors {
	of := d.factors(row, b)
	switch converted := d.Table == nil && d.Float.Size() == 0 && !d.byBytes(); {
	case d.levels != nil:
		return factors{values: d.apply(of, d.levels)}
	case converted && !d.Exact && of.scale != nil && of.offset == nil && d.Zero > 0 && d.Zero&(d.Zero-1) == 0: // so the product is exact
		of.offset, of.zeroed = d.f.Mul(of.scale, d.f.Constant("minus_zero", float64(-d.Zero))), true
	}
	return of
}

func (d *Decoder) apply(of factors, levels Vec) Vec {
	switch {
	case of.scale != nil && of.offset != nil:
		return d.f.MulAdd(levels, of.scale, of.offset)
	case of.scale != nil:
		return d.f.Mul(levels, of.scale)
	case of.offset != nil:
		return d.f.Add(levels, of.offset)
	}
	return levels
}

// reader returns a function to call for each vector of a run's values in turn, which in halves is a lower and an upper one by turns.
func (d *Decoder) reader(row Int, r run, of factors) func(i int) Vec {
	f := d.f
	read := func(i int) code.Operand { return f.machine.Read(d.codesOf(r, i), Row{row, d.element}) }
	whole := r.values.Vectors * d.perCodes()
	if r.values.Tail != nil {
		whole -= d.perCodes()
	}
	var shared Vec // by several vectors
	return func(i int) Vec {
		switch {
		case d.byBytes() && i < whole:
			if len(shared) == 0 {
				shared = d.levelsOf(d.codesOf(r, i/d.perCodes()).Place(Row{row, Bool}), floorPower(min(4, whole-i)))
			}
			level := shared[:1]
			shared = shared[1:]
			return d.apply(of, level)
		case f.byHalves(d.Float):
			if i%2 == 0 && i+2 <= whole {
				shared = f.widenBytes(d.Float, d.codesOf(r, i).Place(Row{row, d.element}), 2)
			} else if i%2 == 0 || i == whole {
				shared = f.widenBytes(d.Float, read(i), 1)
			}
			value := shared[i%len(shared):][:1]
			if d.plain {
				return value
			}
			return d.fromFloat(f.rebiased(d.Float, value), of)
		case d.Float.Size() > 0:
			return d.fromFloat(Vec{f.widen(d.Float, read(i))}, of)
		case d.Halves && i%2 == 0:
			shared = Vec{f.machine.Extend(1, false, read(i/2))}
			return d.fromInteger(shared, true, of)
		case d.Halves:
			if of.crowded {
				shared = Vec{f.machine.Extend(1, false, read(i/2))}
			}
			return d.fromInteger(f.shift(ShiftRight, shared, 4), false, of)
		case d.Bits == 8:
			return d.fromInteger(Vec{f.machine.Extend(1, d.Signed, read(i))}, false, of)
		}
		return d.fromInteger(d.unpack(row, d.codesOf(r, i), r.inOrder), true, of)
	}
}

// unpack gives each of a vector's adjacent codes the low bits of a lane. Where they fill two words, even lanes get those of the first.
func (d *Decoder) unpack(row Int, codes Chunk, inOrder bool) Vec {
	f := d.f
	if codes.Tail != nil {
		bytes := Vec{f.machine.Extend(1, false, f.machine.Read(codes, Row{row, Bool}))}
		bytes = f.permute(bytes, f.words("bytes", func(lane int) uint32 { return uint32(lane / d.perElement()) }))
		return f.binary(ShiftRightEach, bytes, f.words("shifts", func(lane int) uint32 { return uint32(lane * d.Bits % 8) }))
	}
	x := f.binary(ShiftRightEach, Vec{f.machine.Repeat(f.Lanes/d.perElement(), codes.Place(Row{row, Bool}))}, d.shifts)
	if inOrder {
		return d.ordered(x)
	}
	return x
}

// ordered undoes the order of unpack.
func (d *Decoder) ordered(x Vec) Vec {
	if d.perElement() == 1 || d.wordsOfCodes() == 1 {
		return x
	}
	half := d.f.Lanes / 2
	return d.f.permute(x, d.f.words("evens_then_odds", func(lane int) uint32 { return uint32(lane%half*2 + lane/half) }))
}

// fromInteger takes a code in each lane, perhaps under other bits.
func (d *Decoder) fromInteger(codes Vec, under bool, of factors) Vec {
	f := d.f
	switch {
	case of.values != nil:
		return f.permute(of.values, codes)
	case d.Table != nil:
		return d.apply(of, f.lookup("levels", floatBits(d.Levels), codes))
	case under:
		codes = f.binary(And, codes, f.integer("code", 1<<d.Bits-1))
	}
	if d.Zero != 0 && !of.zeroed {
		codes = f.binary(SubInt, codes, f.integer("zero", d.Zero))
	}
	return d.apply(of, f.FloatOf(Ints(codes)))
}

func (d *Decoder) fromFloat(codes Vec, of factors) Vec {
	if d.Zero != 0 {
		codes = d.f.Sub(codes, d.f.Constant("zero", float64(d.Zero)))
	}
	return d.apply(of, codes)
}

// Restore multiplies by the factor that the decoder's vectors lack.
func (d *Decoder) Restore(x Vec) Vec {
	if d.plain && d.f.byHalves(d.Float) {
		return d.f.rebiased(d.Float, x)
	}
	return x
}

// wholeBlock returns block number i from the address of a row, whose values start at a chunk.
func (c *coding) wholeBlock(i int, first Chunk) block {
	size := c.Bytes(c.Block)
	first.Vectors, first.Skip = c.Block/c.perCodes()/c.f.Lanes, first.Skip+i*c.Block
	return block{c.spot(Const(0), i*size), c.spot(Const(0), (i+1)*size), []run{c.newRun(first, Const(c.Block/2), c.spot(Const(0), i*size+c.CodesAt))}}
}

// eachBlock emits body for the blocks of some rows, and gives it their addresses and the first of the values.
func (c *coding) eachBlock(rows []Int, body func(rows []Int, first Int)) {
	f := c.f
	if c.Block == 0 {
		body(rows, Const(0))
		return
	}
	cursors := make([]Int, len(rows))
	for i, row := range rows {
		cursors[i] = f.Var(row)
	}
	f.Count("blocks", c.width, c.Block, func(first Int) {
		body(cursors, first)
		for _, cursor := range cursors {
			f.Advance(cursor, Const(c.Bytes(c.Block)))
		}
	})
}

// eachRun emits a loop over the n values of a block that starts at the address of the row.
func (c *coding) eachRun(n Int, unroll int, body func(run)) {
	length := c.f.Hold(c.over(n, c.perCodes()))
	c.f.Each(Walk{Name: "codes", Count: length, Unroll: unroll}, func(at Chunk) {
		body(c.newRun(at, length, c.spot(c.over(at.At, c.perElement()), c.CodesAt)))
	})
}

// Each emits body for every vector of some rows, and gives it that vector of each. The lanes past a tail hold the value of code 0.
func (d *Decoder) Each(rows []Int, body func(at Chunk, values Vec)) {
	d.eachBlock(rows, func(rows []Int, first Int) {
		b := d.wholeBlock(0, d.f.Whole(first, 0))
		if d.Block == 0 && min(d.ScaleAt, d.OffsetAt) < 0 {
			b.end = d.spot(d.f.Hold(d.elements(d.width)), 0)
		}
		opened := make([]factors, len(rows))
		for i, row := range rows {
			opened[i] = d.open(row, b)
			opened[i].crowded = len(rows) > 1 && opened[i].offset != nil && d.f.VectorRegisters() <= 16
		}
		visit := func(r run) {
			readers := make([]func(int) Vec, len(rows))
			for i, row := range rows {
				readers[i] = d.reader(row, r, opened[i])
			}
			for i := range r.values.Vectors * d.perCodes() {
				var values Vec
				for _, read := range readers {
					values = append(values, read(i)...)
				}
				if at := r.values.Single(i / d.perCodes()); i%d.perCodes() == 0 {
					body(at, values)
				} else {
					body(r.upper(at), values)
				}
			}
		}
		switch {
		case d.Block != 0:
			visit(b.runs[0])
		case d.byBytes():
			d.eachRun(d.width, 4/d.perCodes(), visit)
		default:
			d.eachRun(d.width, 2/d.perCodes(), visit)
		}
	})
}
