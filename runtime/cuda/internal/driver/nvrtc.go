package driver

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"unsafe"
)

// nvrtcAPI is the part of nvrtc.h in use. Its functions return an nvrtcResult.
type nvrtcAPI struct {
	Version   func(major, minor *int32) int32 `symbol:"nvrtcVersion"`
	ErrorName func(result int32) string       `symbol:"nvrtcGetErrorString"`
	ChipCount func(count *int32) int32        `symbol:"nvrtcGetNumSupportedArchs"`
	Chips     func(chips *int32) int32        `symbol:"nvrtcGetSupportedArchs"`

	Create func(program *handle, source, name string, headerCount int32, headers, names unsafe.Pointer) int32 `symbol:"nvrtcCreateProgram"`

	Destroy   func(program *handle) int32                             `symbol:"nvrtcDestroyProgram"`
	Compile   func(program handle, count int32, options **byte) int32 `symbol:"nvrtcCompileProgram"`
	LogSize   func(program handle, size *uintptr) int32               `symbol:"nvrtcGetProgramLogSize"`
	Log       func(program handle, log *byte) int32                   `symbol:"nvrtcGetProgramLog"`
	CubinSize func(program handle, size *uintptr) int32               `symbol:"nvrtcGetCUBINSize"`
	Cubin     func(program handle, cubin *byte) int32                 `symbol:"nvrtcGetCUBIN"`
	PTXSize   func(program handle, size *uintptr) int32               `symbol:"nvrtcGetPTXSize"`
	PTX       func(program handle, ptx *byte) int32                   `symbol:"nvrtcGetPTX"`
}

var libnvrtc = library[nvrtcAPI]{
	title: "NVRTC", variable: "KGEN_NVRTC", places: nvrtcPlaces,
	advice: "install the CUDA toolkit or the conda package cuda-nvrtc, and set CUDA_HOME to its folder",
}

// Compile compiles CUDA source for a compute capability, and needs no GPU. For a
// chip that NVRTC does not know it returns PTX, which the driver finishes.
func Compile(source string, major, minor int, options ...string) (cubin []byte, log string, err error) {
	nvrtc, err := newCompiler(major, minor)
	if err != nil {
		return nil, "", err
	}
	return nvrtc.compile(source, options)
}

// A compiler is NVRTC, set for one chip.
type compiler struct {
	*binding[nvrtcAPI]
	version string
	chip    int32 // 90 for sm_90
	virtual bool  // chip is older than the real one, and the result is PTX
}

func newCompiler(major, minor int) (*compiler, error) {
	lib, err := libnvrtc.load()
	if err != nil {
		return nil, err
	}
	var release, update, count int32
	result := cmp.Or(lib.api.Version(&release, &update), lib.api.ChipCount(&count))
	chips := make([]int32, max(1, count))
	if result = cmp.Or(result, lib.api.Chips(&chips[0])); result != 0 {
		return nil, failure("starting NVRTC: %s", lib.api.ErrorName(result))
	}
	c := &compiler{binding: lib, version: fmt.Sprintf("%d.%d", release, update)}
	wanted := int32(10*major + minor)
	for _, chip := range chips {
		if chip <= wanted {
			c.chip = max(c.chip, chip)
		}
	}
	if c.chip == 0 {
		return nil, failure("NVRTC %s compiles for sm_%d and later, and the GPU is sm_%d: set KGEN_NVRTC to an older NVRTC", c.version, slices.Min(chips), wanted)
	}
	c.virtual = c.chip != wanted
	return c, nil
}

func (c *compiler) target() string {
	if c.virtual {
		return fmt.Sprintf("compute_%d", c.chip)
	}
	return fmt.Sprintf("sm_%d", c.chip)
}

// identity tells compilers apart. The version omits the patch level, for which the file's size stands in.
func (c *compiler) identity() string {
	var size int64
	if file, err := os.Stat(c.path); err == nil {
		size = file.Size()
	}
	return fmt.Sprintln(c.version, c.path, size)
}

func (c *compiler) compile(source string, options []string) (image []byte, log string, err error) {
	var program handle
	if result := c.api.Create(&program, source, "kernel.cu", 0, nil, nil); result != 0 {
		return nil, "", failure("starting NVRTC: %s", c.api.ErrorName(result))
	}
	defer c.api.Destroy(&program)

	var list []*byte
	for _, option := range append([]string{"--gpu-architecture=" + c.target()}, options...) {
		list = append(list, &append([]byte(option), 0)[0])
	}
	result := c.api.Compile(program, int32(len(list)), &list[0])
	log = strings.TrimRight(string(fetch(program, c.api.LogSize, c.api.Log)), "\x00\n")
	if result != 0 {
		return nil, log, failure("NVRTC %s cannot compile for %s: %s\n%s", c.version, c.target(), c.api.ErrorName(result), log)
	}
	if c.virtual {
		image = fetch(program, c.api.PTXSize, c.api.PTX)
	} else {
		image = fetch(program, c.api.CubinSize, c.api.Cubin)
	}
	if image == nil {
		return nil, log, failure("NVRTC %s gave no code for %s with the options %q", c.version, c.target(), options)
	}
	return image, log, nil
}

// fetch returns one of a program's products, or nil.
func fetch(program handle, measure func(handle, *uintptr) int32, read func(handle, *byte) int32) []byte {
	var size uintptr
	if measure(program, &size) != 0 || size == 0 {
		return nil
	}
	product := make([]byte, size)
	if read(program, &product[0]) != 0 {
		return nil
	}
	return product
}
