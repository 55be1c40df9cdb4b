// Package gowrap emits the Go side of a plan: declarations of the kernels, their
// registration, the dtypes' types, the masks' constructors, and tests of them all.
package gowrap

import (
	"bytes"
	"fmt"

	"github.com/dave/jennifer/jen"

	"github.com/kgen/kgen/cmd/kgen/internal/plan"
	"github.com/kgen/kgen/cmd/kgen/internal/spec"
)

const (
	builtinPath    = spec.Module + "/generated"
	runtimePath    = spec.Module + "/runtime"
	abiPath        = runtimePath + "/abi"
	kerneltestPath = runtimePath + "/kerneltest"

	builtinPrefix = "kgen."
)

// AssemblyConstraint returns the build constraint of an architecture's assembly and of all that names it.
func AssemblyConstraint(arch string) string { return "//go:build " + arch + " && !purego && !noasm" }

// Package is the Go package that a plan becomes.
type Package struct {
	Name, ImportPath string
	Header           string // the first line of every file
	Plan             *plan.Plan
}

// Builtin reports whether p is the package that the runtime itself imports.
func (p Package) Builtin() bool { return p.ImportPath == builtinPath }

// prefix starts the registered name of each of p's variants.
func (p Package) prefix() string {
	if p.Builtin() {
		return builtinPrefix
	}
	return p.ImportPath + "."
}

// Files returns p's Go files by name.
//
// The names are the same for every plan. go generate lists a package's files before
// it runs any command, and fails if one of them is gone when its turn comes.
func (p Package) Files() (map[string][]byte, error) {
	if !p.Builtin() && p.prefix() == builtinPrefix {
		return nil, fmt.Errorf("a package with the import path %s would give its variants the names of the built-in ones; choose another folder", p.ImportPath)
	}
	files := map[string]*jen.File{
		"package.go":       p.packageFile(),
		"dtypes.go":        p.dtypesFile(),
		"masks.go":         p.masksFile(),
		"scores.go":        p.formulasFile(p.Plan.Spec.Scores),
		"messages.go":      p.formulasFile(p.Plan.Spec.Messages),
		"package_test.go":  p.testFile(),
		"cuda/variants.go": p.cudaFile(),
	}
	for _, arch := range plan.Architectures() {
		files["variants_"+arch+".go"] = p.variantsFile(arch)
	}
	return p.render(files)
}

func (p Package) render(files map[string]*jen.File) (map[string][]byte, error) {
	rendered := map[string][]byte{}
	for name, file := range files {
		text := bytes.NewBufferString(p.Header + "\n\n")
		if err := file.Render(text); err != nil {
			return nil, fmt.Errorf("generating %s: %w", name, err)
		}
		rendered[name] = text.Bytes()
	}
	return rendered, nil
}

func newFile(importPath, name string) *jen.File {
	f := jen.NewFilePathName(importPath, name)
	f.ImportNames(map[string]string{abiPath: "abi", builtinPath: "generated", kerneltestPath: "kerneltest", runtimePath: "runtime"})
	return f
}

func (p Package) packageFile() *jen.File {
	f := newFile(p.ImportPath, p.Name)
	f.PackageComment(fmt.Sprintf("Package %s holds the kernels, dtypes and masks that kgen made from specs.", p.Name))
	if p.Builtin() {
		f.PackageComment("Package runtime imports it and forwards its names, so a program does not have to.")
	} else {
		f.PackageComment("Importing it is enough for kgen's runtime to select its kernels.")
	}
	f.Comment("This fails to compile with a runtime that calls its kernels another way.")
	f.Const().Id("_").Op("=").Add(fromABI("Version1"))
	return f
}

// These return what p itself defines.
func (p Package) dtypes() []*spec.Dtype { return spec.Own(p.Plan.Spec.Dtypes) }
func (p Package) masks() []*spec.Mask   { return spec.Own(p.Plan.Spec.Masks) }
func (p Package) formulas() []*spec.Formula {
	return append(spec.Own(p.Plan.Spec.Scores), spec.Own(p.Plan.Spec.Messages)...)
}

// Exports returns the exported names that p declares, and where the specs define each.
func (p Package) Exports() map[string]spec.Pos {
	names := map[string]spec.Pos{}
	for _, d := range p.dtypes() {
		if names[d.Go] = d.Pos; d.Quantized == nil {
			names[constructor(d)] = d.Pos
		}
	}
	for _, m := range p.masks() {
		names[m.Go] = m.Pos
	}
	for _, m := range p.formulas() {
		names[m.Go] = m.Pos
	}
	return names
}
