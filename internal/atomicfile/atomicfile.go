// Package atomicfile writes files so that each appears whole or not at all.
package atomicfile

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// tempPrefix starts the name of a file that is still being written. The dot hides it from the Go tool.
const tempPrefix = ".kgen-partial-"

// A File is a name inside the output folder, and the function that writes its content.
type File struct {
	Name  string
	Write func(io.Writer) error
}

// Bytes returns the File that holds content.
func Bytes(name string, content []byte) File {
	return File{name, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	}}
}

// Write puts the files in dir, making folders as needed.
//
// All of them are on the disk under hidden names before the first takes its real name, so a full
// disk changes none, and a kill leaves each either old or new. Write also removes the hidden
// files that a killed process left in dir.
func Write(dir string, files ...File) error {
	return Update(dir, func() ([]File, []string, error) { return files, nil, nil })
}

// WriteFile is [Write] for one file.
func WriteFile(path string, content func(io.Writer) error) error {
	return Write(filepath.Dir(path), File{filepath.Base(path), content})
}

// Update is [Write] for a change that depends on what dir holds. It calls decide while no other
// writer is at work there, and removes the obsolete files once the new ones are on the disk.
func Update(dir string, decide func() (files []File, obsolete []string, err error)) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	abandoned := time.Hour // where a folder cannot be locked, a younger temporary file may be another writer's
	if lock := flock.New(dir, flock.SetFlag(os.O_RDONLY)); lock.Lock() == nil {
		defer lock.Close()
		abandoned = math.MinInt64
	}
	removeAbandoned(dir, abandoned)
	files, obsolete, err := decide()
	if err != nil {
		return err
	}

	temps := make([]string, len(files))
	for i, file := range files {
		temps[i] = filepath.Join(dir, tempPrefix+rand.Text())
		defer os.Remove(temps[i])
		if err := writeTemp(temps[i], dir, file); err != nil {
			return failure(dir, file, err)
		}
	}
	// Removal comes first: where case is ignored, an obsolete name may also be a new one.
	for _, name := range obsolete {
		if err := os.Remove(filepath.Join(dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	for i, file := range files {
		if err := os.Rename(temps[i], filepath.Join(dir, file.Name)); err != nil {
			return failure(dir, file, err)
		}
	}
	for _, name := range obsolete {
		if folder := filepath.Dir(name); folder != "." {
			removeIfEmpty(filepath.Join(dir, folder))
		}
	}
	return nil
}

func removeIfEmpty(folder string) {
	if entries, err := os.ReadDir(folder); err == nil && len(entries) == 0 {
		os.Remove(folder) // an empty folder that stays does no harm
	}
}

// removeAbandoned removes the temporary files in dir that are older than age. One that will not go does no harm, so errors are dropped.
func removeAbandoned(dir string, age time.Duration) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), tempPrefix) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > age {
			os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

// writeTemp does all that can fail for one file, short of renaming it.
func writeTemp(temp, dir string, file File) error {
	if !filepath.IsLocal(file.Name) {
		return errors.New("the name leads out of the folder")
	}
	target := filepath.Join(dir, file.Name)
	if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
		return err
	}
	f, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer f.Close()
	if old, err := os.Stat(target); err == nil {
		if !old.Mode().IsRegular() {
			return errors.New("a folder or a special file has that name")
		}
		_ = f.Chmod(old.Mode().Perm()) // some file systems have no permissions to keep
	}
	w := bufio.NewWriter(f)
	if err := file.Write(w); err != nil {
		return err
	}
	if err := w.Flush(); err != nil {
		return err
	}
	if err := f.Sync(); err != nil {
		return err
	}
	return f.Close()
}

// failure names the file that the user asked for, and not the temporary one.
func failure(dir string, file File, err error) error {
	if onPath, ok := errors.AsType[*fs.PathError](err); ok && strings.HasPrefix(filepath.Base(onPath.Path), tempPrefix) {
		err = onPath.Err
	}
	return fmt.Errorf("writing %s: %w", filepath.Join(dir, file.Name), err)
}
