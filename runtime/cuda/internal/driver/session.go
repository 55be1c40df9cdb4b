package driver

import (
	"cmp"
	"fmt"
	"math"
	"time"
	"unsafe"
)

// Session makes driver calls on the thread that [Context.Do] bound. Its work is
// queued in order, on the default stream.
type Session struct {
	api     *driverAPI
	context *Context
}

// Alloc returns device memory that holds garbage and starts at a multiple of 256. No bytes give the pointer 0.
func (s *Session) Alloc(bytes int) (p Pointer, err error) {
	if bytes == 0 {
		return 0, nil
	}
	result := s.api.Alloc(&p, uintptr(bytes))
	if result == 0 {
		return p, nil
	}
	doing := fmt.Sprintf("allocating %d bytes on the GPU", bytes)
	if free, total := uintptr(0), uintptr(0); result == outOfMemory && s.api.MemoryInfo(&free, &total) == 0 {
		doing += fmt.Sprintf(", which has %d MiB of %d free", free>>20, total>>20)
	}
	return 0, s.api.check(result, doing)
}

// Free gives back what Alloc returned.
func (s *Session) Free(p Pointer) error {
	if p == 0 {
		return nil
	}
	return s.api.check(s.api.Free(p), "freeing GPU memory")
}

// Upload copies to the device. The source may change once it returns.
func (s *Session) Upload(dst Pointer, src unsafe.Pointer, bytes int) error {
	if bytes == 0 {
		return nil
	}
	return s.api.check(s.api.Upload(dst, src, uintptr(bytes)), "copying to the GPU")
}

// Download waits for the queued work, and copies from the device.
func (s *Session) Download(dst unsafe.Pointer, src Pointer, bytes int) error {
	if bytes == 0 {
		return nil
	}
	return s.api.check(s.api.Download(dst, src, uintptr(bytes)), "copying from the GPU")
}

// Zero queues the clearing of device memory.
func (s *Session) Zero(dst Pointer, bytes int) error {
	if bytes == 0 {
		return nil
	}
	return s.api.check(s.api.Fill(dst, 0, uintptr(bytes)), "clearing GPU memory")
}

// Synchronize waits for the queued work, and returns the fault of a kernel that failed.
func (s *Session) Synchronize() error {
	return s.api.check(s.api.Synchronize(), "waiting for the GPU")
}

// Launch queues a kernel, whose one parameter is the struct of size bytes at args.
// A fault inside the kernel is the error of a later call.
func (s *Session) Launch(f *Function, grid, block [3]int, sharedBytes int, args unsafe.Pointer, size int) error {
	// What 32 bits cannot hold must not wrap to a size that the driver accepts.
	narrow := func(n int) uint32 { return uint32(min(uint64(n), math.MaxUint32)) }
	bytes := uintptr(size)
	result := s.api.Launch(f.handle,
		narrow(grid[0]), narrow(grid[1]), narrow(grid[2]), narrow(block[0]), narrow(block[1]), narrow(block[2]),
		narrow(sharedBytes), 0, nil, &launchExtra{bufferKey: launchBuffer, buffer: args, sizeKey: launchBufferSize, size: &bytes})
	if result == 0 {
		return nil
	}
	return s.api.check(result, fmt.Sprintf("launching %s with grid %v, block %v and %d bytes of arguments", f.name, grid, block, size))
}

// Time returns how long the device takes over what work queues, by CUDA events.
func (s *Session) Time(work func() error) (time.Duration, error) {
	const doing = "timing the GPU"
	var start, end handle
	for _, event := range [...]*handle{&start, &end} {
		if err := s.api.check(s.api.CreateEvent(event, 0), doing); err != nil {
			return 0, err
		}
		defer s.api.DestroyEvent(*event)
	}
	if err := s.api.check(s.api.RecordEvent(start, 0), doing); err != nil {
		return 0, err
	}
	if err := work(); err != nil {
		return 0, err
	}
	var milliseconds float32
	result := cmp.Or(s.api.RecordEvent(end, 0), s.api.AwaitEvent(end), s.api.Elapsed(&milliseconds, start, end))
	return time.Duration(float64(milliseconds) * float64(time.Millisecond)), s.api.check(result, doing)
}
