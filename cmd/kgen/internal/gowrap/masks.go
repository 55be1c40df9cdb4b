package gowrap

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/kgen/kgen/cmd/kgen/internal/formula"
	"github.com/kgen/kgen/cmd/kgen/internal/spec"
)

func (p Package) masksFile() *jen.File {
	f := newFile(p.ImportPath, p.Name)
	var masks []jen.Code
	for _, m := range p.masks() {
		declareMask(f, m)
		masks = append(masks, jen.Op("&").Id(maskVariable(m)))
	}
	registerAll(f, "RegisterMasks", masks)
	return f
}

func maskVariable(m *spec.Mask) string { return "kgenMask" + m.Go }

func declareMask(f *jen.File, m *spec.Mask) {
	rule := []jen.Code{field("Mask", jen.Op("&").Id(maskVariable(m)))}
	mask := []jen.Code{field("Name", jen.Lit(m.Name))}
	params, tables := arguments(m)
	if len(params) > 0 {
		var names, values []jen.Code
		for i, argument := range params {
			names, values = append(names, jen.Lit(m.Params[i])), append(values, jen.Int64().Call(argument))
		}
		rule = append(rule, field("Params", jen.Index().Int64().Values(values...)))
		mask = append(mask, field("Params", jen.Index().String().Values(names...)))
	}
	if len(tables) > 0 {
		var described []jen.Code
		for _, table := range m.Tables {
			described = append(described, jen.Values(field("Name", jen.Lit(table.Name)), field("Rank", jen.Lit(table.Rank)), field("Int", jen.True())))
		}
		rule = append(rule, field("Tables", jen.Index().Any().Values(tables...)))
		mask = append(mask, field("Tables", jen.Index().Add(fromABI("Array")).Values(described...)))
	}
	maskConstructor(f, m).Add(fromABI("Rule")).Block(jen.Return(fromABI("Rule").Values(rule...)))

	mask = append(mask, field("Expression", jen.Lit(m.Expression())), field("ID", hashLiteral(m.ID())), field("Row", rowFunction(m)))
	f.Line().Var().Id(maskVariable(m)).Op("=").Add(fromABI("Mask")).Custom(valueLines, mask...)
}

// maskConstructor emits the comment, name and parameters of the function that returns m's rule.
func maskConstructor(f *jen.File, m *spec.Mask) *jen.Statement {
	doc := []string{fmt.Sprintf("%s returns the mask %s. Each row keeps these columns, ends included:", m.Go, m.Name), "//"}
	for _, keep := range m.Keep {
		line := fmt.Sprintf("//\tfrom %s to %s", keep.From, keep.To)
		if keep.Step != nil {
			line += " in steps of " + keep.Step.String()
		}
		for _, loop := range keep.Each {
			line += fmt.Sprintf(", for each %s from %s to %s", loop.Var.Name, loop.From, loop.To)
		}
		if keep.When != nil {
			line += ", when " + keep.When.String()
		}
		doc = append(doc, line)
	}
	if len(m.Tables) > 0 {
		doc = append(doc, "//", "An index is clamped to its table, which NewMask copies.")
	}
	document(f, doc...)
	function := f.Func().Id(m.Go)
	var declared []jen.Code
	params, tables := arguments(m)
	if len(params) > 0 {
		declared = append(declared, jen.List(params...).Int())
	}
	if len(tables) > 0 {
		function.Types(jen.Id("I ~int32 | ~int64 | ~int"))
	}
	for i, table := range tables {
		declared = append(declared, jen.Add(table).Id(nested(m.Tables[i], "I")))
	}
	return function.Params(declared...)
}

// nested returns the Go type of a table.
func nested(table *formula.Var, element string) string {
	return strings.Repeat("[]", table.Rank) + element
}

// arguments returns the constructor's names for m's parameters and tables: those of the
// spec, unless one would hide something that a constructor uses.
func arguments(m *spec.Mask) (params, tables []jen.Code) {
	argument := func(name string) jen.Code {
		if slices.Contains([]string{"abi", "generated", maskVariable(m)}, name) || name == "I" && len(m.Tables) > 0 {
			name = "_" + name // no name in a spec starts that way
		}
		return jen.Id(name)
	}
	for _, name := range m.Params {
		params = append(params, argument(name))
	}
	for _, table := range m.Tables {
		tables = append(tables, argument(table.Name))
	}
	return params, tables
}
