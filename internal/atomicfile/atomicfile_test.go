package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
)

func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	found, root := map[string]string{}, os.DirFS(dir)
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(root, name)
		found[name] = string(data)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func expect(t *testing.T, dir string, want map[string]string) {
	t.Helper()
	if got := contents(t, dir); !maps.Equal(got, want) {
		t.Errorf("the folder holds %.60q, want %q", got, want)
	}
}

func mustWrite(t *testing.T, dir string, files ...File) {
	t.Helper()
	if err := Write(dir, files...); err != nil {
		t.Error(err)
	}
}

// interrupted is a file that gets more than a buffer of its content out before stop is called.
func interrupted(name string, stop func() error) File {
	return File{name, func(w io.Writer) error {
		_, err := w.Write(make([]byte, 1<<16))
		return errors.Join(err, stop())
	}}
}

func TestWriteMakesFoldersAndReplaces(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "out")
	mustWrite(t, dir, Bytes("a", []byte("old")), Bytes("sub/b", []byte("kept")))
	mustWrite(t, dir, Bytes("a", []byte("new")))
	expect(t, dir, map[string]string{"a": "new", "sub/b": "kept"})
}

func TestFailureChangesNothing(t *testing.T) {
	for cause, bad := range map[string]File{
		"no space":          interrupted("b", func() error { return errors.New("no space") }),
		"a folder":          Bytes("sub", nil),
		"out of the folder": Bytes("../b", nil),
	} {
		dir := t.TempDir()
		mustWrite(t, dir, Bytes("a", []byte("old")), Bytes("sub/c", nil))
		err := Update(dir, func() ([]File, []string, error) {
			return []File{Bytes("a", []byte("new")), bad}, []string{"sub/c"}, nil
		})
		if err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), filepath.Join(dir, bad.Name)) {
			t.Errorf("%s: got %v", cause, err)
		}
		expect(t, dir, map[string]string{"a": "old", "sub/c": ""})
	}
}

func needsLocks(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("folders cannot be locked")
	}
}

func TestNextRunRecoversFromAKill(t *testing.T) {
	needsLocks(t)
	const variable = "ATOMICFILE_DIE_IN"
	if dir := os.Getenv(variable); dir != "" {
		mustWrite(t, dir, Bytes("a", []byte("new")), interrupted("b", func() error { os.Exit(9); return nil }))
	}
	dir := t.TempDir()
	mustWrite(t, dir, Bytes("a", []byte("old")))
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), variable+"="+dir)
	if err := child.Run(); child.ProcessState.ExitCode() != 9 {
		t.Fatalf("the child ended with %v", err)
	}
	if left := contents(t, dir); len(left) != 3 || left["a"] != "old" || left["b"] != "" {
		t.Errorf("the kill left %.20q, want the old file and two temporary ones", left)
	}
	mustWrite(t, dir, Bytes("b", []byte("whole")))
	expect(t, dir, map[string]string{"a": "old", "b": "whole"})
}

func TestWritersShareAFolder(t *testing.T) {
	dir, want := t.TempDir(), map[string]string{}
	var writers sync.WaitGroup
	for _, name := range strings.Fields("a b c d e f g h") {
		want[name] = name
		writers.Go(func() { mustWrite(t, dir, Bytes(name, []byte(name))) })
	}
	writers.Wait()
	expect(t, dir, want)
}
