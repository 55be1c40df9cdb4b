package formula

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"go/types"
	"slices"
	"strconv"
	"strings"
)

const (
	maxLength    = 4096 // characters of one expression
	maxMaskDepth = 32
	maxRank      = 3
)

var tokens = map[Op]token.Token{
	Add: token.ADD, Sub: token.SUB, Mul: token.MUL, Div: token.QUO, Rem: token.REM, And: token.LAND, Or: token.LOR,
	Eq: token.EQL, Ne: token.NEQ, Lt: token.LSS, Le: token.LEQ, Gt: token.GTR, Ge: token.GEQ,
	Shl: token.SHL, Shr: token.SHR, BitAnd: token.AND, BitOr: token.OR, BitXor: token.XOR, BitClear: token.AND_NOT,
}

// functions returns the names of the scope's functions.
func (s *Scope) functions() []string {
	if s.dialect == Masks {
		return spellings[Min:ToFloat]
	}
	return spellings[Min:]
}

// A Fault is what is wrong with an expression.
type Fault struct {
	Let     string // the let whose text holds the fault, or "" for the text that was parsed
	Offset  int    // in bytes
	Message string
	// If Valid is set, Unknown is a word that is not among them, and Message says what kind of word.
	Unknown string
	Valid   []string
}

// A let is a named part. One of literals alone takes a type at each use.
type let struct {
	name   string
	expr   ast.Expr
	typ    Type
	typed  bool
	open   bool // it is being built, so that a use of it closes a circle
	values map[Type]*Node
}

// Let names an expression, which may use lets that are yet to come. Parsing its name checks it.
func (s *Scope) Let(name, text string) *Fault {
	expr, fault := syntax(text)
	if fault != nil {
		fault.Let = name
		return fault
	}
	s.lets = append(s.lets, &let{name: name, expr: expr, values: map[Type]*Node{}})
	return nil
}

// Parse returns the tree of an expression, or its first fault. A want of 0 admits any type.
func (s *Scope) Parse(text string, want Type) (root *Node, fault *Fault) {
	expr, fault := syntax(text)
	if fault != nil {
		return nil, fault
	}
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case *Fault:
			fault = cause
		default:
			panic(cause)
		}
	}()
	p := builder{Scope: s}
	if want == 0 {
		want = cmp.Or(p.infer(expr), Float)
	}
	return p.build(expr, want), nil
}

var fromPython = map[string]string{"and": "write && for and", "or": "write || for or", "if": "write where(condition, a, b) for a if condition else b"}

func syntax(text string) (ast.Expr, *Fault) {
	if len(text) > maxLength {
		return nil, &Fault{Message: fmt.Sprintf("an expression is at most %d characters long", maxLength)}
	}
	// Go would drop the rest of Python's `row // 2` without a word.
	if i := max(strings.Index(text, "//"), strings.Index(text, "/*")); i >= 0 {
		return nil, &Fault{Offset: i, Message: "an expression cannot hold a Go comment; integer division is /"}
	}
	expr, err := parser.ParseExpr(strings.ReplaceAll(text, "\n", " "))
	if faults, ok := errors.AsType[scanner.ErrorList](err); ok {
		at := faults[0].Pos.Offset
		word, _, _ := strings.Cut(text[min(at, len(text)):], " ")
		return nil, &Fault{Offset: at, Message: fmt.Sprintf("invalid expression %q: %s", text, cmp.Or(fromPython[word], faults[0].Msg))}
	} else if err != nil {
		return nil, &Fault{Message: fmt.Sprintf("invalid expression %q: %v", text, err)}
	}
	return expr, nil
}

// A builder turns syntax into nodes. It panics with the first *Fault, which Parse recovers.
type builder struct {
	*Scope
	within []string // the lets that led here
	depth  int
}

func (b builder) fault(at ast.Expr, message string) *Fault {
	fault := &Fault{Offset: int(at.Pos()) - 1, Message: message}
	if len(b.within) > 0 {
		fault.Let = b.within[len(b.within)-1]
	}
	return fault
}

func (b builder) require(ok bool, at ast.Expr, format string, args ...any) {
	if !ok {
		panic(b.fault(at, fmt.Sprintf(format, args...)))
	}
}

func (b builder) known(what string, at ast.Expr, valid []string) {
	if name := types.ExprString(at); !slices.Contains(valid, name) {
		fault := b.fault(at, what)
		fault.Unknown, fault.Valid = name, valid
		panic(fault)
	}
}

// gives checks the type of an expression, where 0 stands for either kind of number.
func (b builder) gives(expr ast.Expr, got, want Type) {
	if got == want || got == 0 && want != Bool {
		return
	}
	advice := ""
	if got = cmp.Or(got, b.infer(expr), Int); got == Int && want == Float {
		advice = "; float(…) converts it"
	} else if got == Bool {
		advice = "; where(…, 1, 0) converts it"
	}
	b.require(false, expr, "expected %s, but %q is %s%s", want, types.ExprString(expr), got, advice)
}

func (b builder) build(expr ast.Expr, want Type) *Node {
	b.require(b.dialect != Masks || b.depth <= maxMaskDepth, expr, "the expression is nested more than %d deep", maxMaskDepth)
	b.depth++
	switch e := expr.(type) {
	case *ast.ParenExpr:
		return b.build(e.X, want)
	case *ast.BasicLit:
		return b.literal(e, want)
	case *ast.Ident:
		return b.name(e, want)
	case *ast.IndexExpr:
		return b.lookup(e, want)
	case *ast.UnaryExpr:
		b.require(e.Op == token.SUB || e.Op == token.NOT, e, "%s has no unary %s, only - and !", b.subject(), e.Op)
		if e.Op == token.NOT {
			b.gives(e, Bool, want)
			return b.Apply(Not, b.build(e.X, Bool))
		}
		b.gives(e, 0, want)
		return b.Apply(Neg, b.build(e.X, want))
	case *ast.BinaryExpr:
		return b.binary(e, want)
	case *ast.CallExpr:
		return b.call(e, want)
	case *ast.StarExpr:
		b.require(false, e, "there is no operator **; write a power as a product")
	case *ast.IndexListExpr:
		b.require(false, e, "a table takes each index in brackets of its own, as in t[i][j]")
	}
	panic(b.fault(expr, fmt.Sprintf("%s cannot use %q, only numbers, names, tables, operators and functions", b.subject(), types.ExprString(expr))))
}

func (b builder) subject() string {
	return [...]string{Masks: "a mask", Kernels: "a formula"}[b.dialect]
}

func (b builder) literal(e *ast.BasicLit, want Type) *Node {
	if b.dialect == Kernels && (e.Kind == token.FLOAT || want == Float) {
		value, err := strconv.ParseFloat(e.Value, 64)
		b.require(err == nil && (e.Kind == token.FLOAT || e.Value == "0" || e.Value[0] != '0'), e, "%s must be a decimal number that f64 holds, with no leading zero", e.Value)
		b.gives(e, Float, want)
		return b.Float(value)
	}
	bits := [...]int{Masks: 64, Kernels: 32}[b.dialect]
	value, err := strconv.ParseInt(e.Value, 10, bits)
	b.require(err == nil && strconv.FormatInt(value, 10) == e.Value, e, "%s must be a decimal integer below 2^%d, with no leading zero", e.Value, bits-1)
	b.gives(e, Int, want)
	return b.Int(value)
}

func (s *Scope) let(name string) *let {
	if i := slices.IndexFunc(s.lets, func(l *let) bool { return l.name == name }); i >= 0 {
		return s.lets[i]
	}
	return nil
}

func (b builder) name(e *ast.Ident, want Type) *Node {
	if v := b.Var(e.Name); v != nil {
		b.require(v.Kind != Table, e, "%s is a table, and needs an index, as in %[1]s[i]", e.Name)
		b.gives(e, v.Type, want)
		return b.Read(v)
	}
	b.known("name", e, b.Names())
	l := b.let(e.Name)
	if l.open {
		circle := append(b.within[slices.Index(b.within, l.name):], l.name)
		b.require(false, e, "the lets form a circle: %s", strings.Join(circle, " uses "))
	}
	typ := cmp.Or(b.infer(e), want)
	if l.values[typ] == nil {
		l.open = true
		defer func() { l.open = false }()
		l.values[typ] = builder{Scope: b.Scope, within: append(slices.Clip(b.within), l.name)}.build(l.expr, typ)
	}
	b.gives(e, typ, want)
	return l.values[typ]
}

// indexed splits t[i][j] into t and its indices.
func indexed(expr ast.Expr) (table ast.Expr, indices []ast.Expr) {
	if e, ok := expr.(*ast.IndexExpr); ok {
		table, indices = indexed(e.X)
		return table, append(indices, e.Index)
	}
	return expr, nil
}

func (b builder) lookup(e *ast.IndexExpr, want Type) *Node {
	table, indices := indexed(e)
	name := types.ExprString(table)
	if _, isName := table.(*ast.Ident); isName {
		b.known("name", table, b.Names())
	}
	v := b.Var(name)
	b.require(v != nil && v.Kind == Table, e, "%s is no table, and takes no index", name)
	b.require(len(indices) <= maxRank, e, "a table has at most %d axes", maxRank)
	v.Rank = cmp.Or(v.Rank, len(indices))
	b.require(v.Rank == len(indices), e, "the table %s has %d indices here, and %d elsewhere", name, len(indices), v.Rank)
	b.gives(e, v.Type, want)
	return b.Read(v, b.each(indices, Int)...)
}

func (b builder) each(exprs []ast.Expr, want Type) (nodes []*Node) {
	for _, expr := range exprs {
		nodes = append(nodes, b.build(expr, want))
	}
	return nodes
}

func operator(t token.Token) Op { return Add + Op(slices.Index(spellings[Add:], t.String())) }

func (b builder) binary(e *ast.BinaryExpr, want Type) *Node {
	op, takes := operator(e.Op), want
	b.require(op < Shl || b.dialect == Masks, e, "a formula has no operator %s", op)
	b.gives(e, op.result(), want)
	if op.compares() {
		takes = b.number(e.X, e.Y)
	}
	x, y := b.build(e.X, takes), b.build(e.Y, takes)
	if b.dialect == Kernels && takes == Int && (op == Div || op == Rem) {
		b.require(y.Deps == 0, e.Y, "the divisor of an integer must be made of parameters and literals")
		b.require(!y.is(0), e.Y, "the divisor is 0")
	}
	return b.Apply(op, x, y)
}

func function(e *ast.CallExpr) Op {
	return Op(max(0, slices.Index(spellings[:], types.ExprString(e.Fun))))
}

func (b builder) call(e *ast.CallExpr, want Type) *Node {
	b.known("function", e.Fun, b.functions())
	op := function(e)
	b.require(!e.Ellipsis.IsValid(), e, "%s takes no ...", op)
	b.gives(e, op.result(), want)
	switch op {
	case Min, Max:
		b.require(len(e.Args) > 0, e, "%s takes one or more %s", op, [...]string{Masks: "integers", Kernels: "numbers"}[b.dialect])
		args := b.each(e.Args, want)
		for _, arg := range args[1:] {
			args[0] = b.Apply(op, args[0], arg)
		}
		return args[0]
	case Where:
		b.require(len(e.Args) == 3, e, "where takes a condition and two values")
		return b.Apply(op, b.build(e.Args[0], Bool), b.build(e.Args[1], want), b.build(e.Args[2], want))
	case ToFloat:
		want = Int
	}
	b.require(len(e.Args) == 1, e, "%s takes one argument", op)
	return b.Apply(op, b.build(e.Args[0], want))
}
