package gowrap

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/kgen/kgen/cmd/kgen/internal/plan"
	"github.com/kgen/kgen/cmd/kgen/internal/spec"
	"github.com/kgen/kgen/runtime/abi"
)

const variantTable = "kgenVariants"

func (p Package) variantsFile(arch string) *jen.File {
	f := newFile(p.ImportPath, p.Name)
	f.HeaderComment(AssemblyConstraint(arch))
	variants := slices.DeleteFunc(slices.Clone(p.Plan.Variants), func(v *plan.Variant) bool { return v.Arch() != arch })
	if len(variants) == 0 {
		return f
	}
	p.declareTable(f, variants, func(v *plan.Variant) jen.Code { return jen.Id(v.Name()) })
	for _, v := range variants {
		document(f, v.Name()+" computes "+v.Formula()+".")
		if v.General == nil {
			f.Comment("//").Line().Comment("//go:noescape")
		}
		function := f.Func().Id(v.Name()).Params(jen.Id("args").Op("*").Add(fromABI(v.Args().Name())))
		if v.General != nil {
			function.Block(callGeneral(v)...)
		}
	}
	return f
}

// callGeneral clears the arguments that v's form does not have, as they may hold anything.
func callGeneral(v *plan.Variant) []jen.Code {
	own := func(name string) *jen.Statement { return jen.Id("own").Dot(name) }
	body := []jen.Code{jen.Id("own").Op(":=").Op("*").Id("args")}
	for form := range strings.FieldsSeq((v.General.Form &^ v.Form).String()) {
		if form == abi.Stats.String() {
			body = append(body, jen.List(own("Top"), own("Phase")).Op("=").List(jen.Nil(), fromABI("Whole")))
		} else {
			body = append(body, own(capitalize(form)).Dot("Data").Op("=").Nil())
		}
	}
	return append(body, jen.Id(v.General.Name()).Call(jen.Op("&").Id("own")))
}

// declareTable emits the variants, each with its kernel, and their registration.
func (p Package) declareTable(f *jen.File, variants []*plan.Variant, kernel func(*plan.Variant) jen.Code) {
	f.Func().Id("init").Params().Block(fromABI("Register").Call(jen.Id(variantTable).Op("...")))

	dtypes := map[string]*spec.Dtype{}
	var rows []jen.Code
	for _, v := range variants {
		dtypes[layoutVariable(v.In)], dtypes[layoutVariable(v.Out)] = v.In, v.Out
		rows = append(rows, p.tableRow(v, kernel(v)))
	}
	document(f, "The compiler can copy a variable of this package into the table below, but not",
		"one of another, such as abi.F32. So the table is data, and costs nothing at start-up.")
	f.Var().DefsFunc(func(g *jen.Group) {
		for _, name := range slices.Sorted(maps.Keys(dtypes)) {
			g.Id(name).Op("=").Add(layout(dtypes[name]))
		}
	})
	f.Line().Var().Id(variantTable).Op("=").Index().Add(fromABI("Variant")).Custom(valueLines, rows...)
}

// layoutVariable is unique, as the names of two dtypes differ in more than case.
func layoutVariable(d *spec.Dtype) string { return "kgenLayout" + strings.ToUpper(d.Name) }

func (p Package) tableRow(v *plan.Variant, kernel jen.Code) jen.Code {
	fields := []jen.Code{field("Name", jen.Lit(p.prefix()+v.Name())), field("Key", key(v))}
	if v.Dim != 0 {
		fields = append(fields, field("Dim", jen.Lit(v.Dim)))
	}
	switch {
	case p.Builtin():
	case v.Incidental: // it must not shadow a built-in kernel, which a later release may improve
		fields = append(fields, field("Priority", jen.Lit(-1)))
	default:
		fields = append(fields, field("Priority", jen.Lit(1)))
	}
	if v.Geometry != (abi.Geometry{}) {
		fields = append(fields, field("Geometry", fromABI("Geometry").Values(nonzeroFields(v.Geometry)...)))
	}
	return jen.Values(append(fields, field("Kernel", kernel))...)
}

func key(v *plan.Variant) jen.Code {
	fields := []jen.Code{
		field("Op", fromABI("Op"+opName(v))),
		field("Target", fromABI(strings.ToUpper(v.Target.String()))),
	}
	if v.Form != 0 {
		var forms []jen.Code
		for form := range strings.FieldsSeq(v.Form.String()) {
			forms = append(forms, fromABI(capitalize(form)))
		}
		fields = append(fields, field("Form", jen.Union(forms...)))
	}
	if name, value := v.By(); name != "" {
		fields = append(fields, field(name, fromABI(capitalize(value))))
	}
	if v.Key.Formula != 0 {
		fields = append(fields, field("Formula", hashLiteral(v.Key.Formula)))
	}
	return fromABI("Key").Values(append(fields, field("In", jen.Id(layoutVariable(v.In))), field("Out", jen.Id(layoutVariable(v.Out))))...)
}

// opName spells an op as its constant does.
func opName(v *plan.Variant) (name string) {
	for word := range strings.SplitSeq(v.Op.String(), "-") {
		name += cmp.Or(acronyms[word], capitalize(word))
	}
	return name
}

var acronyms = map[string]string{"spmm": "SpMM", "sddmm": "SDDMM", "gat": "GAT", "mma": "MMA"}
