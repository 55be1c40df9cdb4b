package spec

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/kgen/kgen/specs"
)

// Module is the path of kgen's own module.
const Module = "github.com/kgen/kgen"

// source is one spec file.
type source struct {
	name     string
	data     []byte
	imported bool // embedded in kgen: only its definitions count
}

// Load reads spec files, and the *.yaml and *.yml files directly inside
// folders, into one model. The error, if any, is an [Errors] with all faults.
//
// The built-in definitions come along, marked Imported, unless the paths
// are kgen's own specs folder: then the files on disk are the built-ins.
func Load(paths ...string) (*Spec, error) {
	r := newReader()
	var sources []source
	var own []string // the files that sit in kgen's specs folder
	seen := map[string]bool{}
	for _, path := range paths {
		for _, file := range r.expand(path) {
			resolved := RealPath(file)
			if seen[resolved] {
				continue
			}
			seen[resolved] = true
			if isBuiltinFolder(filepath.Dir(resolved)) {
				own = append(own, filepath.Base(resolved))
			}
			data, err := readBounded(file)
			if err != nil {
				r.cannotRead(file, err)
				continue
			}
			r.spec.Files = append(r.spec.Files, file)
			sources = append(sources, source{name: file, data: data})
		}
	}
	return r.read(append(r.builtins(own), sources...))
}

// expand lists the spec files that a path stands for.
func (r *reader) expand(path string) []string {
	path = filepath.Clean(path)
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		r.cannotRead(path, err)
		return nil
	}
	var files []string
	for _, entry := range entries {
		if isSpecName(entry.Name()) && !entry.IsDir() {
			files = append(files, filepath.Join(path, entry.Name()))
		}
	}
	if files == nil {
		r.errs.Add(Pos{File: path}, "the folder has no *.yaml or *.yml file")
	}
	return files
}

// isSpecName leaves out hidden files, such as an editor's locks.
func isSpecName(name string) bool {
	ext := strings.ToLower(filepath.Ext(name))
	return (ext == ".yaml" || ext == ".yml") && !strings.HasPrefix(name, ".")
}

// RealPath returns one name for all the paths that lead to a file.
func RealPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// readBounded reads just enough of a file to tell that it is too large.
func readBounded(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxFileSize+1))
}

func (r *reader) cannotRead(path string, err error) {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	r.errs.Add(Pos{File: path}, "%v", err)
	r.incomplete = true
}

// isBuiltinFolder reports whether dir is specs/ in some copy of kgen's module.
func isBuiltinFolder(dir string) bool {
	if filepath.Base(dir) != "specs" {
		return false
	}
	mod, err := os.ReadFile(filepath.Join(filepath.Dir(dir), "go.mod"))
	return err == nil && modfile.ModulePath(mod) == Module
}

// builtins returns the embedded specs, less those that the run reads from
// disk, where they may be newer. A run over the whole folder takes none, so
// that a file deleted since kgen was built is gone too.
func (r *reader) builtins(own []string) []source {
	if slices.Contains(own, "dtypes.yaml") && slices.Contains(own, "masks.yaml") {
		return nil
	}
	entries, err := specs.Files.ReadDir(".")
	if err != nil {
		r.cannotRead("<built-in>", err)
	}
	var sources []source
	for _, entry := range entries {
		if !isSpecName(entry.Name()) || slices.Contains(own, entry.Name()) {
			continue
		}
		name := "<built-in>/" + entry.Name()
		data, err := specs.Files.ReadFile(entry.Name())
		if err != nil {
			r.cannotRead(name, err)
		}
		sources = append(sources, source{name: name, data: data, imported: true})
	}
	return sources
}
