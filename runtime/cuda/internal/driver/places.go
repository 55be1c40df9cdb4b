package driver

import (
	"os"
	"path/filepath"
	"runtime"
)

func driverPlaces() []string {
	if runtime.GOOS == "windows" {
		return []string{"nvcuda.dll"}
	}
	// Not libcuda.so, which in a toolkit is a stub for the linker.
	return []string{"libcuda.so.1", "/usr/lib/wsl/lib/libcuda.so.1", "/usr/local/nvidia/lib64/libcuda.so.1"}
}

// nvrtcPlaces lists the toolkits that the environment names, then the names that
// the system's loader resolves, then the default toolkit.
func nvrtcPlaces() (places []string) {
	names := []string{"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2", "libnvrtc.so"}
	folders := []string{"lib64", "lib"}
	if runtime.GOOS == "windows" {
		names = []string{"nvrtc64_130_0.dll", "nvrtc64_120_0.dll", "nvrtc64_112_0.dll"}
		folders = []string{"bin/x64", "bin", "Library/bin"}
	}
	inside := func(toolkit string) {
		for _, folder := range folders {
			for _, name := range names {
				path := filepath.Join(toolkit, folder, name)
				if _, err := os.Stat(path); err == nil && toolkit != "" {
					places = append(places, path)
				}
			}
		}
	}
	for _, variable := range []string{"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"} {
		inside(os.Getenv(variable))
	}
	places = append(places, names...)
	inside("/usr/local/cuda")
	return places
}
