package gowrap

import (
	"go/types"
	"slices"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/kgen/kgen/cmd/kgen/internal/formula"
	"github.com/kgen/kgen/cmd/kgen/internal/spec"
	"github.com/kgen/kgen/runtime/abi"
)

// How Go, and a doc comment, spell the types and the places of a formula's variables.
var (
	goTypes        = [...]string{formula.Int: "int32", formula.Float: "float64"}
	paramsFields   = [...]string{formula.Int: "Int", formula.Float: "Float"}
	placeConstants = [...]string{abi.InRow: "InRow", abi.InCol: "InCol", abi.InEdge: "InEdge", abi.Shared: "Shared"}
	placePhrases   = [...]string{abi.InRow: "in row", abi.InCol: "in col", abi.InEdge: "in edge", abi.Shared: "shared"}
)

// formulasFile is empty in the built-in package, which the runtime imports: its formulas stand in the runtime's own file.
func (p Package) formulasFile(all []*spec.Formula) *jen.File {
	f := newFile(p.ImportPath, p.Name)
	if !p.Builtin() {
		declareFormulas(f, all)
	}
	return f
}

// ownScoresFile has the plain Go of the scores that the runtime's options are made of.
func ownScoresFile() *jen.File {
	f := newFile(runtimePath+"/internal/portable", "portable")
	for _, s := range []*spec.Formula{spec.ALiBi, spec.LeakyReLU} {
		document(f, append([]string{s.Go + " is the score", "//"}, sourceLines(s)...)...)
		declareFormula(f, s, s.Go)
	}
	return f
}

// family returns the type that package abi has for a formula.
func family(s *spec.Formula) string {
	if s.IsMessage() {
		return "Message"
	}
	return "Score"
}

// declareFormulas emits scores, or messages.
func declareFormulas(f *jen.File, all []*spec.Formula) {
	var variables []jen.Code
	for _, s := range spec.Own(all) {
		variable := "kgen" + family(s) + s.Go
		formulaConstructor(f, s, variable)
		f.Line()
		declareFormula(f, s, variable)
		variables = append(variables, jen.Op("&").Id(variable))
	}
	if variables != nil {
		registerAll(f, "Register"+family(all[0])+"s", variables)
	}
}

func formulaConstructor(f *jen.File, s *spec.Formula, variable string) {
	var types, arrays []jen.Code
	var places []string
	declared, params := parameters(s)
	arguments := []jen.Code{jen.Op("&").Id(variable), params}
	for i, v := range s.Arrays {
		element, constraint := "T", jen.Qual(runtimePath, "Float")
		if v.Type == formula.Int {
			element, constraint = "I", jen.Id("int32 | int64")
		}
		if !slices.ContainsFunc(s.Arrays[:i], func(earlier *formula.Var) bool { return earlier.Type == v.Type }) {
			types = append(types, jen.Id(element).Add(constraint))
		}
		array := argument(v)
		if i+1 == len(s.Arrays) || s.Arrays[i+1].Type != v.Type {
			array.Qual(runtimePath, "Tensor").Index(jen.Id(element))
		}
		arrays, arguments = append(arrays, array), append(arguments, argument(v))
		places = append(places, v.Name+" "+placePhrases[spec.Place(v)])
	}
	what, result := "option that gives attention the score "+s.Name, jen.Qual(runtimePath, "Option")
	if s.IsMessage() {
		what, result = "message "+s.Name+", with "+strings.Join(places, ", "), jen.Qual(runtimePath, "Message").Index(jen.Id("T"))
	}
	document(f, append([]string{s.Go + " returns the " + what + ":", "//"}, sourceLines(s)...)...)
	f.Func().Id(s.Go).Types(types...).Params(append(arrays, declared...)...).Add(result).Block(jen.Return(jen.Qual(runtimePath, "New"+family(s)).Call(arguments...)))
}

// declareFormula emits an abi.Score or an abi.Message, and its plain Go.
func declareFormula(f *jen.File, s *spec.Formula, variable string) {
	fields, gradient, plainGo := []jen.Code{field("Formula", describe(s))}, "Gradients", messageFuncs
	if !s.IsMessage() {
		gradient, plainGo = "Gradient", scoreFuncs
		fields = append(fields, field("Positional", jen.Lit(s.Positional())), field("Additive", jen.Lit(s.Backward.Additive())))
	}
	var lookups []jen.Code
	for _, lookup := range s.Backward.Lookups {
		lookups = append(lookups, jen.Lit(lookup.Var.Index))
	}
	if lookups != nil {
		fields = append(fields, field("Lookups", jen.Index().Int().Values(lookups...)))
	}
	names := [...]string{"kgenValue" + s.Go, "kgen" + gradient + s.Go}
	for _, bits := range []string{"32", "64"} {
		typ := jen.Index(jen.Id("float" + bits))
		fields = append(fields, field("F"+bits, fromABI(family(s)+"Funcs").Add(typ).Values(field("Value", jen.Id(names[0]).Add(typ)), field(gradient, jen.Id(names[1]).Add(typ)))))
	}
	f.Var().Id(variable).Op("=").Add(fromABI(family(s))).Custom(valueLines, fields...)
	for i, function := range plainGo(s) {
		f.Line().Func().Id(names[i]).Types(jen.Id("C float32 | float64")).Add(function)
	}
}

// describe returns the abi.Formula of f.
func describe(f *spec.Formula) jen.Code {
	fields := []jen.Code{field("Name", jen.Lit(f.Name)), field("Expression", jen.Lit(f.Expression())), field("ID", hashLiteral(f.ID()))}
	for i, vars := range [][]*formula.Var{f.Arrays, f.Params} {
		var items []jen.Code
		for _, v := range vars {
			item := []jen.Code{field("Name", jen.Lit(v.Name))}
			switch v.Kind {
			case formula.Input:
				item = append(item, field("Place", fromABI(placeConstants[spec.Place(v)])))
			case formula.Table:
				item = append(item, field("Rank", jen.Lit(v.Rank)))
			}
			if v.Type == formula.Int {
				item = append(item, field("Int", jen.True()))
			}
			items = append(items, jen.Values(item...))
		}
		if what := []string{"Array", "Param"}[i]; items != nil {
			fields = append(fields, field(what+"s", jen.Index().Add(fromABI(what)).Values(items...)))
		}
	}
	fields = append(fields, field("Steps", jen.Lit(f.Steps())))
	if divisors := formula.Divisors(f.Value); divisors != nil {
		fields = append(fields, field("DividesByZero", dividesByZero(divisors)))
	}
	return fromABI("Formula").Custom(valueLines, fields...)
}

// argument returns a constructor's name for a variable: that of the spec, unless it would hide a name that Go or the constructor uses.
func argument(v *formula.Var) *jen.Statement {
	if types.Universe.Lookup(v.Name) != nil || strings.HasPrefix(v.Name, "kgen") || strings.ToLower(v.Name[:1]) != v.Name[:1] ||
		slices.Contains([]string{"abi", "generated", "runtime"}, v.Name) {
		return jen.Id("_" + v.Name) // no name in a spec starts that way
	}
	return jen.Id(v.Name)
}

// parameters returns the parameters of f as a constructor declares them, and the abi.Params that holds them.
func parameters(f *spec.Formula) (declared []jen.Code, values jen.Code) {
	var fields []jen.Code
	for _, v := range f.Params {
		declared = append(declared, argument(v).Id(goTypes[v.Type]))
	}
	for _, typ := range []formula.Type{formula.Float, formula.Int} {
		var items []jen.Code
		for _, v := range f.Params {
			if v.Type == typ {
				items = append(items, jen.Lit(v.Index).Op(":").Add(argument(v)))
			}
		}
		if items != nil {
			fields = append(fields, field(paramsFields[typ], jen.Index(fromABI("MaxVariables")).Id(goTypes[typ]).Values(items...)))
		}
	}
	return declared, fromABI("Params").Values(fields...)
}

// sourceLines returns the spec's text of f as lines of a doc comment.
func sourceLines(f *spec.Formula) (lines []string) {
	for _, line := range f.Text {
		lines = append(lines, "//\t"+line)
	}
	return lines
}
