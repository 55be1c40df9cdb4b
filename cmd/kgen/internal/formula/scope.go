package formula

import (
	"math"
	"slices"
)

// Dialect is one of the two uses of the language.
type Dialect uint8

const (
	// Masks have integers of 64 bits with all of Go's operators, and no floats. An operation may
	// overflow or divide by zero when it runs, and so stays as it was written.
	Masks Dialect = iota
	// Kernels are scores and messages, which have floats and integers of 32 bits. No operation fails.
	Kernels
)

// Scope holds the names of one mask, score or message, and builds its nodes.
type Scope struct {
	dialect Dialect
	vars    []*Var
	lets    []*let
	nodes   map[identity]*Node
}

type identity struct {
	op   Op
	typ  Type
	v    *Var
	args [3]*Node
	bits uint64
}

// NewScope returns a scope with no names.
func NewScope(dialect Dialect) *Scope { return &Scope{dialect: dialect, nodes: map[identity]*Node{}} }

// Nested returns a scope that has the variables of s, and keeps those that it declares to itself.
func (s *Scope) Nested() *Scope {
	nested := *s
	nested.vars = slices.Clone(s.vars)
	return &nested
}

// Declare adds a variable. Its name must be new.
func (s *Scope) Declare(name string, kind Kind, typ Type, deps Deps) *Var {
	v := &Var{Name: name, Kind: kind, Type: typ, Deps: deps, Index: len(s.Vars(kind))}
	s.vars = append(s.vars, v)
	return v
}

// Vars returns the variables of a kind, in the order of their declaration.
func (s *Scope) Vars(kind Kind) []*Var {
	return slices.DeleteFunc(slices.Clone(s.vars), func(v *Var) bool { return v.Kind != kind })
}

// Var returns the variable of a name, or nil.
func (s *Scope) Var(name string) *Var {
	if i := slices.IndexFunc(s.vars, func(v *Var) bool { return v.Name == name }); i >= 0 {
		return s.vars[i]
	}
	return nil
}

// Names returns the names of the variables and of the lets.
func (s *Scope) Names() (names []string) {
	for _, v := range s.vars {
		names = append(names, v.Name)
	}
	for _, l := range s.lets {
		names = append(names, l.name)
	}
	return names
}

// Int returns an integer constant.
func (s *Scope) Int(value int64) *Node { return s.intern(Node{Type: Int, Int: value}) }

// Float returns a float constant.
func (s *Scope) Float(value float64) *Node { return s.intern(Node{Type: Float, Float: value}) }

// Read returns the value of a variable, or that of a table at an index for each axis.
func (s *Scope) Read(v *Var, indices ...*Node) *Node {
	if v.Kind == Table {
		return s.intern(Node{Op: Lookup, Type: v.Type, Deps: v.Deps | Memory, Var: v, Args: indices})
	}
	return s.intern(Node{Op: Name, Type: v.Type, Deps: v.Deps, Var: v})
}

// Apply returns an operation on arguments of the right types, or something simpler with the same value.
func (s *Scope) Apply(op Op, args ...*Node) *Node {
	n := Node{Op: op, Type: args[len(args)-1].Type, Args: args}
	if op.compares() {
		n.Type = Bool
	} else if op == ToFloat {
		n.Type = Float
	}
	if s.dialect == Kernels {
		if simpler := s.simplify(&n); simpler != nil {
			return simpler
		}
	}
	return s.intern(n)
}

func (s *Scope) intern(n Node) *Node {
	id := identity{op: n.Op, typ: n.Type, v: n.Var, bits: uint64(n.Int) | math.Float64bits(n.Float)}
	copy(id.args[:], n.Args)
	if known := s.nodes[id]; known != nil {
		return known
	}
	// Min and Max do not commute, since the second argument takes the gradient of a tie.
	if s.dialect == Kernels && slices.Contains([]Op{Add, Mul, Eq, Ne, And, Or}, n.Op) {
		swapped := id
		swapped.args = [3]*Node{n.Args[1], n.Args[0]}
		if known := s.nodes[swapped]; known != nil {
			return known
		}
	}
	for _, arg := range n.Args {
		n.Deps |= arg.Deps
	}
	s.nodes[id] = &n
	return &n
}
