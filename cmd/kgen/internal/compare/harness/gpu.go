package harness

import (
	"github.com/kgen/kgen/runtime"
	"github.com/kgen/kgen/runtime/cuda"
)

// Where there is no GPU, package compare replaces this file with one that does not
// import runtime/cuda, whose dependencies the user's module may lack.

var gpu *cuda.Device

func openGPU() (err error) {
	gpu, err = cuda.Open(0)
	return err
}

func upload[T runtime.Elem](host runtime.Tensor[T]) (device runtime.Tensor[T], free func(), err error) {
	device, err = cuda.Upload(gpu, host)
	return device, func() { _ = cuda.Free(device) }, err // a device that fails here fails the next call too
}

func download[T runtime.Elem](host, device runtime.Tensor[T]) error {
	return cuda.Download(host, device)
}
