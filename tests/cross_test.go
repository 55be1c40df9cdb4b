package tests

import (
	"os"
	"strings"
	"testing"
)

// TestOtherPlatformsBuild builds the library, or with KGEN_CROSS=all the whole module.
func TestOtherPlatformsBuild(t *testing.T) {
	if testing.Short() {
		t.Skip("compiles for five platforms")
	}
	for _, platform := range []string{"linux/arm64", "windows/amd64", "darwin/arm64", "js/wasm", "linux/386"} {
		t.Run(platform, func(t *testing.T) {
			system, processor, _ := strings.Cut(platform, "/")
			packages := []string{"./runtime/...", "./generated/..."}
			if os.Getenv("KGEN_CROSS") == "all" && processor != "386" {
				packages = []string{"./..."}
			}
			goAtRoot(t, []string{"CGO_ENABLED=0", "GOOS=" + system, "GOARCH=" + processor}, append([]string{"build"}, packages...)...)
		})
	}
}
