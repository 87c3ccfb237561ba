// Our kernels in one context, and the memory that they write. A stamp is a kernel that stores the
// GPU's time.
#pragma once

#include <atomic>
#include <map>
#include <span>

#include "timing/arena.h"
#include "timing/occupancy.h"

namespace tracecup::timing {

// Set once another library traces the process. It would report our kernels as the program's.
inline constinit std::atomic<bool> anotherTracerIsActive = false;

// A stamp that needs the room that one of a kernel's blocks does, or one of its clusters.
struct FootprintStamp {
  Footprint footprint;
  // Those of the kernel's that decide where and when it gets room.
  std::span<const CUlaunchAttribute> attributes;
  // For a kernel of raised priority. The stamp then takes this many blocks' room, and keeps it
  // until the kernel is queued, or blocks of lower priority would get it in between.
  uint32_t blocksToHold = 0;
};

struct OwnKernels {
  // Throws driver::Error. The context must be current and have no work: loading a module waits
  // for every running kernel, and blocks all other threads' launches meanwhile.
  explicit OwnKernels(CUdevice device);

  // The stamp writes the word, and at once lets a programmatic dependent start.
  CUresult launchStamp(const FootprintStamp& shape, uint64_t* word, CUstream stream) const;

  // Whether a stamp can be launched while a kernel runs, and wait on the GPU for it to end.
  bool stampsCanWait;

  CUfunction stamp = nullptr;    // (uint64_t* word)
  CUfunction publish = nullptr;  // (uint64_t* from, uint64_t* to, uint32_t words)

  Arena deviceMemory{Arena::Place::kDevice};
  Arena pinnedMemory{Arena::Place::kPinned};

 private:
  void addFootprintStamp(CUfunction function, CUdevice device);

  // By how many registers they use. Each takes (uint64_t* word, uint64_t nanosecondsToHold).
  std::map<uint32_t, CUfunction> footprintStamps_;
};

inline CUDA_KERNEL_NODE_PARAMS oneBlock(CUfunction function, void** arguments,
                                        unsigned threads = 1) {
  return {function, 1, 1, 1, threads, 1, 1, 0, arguments, nullptr, nullptr, nullptr};
}

// When a node may start. A stamp that starts early waits for the end itself.
enum class Edge : uint8_t {
  kAfterEnd,
  kAfterRelease,  // Once the kernel before it says so, or has ended.
};

// These throw driver::Error.
CUgraphNode addKernel(CUgraph graph, const CUDA_KERNEL_NODE_PARAMS& kernel,
                      std::span<const CUgraphNode> after = {});
void addEdge(CUgraph graph, CUgraphNode from, CUgraphNode to, Edge kind = Edge::kAfterEnd);

}  // namespace tracecup::timing
