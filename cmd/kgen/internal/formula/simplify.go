package formula

import (
	"math"
	"slices"
)

// simplify returns a node with n's value and less work, or nil. The rules hold for
// infinities, NaN and -0 too, which is why x·0 and x + 0 stay as they are in floats.
func (s *Scope) simplify(n *Node) *Node {
	if !slices.ContainsFunc(n.Args, func(arg *Node) bool { return arg.Op != Const }) {
		return s.constant(n.Type, Eval(n, nil))
	}
	x, y := n.Args[0], n.Args[min(1, len(n.Args)-1)]
	if (n.Op == Add || n.Op == Mul || n.Op == And || n.Op == Or) && x.Op == Const {
		x, y = y, x
	}
	switch op := n.Op; {
	case (op == Neg || op == Not) && x.Op == op:
		return x.Args[0]
	case (op == Mul || op == Div) && y.is(1), op == Sub && y.is(0), op == Add && y.is(0) && n.Type == Int:
		return x
	case (op == Mul || op == Div) && y.is(-1):
		return s.Apply(Neg, x)
	case op == Div && y.Op == Const && hasExactInverse(y.Float):
		return s.Apply(Mul, x, s.Float(1/y.Float))
	case op == Add && y.Op == Neg:
		return s.Apply(Sub, x, y.Args[0])
	case op == Sub && y.Op == Neg:
		return s.Apply(Add, x, y.Args[0])
	case (op == Min || op == Max || op == And || op == Or) && x == y, op == And && y.is(1), op == Or && y.is(0):
		return x
	case (op == And || op == Or) && y.Op == Const:
		return y
	case op == Or && opposite(x, y):
		return s.constant(Bool, 1)
	case op == Where && (x.is(1) || y == n.Args[2]):
		return y
	case op == Where && x.is(0):
		return n.Args[2]
	case op == Where && x.Op == Not:
		return s.Apply(Where, x.Args[0], n.Args[2], y)
	}
	return nil
}

func (n *Node) is(value float64) bool {
	return n.Op == Const && math.Float64bits(Eval(n, nil)) == math.Float64bits(value)
}

func opposite(a, b *Node) bool { return a.Op == Not && a.Args[0] == b || b.Op == Not && b.Args[0] == a }

// hasExactInverse reports whether x is a power of two that f32 holds together with 1/x.
func hasExactInverse(x float64) bool {
	fraction, exponent := math.Frexp(x)
	return math.Abs(fraction) == 0.5 && max(exponent, -exponent) < 126
}

func (s *Scope) constant(typ Type, value float64) *Node {
	if typ == Float {
		return s.Float(value)
	}
	return s.intern(Node{Type: typ, Int: int64(value)})
}
