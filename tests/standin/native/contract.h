// What a compiled kernel and the stand-in know of each other. Kernels see this
// file, so it includes no header.
#pragma once

struct uint3 {
  unsigned x, y, z;
};

namespace standin {

constexpr unsigned max_argument_bytes = 4096;
constexpr unsigned max_threads = 1024;

// A module exports one Kernel, named standin_kernel_NAME, for each __global__ function.
struct Kernel {
  void (*run)();
  unsigned long argument_bytes;
  unsigned launch_bound;
};

// The ways in which the lanes of a warp meet.
enum class Meeting { shuffle, ballot, syncwarp };

}  // namespace standin

#pragma GCC visibility push(default)
extern "C" {
// Waits for the lanes of mask. A shuffle returns the value of lane source, a ballot a bit for each value.
unsigned long standin_meet(standin::Meeting, unsigned mask, unsigned long value, unsigned source);
void standin_barrier();
// Checks an atomic access, which races with nothing.
void standin_atomic(const void* address, unsigned long bytes);
}
#pragma GCC visibility pop
