package run

import (
	"fmt"

	"github.com/kgen/kgen/runtime"
	"github.com/kgen/kgen/runtime/cuda"
)

// "The device" is where the op runs: the GPU if there is one in the workspace, and otherwise the host.

// onDevice returns a host tensor where the op can read it.
func onDevice[E runtime.Elem](w *workspace, host runtime.Tensor[E]) runtime.Tensor[E] {
	if w.gpu == nil || w.err != nil {
		return host
	}
	tensor, err := cuda.Upload(w.gpu, host)
	w.ok(err)
	return tensor
}

// zeros returns a tensor of them where the op can write them.
func zeros[E runtime.Elem](w *workspace, what string, shape []int) runtime.Tensor[E] {
	if w.gpu == nil || w.err != nil {
		return onHost[E](w, what, shape...)
	}
	tensor, err := cuda.Make[E](w.gpu, shape...)
	if err != nil {
		w.ok(fmt.Errorf("%s: %w", what, err))
	}
	return tensor
}

// fetch returns the elements of a row-major tensor on the device.
func fetch[E runtime.Elem](w *workspace, what string, tensor runtime.Tensor[E]) []E {
	if w.gpu == nil {
		return tensor.Data()
	}
	host := onHost[E](w, what, tensor.Shape()...)
	if w.err == nil {
		w.ok(cuda.Download(host, tensor))
	}
	return host.Data()
}

// overwritten returns a tensor on the device with the values of host, in place of old.
func overwritten[E runtime.Elem](w *workspace, old, host runtime.Tensor[E]) runtime.Tensor[E] {
	if w.gpu == nil {
		copy(old.Data(), host.Data())
		return old
	}
	w.ok(cuda.Free(old))
	return onDevice(w, host)
}
