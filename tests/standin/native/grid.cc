// Runs a grid. Each thread of a block is a fiber, which runs until it must wait for
// others. Blocks run one at a time, last first, to upset a kernel that counts on their order.
#include <cstdarg>
#include <cstdio>
#include <cstring>

#include "standin.h"

#pragma GCC visibility push(default)
extern "C" {
uint3 threadIdx, blockIdx, blockDim, gridDim;
unsigned standin_lane;
alignas(64) char standin_arguments[standin::max_argument_bytes];
}
#pragma GCC visibility pop

// Saves the registers that a call preserves, and returns on another stack. Go's
// signal handlers have their own stack, so they do not mind.
extern "C" void standin_switch(void** save, void* resume);
asm(R"(
  .pushsection .text
  .type standin_switch, @function
standin_switch:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret
  .popsection
)");

namespace standin {

Running running;

namespace {

constexpr int saved_registers = 6;
constexpr size_t stack_bytes = 128 * 1024 + 320;  // not a power of two, or all stacks would share cache sets

struct Thread {
  void* stack_pointer;
  uint3 index;
  // The meeting that it waits in.
  Meeting meeting;
  unsigned mask, source;
  uint64_t value, result;
};

// A bit for each lane.
struct Warp {
  unsigned alive, ready, meeting, at_barrier;
};

alignas(64) char stacks[max_threads][stack_bytes];
Thread threads[max_threads];
Warp warps[max_threads / 32];
unsigned warp_count, alive, at_barrier;

const Launch* launch;
void* host_stack_pointer;
CUresult outcome;

template <class Visit> void each_lane(unsigned lanes, Visit visit) {
  for (; lanes; lanes &= lanes - 1) visit(__builtin_ctz(lanes));
}

[[noreturn]] void leave_block() {
  void* abandoned;
  standin_switch(&abandoned, host_stack_pointer);
  __builtin_unreachable();
}

// Passes to a thread that is ready, of the same warp if it can.
inline void yield(void** save) {
  unsigned warp = running.thread / 32;
  for (unsigned tried = 1; !warps[warp].ready; tried++) {
    if (tried == warp_count) {
      fail(CUDA_ERROR_LAUNCH_TIMEOUT, "deadlock: %u threads wait in __syncthreads, and %u for lanes that never join them with the same call and mask",
           at_barrier, alive - at_barrier);
    }
    warp = (warp + 1) % warp_count;
  }
  standin_lane = __builtin_ctz(warps[warp].ready);
  warps[warp].ready &= warps[warp].ready - 1;
  running.thread = warp * 32 + standin_lane;
  running.stack.start = reinterpret_cast<uintptr_t>(stacks[running.thread]);
  Thread& next = threads[running.thread];
  threadIdx = next.index;
  if (save != &next.stack_pointer) standin_switch(save, next.stack_pointer);
}

// Ends the meeting that a lane waits in, if all its lanes that have not exited are there.
inline void try_meeting(unsigned index, unsigned lane) {
  Warp& warp = warps[index];
  Thread* lanes = &threads[index * 32];
  const Thread& caller = lanes[lane];
  unsigned members = caller.mask & warp.alive, votes = 0;
  if (members & ~warp.meeting) return;
  bool agreed = true;
  each_lane(members, [&](int i) {
    agreed &= lanes[i].mask == caller.mask && lanes[i].meeting == caller.meeting;
    votes |= (lanes[i].value & 1) << i;
  });
  if (!agreed) return;
  each_lane(members, [&](int i) {
    unsigned source = lanes[i].source % 32;
    lanes[i].result = caller.meeting == Meeting::ballot ? votes : members >> source & 1 ? lanes[source].value : garbage;
  });
  if (caller.meeting == Meeting::syncwarp) running.warp_barrier[index] = ++running.clock;
  warp.meeting &= ~members;
  warp.ready |= members;
}

void try_barrier() {
  if (at_barrier < alive) return;
  at_barrier = 0;
  running.block_barrier = ++running.clock;
  for (unsigned i = 0; i < warp_count; i++) {
    warps[i].ready |= warps[i].at_barrier;
    warps[i].at_barrier = 0;
  }
}

// A thread that exits holds up no meeting and no barrier, as on Volta and later chips.
void thread_main() {
  launch->kernel->run();
  if (--alive == 0) leave_block();
  unsigned index = running.thread / 32;
  warps[index].alive &= ~(1u << standin_lane);
  each_lane(warps[index].meeting, [&](int lane) { try_meeting(index, lane); });
  try_barrier();
  yield(&threads[running.thread].stack_pointer);
}

void run_block(unsigned size) {
  for (unsigned i = 0; i < size; i++) {
    // The first switch returns into thread_main, with the stack aligned as after a call.
    auto* top = reinterpret_cast<void**>(stacks[i] + stack_bytes);
    top[-2] = reinterpret_cast<void*>(thread_main);
    threads[i].stack_pointer = top - 2 - saved_registers;
  }
  for (unsigned i = 0; i < warp_count; i++) {
    unsigned lanes = size - 32 * i >= 32 ? ~0u : (1u << size % 32) - 1;
    warps[i] = {lanes, lanes, 0, 0};
  }
  alive = size, at_barrier = 0;
  running.thread = 0;
  running.block_barrier = ++running.clock;
  fill_with_garbage(reinterpret_cast<void*>(running.shared.start), running.shared.bytes);
  yield(&host_stack_pointer);
}

uint3 unravel(uint64_t i, uint3 sizes) {
  return {unsigned(i % sizes.x), unsigned(i / sizes.x % sizes.y), unsigned(i / sizes.x / sizes.y)};
}

}  // namespace

void fail(CUresult result, const char* format, ...) {
  char cause[512];
  va_list values;
  va_start(values, format);
  vsnprintf(cause, sizeof cause, format, values);
  va_end(values);
  fprintf(stderr, "GPU stand-in: %s, block (%u,%u,%u), thread %u: %s\n", launch->name, blockIdx.x, blockIdx.y, blockIdx.z, running.thread, cause);
  outcome = result;
  leave_block();
}

CUresult run(const Launch& asked) {
  launch = &asked, outcome = CUDA_SUCCESS;
  gridDim = asked.grid, blockDim = asked.block;
  memcpy(standin_arguments, asked.arguments, asked.kernel->argument_bytes);
  running.module = asked.module;
  running.stack.bytes = stack_bytes;
  watch_shared_memory(asked.shared);
  unsigned size = blockDim.x * blockDim.y * blockDim.z;
  warp_count = (size + 31) / 32;
  for (unsigned i = 0; i < size; i++) threads[i].index = unravel(i, blockDim);

  memory::Access access(memory::everything());
  if (!access) return CUDA_ERROR_OUT_OF_MEMORY;
  for (uint64_t left = uint64_t{gridDim.x} * gridDim.y * gridDim.z; left > 0 && outcome == CUDA_SUCCESS; left--) {
    blockIdx = unravel(left - 1, gridDim);
    run_block(size);
  }
  return outcome;
}

EXPORT unsigned long standin_meet(Meeting meeting, unsigned mask, unsigned long value, unsigned source) {
  if (!(mask >> standin_lane & 1)) fail(CUDA_ERROR_ILLEGAL_INSTRUCTION, "the mask %#x leaves out the lane that gives it", mask);
  Thread& self = threads[running.thread];
  self.meeting = meeting, self.mask = mask, self.value = value, self.source = source;
  warps[running.thread / 32].meeting |= 1u << standin_lane;
  try_meeting(running.thread / 32, standin_lane);
  yield(&self.stack_pointer);
  return self.result;
}

EXPORT void standin_barrier() {
  warps[running.thread / 32].at_barrier |= 1u << standin_lane;
  at_barrier++;
  try_barrier();
  yield(&threads[running.thread].stack_pointer);
}

}  // namespace standin
