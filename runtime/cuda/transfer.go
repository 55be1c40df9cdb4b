package cuda

import (
	"slices"
	"unsafe"

	"github.com/kgen/kgen/runtime"
	"github.com/kgen/kgen/runtime/cuda/internal/driver"
	"github.com/kgen/kgen/runtime/internal/fault"
	"github.com/kgen/kgen/runtime/internal/view"
)

// Upload returns a row-major copy, on the device, of a host tensor with any strides.
func Upload[T runtime.Elem](d *Device, host runtime.Tensor[T]) (runtime.Tensor[T], error) {
	src := unsealed(&host)
	dst := view.PackedOf[T](src.Sizes())
	err := onHost(src)
	if err == nil {
		err = d.allocate(&dst, func(s *driver.Session) error {
			return transfer(*src, dst, func(host, staged *view.View, address driver.Pointer) error {
				if host != staged {
					copyStrided[T](staged, host, 0, 0, 0)
				}
				return s.Upload(address, staged.Data, staged.Extent())
			})
		})
	}
	return sealed[T]("upload", dst, err)
}

// Download copies a device tensor to a host tensor of the same shape. Both may have any strides.
func Download[T runtime.Elem](host, device runtime.Tensor[T]) error {
	dst, src := unsealed(&host), unsealed(&device)
	m, err := checkDownload(dst, src)
	if err != nil {
		return during("download", err)
	}
	return during("download", m.while(func(s *driver.Session) error {
		return transfer(*dst, *src, func(host, staged *view.View, address driver.Pointer) error {
			err := s.Download(staged.Data, address, staged.Extent())
			if err == nil && host != staged {
				copyStrided[T](host, staged, 0, 0, 0)
			}
			return err
		})
	}))
}

func checkDownload(dst, src *view.View) (*memory, error) {
	if err := onHost(dst); err != nil {
		return nil, err
	}
	m, err := memoryOf(src)
	switch {
	case err != nil:
		return nil, err
	case !slices.Equal(dst.Sizes(), src.Sizes()):
		return nil, fault.New(fault.ErrShape, "the host tensor has shape %v, but the device tensor has shape %v", dst.Sizes(), src.Sizes())
	case view.SelfOverlap(dst) != view.Apart:
		return nil, fault.New(fault.ErrAlias, "the host tensor overlaps itself")
	}
	return m, nil
}

func onHost(v *view.View) error {
	if v.Memory != nil {
		return fault.New(fault.ErrDevice, "a tensor that must be on the host is on a GPU")
	}
	return valid(v)
}

// stagingBytes bounds the host memory that a strided transfer takes.
const stagingBytes = 4 << 20

// transfer calls move for each piece of two views of one shape. The driver copies only
// whole ranges, so move gets a staged view: host memory that is laid out as the piece is at
// its address on the device. Where both views are row-major, that is the host view itself.
func transfer(host, device view.View, move func(host, staged *view.View, address driver.Pointer) error) error {
	if device.Len() == 0 {
		return nil
	}
	if rowMajor(&host) && rowMajor(&device) {
		return move(&host, &host, device.Address())
	}
	staging := make([]uint64, (min(device.Extent(), stagingBytes)+7)/8)
	var halve func(host, device view.View) error
	halve = func(host, device view.View) error {
		if device.Extent() <= stagingBytes {
			staged := device
			staged.Memory, staged.Data = nil, unsafe.Pointer(&staging[0])
			return move(&host, &staged, device.Address())
		}
		axis := outermost(&device)
		size := device.Shape[axis]
		for _, half := range [...][2]int{{0, size / 2}, {size / 2, size}} {
			host, device := host, device
			host.Slice(axis, half[0], half[1])
			device.Slice(axis, half[0], half[1])
			if err := halve(host, device); err != nil {
				return err
			}
		}
		return nil
	}
	return halve(host, device)
}

// outermost returns the axis with the longest stride, among those that can be halved.
func outermost(v *view.View) (found int) {
	longest := 0
	for axis, size := range v.Shape[:v.Rank] {
		if size > 1 && v.Stride[axis] > longest {
			found, longest = axis, v.Stride[axis]
		}
	}
	return found
}

func rowMajor(v *view.View) bool {
	stride := v.Type.Size()
	for axis := v.Rank - 1; axis >= 0; axis-- {
		if v.Shape[axis] > 1 && v.Stride[axis] != stride {
			return false
		}
		stride *= v.Shape[axis]
	}
	return true
}

// copyStrided copies between host views along the axes from axis on, starting at the given byte offsets.
func copyStrided[T runtime.Elem](dst, src *view.View, axis, to, from int) {
	for i := range dst.Shape[axis] {
		to, from := to+i*dst.Stride[axis], from+i*src.Stride[axis]
		if axis < dst.Rank-1 {
			copyStrided[T](dst, src, axis+1, to, from)
		} else {
			*(*T)(unsafe.Add(dst.Data, to)) = *(*T)(unsafe.Add(src.Data, from))
		}
	}
}
