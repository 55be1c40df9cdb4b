// Package spec reads YAML specs into a strict typed model.
//
// Whatever [Load] returns has been checked: names are safe inside Go and C
// identifiers, layouts are exact in f32 and expressions are well typed, so
// later stages need not doubt it.
package spec

import (
	"cmp"
	"slices"

	"github.com/kgen/kgen/cmd/kgen/internal/formula"
	"github.com/kgen/kgen/runtime/abi"
)

// Spec is the content of all the files of one run, with the built-in
// definitions. Dtypes does not list the primitives [F32] and [F64].
type Spec struct {
	Files            []string
	Dtypes           []*Dtype
	Masks            []*Mask
	Scores, Messages []*Formula
	Entries          []Entry
}

// Definition is what dtypes, masks, scores and messages have in common.
type Definition struct {
	Name, Go string
	Imported bool // a built-in seen from a user's specs: not to be emitted again
	Pos      Pos
}

func (d *Definition) definition() *Definition { return d }

// Own returns the definitions that are not imported, by name.
func Own[D interface{ definition() *Definition }](all []D) []D {
	own := slices.DeleteFunc(slices.Clone(all), func(d D) bool { return d.definition().Imported })
	slices.SortFunc(own, func(a, b D) int { return cmp.Compare(a.definition().Name, b.definition().Name) })
	return own
}

// Dtype is a floating-point layout: a sign, then Exponent and Mantissa bits. A quantized dtype has the size of a byte, and no exponent.
type Dtype struct {
	Definition
	Exponent, Mantissa, Bias int
	Specials                 abi.Specials
	Quantized                *abi.Quantization
	Saturate                 bool // overflow, and ±Inf too, gives the largest finite value
}

// The primitive dtypes.
var (
	F32 = &Dtype{Definition: Definition{Name: "f32", Go: "float32"}, Exponent: 8, Mantissa: 23, Bias: 127}
	F64 = &Dtype{Definition: Definition{Name: "f64", Go: "float64"}, Exponent: 11, Mantissa: 52, Bias: 1023}
)

// ABI returns d as the runtime knows it.
func (d *Dtype) ABI() abi.Dtype {
	return abi.Dtype{
		Exponent: uint8(d.Exponent), Mantissa: uint8(d.Mantissa), Bias: int16(d.Bias),
		Specials: d.Specials, Saturate: d.Saturate, Quantized: d.Quantized,
	}
}

// Bits returns the size of one value.
func (d *Dtype) Bits() int { return 1 + d.Exponent + d.Mantissa }

// Narrow reports whether values are stored in fewer bits than the f32 that they are computed in.
func (d *Dtype) Narrow() bool { return d.Bits() < F32.Bits() }

// Range keeps every Step-th column from From to To, inclusive, in the rows
// where When holds. Step and When may be nil. It is repeated by the loops Each, of which the first is the outermost.
type Range struct {
	From, To, Step, When *formula.Node
	Each                 []Loop
}

// Loop gives Var the values from From to To, inclusive.
type Loop struct {
	Var      *formula.Var
	From, To *formula.Node
}

// Mask keeps, in each row, the union of its ranges.
type Mask struct {
	Definition
	Params []string
	Tables []*formula.Var
	Keep   []Range
	Scope  *formula.Scope
}

// Op names an operation.
type Op string

// The operations that a spec can list.
const (
	Softmax       Op = "softmax"
	SparseSoftmax Op = "sparse-softmax"
	SpMM          Op = "spmm"
	SDDMM         Op = "sddmm"
	Attention     Op = "attention"
	GAT           Op = "gat"
)

// Out is the type of a kernel's result.
type Out string

// The types of a result.
const (
	SameOut Out = "same" // that of the operands
	F32Out  Out = "f32"
)

// Axis is the axis along which a dense softmax runs.
type Axis string

// The axes.
const (
	LastAxis  Axis = "last"
	InnerAxis Axis = "inner" // any other
)

// The storage formats that bring kernels of their own.
const (
	Keep = "keep"
	COO  = "coo"
)

// Pattern is a storage format (dense, keep, csr, coo, neighbors, blocks) or a mask.
type Pattern struct {
	Name string
	Mask *Mask // nil for a storage format
}

// Tune holds a spec's explicit choices. The plan chooses where one is nil.
type Tune struct {
	Unroll   *int // 1 to 8
	Prefetch *int // edges ahead, 0 to 64
	Tile     *int // vectors of a row held in registers, 1 to 16
	Block    *int // CUDA threads, a multiple of 32 up to 1024
}

// Entry stands for every combination of its lists. Defaults are filled in and
// no list repeats a value; a list that does not apply to the op is nil.
type Entry struct {
	Op       Op
	Dtypes   []*Dtype
	Outs     []Out
	Reduces  []abi.Reduce
	Combines []abi.Combine
	Axes     []Axis
	Targets  []abi.Target
	Dims     []int // 0 is any
	Patterns []Pattern
	Formulas []*Formula // the scores of attention, or the messages of spmm and sddmm
	Tune     Tune
	Pos      Pos
}
