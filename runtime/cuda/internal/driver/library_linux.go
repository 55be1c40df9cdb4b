//go:build !android && (amd64 || arm64)

package driver

import "github.com/ebitengine/purego"

var unsupported error

var register = purego.RegisterFunc

func openLibrary(path string) (uintptr, error) {
	return purego.Dlopen(path, purego.RTLD_LAZY|purego.RTLD_LOCAL)
}

func findSymbol(library uintptr, name string) uintptr {
	address, _ := purego.Dlsym(library, name)
	return address
}
