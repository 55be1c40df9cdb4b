package abi

import (
	"math"
	"slices"
)

// MaxVariables is how many arrays and parameters a formula may have in all.
const MaxVariables = 16

// Formula describes a score or a message from the specs.
type Formula struct {
	Name string
	// Expression is the formula as text with no names in it, and ID a hash of that. Formulas with
	// one ID, of different packages perhaps, share their kernels.
	Expression string
	ID         uint64
	Arrays     []Array // a score's tables, or a message's inputs
	Params     []Param
	// DividesByZero reports whether the divisor of an integer is 0. It is nil if none can be.
	DividesByZero func(*Params) bool
	// Steps lists the operations of the value and of the gradients, from which package kerneltest bounds their rounding errors.
	// "@0; $0; * 0 1; g; * 3 1; value 2; gradient 0 4" is an input times a parameter. A step has a name and the numbers of the steps
	// that it takes, and starts with "int" if it gives an integer. A score's inputs are score, row, col, head and sample.
	Steps string
}

func (f *Formula) id() uint64 { return f.ID }

// withID returns the first score or message of an ID in a list.
func withID[F interface{ id() uint64 }](list *[]F, id uint64) (none F) {
	registry.Lock()
	defer registry.Unlock()
	if i := slices.IndexFunc(*list, func(f F) bool { return f.id() == id }); i >= 0 {
		return (*list)[i]
	}
	return none
}

// Array is a table of a score, or an input of a message.
type Array struct {
	Name  string
	Place Place // of an input
	Rank  int   // of a table
	Int   bool  // the table holds integers
}

// Place is where an input of a message lives.
type Place uint8

// The places.
const (
	InRow  Place = iota // a row of values for each row of the pattern
	InCol               // for each column
	InEdge              // for each edge
	Shared              // one for all
)

func (p Place) String() string { return nameOf([]string{"row", "col", "edge", "shared"}, p) }

// Param is a parameter of a formula.
type Param struct {
	Name string
	Int  bool
}

// Params holds the value of a formula's i-th parameter in Float[i] or in Int[i].
type Params struct {
	Float [MaxVariables]float64
	Int   [MaxVariables]int32
}

// Exponential is a formula's exp in plain Go. On amd64, [math.Exp] overflows from 709.44 on, and not from 709.79.
func Exponential[C float32 | float64](x C) C {
	if x > 709 {
		return C(math.Exp(float64(x)-1) * math.E)
	}
	return C(math.Exp(float64(x)))
}

// Logarithm is a formula's log in plain Go. On amd64, [math.Log] takes a subnormal number for a normal one.
func Logarithm[C float32 | float64](x C) C {
	if float64(x) < 0x1p-1022 {
		return C(math.Log(float64(x)*0x1p54) - 54*math.Ln2)
	}
	return C(math.Log(float64(x)))
}
