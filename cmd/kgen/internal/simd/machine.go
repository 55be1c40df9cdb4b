package simd

import (
	"github.com/kgen/kgen/cmd/kgen/internal/simd/code"
	"github.com/kgen/kgen/runtime/abi"
)

// ISA is an instruction set. Each is a folder under isa/ that exports one of these.
type ISA struct {
	VectorBytes int
	// Chains is how many independent sums keep the widest cores' FMA units busy: their number times their latency.
	Chains int
	// Halves says that the machine also works in the low halves of its vectors: see [Function.IfHalves].
	Halves bool
	// Registers counts those that a kernel may use. With no predicates, masks live in vector registers.
	Registers [code.Classes]int
	// New returns the machine that appends to f.Code, and computes in f.Compute.
	New func(f *Function) Machine
	// Print returns the body of an assembly file, for functions whose registers are allocated.
	Print func(functions []*code.Function) ([]byte, error)
}

// Roomy reports whether a class has so many registers that the allocator is to decide what [Function.Spill]
// and [Function.SpillInt] offer. With few, an operand in memory is better than a load into yet another register.
func (isa *ISA) Roomy(class code.Class) bool { return isa.Registers[class] > 16 }

// NosplitFrame is the largest frame that needs no check of the stack, of the bytes that the linker allows a chain of such frames.
const NosplitFrame = 256

// Machine selects the instructions of one function, for one vector at a time. Any source may be in
// memory: the machine loads it, unless an instruction can take it from there. A destination is a new register, unless the method says otherwise.
type Machine interface {
	Scalars
	Arithmetic
	Masks
	Shuffles
	Memory
	Conversions
}

// Scalars is the part of a [Machine] for integers of 64 bits and for control.
type Scalars interface {
	// Enter returns a register with the function's parameter.
	Enter() code.Register
	Return()
	// Move copies an integer, or a vector or mask of which one side is a register. It leaves a test's result alone.
	Move(to, from code.Operand)
	// Integer sets to = a op b, by Add, Sub, Mul, Min, Max, And, Or, Xor or a shift. to may be a, and is if in memory.
	Integer(op Op, to, a, b code.Operand)
	AddressOf(to code.Register, place code.Place)
	LoadUint32(to code.Register, from code.Place)
	// Branch goes to a label if a test of a and b comes out as given.
	Branch(test Test, a, b code.Operand, outcome bool, label string)
	Jump(label string)
}

// Arithmetic is the part of a [Machine] that computes lane by lane.
type Arithmetic interface {
	// Clear sets a vector to 0, or a mask to no lanes.
	Clear(to code.Register)
	// Binary sets to = a op b, where to may be b, and by Mul also a. Masks take And, Or and AndNot.
	Binary(op Op, to code.Register, a, b code.Operand)
	Shift(op Op, x code.Operand, bits int) code.Operand
	// Unary applies Sqrt or AbsInt32.
	Unary(op Op, x code.Operand) code.Operand
	// MulAdd sets to = a·b + c, rounded once, where to may be c.
	MulAdd(to code.Register, a, b, c code.Operand)
	// Scan sets running to x where the mask fresh holds, and elsewhere joins x to it by Add or Max.
	Scan(by Op, running code.Register, x, fresh code.Operand)
}

// Scaler is a [Machine] with an instruction for ldexp, which shortens exp.
type Scaler interface {
	// Ldexp returns x·2^n where mask holds, and 0 elsewhere. n is a float.
	Ldexp(x, n, mask code.Operand) code.Operand
}

// LaneMultiplier is a [Machine] whose products take a factor from any lane of a register.
type LaneMultiplier interface {
	// Factors is [Memory.Splat] for each of some adjacent elements, in one load. Their number is a power of two, up to the lanes.
	Factors(from code.Place, count int) []code.Operand
}

// Broadcaster is a [Machine] whose products take a factor from one element in memory.
type Broadcaster interface {
	// Broadcast is [Memory.Splat] for the compute type, but leaves the element where it is.
	Broadcast(from code.Place) code.Operand
}

// Masks is the part of a [Machine] that makes and applies masks.
type Masks interface {
	Compare(by Comparison, a, b code.Operand) code.Operand
	// Select returns then where mask holds, and otherwise elsewhere. One of them may be nil, for 0.
	Select(mask, then, otherwise code.Operand) code.Operand
	// Bits returns a vector with all bits set where mask holds, and none elsewhere.
	Bits(mask code.Operand) code.Operand
	// FirstLanes returns the mask of so many lanes, from none to all.
	FirstLanes(count Int) code.Operand
	// LoadMask cuts a vector into equal parts, and reads a byte for each, which is 0 or 255.
	LoadMask(bytes code.Place, parts int) code.Operand
	// BranchAny goes to a label if whether mask holds in some lane comes out as given.
	BranchAny(mask code.Operand, outcome bool, label string)
}

// Shuffles is the part of a [Machine] that moves values between lanes. Its sources are in
// registers, and a block is size bytes, a power of two.
type Shuffles interface {
	// Swap exchanges each even block with the odd one after it.
	Swap(size int, x code.Operand) code.Operand
	// Interleave is a round of a transpose whose entries have so many bytes. Applied to the vectors that are
	// size/entry apart, with each size from entry to half a vector, it leaves the columns in order.
	Interleave(entry, size int, a, b code.Operand) (even, odd code.Operand)
	// AddPairs is a round of a transposing sum. Applied to neighbouring vectors with each size
	// from one lane to half a vector, it leaves the sum of vector i in lane i.
	AddPairs(size int, a, b code.Operand) code.Operand
	// Zip alternates the blocks of a and b. In each 16 bytes, low has those from the first 8 and high the others.
	Zip(size int, a, b code.Operand) (low, high code.Operand)
	// Spread fills each 16 bytes of an f32 vector with one of their four lanes.
	Spread(x code.Operand, lane int) code.Operand
	// Permute returns, for each 32-bit number in words, that word of x, which may be in memory. It takes a number modulo the words in a vector.
	Permute(x, words code.Operand) code.Operand
}

// Memory is the part of a [Machine] that loads and stores. Stored elements stand in a vector's low bytes.
type Memory interface {
	// Constant returns a vector of one 64-bit word, repeated, which it keeps in a table of the given name.
	Constant(name string, word uint64) code.Operand
	// Splat loads an element into every lane. It is of the compute type, an [Int32], or an f64 to convert.
	Splat(d abi.Dtype, from code.Place) code.Operand
	// Repeat returns a vector of copies of the 1, 2, 4 or 8 bytes at a place.
	Repeat(size int, from code.Place) code.Operand
	// Insert returns x with the element at a place in one of its lanes.
	Insert(x code.Operand, lane int, from code.Place) code.Operand
	// Read returns the elements of a chunk of one vector, with 0 past its tail. They may still be in memory.
	Read(at Chunk, row Row) code.Operand
	// Gather returns table[index] for each lane, as stored elements of size bytes. An index is as wide as a lane, and below 2^31.
	Gather(size int, table code.Register, index code.Operand) code.Operand
	// Write stores each of x as a chunk of one vector in its row. The rows have one type.
	Write(at Chunk, rows []Row, x []code.Operand)
	// Prefetch asks for a cache line to be brought to the cache of level 1 or 2. It never faults.
	Prefetch(line code.Place, level int)
}

// Streamer is a [Machine] with stores that go past the caches. Any other is left to notice a run of stores by itself.
type Streamer interface {
	// Stream stores so many bytes, at a multiple of that size.
	Stream(to code.Place, x code.Operand, bytes int)
	// Fence makes what was streamed visible to other cores.
	Fence()
}

// Conversions is the part of a [Machine] that changes types.
type Conversions interface {
	// Extend gives each stored integer of size bytes a lane, and Truncate is its reverse for values that fit unsigned.
	Extend(size int, signed bool, stored code.Operand) code.Operand
	Truncate(size int, x code.Operand) code.Operand
	// Widen converts a stored narrow float to f32, and Narrow rounds to one. Both return nil where
	// the machine has no quicker way than integer arithmetic.
	Widen(d abi.Dtype, stored code.Operand) code.Operand
	Narrow(d abi.Dtype, x code.Operand) code.Operand
	// Expect lets the machine keep in registers what widening a dtype needs.
	Expect(d abi.Dtype)
	// PairStore returns nil where rounding two vectors together gains nothing.
	PairStore(d abi.Dtype) PairStore
	// ToFloat converts int32 lanes to f32, and ToInteger rounds f32 lanes to the nearest int32.
	ToFloat(x code.Operand) code.Operand
	ToInteger(x code.Operand) code.Operand
	// SplatFloat returns an integer's value in every lane.
	SplatFloat(x Int) code.Operand
	// SplatInt32 returns the low 32 bits of an integer, as [Memory.Splat] gives an [Int32].
	SplatInt32(x code.Register) code.Operand
}

// ByteWidener is a [Machine] that widens 8-bit floats faster by way of binary16.
type ByteWidener interface {
	// ShiftedBytes extends the stored bytes of one vector, or of two that are in memory, to 16 bits with their signs, and shifts them left by up to 8.
	ShiftedBytes(stored code.Operand, vectors, bits int) code.Operand
	// LeastInt16 returns all bits in each 16 that hold 0x8000, and none in the others.
	LeastInt16(x code.Operand) code.Operand
}

// ByteShuffler is a [Machine] with vectors of 16 bytes that moves bytes faster than it converts integers. Its [Shuffles.Zip] takes any size.
type ByteShuffler interface {
	// LoadBytes returns a vector that starts with so many bytes, a power of two.
	LoadBytes(from code.Place, count int) code.Operand
	// LookUpBytes returns table[index] for each byte, which is below 16.
	LookUpBytes(table, index code.Operand) code.Operand
}

// PairStore rounds two adjacent vectors to a row's type, and stores or streams them.
type PairStore func(at Chunk, row Row, pair Vec, stream bool)

// Op is an operation on two values.
type Op uint8

// The operations. In vectors, those up to Sqrt take floats, and the rest integers: as wide as a lane, or each 32 bits if the name says so.
const (
	Add Op = iota
	Sub
	Mul
	Div
	Max     // passes on a NaN in b; one in a may be dropped
	Min     // likewise
	Maximum // passes on a NaN from either side
	Minimum // likewise
	Sqrt
	And
	AndNot // b without the bits of a
	Or
	Xor
	AddInt
	SubInt
	MinUint // in lanes of 32 bits
	MulInt32
	MinInt32
	MaxInt32
	AbsInt32
	MulInt64 // where lanes are that wide
	ShiftLeft
	ShiftRight     // brings in zeros
	ShiftRightEach // in lanes of 32 bits, a by b
)

// Comparison is a relation between the lanes of two vectors.
type Comparison uint8

// The comparisons. Those up to Unordered take floats.
const (
	Equal   Comparison = iota
	Differs            // holds for NaN
	Above
	AboveOrEqual
	AboveOrNaN
	Unordered // either is NaN
	SameInteger
	AboveInteger // signed
)

// Test is what a branch depends on.
type Test uint8

// The tests of a and b.
const (
	Less Test = iota
	AtMost
	Same
	SameInt32    // both are in memory
	SharesBits   // b is an immediate
	True         // a is a bool in memory
	NonzeroFloat // a is a float64 in memory, and neither 0 nor -0
	CountDown    // takes 1 from the register a, and holds unless that leaves 0
)
