package gowrap

import (
	"cmp"
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/kgen/kgen/cmd/kgen/internal/formula"
	"github.com/kgen/kgen/cmd/kgen/internal/spec"
)

// rowFunction returns the literal for abi.Mask.Row. It takes the parameters, tables and
// loops by their position, so no name from the spec appears in it.
func rowFunction(m *spec.Mask) jen.Code {
	var body []jen.Code
	for _, keep := range m.Keep {
		body = append(body, translator{m.Scope}.keep(keep))
	}
	return jen.Func().Params(
		jen.Id("r").Op("*").Add(fromABI("Ranges")),
		jen.List(jen.Id("row"), jen.Id("rows"), jen.Id("cols")).Int64(),
		jen.Id("params").Index().Int64(),
	).Block(body...)
}

// keep wraps the statement that keeps a range in its condition and its loops, from the inside out.
func (t translator) keep(keep spec.Range) jen.Code {
	step := cmp.Or(keep.Step, t.scope.Int(1))
	statement := jen.Id("r").Dot("Keep").Call(t.value(keep.From), t.value(keep.To), t.value(step))
	inside := []*formula.Node{keep.From, keep.To, step}
	for depth := len(keep.Each); ; depth-- {
		if keep.When != nil && depth == keep.Guard() {
			statement, inside = jen.If(t.value(keep.When)).Block(statement), append(inside, keep.When)
		}
		if depth == 0 {
			return statement
		}
		loop := keep.Each[depth-1]
		values := jen.Range().Id("r").Dot("Each").Call(jen.Lit(depth-1), t.value(loop.From), t.value(loop.To))
		if formula.Reads(loop.Var, inside...) {
			values = t.value(t.scope.Read(loop.Var)).Op(":=").Add(values)
		}
		statement, inside = jen.For(values).Block(statement), append(inside, loop.From, loop.To)
	}
}

// checked names the method of abi.Ranges for each operator that can fail. A call
// is never a constant, so 1/0 and 1<<99 fail at run time like any other expression.
var checked = map[formula.Op]string{
	formula.Add: "Add", formula.Sub: "Sub", formula.Mul: "Mul", formula.Div: "Div",
	formula.Rem: "Rem", formula.Shl: "Shl", formula.Shr: "Shr",
}

// translator turns the expressions of a mask into Go. It computes nothing ahead, as an operand that is not needed must not fail.
type translator struct{ scope *formula.Scope }

func (t translator) value(n *formula.Node) *jen.Statement {
	var args []jen.Code
	for i, arg := range n.Args {
		switch value := t.value(arg); {
		case isLogical(n) && !isLogical(arg): // a spec may repeat or contradict itself, which vet refuses in plain terms
			args = append(args, jen.Id("r").Dot("Holds").Call(value))
		case n.Encloses(i) && checked[n.Op] == "" && checked[arg.Op] == "":
			args = append(args, jen.Parens(value))
		default:
			args = append(args, value)
		}
	}
	switch {
	case n.Var != nil && n.Var.Kind == formula.Param:
		return jen.Id("params").Index(jen.Lit(n.Var.Index))
	case n.Var != nil && n.Var.Kind == formula.Input:
		return jen.Id(string(rune('i' + n.Var.Index)))
	case n.Op == formula.Lookup:
		return jen.Id("r").Dot("Lookup").Call(slices.Insert(args, 0, jen.Code(jen.Lit(n.Var.Index)))...)
	case n.Args == nil || n.Op == formula.Neg && n.Args[0].Op == formula.Const:
		return jen.Id(n.String()) // a number, row, rows or cols
	case checked[n.Op] != "":
		return jen.Id("r").Dot(checked[n.Op]).Call(args...)
	case n.Op.Infix():
		return jen.Add(args[0]).Op(n.Op.String()).Add(args[1])
	case n.Op == formula.Neg:
		return t.value(t.scope.Apply(formula.Sub, t.scope.Int(0), n.Args[0]))
	case n.Op == formula.Not:
		return jen.Op("!").Add(args[0])
	case n.Op == formula.Abs:
		return jen.Func().Params(jen.Id("x").Int64()).Int64().Block(jen.Return(jen.Id("max(x, r.Sub(0, x))"))).Call(args[0])
	case n.Op == formula.Where:
		return jen.Func().Params().Int64().Block(jen.If(args[0]).Block(jen.Return(args[1])), jen.Return(args[2])).Call()
	}
	return jen.Id(n.Op.String()).Call(args...)
}

func isLogical(n *formula.Node) bool { return n.Op == formula.And || n.Op == formula.Or }
