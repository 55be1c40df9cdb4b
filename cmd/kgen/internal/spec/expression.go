package spec

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"go/types"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

const maxExpressionLength = 4096

type valueType string

const (
	number    valueType = "an integer"
	condition valueType = "a condition"
)

var functions = []string{"min", "max"}

// signature returns the types that a binary operator takes and gives.
func signature(op token.Token) (operands, result valueType) {
	switch op {
	case token.LAND, token.LOR:
		return condition, condition
	case token.EQL, token.NEQ, token.LSS, token.LEQ, token.GTR, token.GEQ:
		return number, condition
	}
	return number, number
}

// checker confines one expression to the language of masks.
type checker struct {
	*reader
	node      *node
	variables []string
}

// expression parses and checks the value of a range's key; n is nil if absent.
func (r *reader) expression(n *node, key string, want valueType, params []string) ast.Expr {
	if n == nil || !r.expect(n, key, scalar) {
		return nil
	}
	c := checker{r, n, slices.Concat(rowVariables, params)}
	if len(n.text) > maxExpressionLength {
		r.errs.Add(n.pos, "an expression is at most %d characters long and nested %d deep", maxExpressionLength, maxDepth)
		return nil
	}
	// Go would drop the rest of Python's `row // 2` without a word.
	if i := max(strings.Index(n.text, "//"), strings.Index(n.text, "/*")); i >= 0 {
		r.errs.Add(c.offset(i), "an expression cannot hold a Go comment; integer division is /")
		return nil
	}
	expr, err := parser.ParseExpr(strings.ReplaceAll(n.text, "\n", " "))
	if syntax, ok := errors.AsType[scanner.ErrorList](err); ok {
		r.errs.Add(c.offset(syntax[0].Pos.Offset), "invalid expression %q: %s", n.text, syntax[0].Msg)
		return nil
	} else if err != nil {
		r.errs.Add(n.pos, "invalid expression %q: %v", n.text, err)
		return nil
	}
	c.check(expr, want, 0)
	return expr
}

// offset places a byte of the expression in the file. Where escapes or line
// breaks hide it, the start of the value has to do.
func (c checker) offset(i int) Pos {
	at, text := c.node.pos, c.node.text
	line := []rune(at.Source)
	for _, column := range []int{at.Column, at.Column + 1} { // without a quote, with one
		if column <= len(line) && strings.HasPrefix(string(line[column-1:]), text) {
			at.Column = column + utf8.RuneCountInString(text[:min(i, len(text))])
			break
		}
	}
	return at
}

func (c checker) at(expr ast.Expr) Pos { return c.offset(int(expr.Pos()) - 1) }

// check reports the first fault under expr, which depth operations enclose.
func (c checker) check(expr ast.Expr, want valueType, depth int) bool {
	fail := func(format string, args ...any) bool {
		c.errs.Add(c.at(expr), format, args...)
		return false
	}
	if depth > maxDepth {
		return fail("the expression is nested more than %d deep", maxDepth)
	}
	var operands []ast.Expr
	takes, gives := number, number
	switch e := expr.(type) {
	case *ast.Ident:
		if !slices.Contains(c.variables, e.Name) {
			c.unknown(c.at(e), "name", e.Name, c.variables)
			return false
		}
	case *ast.BasicLit:
		if value, err := strconv.ParseInt(e.Value, 10, 64); err != nil || strconv.FormatInt(value, 10) != e.Value {
			return fail("%s must be a decimal integer below 2^63, with no leading zero", e.Value)
		}
	case *ast.ParenExpr:
		operands, takes, gives = []ast.Expr{e.X}, want, want
	case *ast.UnaryExpr:
		if e.Op == token.NOT {
			takes, gives = condition, condition
		} else if e.Op != token.SUB {
			return fail("a mask has no unary %s, only - and !", e.Op)
		}
		operands = []ast.Expr{e.X}
	case *ast.BinaryExpr:
		operands = []ast.Expr{e.X, e.Y}
		takes, gives = signature(e.Op)
	case *ast.CallExpr:
		name := types.ExprString(e.Fun)
		if !slices.Contains(functions, name) {
			c.unknown(c.at(e), "function", name, functions)
			return false
		}
		if len(e.Args) == 0 || e.Ellipsis.IsValid() {
			return fail("%s takes one or more integers", name)
		}
		operands = e.Args
	default:
		return fail("a mask cannot use %q, only integers, names, operators, min and max", types.ExprString(e))
	}
	if gives != want {
		return fail("expected %s, but %q is %s", want, types.ExprString(expr), gives)
	}
	for _, operand := range operands {
		if !c.check(operand, takes, depth+1) {
			return false
		}
	}
	return true
}

// canonical prints a checked expression with each operation in parentheses and
// the parameters numbered.
func canonical(expr ast.Expr, params []string) string {
	switch e := ast.Unparen(expr).(type) {
	case *ast.UnaryExpr:
		return "(" + e.Op.String() + canonical(e.X, params) + ")"
	case *ast.BinaryExpr:
		return "(" + canonical(e.X, params) + e.Op.String() + canonical(e.Y, params) + ")"
	case *ast.CallExpr:
		args := make([]string, len(e.Args))
		for i, arg := range e.Args {
			args[i] = canonical(arg, params)
		}
		return types.ExprString(e.Fun) + "(" + strings.Join(args, ",") + ")"
	default:
		text := types.ExprString(e)
		if i := slices.Index(params, text); i >= 0 {
			return "$" + strconv.Itoa(i)
		}
		return text
	}
}
