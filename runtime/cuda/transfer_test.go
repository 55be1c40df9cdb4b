package cuda_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kgen/kgen/runtime"
	"github.com/kgen/kgen/runtime/cuda"
)

func counting(shape ...int) runtime.Tensor[int32] {
	tensor := runtime.Make[int32](shape...)
	data := tensor.Data()
	for i := range data {
		data[i] = int32(i + 1)
	}
	return tensor
}

// elements lists a host tensor in row-major order.
func elements(tensor runtime.Tensor[int32]) []int32 {
	shape, strides, data := tensor.Shape(), tensor.Strides(), tensor.Data()
	list := make([]int32, tensor.Len())
	for i := range list {
		at := 0
		for axis, rest := len(shape)-1, i; axis >= 0; axis, rest = axis-1, rest/shape[axis] {
			at += rest % shape[axis] * strides[axis]
		}
		list[i] = data[at]
	}
	return list
}

// checkView takes one view of a tensor before uploading it, and after. Each goes
// back to every second element of a host tensor whose axes are reversed.
func checkView(t *testing.T, d *cuda.Device, whole runtime.Tensor[int32], view func(runtime.Tensor[int32]) runtime.Tensor[int32]) {
	t.Helper()
	want := elements(view(whole))
	before, err := cuda.Upload(d, view(whole))
	succeeds(t, err)
	after, err := cuda.Upload(d, whole)
	succeeds(t, err)
	for _, device := range []runtime.Tensor[int32]{before, view(after)} {
		shape := device.Shape()
		strides, room := make([]int, len(shape)), 2
		for axis, size := range shape {
			strides[axis], room = room, room*size
		}
		buffer := make([]int32, room)
		for _, host := range []runtime.Tensor[int32]{runtime.Make[int32](shape...), runtime.Strided(buffer, shape, strides)} {
			succeeds(t, cuda.Download(host, device))
			if !slices.Equal(elements(host), want) {
				t.Fatalf("shape %v: strides %v came back wrong to strides %v", shape, device.Strides(), host.Strides())
			}
		}
		for i := 1; i < room; i += 2 {
			if buffer[i] != 0 {
				t.Fatalf("shape %v: the gap at %d was written", shape, i)
			}
		}
		succeeds(t, cuda.Free(device))
	}
}

func TestAnyStrides(t *testing.T) {
	d, random := openDevice(t, 0), rand.New(rand.NewPCG(1, 2))
	for range 200 {
		shape := make([]int, random.IntN(5))
		cuts := make([][2]int, len(shape))
		for axis := range shape {
			shape[axis] = 1 + random.IntN(6)
			from := random.IntN(1 + shape[axis]/2)
			cuts[axis] = [2]int{from, max(from, shape[axis]-random.IntN(2))}
		}
		order, copies := random.Perm(len(shape)), random.IntN(3)
		checkView(t, d, counting(shape...), func(tensor runtime.Tensor[int32]) runtime.Tensor[int32] {
			for axis, cut := range cuts {
				tensor = tensor.Slice(axis, cut[0], cut[1])
			}
			if tensor = tensor.Permute(order...); copies > 0 {
				return tensor.Broadcast(append([]int{copies}, tensor.Shape()...)...)
			}
			return tensor
		})
	}
}

func TestTransfersLargerThanTheStagingBuffer(t *testing.T) {
	d := openDevice(t, 0)
	for _, shape := range [][]int{{3, 701, 1003}, {2, 1, 1_100_000}} {
		checkView(t, d, counting(shape...), func(tensor runtime.Tensor[int32]) runtime.Tensor[int32] {
			return tensor.Slice(2, 1, shape[2]).Permute(1, 0, 2)
		})
	}
}
