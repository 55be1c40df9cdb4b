package abi

import (
	"slices"
	"unsafe"
)

// Message is a message from the specs, with its plain Go.
type Message struct {
	Formula
	F32 MessageFuncs[float32]
	F64 MessageFuncs[float64]
}

// MessageFuncs computes a message for some channels of one edge. in has those of each input.
type MessageFuncs[C float32 | float64] struct {
	Value func(dst []C, in [][]C, p *Params)
	// Gradients sets dst[i] to g·∂message/∂in[i].
	Gradients func(dst [][]C, g []C, in [][]C, p *Params)
}

// RegisterMessages makes messages known by name, and gives them their portable kernels.
func RegisterMessages(all ...*Message) { register(&registry.messages, all) }

// MessageOf returns a registered message of an ID, or nil.
func MessageOf(id uint64) *Message { return withID(&registry.messages, id) }

// Messages returns the registered messages, by name.
func Messages() []*Message {
	return byName(&registry.messages, func(m *Message) string { return m.Name })
}

// ByColumns reports whether the kernels of the form [Transposed] give the gradient of a message's input.
// Those of edge and shared inputs come along with the row inputs', or with the column inputs' if there are none.
func (f *Formula) ByColumns(input int) bool {
	place := f.Arrays[input].Place
	return place == InCol || place != InRow && !slices.ContainsFunc(f.Arrays, func(a Array) bool { return a.Place == InRow })
}

// Propagate holds the arguments of the four kinds of kernel for a message m. Each of Rows takes the next Count
// entries of Col, and First is not used. For entry e, an operand in row has the values of its row Index, one in col those of its
// row Col[e], one in edge those of its row Edge[e], and a shared one has a Stride of 0. In the
// form [Transposed], Rows are the pattern's columns, and so row and col change places.
//
//   - [OpPropagate] by Sum or Max has a Dst[0] in row, for reduce(m). By Max it also sets each element of Arg, which
//     is in row, to the Label[e] that won it, or to -1. The rules are those of [SpMM].
//   - [OpApplyEdges] by Mul has a Dst[0] in edge, for m. By Dot, Dst[0] is packed, with an element for each entry and head, to which
//     Alpha·Σ m over the width is added.
//   - [OpPropagateGrad], whose G is in row, and [OpApplyEdgesGrad], whose G is in edge, have a Dst[i] in the place of input
//     i, if [Formula.ByColumns] of i agrees with the form. It is for G·∂m/∂In[i], which outside edge is summed over each row's entries.
//     The [Select] form takes that as 0 unless the element of Arg, which is in row, is Label[e].
//
// A result is stored as Alpha·result + Beta·Dst, row after row, and a Beta of 0 does not read Dst.
//
// A kernel whose [Geometry] has Hoisted computes the costly parts of its formula that need nothing but col once
// for each column. It is first called with Prepare, and then only fills that many rows of those operands, for one head.
type Propagate struct {
	Rows  []Row
	Col   []int32 // may go on past what the rows take, with the columns to come
	Label []int32
	// A row is Heads times Width elements. Heads is 1 unless an operand has one element for each head.
	// It is no more than a vector has lanes, and Head has the head of each element of a row.
	Heads, Width int
	Head         []int32
	In           [MaxVariables]Operand // of type In
	G            Operand               // of the compute type
	Dst          [MaxVariables]Operand // of the compute type, which is Out
	Arg          Operand               // of int32
	Hoisted      [MaxVariables]Operand // in col, of the compute type
	Prepare      int
	Alpha        float64
	// Scratch is aligned to 64 bytes. By Dot it has a vector for each head of each entry of the longest row, and 64 more.
	Scratch unsafe.Pointer
	Params  Params
	// Mean turns a sum into a mean, and Min a maximum into a minimum.
	Mean, Min bool
	// Far is a hint: the operands are too large for the near caches.
	Far bool
}

// Operand is an operand of a message's kernel.
type Operand struct {
	Matrix
	// Edge is for an operand in edge, and is as long as Col.
	Edge []int64
	Beta float64
	// Single says that a row in edge has one element for all channels of a head. A result is then summed over them, and added.
	Single bool
	// Stream is a hint for a result, as in [SpMM].
	Stream bool
}

// Seen returns a place as the kernels of a form see it.
func (p Place) Seen(by Form) Place {
	if by&Transposed != 0 && p <= InCol {
		return InCol - p
	}
	return p
}
