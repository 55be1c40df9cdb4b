package cuda_test

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/kgen/kgen/runtime"
	"github.com/kgen/kgen/runtime/cuda"
	"github.com/kgen/kgen/tests/standin"
)

func openDevice(t *testing.T, ordinal int) *cuda.Device {
	t.Helper()
	standin.Use(t)
	d, err := cuda.Open(ordinal)
	succeeds(t, err)
	t.Cleanup(func() { d.Close() })
	return d
}

func succeeds(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func failsWith(t *testing.T, err, kind error, part string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want %v with %q", err, kind, part)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func uploaded(t *testing.T, d *cuda.Device, values ...float32) runtime.Tensor[float32] {
	t.Helper()
	tensor, err := cuda.Upload(d, runtime.View(values))
	succeeds(t, err)
	return tensor
}

func holds(t *testing.T, tensor runtime.Tensor[float32], want ...float32) {
	t.Helper()
	got := runtime.Make[float32](tensor.Shape()...)
	if err := cuda.Download(got, tensor); err != nil || !slices.Equal(got.Data(), want) {
		t.Errorf("got %v, %v, want %v", got.Data(), err, want)
	}
}

// unusable checks that each way to use a tensor of one element fails.
func unusable(t *testing.T, tensor, sound runtime.Tensor[float32], cause string) {
	t.Helper()
	for _, err := range []error{
		cuda.Download(runtime.Make[float32](1), tensor), errorOf(cuda.Pointer(tensor)), cuda.Free(tensor),
		runtime.Softmax(tensor, sound, 0), runtime.Softmax(sound, tensor, 0),
	} {
		failsWith(t, err, runtime.ErrDevice, cause)
	}
}

func TestMakeGivesZeros(t *testing.T) {
	d := openDevice(t, 0)
	zeros, err := cuda.Make[float32](d, 2, 2)
	succeeds(t, err)
	holds(t, zeros, 0, 0, 0, 0)
	if zeros.Data() != nil || d.Name() == "" {
		t.Errorf("a tensor on %q shows host data", d.Name())
	}
	empty, err := cuda.Make[float32](d, 3, 0)
	succeeds(t, err)
	holds(t, empty)
	succeeds(t, cuda.Free(empty))
}

func TestFreedAndClosed(t *testing.T) {
	first, second := openDevice(t, 0), openDevice(t, 0)
	freed, orphan, sound := uploaded(t, first, 1, 2), uploaded(t, first, 3), uploaded(t, second, 4)
	succeeds(t, cuda.Free(freed.Slice(0, 1, 2)))
	unusable(t, freed.Slice(0, 0, 1), sound, "freed")

	succeeds(t, first.Close())
	unusable(t, orphan, sound, "closed")
	failsWith(t, first.Close(), runtime.ErrDevice, "closed")
	failsWith(t, errorOf(cuda.Make[bool](first, 1)), runtime.ErrDevice, "closed")
	failsWith(t, errorOf(cuda.Wrap[bool](first, 256, 1)), runtime.ErrDevice, "closed")
	holds(t, sound, 4)

	succeeds(t, second.Close())
	holds(t, uploaded(t, openDevice(t, 0), 5), 5)
}

func TestMemoryComesBack(t *testing.T) {
	standin.Only(t)
	t.Setenv("KGEN_STANDIN_MIB", "3")
	first, second := openDevice(t, 0), openDevice(t, 0)
	tensor, err := cuda.Make[bool](first, 2<<20)
	succeeds(t, err)
	failed, err := cuda.Make[bool](first, 2<<20)
	failsWith(t, err, runtime.ErrDevice, "1 MiB of 3 free")
	failsWith(t, failed.Reshape(-1).Err(), runtime.ErrDevice, "OUT_OF_MEMORY")
	succeeds(t, cuda.Free(tensor))
	succeeds(t, errorOf(cuda.Make[bool](first, 2<<20)))
	succeeds(t, first.Close())
	succeeds(t, errorOf(cuda.Make[bool](second, 2<<20)))
}

func TestWrappedMemoryIsNeverFreed(t *testing.T) {
	owner, borrower := openDevice(t, 0), openDevice(t, 0)
	whole := uploaded(t, owner, 1, 2, 3)
	start, err := cuda.Pointer(whole)
	succeeds(t, err)
	if second, err := cuda.Pointer(whole.Slice(0, 1, 3)); err != nil || second != start+4 {
		t.Errorf("element 1 of %#x is at %#x, %v", start, second, err)
	}
	wrapped, err := cuda.Wrap[float32](borrower, start, 2)
	succeeds(t, err)
	holds(t, wrapped, 1, 2)
	failsWith(t, runtime.Convert(wrapped, whole.Slice(0, 1, 3)), runtime.ErrAlias, "overlaps")
	failsWith(t, errorOf(cuda.Wrap[float32](borrower, 0, 1)), runtime.ErrDevice, "is 0")
	failsWith(t, errorOf(cuda.Wrap[float32](borrower, start+2, 1)), runtime.ErrDevice, "multiple")

	succeeds(t, cuda.Free(wrapped))
	succeeds(t, errorOf(cuda.Wrap[float32](borrower, start, 3)))
	succeeds(t, borrower.Close())
	holds(t, whole, 1, 2, 3)
}

func TestWrongOperands(t *testing.T) {
	d := openDevice(t, 0)
	host, device := runtime.Make[float32](2), uploaded(t, d, 1, 2)
	var zero runtime.Tensor[float32]
	for _, wrong := range []struct {
		err, kind error
		part      string
	}{
		{errorOf(cuda.Open(-1)), runtime.ErrDevice, "no GPU -1"},
		{errorOf(cuda.Make[float32](nil, 1)), runtime.ErrDevice, "cuda.Open"},
		{new(cuda.Device).Close(), runtime.ErrDevice, "cuda.Open"},
		{errorOf(cuda.Make[float32](d, -1)), runtime.ErrShape, "negative"},
		{errorOf(cuda.Wrap[float32](d, 256, -1)), runtime.ErrShape, "negative"},
		{errorOf(cuda.Make[struct{ Bits uint8 }](d, 1)), runtime.ErrShape, "no dtype"},
		{errorOf(cuda.Upload(d, zero)), runtime.ErrShape, "zero Tensor"},
		{errorOf(cuda.Upload(d, device)), runtime.ErrDevice, "is on a GPU"},
		{errorOf(cuda.Upload(d, host.Reshape(3))), runtime.ErrShape, "reshape"},
		{cuda.Download(device, device), runtime.ErrDevice, "is on a GPU"},
		{cuda.Download(host, host), runtime.ErrDevice, "is on the host"},
		{cuda.Download(host, device.Slice(0, 0, 3)), runtime.ErrIndex, "slice"},
		{cuda.Download(host, device.Reshape(1, 2)), runtime.ErrShape, "[1 2]"},
		{cuda.Download(runtime.Make[float32](1).Broadcast(2), device), runtime.ErrAlias, "itself"},
		{cuda.Free(host), runtime.ErrDevice, "is on the host"},
		{cuda.Free(zero), runtime.ErrShape, "zero Tensor"},
		{runtime.Softmax(host, device, 0), runtime.ErrDevice, "different devices"},
	} {
		failsWith(t, wrong.err, wrong.kind, wrong.part)
	}
}

func TestTwoGPUsDoNotMix(t *testing.T) {
	standin.Only(t)
	err := runtime.Softmax(uploaded(t, openDevice(t, 0), 1), uploaded(t, openDevice(t, 1), 1), 0)
	failsWith(t, err, runtime.ErrDevice, "different devices")
}

// Whatever races with Close either finishes with the right values or says that the device is closed.
func TestCloseAmongGoroutines(t *testing.T) {
	d := openDevice(t, 0)
	var started, finished sync.WaitGroup
	for i := range int32(32) {
		started.Add(1)
		finished.Go(func() {
			start := sync.OnceFunc(started.Done)
			defer start()
			for ; ; start() {
				got := []int32{-1}
				tensor, err := cuda.Upload(d, runtime.View([]int32{i}))
				if err == nil {
					err = errors.Join(cuda.Download(runtime.View(got), tensor), cuda.Free(tensor))
				}
				if err != nil {
					failsWith(t, err, runtime.ErrDevice, "closed")
					return
				}
				if got[0] != i {
					t.Errorf("goroutine %d got %d", i, got[0])
				}
			}
		})
	}
	started.Wait()
	succeeds(t, d.Close())
	finished.Wait()
}

// Wrap takes a shape on trust, so a shape that is too long makes a generated kernel write out of bounds.
func TestAWriteOutOfBoundsIsAnError(t *testing.T) {
	standin.Only(t)
	d := openDevice(t, 0)
	x, short := uploaded(t, d, 7, 7, 7, 7), uploaded(t, d, 0, 0, 0)
	succeeds(t, runtime.Softmax(x, x, 0))
	holds(t, x, 0.25, 0.25, 0.25, 0.25)
	start, err := cuda.Pointer(short)
	succeeds(t, err)
	long, err := cuda.Wrap[float32](d, start, 4)
	succeeds(t, err)
	failsWith(t, runtime.Softmax(long, x, 0), runtime.ErrDevice, "ILLEGAL_ADDRESS")
}
