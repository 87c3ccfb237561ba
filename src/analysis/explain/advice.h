#pragma once

#include "analysis/steps/summary.h"

namespace tracecup::analysis {

struct Advice {
  std::string_view id;
  std::string_view title;
  std::string_view remedy;
};

// In the order of Problem.
inline constexpr auto kAdvice = std::to_array<Advice>({
    {"launch-bound", "The GPU waits for many small launches",
     "Capture them in a CUDA graph, fuse them (torch.compile), or give each more work."},
    {"synchronisation", "A synchronise empties the GPU's queue",
     "Keep the values on the GPU, and read them once in many steps. Let streams wait for events."},
    {"pageable-copy", "A copy of pageable memory holds up the host and the GPU",
     "Pin the memory (pin_memory=True), and copy it ahead on another stream (non_blocking=True)."},
    {"synchronous-copy", "A synchronous copy holds up the host and the GPU",
     "Use cudaMemcpyAsync, with pinned memory and on another stream."},
    {"synchronous-memset", "A synchronous memset holds up the host", "Use cudaMemsetAsync."},
    {"allocation", "The GPU waits while memory is allocated and freed",
     "Allocate once and reuse it, or use cudaMallocAsync. In PyTorch, leave out empty_cache()."},
    {"host", "The GPU waits for other work of the host's",
     "Do it ahead in other threads or processes, as with more DataLoader workers, or less often."},
    {"exposed-copy", "No compute overlaps a copy", "Copy ahead, on another stream."},
    {"exposed-communication", "No compute overlaps communication",
     "Start it early (async_op=True), and wait only where the result is needed."},
    {"straggler", "The other ranks wait for",
     "Even out the ranks' data and work. If the same kernels are slower there, check its GPU's "
     "clocks. Give a pipeline more micro-batches."},
});

inline const Advice& adviceFor(Problem problem) { return kAdvice.at(static_cast<size_t>(problem)); }

}  // namespace tracecup::analysis
