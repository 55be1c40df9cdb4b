package command

import (
	"io"
	"os"
	"strings"
	"testing"
	"testing/fstest"
)

func TestADownloadedPackageIsRefusedWithTheCure(t *testing.T) {
	var complaint strings.Builder
	status := execute("", []string{"list", "--package", "github.com/alecthomas/kong"}, io.Discard, &complaint)
	if status != exitFailure || !strings.Contains(complaint.String(), "one of your own module that imports it") {
		t.Errorf("exit status %d, and %s", status, &complaint)
	}
}

func TestAModuleThatLacksKgenIsToldSoInOneLine(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("GOPROXY", "off")
	err := os.CopyFS(".", fstest.MapFS{
		"go.mod":             {Data: []byte("module example.com/hello\n\ngo 1.26\n")},
		"kernels/kernels.go": {Data: []byte("package kernels\n")},
	})
	if err != nil {
		t.Fatal(err)
	}
	for line, cure := range map[string]string{"list --package kernels": "go get -tool", "compare kernels": "go mod tidy"} {
		var complaint strings.Builder
		status := execute("", strings.Fields(line), io.Discard, &complaint)
		if status != exitFailure || !strings.Contains(complaint.String(), cure) || strings.Count(complaint.String(), "\n") != 1 {
			t.Errorf("%s: exit status %d, and %s", line, status, &complaint)
		}
	}
}
