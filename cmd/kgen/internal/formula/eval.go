package formula

import "math"

// Eval returns the value of an expression of a score or a message, in float64. A condition gives 0
// or 1, and a division of integers by zero gives 0. read returns a variable, or a table's element.
func Eval(root *Node, read func(v *Var, indices ...float64) float64) float64 {
	values := map[*Node]float64{}
	for _, n := range Order(root) {
		var args [3]float64
		for i, arg := range n.Args {
			args[i] = values[arg]
		}
		switch {
		case n.Var != nil:
			values[n] = read(n.Var, args[:len(n.Args)]...)
		case n.Type == Int:
			values[n] = float64(int32(n.integer(args[0], args[1], args[2])))
		default:
			values[n] = n.real(args[0], args[1], args[2])
		}
	}
	return values[root]
}

func (n *Node) integer(x, y, z float64) int64 {
	switch {
	case n.Op == Mul:
		return int64(x) * int64(y)
	case (n.Op == Div || n.Op == Rem) && y == 0:
		return 0
	}
	return int64(n.real(x, y, z))
}

func (n *Node) real(x, y, z float64) float64 {
	truth := map[bool]float64{true: 1}
	if n.Op == Const && n.Type != Float {
		return float64(n.Int)
	}
	return [...]float64{
		Const: n.Float, Neg: -x, Not: 1 - x, Add: x + y, Sub: x - y, Mul: x * y, Div: x / y, Rem: math.Mod(x, y),
		Eq: truth[x == y], Ne: truth[x != y], Lt: truth[x < y], Le: truth[x <= y], Gt: truth[x > y], Ge: truth[x >= y],
		And: min(x, y), Or: max(x, y), Min: min(x, y), Max: max(x, y), Abs: math.Abs(x),
		Where: map[bool]float64{true: y, false: z}[x != 0], ToFloat: x,
		Exp: math.Exp(x), Log: math.Log(x), Sqrt: math.Sqrt(x), Tanh: math.Tanh(x), Sigmoid: 1 / (1 + math.Exp(-x)),
	}[n.Op]
}
