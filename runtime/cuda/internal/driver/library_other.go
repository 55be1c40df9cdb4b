//go:build !((linux || windows) && !android && (amd64 || arm64))

package driver

import "runtime"

var unsupported = failure("CUDA needs Linux or Windows on amd64 or arm64, and this is %s on %s: use host tensors", runtime.GOOS, runtime.GOARCH)

func register(any, uintptr)               {}
func openLibrary(string) (uintptr, error) { return 0, unsupported }
func findSymbol(uintptr, string) uintptr  { return 0 }
