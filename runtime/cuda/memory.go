package cuda

import (
	"cmp"
	"fmt"
	"sync/atomic"

	"github.com/kgen/kgen/runtime"
	"github.com/kgen/kgen/runtime/cuda/internal/driver"
	"github.com/kgen/kgen/runtime/internal/fault"
	"github.com/kgen/kgen/runtime/internal/view"
)

// memory is one allocation, which all views of a tensor share. It is a view.Memory.
type memory struct {
	owner   *Device
	address driver.Pointer
	wrapped bool
	lent    atomic.Bool // another library has its address
	freed   bool        // guarded by gpu.inUse
}

func (m *memory) Address() uint64 { return m.address }
func (m *memory) Device() any     { return m.owner.gpu }

// usable needs gpu.inUse held.
func (m *memory) usable() error {
	switch {
	case m.owner.closed:
		return fault.New(fault.ErrDevice, "a tensor's device is closed")
	case m.freed:
		return fault.New(fault.ErrDevice, "a tensor was already freed")
	}
	return nil
}

// while waits for the queued calls that use the memory, and runs work while it stays allocated.
func (m *memory) while(work func(*driver.Session) error) error {
	return m.owner.while(func() error {
		if err := m.usable(); err != nil {
			return err
		}
		return m.owner.gpu.context.Do(func(s *driver.Session) error {
			if err := s.Await(m); err != nil {
				return err
			}
			return work(s)
		})
	})
}

// release needs gpu.inUse locked.
func (m *memory) release() error {
	m.freed = true
	m.owner.owned.Delete(m)
	return m.owner.gpu.context.Do(func(s *driver.Session) error {
		err := s.Await(m)
		if m.wrapped {
			return err
		}
		if m.lent.Load() { // the pool gives it out again at once, whatever another library has queued
			err = cmp.Or(err, s.SynchronizeAll())
		}
		return cmp.Or(err, s.Free(m.address))
	})
}

// Make returns a row-major tensor of zeros on the device.
func Make[T runtime.Elem](d *Device, shape ...int) (runtime.Tensor[T], error) {
	v := view.PackedOf[T](shape)
	err := d.allocate(&v, func(s *driver.Session) error { return s.Zero(v.Address(), v.Extent()) })
	return sealed[T]("make", v, err)
}

// allocate gives a packed view its memory and fills it, or leaves nothing allocated.
func (d *Device) allocate(v *view.View, fill func(*driver.Session) error) error {
	if v.Err != nil {
		return v.Err
	}
	return d.while(func() error {
		return d.gpu.context.Do(func(s *driver.Session) error {
			address, err := s.Alloc(v.Extent())
			if err != nil {
				return err
			}
			v.Memory = &memory{owner: d, address: address}
			if err := cmp.Or(fill(s), s.Synchronize()); err != nil {
				return cmp.Or(err, s.Free(address))
			}
			d.owned.Store(v.Memory, nil)
			return nil
		})
	})
}

// Wrap returns a row-major tensor over device memory that another library allocated
// in the primary context, and which must hold the whole shape. This package never
// frees it. Before an op uses the tensor wait for that library's stream, or queue the op on it: see [WrapStream].
func Wrap[T runtime.Elem](d *Device, pointer uint64, shape ...int) (runtime.Tensor[T], error) {
	v := view.PackedOf[T](shape)
	v.Memory = &memory{owner: d, address: pointer, wrapped: true}
	return sealed[T]("wrap", v, d.while(func() error {
		switch size := uint64(v.Type.Size()); {
		case v.Err != nil:
			return v.Err
		case pointer == 0 && v.Len() > 0:
			return fault.New(fault.ErrDevice, "the pointer is 0")
		case pointer%size != 0:
			return fault.New(fault.ErrDevice, "the pointer %#x is no multiple of an element's %d bytes", pointer, size)
		}
		return nil
	}))
}

// Pointer returns the device address of a tensor's first element, for another library.
// It is valid until the tensor is freed or its device is closed.
func Pointer[T runtime.Elem](t runtime.Tensor[T]) (uint64, error) {
	v := unsealed(&t)
	m, err := memoryOf(v)
	if err == nil {
		err = m.owner.while(m.usable)
	}
	if err != nil {
		return 0, during("pointer", err)
	}
	m.lent.Store(true)
	return v.Address(), nil
}

// Free waits for the calls that are under way or queued with t, and gives all the memory that t is a view of
// back to the GPU's pool. If its [Pointer] was taken, Free waits for every stream of every library.
// Any later use of any view of it is an error. The garbage collector frees no
// device memory. A wrapped tensor becomes unusable too, but its memory is left alone.
func Free[T runtime.Elem](t runtime.Tensor[T]) error {
	m, err := memoryOf(unsealed(&t))
	if err != nil {
		return during("free", err)
	}
	m.owner.gpu.inUse.Lock()
	defer m.owner.gpu.inUse.Unlock()
	if err := m.usable(); err != nil {
		return during("free", err)
	}
	return during("free", m.release())
}

func memoryOf(v *view.View) (*memory, error) {
	if err := valid(v); err != nil {
		return nil, err
	}
	m, ok := v.Memory.(*memory)
	if !ok {
		return nil, fault.New(fault.ErrDevice, "a tensor that must be on a GPU is on the host")
	}
	return m, nil
}

func valid(v *view.View) error {
	if !v.Present() {
		return fault.New(fault.ErrShape, "a tensor is missing: it is the zero Tensor")
	}
	return v.Err
}

// sealed returns v as a tensor or, like any view that could not be made, a tensor that carries the error.
func sealed[T runtime.Elem](function string, v view.View, err error) (runtime.Tensor[T], error) {
	if err = during(function, err); err != nil {
		v = view.View{Type: v.Type, Err: err}
	}
	return runtime.Tensor[T](view.Seal[T](v)), err
}

func unsealed[T runtime.Elem](t *runtime.Tensor[T]) *view.View {
	return view.Open((*view.Sealed[T])(t))
}

func during(function string, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", function, err)
	}
	return nil
}
