package formula

import (
	"cmp"
	"go/ast"
	"go/token"
)

// result returns the type that an operation gives, or 0 if it is that of the numbers that it takes.
func (o Op) result() Type {
	switch {
	case o.compares() || o == And || o == Or || o == Not:
		return Bool
	case o == Rem:
		return Int
	case o >= ToFloat:
		return Float
	}
	return 0
}

// number returns the type in which expressions are compared.
func (b builder) number(exprs ...ast.Expr) Type {
	if b.dialect == Kernels && b.infer(exprs...) == Float {
		return Float
	}
	return Int
}

// infer returns the type of the first expression that has one by itself. Whole literals have none.
// It finds no faults: build does.
func (b builder) infer(exprs ...ast.Expr) (typ Type) {
	for _, expr := range exprs {
		table, _ := indexed(ast.Unparen(expr))
		switch e := table.(type) {
		case *ast.BasicLit:
			typ = map[token.Token]Type{token.FLOAT: Float}[e.Kind]
		case *ast.Ident:
			if v := b.Var(e.Name); v != nil {
				typ = v.Type
			} else if l := b.let(e.Name); l != nil {
				if !l.typed {
					l.typed = true
					l.typ = b.infer(l.expr)
				}
				typ = l.typ
			}
		case *ast.UnaryExpr:
			typ = cmp.Or(map[token.Token]Type{token.NOT: Bool}[e.Op], b.infer(e.X))
		case *ast.BinaryExpr:
			typ = cmp.Or(operator(e.Op).result(), b.infer(e.X, e.Y))
		case *ast.CallExpr:
			if op := function(e); op == Where && len(e.Args) > 0 {
				typ = b.infer(e.Args[1:]...)
			} else {
				typ = cmp.Or(op.result(), b.infer(e.Args...))
			}
		}
		if typ != 0 {
			break
		}
	}
	return typ
}
