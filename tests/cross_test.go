package tests

import (
	"os"
	"strings"
	"testing"
)

// TestOtherPlatformsBuild builds the packages that differ on arm64, and with KGEN_EXHAUSTIVE the whole library for six platforms.
func TestOtherPlatformsBuild(t *testing.T) {
	platforms := []string{"linux/arm64", "windows/amd64", "darwin/arm64", "windows/arm64", "js/wasm", "linux/386"}
	packages := []string{"./runtime/...", "./generated/..."}
	if os.Getenv("KGEN_EXHAUSTIVE") == "" {
		platforms, packages = platforms[:1], []string{"./runtime/internal/machine", "./generated"}
	}
	for _, platform := range platforms {
		t.Run(platform, func(t *testing.T) {
			system, processor, _ := strings.Cut(platform, "/")
			args := []string{"build"}
			if platform != platforms[0] { // which make test-neon runs. Nothing runs the others, so they need no optimizing
				args = append(args, "-gcflags=all=-N -l -dwarf=false")
			}
			goAtRoot(t, []string{"CGO_ENABLED=0", "GOOS=" + system, "GOARCH=" + processor}, append(args, packages...)...)
		})
	}
}
