// Package output puts generated files on disk, and checks that they are current.
//
// It owns exactly the files whose first line is kgen's header, in the output
// folder and its cuda subfolder. It never changes any other file.
package output

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kgen/kgen/internal/atomicfile"
)

// ownedFolders are searched for files that kgen no longer produces. Any other
// subfolder may be a generated package of its own.
var ownedFolders = []string{".", "cuda"}

// difference is how a folder differs from the wanted files, by their names.
type difference struct {
	changed, missing, orphaned []string
	foreign                    []string // in the way of a wanted file, and not kgen's
}

// Write makes dir hold the given files, whose names are relative and use
// slashes, and removes those that kgen wrote earlier and no longer produces.
// A file that is already right is left alone.
//
// A full disk changes nothing, a kill leaves every file whole, and runs into one folder take turns.
func Write(dir string, files map[string][]byte) error {
	return atomicfile.Update(dir, func() (stale []atomicfile.File, orphaned []string, err error) {
		diff, err := compare(dir, files)
		if err != nil {
			return nil, nil, err
		}
		if len(diff.foreign) > 0 {
			return nil, nil, fmt.Errorf("nothing was written, as these files lack kgen's header; move them or choose another folder:%s",
				listing(dir, "would overwrite", diff.foreign))
		}
		for _, name := range slices.Concat(diff.changed, diff.missing) {
			stale = append(stale, atomicfile.Bytes(name, files[name]))
		}
		return stale, diff.orphaned, nil
	})
}

// Check writes nothing. Its error names every file in dir that [Write] would
// change, add or remove.
func Check(dir string, files map[string][]byte) error {
	diff, err := compare(dir, files)
	if err != nil {
		return err
	}
	report := listing(dir, "changed", diff.changed) + listing(dir, "missing", diff.missing) +
		listing(dir, "orphaned", diff.orphaned) + listing(dir, "not written by kgen", diff.foreign)
	if report != "" {
		return fmt.Errorf("%s does not match its specs:%s", dir, report)
	}
	return nil
}

func listing(dir, label string, names []string) string {
	var lines strings.Builder
	for _, name := range names {
		fmt.Fprintf(&lines, "\n  %s: %s", label, filepath.Join(dir, name))
	}
	return lines.String()
}

func compare(dir string, files map[string][]byte) (*difference, error) {
	diff := &difference{}
	if err := diff.findOrphans(dir, files); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if !fs.ValidPath(name) || !filepath.IsLocal(name) {
			return nil, fmt.Errorf("the generated file %q would not lie inside %s", name, dir)
		}
		if !hasHeader(files[name]) {
			return nil, fmt.Errorf("the generated file %s lacks kgen's header", name)
		}
		path := filepath.Join(dir, name)
		ours, err := isGenerated(path)
		// Where the file system ignores case, an orphan can answer to the wanted name.
		shadowed := slices.ContainsFunc(diff.orphaned, func(orphan string) bool { return strings.EqualFold(orphan, name) })
		switch {
		case errors.Is(err, fs.ErrNotExist), ours && shadowed:
			diff.missing = append(diff.missing, name)
		case err != nil:
			return nil, err
		case !ours:
			diff.foreign = append(diff.foreign, name)
		default:
			old, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			if !bytes.Equal(old, files[name]) {
				diff.changed = append(diff.changed, name)
			}
		}
	}
	return diff, nil
}

// findOrphans lists what earlier runs wrote and this one does not want.
func (d *difference) findOrphans(dir string, files map[string][]byte) error {
	for _, folder := range ownedFolders {
		if info, err := os.Stat(filepath.Join(dir, folder)); errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir() && folder != "." {
			continue
		}
		entries, err := os.ReadDir(filepath.Join(dir, folder))
		if err != nil {
			return err
		}
		for _, entry := range entries {
			name := filepath.ToSlash(filepath.Join(folder, entry.Name()))
			if _, wanted := files[name]; wanted || entry.Name()[0] == '.' { // a hidden file may be one that is being written
				continue
			}
			ours, err := isGenerated(filepath.Join(dir, name))
			if err != nil {
				return err
			}
			if ours {
				d.orphaned = append(d.orphaned, name)
			}
		}
	}
	return nil
}
