// Package formula is the expression language of masks, scores and messages. It parses an
// expression into a typed tree, simplifies it and derives its gradients. Each target prints that tree.
package formula

import (
	"maps"
	"slices"
)

// Type is the type of a value.
type Type uint8

// The types. A Float has the compute type. An Int has 64 bits in a mask, and elsewhere has 32 and wraps.
const (
	Int Type = iota + 1
	Float
	Bool
)

func (t Type) String() string {
	return [...]string{Int: "an integer", Float: "a float", Bool: "a condition"}[t]
}

// Op is what a node computes from its arguments.
type Op uint8

// The operations.
const (
	Const  Op = iota // the node's Int or Float; a Bool is an Int of 0 or 1
	Name             // the node's Var
	Lookup           // the table Var at one index for each axis, each clamped to its axis

	Neg
	Not
	Add
	Sub
	Mul
	Div // of integers, toward zero; outside masks the divisor then has no Deps, and is not 0
	Rem
	Eq
	Ne // the one comparison that holds for a NaN
	Lt
	Le
	Gt
	Ge
	And
	Or

	Shl // these six are in masks alone
	Shr
	BitAnd
	BitOr
	BitXor
	BitClear

	Min // of two; Min and Max pass a NaN on
	Max
	Abs
	Where // Args[1] if Args[0] holds, else Args[2]
	ToFloat
	Exp
	Log
	Sqrt
	Tanh
	Sigmoid
)

var spellings = [...]string{
	Neg: "-", Not: "!", Add: "+", Sub: "-", Mul: "*", Div: "/", Rem: "%",
	Eq: "==", Ne: "!=", Lt: "<", Le: "<=", Gt: ">", Ge: ">=", And: "&&", Or: "||",
	Shl: "<<", Shr: ">>", BitAnd: "&", BitOr: "|", BitXor: "^", BitClear: "&^",
	Min: "min", Max: "max", Abs: "abs", Where: "where", ToFloat: "float",
	Exp: "exp", Log: "log", Sqrt: "sqrt", Tanh: "tanh", Sigmoid: "sigmoid",
}

// String returns the operator, or the name of the function.
func (o Op) String() string { return spellings[o] }

// Infix reports whether o stands between its two arguments.
func (o Op) Infix() bool { return Add <= o && o < Min }

// compares reports whether o takes two numbers and gives a condition.
func (o Op) compares() bool { return Eq <= o && o <= Ge }

// Deps is the set of loops along which a value changes. Parameters and literals have none.
type Deps uint8

// The loops. A value of the edge has both Row and Col.
const (
	Row Deps = 1 << iota
	Col
	Head
	Sample
	Channel
	Memory // no loop: the value comes from a table
)

// Kind says where a variable's value comes from.
type Kind uint8

// The kinds of variable.
const (
	Given Kind = iota // from the op, as row and score are
	Param
	Table
	Input // of a message, or the variable of a loop in a mask
)

// Var is a name that an expression can use.
type Var struct {
	Name  string
	Kind  Kind
	Type  Type // of a table, that of its elements
	Deps  Deps
	Index int // among the scope's variables of the same kind
	Rank  int // of a table: 1 to 3, or 0 until an expression reads it
}

// Node is an expression. It is never changed, and within a [Scope] equal expressions are the same node.
type Node struct {
	Op    Op
	Type  Type
	Deps  Deps
	Args  []*Node
	Var   *Var
	Int   int64
	Float float64 // may be infinite or NaN, and beyond the range of f32
}

// Order returns the nodes under the roots, each once and after its arguments.
func Order(roots ...*Node) []*Node {
	var order []*Node
	seen := map[*Node]bool{}
	var visit func(*Node)
	visit = func(n *Node) {
		if seen[n] {
			return
		}
		seen[n] = true
		for _, arg := range n.Args {
			visit(arg)
		}
		order = append(order, n)
	}
	for _, root := range roots {
		visit(root)
	}
	return order
}

// Uses counts how often each node is a root or an argument.
func Uses(roots ...*Node) map[*Node]int {
	uses := map[*Node]int{}
	for _, root := range roots {
		uses[root]++
	}
	for _, n := range Order(roots...) {
		for _, arg := range n.Args {
			uses[arg]++
		}
	}
	return uses
}

// Invariants returns the largest parts of the roots that do not change along the loops, and so
// can be computed before them. Constants and variables are among them.
func Invariants(loops Deps, roots ...*Node) []*Node {
	needed := slices.Clone(roots)
	order := Order(roots...)
	for _, n := range order {
		if n.Deps&loops != 0 {
			needed = append(needed, n.Args...)
		}
	}
	return slices.DeleteFunc(order, func(n *Node) bool { return n.Deps&loops != 0 || !slices.Contains(needed, n) })
}

// Reads reports whether any of the roots uses v.
func Reads(v *Var, roots ...*Node) bool {
	return slices.ContainsFunc(Order(roots...), func(n *Node) bool { return n.Var == v })
}

// Divisors returns the divisors of the integer divisions under the roots, inner ones first, less the literals.
func Divisors(roots ...*Node) (divisors []*Node) {
	for _, n := range Order(roots...) {
		if n.Type == Int && (n.Op == Div || n.Op == Rem) && n.Args[1].Op != Const && !slices.Contains(divisors, n.Args[1]) {
			divisors = append(divisors, n.Args[1])
		}
	}
	return divisors
}

// Replace returns the roots with some of their parts replaced. The new nodes belong to no scope. A nil root stays nil.
func Replace(by map[*Node]*Node, roots ...*Node) []*Node {
	roots, by = slices.Clone(roots), maps.Clone(by)
	for i, root := range roots {
		if root == nil {
			continue
		}
		for _, n := range Order(root) {
			if by[n] != nil {
				continue
			}
			copied := *n
			by[n], copied.Args = &copied, nil
			for _, arg := range n.Args {
				copied.Args = append(copied.Args, by[arg])
			}
		}
		roots[i] = by[root]
	}
	return roots
}
