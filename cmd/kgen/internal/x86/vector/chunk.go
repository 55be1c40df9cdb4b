package vector

import (
	"slices"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/kgen/kgen/cmd/kgen/internal/x86/scalar"
	"github.com/kgen/kgen/runtime/abi"
)

// Row is adjacent elements in memory.
type Row struct {
	Start scalar.Int
	Type  abi.Dtype
}

// The element types that are not floats. Their lanes hold them as unsigned integers.
var (
	Bool  = abi.Dtype{Mantissa: 7}
	Int32 = abi.Dtype{Mantissa: 31}
)

// Chunk is some adjacent vectors at the same place in every row. The last may be
// cut short, and then no byte past the cut is touched.
type Chunk struct {
	v       *Vectors
	Vectors int
	at      scalar.Int // in elements,
	skip    int        // and this many more
	tail    *tail
	lastAt  *scalar.Int // if set, it stands for at in the last vector
}

// A tail is a vector of which only the first count lanes exist, from 1 to all.
type tail struct {
	count scalar.Int
	mask  Vec
}

// Whole returns a chunk of whole vectors that starts at an element.
func (v *Vectors) Whole(at scalar.Int, vectors int) Chunk {
	return Chunk{v: v, Vectors: vectors, at: at}
}

// Partial returns a chunk whose last vector has count lanes.
func (v *Vectors) Partial(at scalar.Int, vectors int, count scalar.Int) Chunk {
	c := v.Whole(at, vectors)
	if count != scalar.Const(v.Lanes) {
		c.tail = &tail{count, v.firstLanes(count)}
	}
	return c
}

// Uncut returns c with a whole last vector, for rows that have room for it.
func (c Chunk) Uncut() Chunk {
	c.tail = nil
	return c
}

// Overlapping returns c with its tail moved back until it is whole, over the vector before it. That
// needs no mask. It suits work in which lanes never meet, and all loads of a row come before its stores.
func (c Chunk) Overlapping() Chunk {
	if c.tail != nil && c.Vectors > 1 {
		c.lastAt, c.tail = new(c.v.Hold(c.v.Minus(c.v.Plus(c.at, c.tail.count), scalar.Const(c.v.Lanes)))), nil
	}
	return c
}

// Moved returns c, a number of elements further on.
func (c Chunk) Moved(by scalar.Int) Chunk {
	c.at = c.v.Hold(c.v.Plus(c.at, by))
	return c
}

// Start returns the index of c's first element.
func (c Chunk) Start() scalar.Int { return c.v.Plus(c.at, scalar.Const(c.skip)) }

// LastLanes returns the number of lanes in c's last vector.
func (c Chunk) LastLanes() scalar.Int {
	if c.tail == nil {
		return scalar.Const(c.v.Lanes)
	}
	return c.tail.count
}

// Backed is Overlapping for work in which lanes do meet. It also returns the mask of the lanes of the
// last vector that the one before it has too, or nil.
func (c Chunk) Backed() (backed Chunk, repeated Vec) {
	if c.tail == nil || c.Vectors == 1 {
		return c, nil
	}
	return c.Overlapping(), c.v.Keep(c.v.firstLanes(c.v.Minus(scalar.Const(c.v.Lanes), c.tail.count)))
}

// Alone is [Strips.Each] for a width that is just c.
func (c Chunk) Alone(body func(Chunk)) { body(c) }

// Single returns vector i of c as a chunk of its own.
func (c Chunk) Single(i int) Chunk {
	single := c
	single.Vectors, single.skip = 1, c.skip+i*c.v.Lanes
	if single.lastAt = nil; i < c.Vectors-1 {
		single.tail = nil
	} else if c.lastAt != nil {
		single.at = *c.lastAt
	}
	return single
}

// Singles yields each vector of c. A body that goes through them needs the registers
// for one vector's work, not for all.
func (c Chunk) Singles(yield func(int, Chunk) bool) {
	for i := range c.Vectors {
		if !yield(i, c.Single(i)) {
			return
		}
	}
}

func (c Chunk) place(row Row) operand.Mem {
	return c.v.Address(row.Start, c.at, row.Type.Size()).Offset(c.skip * row.Type.Size())
}

// Load returns c's elements of a row, in the compute type. Lanes past the cut are 0.
// The result may still be in memory: use it before the row or c's place changes.
func (c Chunk) Load(row Row) Vec {
	var loaded Vec
	for _, single := range c.Singles {
		loaded = append(loaded, c.v.widen(row.Type, single.read(row)))
	}
	return loaded
}

// Store rounds x to a row's type, and writes it to c's elements.
func (c Chunk) Store(row Row, x Vec) { c.StoreEach([]Row{row}, x) }

// StoreEach is Store for several rows, whose chunks x holds one after another.
func (c Chunk) StoreEach(rows []Row, x Vec) {
	for i, single := range c.Singles {
		if len(rows) == 1 && c.paired(rows[0], i) {
			c.storePair(rows[0], x, i, func(both reg.VecVirtual, to operand.Mem) { c.v.Asm.VMOVUPS(both, to) })
			continue
		}
		stored := make([]reg.VecVirtual, len(rows))
		for r, row := range rows {
			stored[r] = c.v.narrow(row.Type, x.at(r*c.Vectors+i))
		}
		single.write(rows, stored)
	}
}

// Stream is Store past the caches, for a row that is whole aligned vectors. End a
// run of them with [Vectors.Fence].
func (c Chunk) Stream(row Row, x Vec) {
	for i, single := range c.Uncut().Singles {
		if c.Uncut().paired(row, i) {
			c.storePair(row, x, i, c.v.streamHalves)
			continue
		}
		switch stored := c.v.narrow(row.Type, x.at(i)); row.Type.Size() * c.v.Lanes {
		case Bytes:
			c.v.Asm.VMOVNTPS(stored, single.place(row))
		case Bytes / 2:
			c.v.Asm.VMOVNTPS(stored.AsX(), single.place(row))
		default:
			single.write([]Row{row}, []reg.VecVirtual{stored})
		}
	}
}

// Fence makes what was streamed visible to other cores.
func (v *Vectors) Fence() { v.Asm.SFENCE() }

// Pad returns x with fill in the lanes past the cut. x may hold the chunks of several rows.
func (c Chunk) Pad(x, fill Vec) Vec {
	if c.tail == nil {
		return x
	}
	x, fill = slices.Clone(x), c.v.shared(fill, len(x)/c.Vectors)
	for last := c.Vectors - 1; last < len(x); last += c.Vectors {
		x[last] = c.v.Where(c.tail.mask, x[last:last+1], fill)[0]
	}
	return x
}

const line = 64 // of the cache, in bytes

// PrefetchAhead asks for the one cache line that lies some bytes past c's first element.
func (c Chunk) PrefetchAhead(row Row, bytes int) { c.v.Asm.PREFETCHT0(c.place(row).Offset(bytes)) }

// Prefetch asks for the cache lines of c's elements of a row. It never faults.
func (c Chunk) Prefetch(row Row) {
	place, size := c.place(row), c.Vectors*c.v.Lanes*row.Type.Size()
	for offset := 0; offset < size; offset += line {
		c.v.Asm.PREFETCHT0(place.Offset(offset))
	}
	if (c.tail != nil || c.lastAt != nil) && c.Vectors%2 == 0 { // rows of such a width do not start on a line
		c.v.Asm.PREFETCHT0(place.Offset(size - c.v.Lanes*row.Type.Size()))
	}
}

// PrefetchFar is Prefetch for whole vectors that need not come nearer than the second cache.
func (c Chunk) PrefetchFar(row Row) {
	for offset := 0; offset < c.Vectors*c.v.Lanes*row.Type.Size(); offset += line {
		c.v.Asm.PREFETCHT1(c.place(row).Offset(offset))
	}
}
