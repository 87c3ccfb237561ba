// The timers' kernels in one context, and the memory that they write. A stamp is a kernel of one
// thread that stores the GPU's time.
#pragma once

#include <atomic>
#include <span>

#include "timing/arena.h"

namespace tracecup::timing {

// Set once another library traces the process. It would report our kernels as the program's.
inline constinit std::atomic<bool> anotherTracerIsActive = false;

struct OwnKernels {
  // Throws driver::Error. The context must be current and have no work: loading a module waits
  // for every running kernel, and blocks all other threads' launches meanwhile.
  explicit OwnKernels(CUdevice device);

  // Whether a stamp can be launched while a kernel runs, and wait on the GPU for it to end. Such
  // GPUs also have a clock that is fine enough for single launches.
  bool stampsCanWait;

  CUfunction spin = nullptr;     // (uint64_t span[2], uint64_t nanoseconds)
  CUfunction stamp = nullptr;    // (uint64_t* word)
  CUfunction publish = nullptr;  // (uint64_t* from, uint64_t* to, uint32_t words)

  // Their state starts as two zeros. It is the count of pairs that the second has written to the
  // ring, and the time that the first leaves for it.
  CUfunction stampStart = nullptr;  // (uint64_t state[2])
  CUfunction stampEnd = nullptr;    // (uint64_t state[2], StampPair* ring, uint64_t mask)

  Arena deviceMemory{Arena::Place::kDevice};
  Arena pinnedMemory{Arena::Place::kPinned};
};

inline CUDA_KERNEL_NODE_PARAMS oneBlock(CUfunction function, void** arguments,
                                        unsigned threads = 1) {
  return {function, 1, 1, 1, threads, 1, 1, 0, arguments, nullptr, nullptr, nullptr};
}

// When a node may start. A stamp that starts early waits for the end itself.
enum class Edge : uint8_t {
  kAfterEnd,
  kAfterRelease,  // Once the kernel before it says so, or has ended.
  kAfterStart,    // Once all blocks of that kernel have started.
};

// These throw driver::Error.
CUgraphNode addKernel(CUgraph graph, const CUDA_KERNEL_NODE_PARAMS& kernel,
                      std::span<const CUgraphNode> after = {});
void addEdge(CUgraph graph, CUgraphNode from, CUgraphNode to, Edge kind = Edge::kAfterEnd);

}  // namespace tracecup::timing
