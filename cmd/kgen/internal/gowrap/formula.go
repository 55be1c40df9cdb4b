package gowrap

import (
	"fmt"
	"math"
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/kgen/kgen/cmd/kgen/internal/formula"
	"github.com/kgen/kgen/cmd/kgen/internal/spec"
)

// A goFormula prints the nodes of a score or a message as Go. Floats have the type parameter C,
// integers are int32, and the parameters are in p, an *abi.Params.
type goFormula struct {
	// read returns an input, a given variable, or the element of a table at indices that are not yet clamped.
	read       func(v *formula.Var, indices []jen.Code) jen.Code
	uses       map[*formula.Node]int
	names      map[*formula.Node]string
	statements []jen.Code
}

// printGo returns statements, and an expression for each root that is valid after them. They declare t0, t1, ….
func printGo(read func(v *formula.Var, indices []jen.Code) jen.Code, roots ...*formula.Node) (statements, values []jen.Code) {
	g := goFormula{read: read, uses: formula.Uses(roots...), names: map[*formula.Node]string{}}
	for _, root := range roots {
		values = append(values, g.value(root))
	}
	return g.statements, values
}

func (g *goFormula) value(n *formula.Node) jen.Code {
	if name, ok := g.names[n]; ok {
		return jen.Id(name)
	}
	var args []jen.Code
	for i, arg := range n.Args {
		value := g.value(arg)
		switch _, named := g.names[arg]; {
		case named:
		case n.Op == formula.And || n.Op == formula.Or: // vet refuses terms that contradict each other
			value = g.declare(arg, value)
		case n.Encloses(i) && arg.Op != formula.Const:
			value = jen.Parens(value)
		}
		args = append(args, value)
	}
	if n.Op == formula.Where {
		result := g.declare(n, args[2])
		g.statements = append(g.statements, jen.If(args[0]).Block(jen.Add(result).Op("=").Add(args[1])))
		return result
	}
	if n.Op == formula.Abs && n.Type == formula.Int {
		x := g.declare(n, args[0])
		g.statements = append(g.statements, jen.Add(x).Op("=").Max(x, jen.Op("-").Add(x)))
		return x
	}
	if value := g.operation(n, args); g.uses[n] == 1 || len(args) == 0 {
		return value
	}
	return g.declare(n, g.operation(n, args))
}

func (g *goFormula) declare(n *formula.Node, value jen.Code) jen.Code {
	g.names[n] = fmt.Sprint("t", len(g.names))
	g.statements = append(g.statements, jen.Id(g.names[n]).Op(":=").Add(value))
	return jen.Id(g.names[n])
}

func (g *goFormula) operation(n *formula.Node, args []jen.Code) jen.Code {
	switch {
	case n.Op == formula.Const:
		return literal(n)
	case n.Var != nil && n.Var.Kind == formula.Param && n.Type == formula.Int:
		return jen.Id("p").Dot("Int").Index(jen.Lit(n.Var.Index))
	case n.Var != nil && n.Var.Kind == formula.Param:
		return computed(jen.Id("p").Dot("Float").Index(jen.Lit(n.Var.Index)))
	case n.Var != nil:
		return g.read(n.Var, args)
	case n.Op == formula.Mul && n.Type == formula.Float: // the conversion rounds it, so that it is fused with no sum
		return computed(jen.Add(args[0]).Op("*").Add(args[1]))
	case n.Op.Infix():
		return jen.Add(args[0]).Op(n.Op.String()).Add(args[1])
	case n.Op == formula.Neg || n.Op == formula.Not:
		return jen.Op(n.Op.String()).Add(args[0])
	case n.Op == formula.Min || n.Op == formula.Max:
		return jen.Id(n.Op.String()).Call(args...)
	case n.Op == formula.ToFloat:
		return computed(args[0])
	case n.Op == formula.Exp:
		return fromABI("Exponential").Call(args[0])
	case n.Op == formula.Log:
		return fromABI("Logarithm").Call(args[0])
	case n.Op == formula.Sigmoid:
		return computed(jen.Id("1 /").Parens(jen.Id("1 +").Qual("math", "Exp").Call(jen.Op("-").Float64().Call(args[0]))))
	}
	return computed(jen.Qual("math", capitalize(n.Op.String())).Call(jen.Float64().Call(args[0])))
}

func computed(value jen.Code) jen.Code { return jen.Id("C").Call(value) }

func literal(n *formula.Node) jen.Code {
	switch {
	case n.Type == formula.Bool:
		return jen.Lit(n.Int != 0)
	case n.Type == formula.Int:
		return jen.Lit(int32(n.Int))
	case math.Abs(n.Float) <= math.MaxFloat32 && (n.Float != 0 || !math.Signbit(n.Float)):
		return computed(jen.Lit(n.Float))
	}
	return computed(jen.Qual("math", "Float64frombits").Call(jen.Id(fmt.Sprintf("%#x", math.Float64bits(n.Float))))) // no constant of both types
}

// dividesByZero tests the inner divisors first, so that it does not divide by zero itself.
func dividesByZero(divisors []*formula.Node) jen.Code {
	g := goFormula{uses: formula.Uses(divisors...), names: map[*formula.Node]string{}}
	for _, divisor := range divisors {
		zero := jen.Add(g.value(divisor)).Op("==").Lit(0)
		g.statements = append(g.statements, jen.If(zero).Block(jen.Return(jen.True())))
	}
	if slices.ContainsFunc(formula.Order(divisors...), func(n *formula.Node) bool { return n.Type == formula.Float }) {
		// A float may decide a divisor, and f32 may decide otherwise than f64.
		as := func(typ string) jen.Code {
			return jen.Block(append([]jen.Code{jen.Type().Id("C").Op("=").Id(typ)}, g.statements...)...)
		}
		g.statements = []jen.Code{as("float32"), as("float64")}
	}
	return jen.Func().Params(jen.Id("p").Op("*").Add(fromABI("Params"))).Bool().Block(append(g.statements, jen.Return(jen.False()))...)
}

// messageFuncs returns the functions of abi.MessageFuncs, from their parameters on.
func messageFuncs(m *spec.Formula) [2]jen.Code {
	function := func(first string, roots []*formula.Node, dst func(root int) string) jen.Code {
		body, values := printGo(func(v *formula.Var, _ []jen.Code) jen.Code {
			if v.Kind == formula.Given {
				return jen.Id("g[d]")
			}
			return jen.Id(fmt.Sprintf("in[%d][d]", v.Index))
		}, roots...)
		for i, value := range values {
			body = append(body, jen.Id(dst(i)+"[d] =").Add(value))
		}
		return jen.Params(jen.Id(first), jen.Id("in [][]C"), jen.Id("p").Op("*").Add(fromABI("Params"))).Block(jen.For(jen.Id("d := range " + dst(0))).Block(body...))
	}
	return [...]jen.Code{
		function("dst []C", []*formula.Node{m.Value}, func(int) string { return "dst" }),
		function("dst [][]C, g []C", m.FromEdges.Of, func(i int) string { return fmt.Sprintf("dst[%d]", i) }),
	}
}

// scoreFuncs is the like for abi.ScoreFuncs.
func scoreFuncs(s *spec.Formula) [2]jen.Code {
	read := func(v *formula.Var, indices []jen.Code) jen.Code {
		switch {
		case v.Kind == formula.Table:
			element := map[formula.Type]string{formula.Int: "int32", formula.Float: "C"}[v.Type]
			return fromABI("Lookup").Index(jen.Id(element)).Call(append([]jen.Code{jen.Id(fmt.Sprintf("&a.Tables[%d]", v.Index))}, indices...)...)
		case v.Deps == formula.Sample:
			return jen.Id("int32(a.Sample)")
		}
		return jen.Id(v.Name)
	}
	function := func(params string, roots, lookups []*formula.Node) jen.Code {
		body, values := printGo(read, roots...)
		if slices.ContainsFunc(s.Params, func(v *formula.Var) bool { return formula.Reads(v, roots...) }) {
			body = append([]jen.Code{jen.Id("p := &a.Params")}, body...)
		}
		var stores []jen.Code
		indices := values[1+len(lookups):]
		for i, lookup := range lookups {
			stores = append(stores, jen.Id(fmt.Sprintf("terms[%d*a.Width], elements[%[1]d*a.Width] =", i)).
				List(values[1+i], jen.Id(fmt.Sprintf("a.Tables[%d].Element", lookup.Var.Index)).Call(indices[:len(lookup.Args)]...)))
			indices = indices[len(lookup.Args):]
		}
		if stores != nil {
			body = append(body, jen.If(jen.Id("terms != nil")).Block(stores...))
		}
		return jen.Params(jen.Id("a").Op("*").Add(fromABI("Scoring")), jen.Id(params)).Id("C").Block(append(body, jen.Return(values[0]))...)
	}
	return [...]jen.Code{
		function("score C, row, col, head int32", []*formula.Node{s.Value}, nil),
		function("score, g C, row, col, head int32, terms []C, elements []int32", s.Backward.Roots(), s.Backward.Lookups),
	}
}
