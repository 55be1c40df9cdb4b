package simd

import (
	"slices"

	"github.com/kgen/kgen/cmd/kgen/internal/simd/code"
	"github.com/kgen/kgen/runtime/abi"
)

// Row is adjacent elements in memory.
type Row struct {
	Start Int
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
	f       *Function
	Vectors int
	At      Int   // its first element,
	Skip    int   // and this many more
	Tail    *Tail // nil if the last vector is whole
	lastAt  *Int  // if set, it stands for At in the last vector
}

// Tail is a vector of which only the first Count lanes exist, from 1 to all.
type Tail struct {
	Count Int
	Mask  Mask
}

// Whole returns a chunk of whole vectors that starts at an element.
func (f *Function) Whole(at Int, vectors int) Chunk {
	return Chunk{f: f, Vectors: vectors, At: at}
}

// Partial returns a chunk whose last vector has count lanes.
func (f *Function) Partial(at Int, vectors int, count Int) Chunk {
	c := f.Whole(at, vectors)
	if count != Const(f.Lanes) {
		c.Tail = &Tail{count, f.firstLanes(count)}
	}
	return c
}

// IsWhole reports whether c is whole vectors that follow one another.
func (c Chunk) IsWhole() bool { return c.Tail == nil && c.lastAt == nil }

// Uncut returns c with a whole last vector, for rows that have room for it.
func (c Chunk) Uncut() Chunk {
	c.Tail = nil
	return c
}

// Overlapping returns c with its tail moved back until it is whole, over the vector before it. That
// needs no mask. It suits work in which lanes never meet, and all loads of a row come before its stores.
func (c Chunk) Overlapping() Chunk {
	if c.Tail != nil && c.Vectors > 1 {
		c.lastAt, c.Tail = new(c.f.Hold(c.f.Minus(c.f.Plus(c.At, c.Tail.Count), Const(c.f.Lanes)))), nil
	}
	return c
}

// Moved returns c, a number of elements further on.
func (c Chunk) Moved(by Int) Chunk {
	c.At = c.f.Hold(c.f.Plus(c.At, by))
	return c
}

// Rebased returns c and a row such that c starts at the row's element 0, which spares adding c's place to each address. The row's start is a variable.
func (c Chunk) Rebased(row Row) (Chunk, Row) {
	row.Start = c.f.Pointer(c.Place(row))
	if c.lastAt != nil {
		c.lastAt = new(c.f.Minus(*c.lastAt, c.At))
	}
	c.At, c.Skip = Const(0), 0
	return c, row
}

// Start returns the index of c's first element.
func (c Chunk) Start() Int { return c.f.Plus(c.At, Const(c.Skip)) }

// LastLanes returns the number of lanes in c's last vector.
func (c Chunk) LastLanes() Int {
	if c.Tail == nil {
		return Const(c.f.Lanes)
	}
	return c.Tail.Count
}

// Backed is Overlapping for work in which lanes do meet. It also returns the mask of the lanes of the
// last vector that the one before it has too, or nil.
func (c Chunk) Backed() (backed Chunk, repeated Mask) {
	if c.Tail == nil || c.Vectors == 1 {
		return c, nil
	}
	return c.Overlapping(), c.f.keepMask(c.f.firstLanes(c.f.Minus(Const(c.f.Lanes), c.Tail.Count)))
}

// Alone is [Strips.Each] for a width that is just c.
func (c Chunk) Alone(body func(Chunk)) { body(c) }

// Single returns vector i of c as a chunk of its own.
func (c Chunk) Single(i int) Chunk {
	single := c
	single.Vectors, single.Skip = 1, c.Skip+i*c.f.Lanes
	if single.lastAt = nil; i < c.Vectors-1 {
		single.Tail = nil
	} else if c.lastAt != nil {
		single.At = *c.lastAt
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

// Place returns the address of c's first element in a row.
func (c Chunk) Place(row Row) code.Place {
	return c.f.Address(row.Start, c.At, row.Type.Size()).Plus(c.Skip * row.Type.Size())
}

// Load returns c's elements of a row, in the compute type. Lanes past the cut are 0.
// The result may still be in memory: use it before the row or c's place changes.
func (c Chunk) Load(row Row) Vec {
	var loaded Vec
	for _, single := range c.Singles {
		loaded = append(loaded, c.f.widen(row.Type, c.f.machine.Read(single, row)))
	}
	return loaded
}

// LoadEach is Load for several rows: it returns the first vector of each, then the second, and so on. A
// group with a value for each row thus repeats to match. Several rows are loaded at once, to free their addresses.
func (c Chunk) LoadEach(rows []Row) (loaded Vec) {
	if len(rows) == 1 {
		return c.Load(rows[0])
	}
	for _, single := range c.Singles {
		for _, row := range rows {
			loaded = append(loaded, c.f.Keep(single.Load(row))...)
		}
	}
	return loaded
}

// Store rounds x to a row's type, and writes it to c's elements.
func (c Chunk) Store(row Row, x Vec) { c.StoreEach([]Row{row}, x) }

// StoreEach is Store for several rows, in the order of LoadEach.
func (c Chunk) StoreEach(rows []Row, x Vec) {
	first := 0
	if len(rows) == 1 {
		first = c.storePairs(rows[0], x, false)
	}
	for i := first; i < c.Vectors; i++ {
		stored := each(len(rows), func(r int) code.Operand { return c.f.narrow(rows[r].Type, x.at(i*len(rows)+r)) })
		c.f.machine.Write(c.Single(i), rows, stored)
	}
}

// Streams returns the condition that a bool argument asks for [Chunk.Stream], and that the machine can.
func (f *Function) Streams(hint string) Condition {
	if _, can := f.machine.(Streamer); !can {
		return Condition{known: true}
	}
	return f.Hint(hint)
}

// Stream is Store past the caches, where [Function.Streams] holds, for a row that is whole
// aligned vectors. End a run of them with [Function.Fence].
func (c Chunk) Stream(row Row, x Vec) {
	c = c.Uncut()
	for i := c.storePairs(row, x, true); i < c.Vectors; i++ {
		stored := c.f.narrow(row.Type, x.at(i))
		c.f.machine.(Streamer).Stream(c.Single(i).Place(row), stored, c.f.Lanes*row.Type.Size())
	}
}

// storePairs stores whole vectors two at a time, where the machine rounds faster so. It returns how many it has stored.
func (c Chunk) storePairs(row Row, x Vec, stream bool) (done int) {
	whole := c.Vectors
	if !c.IsWhole() {
		whole--
	}
	for store := c.f.machine.PairStore(row.Type); store != nil && done+2 <= whole; done += 2 {
		store(c.Single(done), row, Vec{x.at(done), x.at(done + 1)}, stream)
	}
	return done
}

// StoreFirst writes the first lane of x to the element at an address.
func (f *Function) StoreFirst(address Int, x Vec) {
	f.Partial(Const(0), 1, Const(1)).Store(Row{address, f.Compute}, x)
}

// Fence makes what was streamed visible to other cores.
func (f *Function) Fence() {
	if streamer, can := f.machine.(Streamer); can {
		streamer.Fence()
	}
}

// Pad returns x with fill in the lanes past the cut. x may hold several rows, in the order of LoadEach.
func (c Chunk) Pad(x, fill Vec) Vec {
	if c.Tail == nil {
		return x
	}
	whole := len(x) - len(x)/c.Vectors
	return slices.Concat(x[:whole], c.f.Where(c.Tail.Mask, x[whole:], fill))
}

// PrefetchAhead asks for the one cache line that lies some bytes past c's first element.
func (c Chunk) PrefetchAhead(row Row, bytes int) { c.f.machine.Prefetch(c.Place(row).Plus(bytes), 1) }

// Prefetch asks for the cache lines of c's elements of a row. It never faults.
func (c Chunk) Prefetch(row Row) {
	place, vector := c.Place(row), c.f.Lanes*row.Type.Size()
	for offset := 0; offset < c.Vectors*vector; offset += CacheLine {
		c.f.machine.Prefetch(place.Plus(offset), 1)
	}
	if !c.IsWhole() && c.Vectors*c.f.VectorBytes%CacheLine == 0 { // rows of such a width do not start on a line
		c.f.machine.Prefetch(c.Single(c.Vectors-1).Place(row).Plus(vector-1), 1)
	}
}

// PrefetchFar is Prefetch for whole vectors that need not come nearer than the second cache.
func (c Chunk) PrefetchFar(row Row) {
	for offset := 0; offset < c.Vectors*c.f.Lanes*row.Type.Size(); offset += CacheLine {
		c.f.machine.Prefetch(c.Place(row).Plus(offset), 2)
	}
}

// Listed returns the elements of a row of the compute type that some entries of a list of int32 name, and 0 in
// the other lanes. It loads them one by one, which for indices in memory is no slower than a gather instruction.
func (f *Function) Listed(row Row, list, first Int, entries int) Vec {
	picked := f.Keep(f.Partial(f.Int32(list, first), 1, Const(1)).Load(row))
	for lane := 1; lane < entries; lane++ {
		picked[0] = f.machine.Insert(picked[0], lane, f.Whole(f.Int32After(list, first, lane), 1).Place(row))
	}
	return picked
}
