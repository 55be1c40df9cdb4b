package abi

import "unsafe"

// Score is a score from the specs, with its plain Go.
type Score struct {
	Formula
	// Lookups has, for each place at which the formula reads a table of floats, which table that is.
	Lookups []int
	// Positional says that it reads row, col or head. Only then does it have kernels of the forms [Transposed] and [Indexed].
	Positional bool
	// Additive says that its derivative by the old score is 1.
	Additive bool
	F32      ScoreFuncs[float32]
	F64      ScoreFuncs[float64]
}

// ScoreFuncs computes a score for one edge. Of a it takes the parameters, the tables and the sample.
type ScoreFuncs[C float32 | float64] struct {
	Value func(a *Scoring, score C, row, col, head int32) C
	// Gradient returns g·∂value/∂score. Unless terms is nil, it also sets terms[i·a.Width] to the
	// like for lookup i, and elements[i·a.Width] to what that read. Where g is 0, so are all of these gradients.
	Gradient func(a *Scoring, score, g C, row, col, head int32, terms []C, elements []int32) C
}

// RegisterScores makes scores known by name, and gives them their portable kernels.
func RegisterScores(all ...*Score) { register(&registry.scores, all) }

// ScoreOf returns a registered score of an ID, or nil.
func ScoreOf(id uint64) *Score { return withID(&registry.scores, id) }

// Scores returns the registered scores, by name.
func Scores() []*Score { return byName(&registry.scores, func(s *Score) string { return s.Name }) }

// Scoring holds the arguments of the kernels for a score f. Its matrices are of the compute type, in Rows rows of Width.
//
//	OpScore      Dst = f(Scores), where Dst may be the same memory
//	OpScoreGrad  Dst = Dst·∂f/∂Scores
//
// Unless Terms is nil, OpScoreGrad also gives the old Dst times the derivative by each of the score's Lookups, and which element
// that read. They are packed, as [Rows][Lookups][Width]. A gradient is 0 where the old Dst is.
//
// Entry [i,j] has these integers, of which the low 32 bits count:
//
//	              row              col              head
//	no form       Row + j          Col + i          Head
//	Transposed    Row + i          Col + j          Head
//	Indexed       Row + RowOf[j]   Col + ColOf[j]   Head + i
type Scoring struct {
	Rows                   int
	Width                  int // a multiple of the elements in the variant's VectorBytes
	Dst, Scores            Matrix
	Row, Col, Head, Sample int
	RowOf, ColOf           []int32
	Terms                  unsafe.Pointer // of the compute type
	Elements               unsafe.Pointer // of int32
	Tables                 [MaxVariables]Table
	Params                 Params
}

// ScoreSide is the most Rows and the most Width of a [Scoring], if its score is Positional and the form is not [Indexed].
const ScoreSide = 256

// Table is a packed array of int32 or of the compute type. It has from 1 to 2^31 - 1 elements.
type Table struct {
	Data  unsafe.Pointer
	Sizes [3]int // of its axes
}

// Element returns which element the indices name, each clamped to its axis.
func (t *Table) Element(indices ...int32) (element int32) {
	for axis, index := range indices {
		size := int32(t.Sizes[axis])
		element = element*size + max(0, min(index, size-1))
	}
	return element
}

// Lookup returns the element of a table at some indices.
func Lookup[T int32 | float32 | float64](t *Table, indices ...int32) T {
	return *(*T)(unsafe.Add(t.Data, int(t.Element(indices...))*int(unsafe.Sizeof(T(0)))))
}
