// Package generate is the pipeline from spec files to a Go package on disk.
//
// It imports neither the runtime nor anything generated, so it builds when its
// own output is missing or broken.
package generate

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"

	"github.com/kgen/kgen/cmd/kgen/internal/cuda"
	"github.com/kgen/kgen/cmd/kgen/internal/gowrap"
	"github.com/kgen/kgen/cmd/kgen/internal/output"
	"github.com/kgen/kgen/cmd/kgen/internal/plan"
	"github.com/kgen/kgen/cmd/kgen/internal/spec"
)

// Result is all the files of one run, ready to be written or checked.
type Result struct {
	dir   string
	files map[string][]byte // by their paths from dir
	// beside are the files that only the built-in package has, by their paths from dir's parent.
	beside map[string][]byte
}

// Build generates the package in dir from specs, which are files or folders. It writes nothing.
func Build(dir string, specs ...string) (*Result, error) {
	model, err := spec.Load(specs...)
	if err != nil {
		return nil, err
	}
	pkg := gowrap.Package{Header: output.Header(sourceNames(dir, model.Files))}
	if pkg.Plan, err = plan.New(model); err != nil {
		return nil, err
	}
	if pkg.Name, pkg.ImportPath, err = output.Package(dir); err != nil {
		return nil, err
	}
	r := &Result{dir: dir}
	if r.files, err = pkg.Files(); err != nil {
		return nil, err
	}

	var faults spec.Errors
	findClashes(&faults, pkg.Exports(), dir, pkg.Name, slices.Collect(maps.Keys(r.files)))
	if pkg.Builtin() {
		if err := r.addBuiltin(pkg); err != nil {
			return nil, err
		}
		folder, file := path.Split(gowrap.RuntimeFile)
		findClashes(&faults, pkg.Exports(), filepath.Join(r.parent(), folder), "runtime", []string{file})
	}
	assembly, err := assemble(pkg.Plan.Assembled(), emitFile)
	if err := collect(&faults, err); err != nil {
		return nil, err
	}
	if err := faults.Err(); err != nil {
		return nil, err
	}
	for name, body := range assembly {
		r.files[name] = fmt.Appendf(nil, "%s\n\n%s", pkg.Header, body)
	}
	sources, err := cuda.Render(pkg.Plan.CUDA)
	if err != nil {
		return nil, err
	}
	for name, body := range sources {
		r.files["cuda/"+name] = fmt.Appendf(nil, "%s\n\n%s", pkg.Header, body)
	}
	return r, nil
}

// collect adds the faults in a spec to the others, and returns any other error.
func collect(faults *spec.Errors, err error) error {
	found, ok := errors.AsType[spec.Errors](err)
	if !ok {
		return err
	}
	for _, fault := range found {
		faults.Add(fault.Pos, "%s", fault.Message)
	}
	return nil
}

func (r *Result) parent() string { return filepath.Join(r.dir, "..") }

func (r *Result) addBuiltin(pkg gowrap.Package) (err error) {
	model := pkg.Plan.Spec
	if len(spec.Own(model.Dtypes)) < len(model.Dtypes) || len(spec.Own(model.Masks)) < len(model.Masks) {
		return fmt.Errorf("%s is kgen's built-in package: generate it from the whole of %s", r.dir, filepath.Join(r.parent(), "specs"))
	}
	r.beside, err = pkg.BuiltinFiles()
	return err
}

// Write replaces the files of an earlier run, once all the new ones are on disk.
func (r *Result) Write() error {
	if r.beside != nil {
		// One write from the module's root makes the folders change together.
		// What is left for the second is to remove orphans.
		all := maps.Clone(r.beside)
		for name, content := range r.files {
			all[path.Join(builtinFolder, name)] = content
		}
		if err := output.Write(r.parent(), all); err != nil {
			return err
		}
	}
	if err := output.Write(r.dir, r.files); err != nil {
		return err
	}
	return refreshSchema(r.dir)
}

const builtinFolder = "generated"

// Check writes nothing. Its error names every file that [Result.Write] would change, add or remove.
func (r *Result) Check() error {
	err := errors.Join(output.Check(r.dir, r.files), checkSchema(r.dir))
	if r.beside != nil {
		err = errors.Join(err, output.Check(r.parent(), r.beside))
	}
	return err
}
