package cuda

import (
	"fmt"
	"math"
	"strings"

	"github.com/kgen/kgen/cmd/kgen/internal/formula"
)

// functions names what templates/formula.cuh defines in place of C++'s own, which overflow, trap or drop a NaN.
var (
	functions = map[formula.Op]string{
		formula.Mul: "rounded_product", formula.Min: "least", formula.Max: "greatest", formula.Abs: "magnitude", formula.ToFloat: "C",
		formula.Exp: "exponential", formula.Log: "logarithm", formula.Sqrt: "square_root", formula.Tanh: "hyperbolic_tangent", formula.Sigmoid: "sigmoid",
	}
	integerFunctions = map[formula.Op]string{
		formula.Neg: "wrapped_neg", formula.Add: "wrapped_add", formula.Sub: "wrapped_sub", formula.Mul: "wrapped_mul",
		formula.Div: "wrapped_div", formula.Rem: "wrapped_rem",
	}
)

// A variableReader returns any variable, or the element of a table at indices that are not yet clamped.
type variableReader func(v *formula.Var, indices []string) string

// returning returns the body of a function whose result is value.
func returning(read variableReader, value *formula.Node) []string {
	statements, values := printCUDA(read, value)
	return append(statements, "return "+values[0]+";")
}

// printCUDA returns statements of C++, and an expression for each root that is valid after them. They declare
// t0, t1, …. Floats have the type C.
func printCUDA(read variableReader, roots ...*formula.Node) (statements, values []string) {
	uses, texts := formula.Uses(roots...), map[*formula.Node]string{}
	for _, n := range formula.Order(roots...) {
		var args []string
		for _, arg := range n.Args {
			args = append(args, texts[arg])
		}
		switch {
		case n.Op == formula.Const:
			texts[n] = literal(n)
		case n.Var != nil:
			texts[n] = read(n.Var, args)
		case n.Type == formula.Int && integerFunctions[n.Op] != "":
			texts[n] = integerFunctions[n.Op] + "(" + strings.Join(args, ", ") + ")"
		case functions[n.Op] != "":
			texts[n] = functions[n.Op] + "(" + strings.Join(args, ", ") + ")"
		case n.Op == formula.Where:
			texts[n] = fmt.Sprintf("(%s ? %s : %s)", args[0], args[1], args[2])
		case n.Op.Infix():
			texts[n] = fmt.Sprintf("(%s %s %s)", args[0], n.Op, args[1])
		default:
			texts[n] = fmt.Sprintf("(%s%s)", n.Op, args[0])
		}
		// Compilers limit how deep brackets nest.
		if len(args) > 0 && (uses[n] > 1 || len(texts[n]) > 100) {
			name := fmt.Sprint("t", len(statements))
			statements, texts[n] = append(statements, fmt.Sprintf("const auto %s = %s;", name, texts[n])), name
		}
	}
	for _, root := range roots {
		values = append(values, texts[root])
	}
	return statements, values
}

func literal(n *formula.Node) string {
	switch {
	case n.Type == formula.Bool:
		return fmt.Sprint(n.Int != 0)
	case n.Type == formula.Int:
		return fmt.Sprintf("int(%d)", n.Int)
	case math.Abs(n.Float) <= math.MaxFloat32:
		return fmt.Sprintf("C(%s)", n)
	}
	return fmt.Sprintf("C(__longlong_as_double(%#xull))", math.Float64bits(n.Float))
}
