package generate

import (
	"path/filepath"
	"slices"

	"github.com/kgen/kgen/cmd/kgen/internal/output"
	"github.com/kgen/kgen/cmd/kgen/internal/spec"
)

// sourceNames names the spec files alike from any working directory and in any
// checkout: by their paths in dir's module, or if they lie elsewhere by their base names.
func sourceNames(dir string, files []string) []string {
	root, inModule := output.ModuleRoot(dir)
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = filepath.Base(file)
		folder, err := filepath.Rel(spec.RealPath(root), spec.RealPath(filepath.Dir(file)))
		if inModule && err == nil && filepath.IsLocal(folder) {
			names[i] = filepath.ToSlash(filepath.Join(folder, names[i]))
		}
	}
	slices.Sort(names)
	return names
}
