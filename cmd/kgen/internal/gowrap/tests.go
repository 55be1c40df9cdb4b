package gowrap

import (
	"slices"

	"github.com/dave/jennifer/jen"
)

// testFile is in the external test package, because kerneltest imports the
// runtime, which imports the built-in package.
func (p Package) testFile() *jen.File {
	f := newFile(p.ImportPath+"_test", p.Name+"_test")
	f.Anon(p.ImportPath)
	if !p.Builtin() {
		f.ImportAlias(p.ImportPath, "generated") // its own name could be t or testing
	}
	t := jen.Id("t").Op("*").Qual("testing", "T")
	subtest := func(name, check string, subject jen.Code) jen.Code {
		return jen.Id("t").Dot("Run").Call(jen.Lit(name), jen.Func().Params(t).Block(jen.Qual(kerneltestPath, check).Call(jen.Id("t"), subject)))
	}
	test := func(name string, body ...jen.Code) {
		if len(body) > 0 {
			f.Line().Func().Id(name).Params(t).Block(body...)
		}
	}

	var dtypes, masks, formulas []jen.Code
	for _, d := range p.dtypes() {
		dtypes = append(dtypes, subtest(d.Name, "CheckDtype", jen.Qual(p.ImportPath, d.Go).Values().Dot("Dtype").Call()))
	}
	for _, m := range p.masks() {
		zeros := slices.Repeat([]jen.Code{jen.Lit(0)}, len(m.Params))
		for _, table := range m.Tables {
			zeros = append(zeros, jen.Id(nested(table, "int")).Values())
		}
		masks = append(masks, subtest(m.Name, "CheckMask", jen.Qual(p.ImportPath, m.Go).Call(zeros...).Dot("Mask")))
	}
	for _, s := range p.formulas() {
		formulas = append(formulas, subtest(s.Name, "CheckFormula", hashLiteral(s.ID())))
	}
	test("TestDtypes", dtypes...)
	test("TestMasks", masks...)
	test("TestFormulas", formulas...)
	if len(p.Plan.Variants) > 0 {
		test("TestKernels", jen.Qual(kerneltestPath, "Check").Call(jen.Id("t"), jen.Lit(p.prefix())))
		f.Line().Func().Id("BenchmarkKernels").Params(jen.Id("b").Op("*").Qual("testing", "B")).Block(
			jen.Qual(kerneltestPath, "Benchmark").Call(jen.Id("b"), jen.Lit(p.prefix())))
	}
	return f
}
