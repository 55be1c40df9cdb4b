package tests

import (
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// built holds the kgen programs of this run, which several tests share.
var built struct {
	sync.Mutex
	dir string
}

func TestMain(m *testing.M) {
	var err error
	if built.dir, err = os.MkdirTemp("", "kgen-tests-"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(built.dir)
	m.Run()
}

// binWithKgen returns a folder that has the program kgen, built with some tags.
func binWithKgen(t *testing.T, tags string) string {
	t.Helper()
	built.Lock()
	defer built.Unlock()
	bin := filepath.Join(built.dir, "bin-"+tags)
	if _, err := os.Stat(bin); err == nil {
		return bin
	}
	readModule(t, "..") // go test then forgets its cached result when a source changes
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", "-tags="+tags, "-o", bin+"/", "../cmd/kgen").CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, out)
	}
	return bin
}

// writeFile also makes the file's folders.
func writeFile(t *testing.T, path string, content []byte) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, content, 0o666); err != nil {
		t.Fatal(err)
	}
}
