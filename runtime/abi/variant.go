package abi

import (
	"strings"
)

// Variant is one kernel and what it is for.
type Variant struct {
	// Name is unique in a program. By convention it starts with the package's
	// import path and a dot.
	Name string
	Key
	// Dim is the only width that the kernel takes, or 0 for any. For a softmax
	// without the forms Inner and Braided it is the length of the rows, and with the Heads form
	// the width of one head.
	Dim int
	// Priority decides among variants that fit a call equally well: the highest
	// wins, and then the first by name. Built-in variants have 0. Those generated in
	// other modules have 1 if a spec names them, and -1 if they only came along.
	Priority int
	// Baseline keeps the variant out of selection: it runs only when named.
	Baseline bool
	// Kernel is the function, of the type that its Op names, or for the target CUDA a *[CUDAKernel].
	Kernel any
	// Geometry is the shape in which the kernel works. The runtime cuts its operands to suit.
	Geometry Geometry
}

// Geometry holds the sizes on which the contract of a CPU kernel depends.
// A field that is 0 has its default, which suits the targets Go and AVX2.
type Geometry struct {
	// VectorBytes is the size of a vector: 16, 32 or 64. The default is [BraidBytes].
	VectorBytes int
	// TileRows is the height of the register tile of [OpTile] and [OpTileDot]. The default is [TileRows].
	TileRows int
	// Lanes is how many rows of attention go through [OpOnline] side by side. The default is [Lanes].
	Lanes int
	// Hoisted is how many arrays a message's kernel prepares: see [Propagate].
	Hoisted int
}

// WithDefaults returns g with the default in each field that is 0.
func (g Geometry) WithDefaults() Geometry {
	if g.VectorBytes == 0 {
		g.VectorBytes = BraidBytes
	}
	if g.TileRows == 0 {
		g.TileRows = TileRows
	}
	if g.Lanes == 0 {
		g.Lanes = Lanes
	}
	return g
}

// Key is what a call and a variant must agree on. A field that does not apply
// to the op is zero.
type Key struct {
	Op      Op
	Target  Target
	Form    Form
	Reduce  Reduce
	Combine Combine
	In, Out Dtype
	// Formula is the ID of the score, the message or the mask that is compiled into the kernel.
	Formula uint64
}

// Target is what a kernel needs of the machine.
type Target uint8

// The targets. On a CPU, selection prefers assembly to Go.
const (
	Go     Target = iota // any CPU
	AVX2                 // x86-64 with AVX2, FMA and F16C
	CUDA                 // an NVIDIA GPU
	AVX512               // x86-64 with AVX2's features and AVX-512 F, BW, DQ and VL
	NEON                 // arm64
)

func (t Target) String() string { return nameOf([]string{"go", "avx2", "cuda", "avx512", "neon"}, t) }

// Form is a set of features that a kernel has. Each op's arguments say which apply.
type Form uint16

// The forms.
const (
	Inner      Form = 1 << iota // softmax: Width rows side by side
	Log                         // softmax: log-softmax
	Keep                        // softmax: reads Keep
	Bias                        // softmax: reads Bias
	Stats                       // softmax: works on pieces of rows
	Arg                         // SpMM by max or min: records the edge that won
	Select                      // SpMM, SDDMM: takes an element only from the edge that won it
	Heads                       // SpMM by sum, SDDMM by dot: has a weight or a result for each head in the width
	Indexed                     // tile: gathers the rows of B; reweigh: those of the statistics
	Accumulate                  // convert: adds to Dst
	Transposed                  // convert: swaps rows and columns
	Braided                     // softmax: takes strands of short rows side by side
	Picked                      // tile, with Indexed: gathers the columns of A too
	Spanned                     // softmax: keeps some ranges of each row, and writes all of it
	Stepped                     // softmax, with Spanned: the ranges may have steps
	Mixed                       // SDDMM by dot: X has the compute type, and only Y the type In
)

// String returns the names of the features, with spaces between them.
func (f Form) String() string {
	var set []string
	for bit, name := range []string{"inner", "log", "keep", "bias", "stats", "arg", "select", "heads", "indexed", "accumulate", "transposed", "braided", "picked", "spanned", "stepped", "mixed"} {
		if f&(1<<bit) != 0 {
			set = append(set, name)
		}
	}
	return strings.Join(set, " ")
}

// Reduce is how SpMM joins the terms of a row.
type Reduce uint8

// The reductions.
const (
	Sum Reduce = iota
	Mean
	Max
	Min
)

func (r Reduce) String() string { return nameOf([]string{"sum", "mean", "max", "min"}, r) }

// Combine is how SDDMM joins the two ends of an edge.
type Combine uint8

// The combinations. Rectify is a step of GAT, and no option of the public op.
const (
	Dot Combine = iota
	Add
	Sub
	Mul
	Div
	Rectify
)

func (c Combine) String() string {
	return nameOf([]string{"dot", "add", "sub", "mul", "div", "rectify"}, c)
}

func nameOf[T ~uint8](names []string, value T) string {
	if int(value) >= len(names) {
		return "unknown"
	}
	return names[value]
}
