package standin

import (
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/gofrs/flock"

	"github.com/kgen/kgen/internal/atomicfile"
)

//go:embed native
var native embed.FS

const libraryName = "libstandin.so"

var flags = []string{
	"-std=c++17", "-O2", "-ftree-vectorize", "-Wall", "-pipe", "-shared", "-fPIC", "-pthread",
	"-fvisibility=hidden", "-fno-exceptions", "-fcf-protection=none", "-Wl,-soname," + libraryName,
}

// errMissing says that this machine lacks what the stand-in is built with.
var errMissing = errors.New("the GPU stand-in cannot be built here")

// Build builds the stand-in, unless the user's cache has it, and returns the
// environment variables that make runtime/cuda use it.
func Build() (map[string]string, error) {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		return nil, fmt.Errorf("%w: it needs Linux on amd64", errMissing)
	}
	// This text names the compiler's version and the CPU, for which kernels are compiled.
	compiler, err := exec.Command("g++", "-march=native", "-dM", "-E", "-xc++", os.DevNull).Output()
	if err != nil {
		return nil, fmt.Errorf("%w: it needs g++ (%w)", errMissing, err)
	}
	headers, err := findHeaders()
	if err != nil {
		return nil, err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = os.TempDir()
	}
	hash := sha256.New()
	fmt.Fprintln(hash, flags, headers, string(compiler))
	sources, err := readSources()
	if err != nil {
		return nil, err
	}
	for _, source := range sources {
		if err := source.Write(hash); err != nil {
			return nil, err
		}
	}
	folder := filepath.Join(cache, "kgen", fmt.Sprintf("standin-%.8x", hash.Sum(nil)))
	if err := compile(folder, headers, sources); err != nil {
		return nil, fmt.Errorf("building the GPU stand-in: %w", err)
	}
	library := filepath.Join(folder, libraryName)
	return map[string]string{"KGEN_CUDA_DRIVER": library, "KGEN_NVRTC": library, "KGEN_CACHE": folder}, nil
}

func findHeaders() (string, error) {
	for _, toolkit := range []string{os.Getenv("CUDA_HOME"), os.Getenv("CUDA_PATH"), os.Getenv("CONDA_PREFIX"), "/usr/local/cuda"} {
		for _, inside := range []string{"include", "targets/x86_64-linux/include"} {
			folder := filepath.Join(toolkit, inside)
			if toolkit != "" && exists(filepath.Join(folder, "cuda.h")) && exists(filepath.Join(folder, "nvrtc.h")) {
				return filepath.Abs(folder)
			}
		}
	}
	return "", fmt.Errorf("%w: set CUDA_HOME to a toolkit that has cuda.h and nvrtc.h", errMissing)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func readSources() (sources []atomicfile.File, err error) {
	err = fs.WalkDir(native, "native", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := native.ReadFile(path)
		sources = append(sources, atomicfile.Bytes(entry.Name(), content))
		return err
	})
	return sources, err
}

// compile holds a lock, since go test starts the tests of several packages at once.
func compile(folder, headers string, sources []atomicfile.File) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(folder, "lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	library := filepath.Join(folder, libraryName)
	if exists(library) {
		return nil
	}
	if err := atomicfile.Write(folder, sources...); err != nil {
		return err
	}
	draft := library + ".draft"
	command := exec.Command("g++", flags...)
	command.Dir = folder
	for _, source := range sources {
		if strings.HasSuffix(source.Name, ".cc") {
			command.Args = append(command.Args, source.Name)
		}
	}
	command.Args = append(command.Args, "-isystem", headers, "-ldl", "-o", draft)
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return os.Rename(draft, library)
}
