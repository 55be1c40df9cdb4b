// Package userbuild builds programs around a package of the user's, whose kernels exist only in a program that
// imports it. The added files are an overlay for the go command, so nothing in the user's module is written to.
package userbuild

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/kgen/kgen/cmd/kgen/internal/spec"
	"github.com/kgen/kgen/cmd/kgen/internal/usage"
)

// A Package is the user's.
type Package struct{ Path, Name, Dir string }

// Find loads a package, named as the go command takes it, or by its folder with no ./ in front.
func Find(ctx context.Context, pattern string) (Package, error) {
	if info, err := os.Stat(pattern); err == nil && info.IsDir() && filepath.IsLocal(pattern) {
		pattern = "./" + filepath.ToSlash(filepath.Clean(pattern))
	}
	listed, err := Go(ctx, "list", "-f", "{{.ImportPath}}\n{{.Name}}\n{{.Dir}}", "--", pattern)
	if err != nil {
		return Package{}, fmt.Errorf("cannot load %s: %w", pattern, err)
	}
	fields := strings.Split(listed, "\n")
	if len(fields) != 3 {
		return Package{}, usage.Errorf("%s is %d packages: name one", pattern, len(fields)/3)
	}
	cache, err := Go(ctx, "env", "GOMODCACHE")
	if err == nil && strings.HasPrefix(fields[2], filepath.Clean(cache)+string(filepath.Separator)) { // where go allows no overlay
		err = fmt.Errorf("%s is a downloaded package: name one of your own module that imports it", pattern)
	}
	return Package{fields[0], fields[1], fields[2]}, err
}

// CanImport reports whether the user's module has a package of kgen's, such as "runtime/cuda", and all that it needs.
func CanImport(ctx context.Context, path string) bool {
	_, err := Go(ctx, "list", "-deps", spec.Module+"/"+path)
	return err == nil || ctx.Err() != nil // an interrupt is no fault of the module
}

// Overlay writes sources to the folder scratch, and returns the file for -overlay that shows them at their paths in the package.
func (p Package) Overlay(scratch string, sources map[string][]byte) (string, error) {
	replace := map[string]string{}
	for path, source := range sources {
		actual := filepath.Join(scratch, strconv.Itoa(len(replace))+".go")
		if err := os.WriteFile(actual, source, 0o600); err != nil {
			return "", err
		}
		replace[filepath.Join(p.Dir, path)] = actual
	}
	overlay, err := json.Marshal(map[string]any{"Replace": replace})
	file := filepath.Join(scratch, "overlay.json")
	return file, errors.Join(err, os.WriteFile(file, overlay, 0o600))
}

// Go returns what the go command prints, or its complaint as an error.
func Go(ctx context.Context, args ...string) (string, error) {
	out, err := exec.CommandContext(ctx, "go", args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		err = errors.New(string(bytes.TrimSpace(exit.Stderr)))
	}
	return string(bytes.TrimSpace(out)), err
}
