package tests

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/mod/modfile"
	modzip "golang.org/x/mod/zip"
)

// TestTheModuleCanBeDownloaded checks what go get and go install ask of a module, and a build in the checkout does not.
func TestTheModuleCanBeDownloaded(t *testing.T) {
	content, err := os.ReadFile("../go.mod")
	if err != nil {
		t.Fatal(err)
	}
	module, err := modfile.Parse("go.mod", content, nil)
	if err != nil {
		t.Fatal(err)
	}
	if len(module.Replace)+len(module.Exclude) > 0 {
		t.Error("go install refuses a module whose go.mod has replace or exclude")
	}
	if _, err := modzip.CheckDir(".."); err != nil {
		t.Errorf("the files make no module zip: %v", err)
	}
}

// release builds and unpacks an archive in $DIST, and uses it. Without -trimpath, the build shares the other tests' cache.
const release = `
mkdir "$DIST/bin"
cat > "$DIST/bin/go" <<END
#!/bin/sh
for word; do shift; [ "\$word" = -trimpath ] || set -- "\$@" "\$word"; done
exec "$(command -v go)" "\$@"
END
chmod +x "$DIST/bin/go"
PATH="$DIST/bin:$PATH" make -s -C .. dist VERSION=v1.2.3 PLATFORMS="$PLATFORM" DIST="$DIST"
cd "$DIST"
tar -xzf kgen-v1.2.3-*.tar.gz
cd kgen-v1.2.3-*/
ls LICENSE README.md docs/getting-started.md
./kgen --version
./kgen run spmm --pattern examples/data/graph.mtx --x examples/data/features.npy
`

func TestAReleaseArchiveRuns(t *testing.T) {
	if _, err := exec.LookPath("make"); err != nil || testing.Short() || runtime.GOOS == "windows" {
		t.Skip("builds kgen with make and a POSIX shell")
	}
	readModule(t, "..") // go test then forgets its cached result when a source changes
	command := exec.Command("sh", "-ec", release)
	command.Env = append(os.Environ(), "DIST="+t.TempDir(), "PLATFORM="+runtime.GOOS+"/"+runtime.GOARCH)
	out, err := command.CombinedOutput()
	const want = "kgen v1.2.3 out: f32[12 4] 3 18 2 4.5 "
	if err != nil || !strings.Contains(strings.Join(strings.Fields(string(out)), " "), want) {
		t.Errorf("got %v and\n%swant %q", err, out, want)
	}
}
