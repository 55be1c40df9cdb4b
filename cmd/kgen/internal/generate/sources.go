package generate

import (
	"os"
	"path/filepath"
	"slices"
)

// sourceNames names the spec files alike from any working directory and in any
// checkout: by their paths in dir's module, or if they lie elsewhere by their base names.
func sourceNames(dir string, files []string) []string {
	root, inModule := moduleRoot(dir)
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = filepath.Base(file)
		folder, err := filepath.Rel(realPath(root), realPath(filepath.Dir(file)))
		if inModule && err == nil && filepath.IsLocal(folder) {
			names[i] = filepath.ToSlash(filepath.Join(folder, names[i]))
		}
	}
	slices.Sort(names)
	return names
}

// moduleRoot returns the folder of the go.mod that governs dir, which need not exist.
func moduleRoot(dir string) (root string, found bool) {
	root, err := filepath.Abs(dir)
	for ; err == nil; root = filepath.Dir(root) {
		if _, err := os.Stat(filepath.Join(root, "go.mod")); err == nil {
			return root, true
		}
		if root == filepath.Dir(root) {
			break
		}
	}
	return "", false
}

func realPath(dir string) string {
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	if target, err := filepath.EvalSymlinks(dir); err == nil {
		return target
	}
	return dir
}
