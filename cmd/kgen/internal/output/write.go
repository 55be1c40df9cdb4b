package output

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

// stagePrefix starts the name of the folder where new files wait. The go
// command ignores it, so a killed run does not break the package.
const stagePrefix = ".kgen-staging-"

// Write makes dir hold the given files, whose names are relative and use
// slashes, and removes those that kgen wrote earlier and no longer produces.
// A file that is already right is left alone.
//
// Old files are replaced, each by a rename, only once all new ones are on
// disk. So a full disk changes nothing, and a kill leaves every file whole.
func Write(dir string, files map[string][]byte) error {
	return write(dir, files, writeDurably)
}

func write(dir string, files map[string][]byte, writeFile func(path string, content []byte) error) error {
	diff, err := compare(dir, files)
	if err != nil {
		return err
	}
	if len(diff.foreign) > 0 {
		return fmt.Errorf("nothing was written, as these files lack kgen's header; move them or choose another folder:%s",
			listing(dir, "would overwrite", diff.foreign))
	}
	for _, name := range diff.leftovers {
		if err := os.RemoveAll(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	stale := slices.Concat(diff.changed, diff.missing)
	if len(stale)+len(diff.orphaned) == 0 {
		return nil
	}

	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	stage, err := os.MkdirTemp(dir, stagePrefix)
	if err != nil {
		return err
	}
	defer os.RemoveAll(stage)
	for i, name := range stale {
		if err := writeFile(filepath.Join(stage, strconv.Itoa(i)), files[name]); err != nil {
			return fmt.Errorf("cannot write %s, so the old files stay: %w", filepath.Join(dir, name), err)
		}
	}
	return commit(dir, stage, stale, diff.orphaned)
}

// commit moves the staged files, numbered as in names, into place. What can
// fail for lack of space comes first.
func commit(dir, stage string, names, orphans []string) error {
	for _, name := range names {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o777); err != nil {
			return err
		}
	}
	for _, name := range orphans {
		if err := os.Remove(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	for i, name := range names {
		if err := os.Rename(filepath.Join(stage, strconv.Itoa(i)), filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	for _, name := range orphans {
		if folder := filepath.Dir(name); folder != "." {
			removeIfEmpty(filepath.Join(dir, folder))
		}
	}
	return nil
}

func removeIfEmpty(folder string) {
	if entries, err := os.ReadDir(folder); err == nil && len(entries) == 0 {
		_ = os.Remove(folder) // an empty folder that stays does no harm
	}
}

// writeDurably syncs, as some file systems report a full disk no earlier.
func writeDurably(path string, content []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	if _, err = file.Write(content); err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}
