package generate

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kgen/kgen/cmd/kgen/internal/spec"
)

// findClashes reports the names that package pkg in dir already declares, in
// files other than the replaced ones. What it cannot read or parse is left for
// the compiler to report.
func findClashes(faults *spec.Errors, names map[string]spec.Pos, dir, pkg string, replaced []string) {
	entries, _ := os.ReadDir(dir)
	positions := token.NewFileSet()
	for _, entry := range entries {
		name := entry.Name()
		if filepath.Ext(name) != ".go" || strings.ContainsAny(name[:1], "._") || slices.Contains(replaced, name) {
			continue
		}
		file, _ := parser.ParseFile(positions, filepath.Join(dir, name), nil, parser.SkipObjectResolution)
		if file == nil || file.Name.Name != pkg {
			continue
		}
		for _, declared := range declaredNames(file) {
			if at, clash := names[declared.Name]; clash {
				faults.Add(at, "the Go name %s clashes with the one that package %s declares at %s; choose another with the key go",
					declared.Name, pkg, positions.Position(declared.Pos()))
			}
		}
	}
}

// declaredNames returns what a file adds to its package's scope.
func declaredNames(file *ast.File) (names []*ast.Ident) {
	ast.Inspect(file, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.File, *ast.GenDecl:
			return true
		case *ast.FuncDecl:
			if n.Recv == nil {
				names = append(names, n.Name)
			}
		case *ast.TypeSpec:
			names = append(names, n.Name)
		case *ast.ValueSpec:
			names = append(names, n.Names...)
		}
		return false
	})
	return names
}
