package compare

import (
	"bytes"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/kgen/kgen/runtime/cuda"
)

const (
	module   = "github.com/kgen/kgen"
	testName = "TestKgenCompareHarness"
	// overlaid is the folder, inside the user's package, in which the harness seems to be.
	overlaid = "kgencompareharness"
)

//go:embed harness/call.go harness/gpu.go harness/harness.go harness/protocol.go harness/rounds.go harness/trial.go harness/workload.go
var harnessFiles embed.FS

const testSource = `package %s_test

import (
	kgentesting "testing"

	kgenharness %q
)

func ` + testName + `(t *kgentesting.T) {
	if err := kgenharness.Main(); err != nil {
		t.Fatal(err)
	}
}
`

// withoutGPU stands in for the harness's gpu.go. The request then says that there is no GPU, so none of it is called.
const withoutGPU = `package harness

func openGPU() error                               { return nil }
func upload[T any](host T) (T, func(), error)      { return host, func() {}, nil }
func download[T any](host, device T) error         { return nil }
`

// A testBinary is that of a user's package, with the harness in it.
type testBinary struct {
	path, dir string // of the package
	file      string
	scratch   string // a temporary folder
	generated []string
	// Either gpu is a name or noGPU is a reason.
	gpu, noGPU string
}

func build(ctx context.Context, pkg, scratch string) (*testBinary, error) {
	if pkg == "" {
		pkg = "."
		if main, err := goCommand(ctx, "list", "-m"); err == nil && main == module {
			pkg = module + "/tests/baselines"
		}
	}
	listed, err := goCommand(ctx, "list", "-f", "{{.ImportPath}}\n{{.Name}}\n{{.Dir}}", "--", pkg)
	if err != nil {
		return nil, fmt.Errorf("cannot load %s: %w", pkg, err)
	}
	fields := strings.Split(listed, "\n")
	if len(fields) != 3 {
		return nil, UsageError{fmt.Errorf("%s is %d packages: name one", pkg, len(fields)/3)}
	}
	b := &testBinary{path: fields[0], dir: fields[2], scratch: scratch, file: filepath.Join(scratch, "compare.exe")}
	if b.generated, err = generatedVariants(ctx, pkg); err != nil {
		return nil, fmt.Errorf("cannot load %s: %w", pkg, err)
	}
	b.findGPU(ctx)
	overlay, err := b.writeOverlay(fields[1])
	if err != nil {
		return nil, err
	}
	if _, err := goCommand(ctx, "test", "-c", "-vet=off", "-overlay", overlay, "-o", b.file, b.path); err != nil {
		if strings.Contains(err.Error(), module+"/runtime") {
			err = fmt.Errorf("%w\nits module must be able to import %s/runtime/kerneltest: use that in a test, and run go mod tidy", err, module)
		}
		return nil, fmt.Errorf("cannot build the tests of %s:\n%w", b.path, err)
	}
	return b, nil
}

// goCommand returns what the go command prints, or its complaint as an error.
func goCommand(ctx context.Context, args ...string) (string, error) {
	out, err := exec.CommandContext(ctx, "go", args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		err = errors.New(string(bytes.TrimSpace(exit.Stderr)))
	}
	return string(bytes.TrimSpace(out)), err
}

func (b *testBinary) findGPU(ctx context.Context) {
	device, err := cuda.Open(0)
	if err != nil {
		b.noGPU = "there is no GPU to run it on"
		return
	}
	defer device.Close()
	if _, err := goCommand(ctx, "list", "-deps", module+"/runtime/cuda"); err != nil {
		b.noGPU = "its module cannot import " + module + "/runtime/cuda: use that in a test, and run go mod tidy"
		return
	}
	b.gpu = device.Name()
}

// writeOverlay writes the harness and its test to scratch, and returns the file that maps them into the package.
func (b *testBinary) writeOverlay(name string) (string, error) {
	sources := map[string][]byte{overlaid + "_test.go": fmt.Appendf(nil, testSource, name, b.path+"/"+overlaid)}
	files, err := harnessFiles.ReadDir("harness")
	if err != nil {
		return "", err
	}
	for _, file := range files {
		if sources[filepath.Join(overlaid, file.Name())], err = fs.ReadFile(harnessFiles, "harness/"+file.Name()); err != nil {
			return "", err
		}
	}
	if b.gpu == "" {
		sources[filepath.Join(overlaid, "gpu.go")] = []byte(withoutGPU)
	}
	replace := map[string]string{}
	for path, source := range sources {
		actual := filepath.Join(b.scratch, filepath.Base(path))
		if err := os.WriteFile(actual, source, 0o600); err != nil {
			return "", err
		}
		replace[filepath.Join(b.dir, path)] = actual
	}
	overlay, err := json.Marshal(map[string]any{"Replace": replace})
	file := filepath.Join(b.scratch, "overlay.json")
	return file, errors.Join(err, os.WriteFile(file, overlay, 0o600))
}

var registration = regexp.MustCompile(`Name:\s*"([^"]+)",\s*Key:`)

// generatedVariants returns the names that generated files register, in a package, its
// tests and all that they import. Every other variant counts as hand-written.
func generatedVariants(ctx context.Context, pkg string) (names []string, err error) {
	const files = `{{if not .Standard}}{{range .GoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}{{end}}`
	listed, err := goCommand(ctx, "list", "-deps", "-test", "-f", files, "--", pkg)
	if err != nil {
		return nil, err
	}
	for file := range strings.SplitSeq(listed, "\n") {
		if !strings.HasPrefix(filepath.Base(file), "variants") {
			continue
		}
		source, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		if first, _, _ := bytes.Cut(source, []byte("\n")); bytes.Contains(first, []byte("// Code generated by kgen")) {
			for _, match := range registration.FindAllSubmatch(source, -1) {
				names = append(names, string(match[1]))
			}
		}
	}
	return names, nil
}
