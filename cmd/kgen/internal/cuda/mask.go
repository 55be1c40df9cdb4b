package cuda

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kgen/kgen/cmd/kgen/internal/formula"
	"github.com/kgen/kgen/cmd/kgen/internal/plan"
	"github.com/kgen/kgen/cmd/kgen/internal/spec"
)

// A mask is what its template sees of one.
type mask struct{ *spec.Mask }

// Masks returns those that the file's variants hold.
func (f *file) Masks() []mask {
	return distinct(f, func(v *plan.Variant) mask { return mask{v.Mask} })
}

// Lines returns the statements that pass each range of a row to the function keep.
func (m mask) Lines() (lines []string) {
	for _, keep := range m.Keep {
		step := "1"
		if keep.Step != nil {
			step = maskValue(keep.Step)
		}
		body := []string{fmt.Sprintf("keep(%s, %s, %s);", maskValue(keep.From), maskValue(keep.To), step)}
		for depth := len(keep.Each); depth >= 0; depth-- {
			if keep.When != nil && depth == keep.Guard() {
				body[0] = fmt.Sprintf("if (%s) %s", maskValue(keep.When), body[0])
			}
			if depth > 0 {
				loop := keep.Each[depth-1]
				for i := range body {
					body[i] = "    " + body[i]
				}
				head := fmt.Sprintf("each_value(%s, %s, [&](i64 %c) {", maskValue(loop.From), maskValue(loop.To), 'i'+loop.Var.Index)
				body = slices.Concat([]string{head}, body, []string{"});"})
			}
		}
		lines = append(lines, body...)
	}
	return lines
}

// maskFormats has the operations that C++ does not write between two operands.
var maskFormats = map[formula.Op]string{
	formula.Neg: "(-%s)", formula.Not: "(!%s)", formula.BitClear: "(%s & ~%s)", formula.Where: "(%s ? %s : %s)",
	formula.Rem: "rest_of(%s, %s)", formula.Shl: "shifted_left(%s, %s)", formula.Shr: "shifted_right(%s, %s)",
	formula.Min: "min(%s, %s)", formula.Max: "max(%s, %s)", formula.Abs: "distance_to_zero(%s)",
}

// maskValue is not printCUDA, which computes shared parts ahead: an operand that a mask does not need may divide by zero.
func maskValue(n *formula.Node) string {
	var args []any
	for _, arg := range n.Args {
		args = append(args, maskValue(arg))
	}
	switch v := n.Var; {
	case n.Op == formula.Const:
		return fmt.Sprint(n.Int, "ll")
	case n.Op == formula.Lookup:
		return fmt.Sprintf("entry_of(in.tables[%d]%s)", v.Index, fmt.Sprintf(strings.Repeat(", %s", len(args)), args...))
	case v != nil && v.Kind == formula.Param:
		return fmt.Sprintf("in.params[%d]", v.Index)
	case v != nil && v.Kind == formula.Input:
		return string(rune('i' + v.Index))
	case v != nil && v.Name != "row":
		return "in." + v.Name
	case v != nil:
		return v.Name
	case maskFormats[n.Op] != "":
		return fmt.Sprintf(maskFormats[n.Op], args...)
	}
	return fmt.Sprintf("(%s %s %s)", args[0], n.Op, args[1])
}
