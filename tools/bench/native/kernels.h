// Launches through the runtime, as nvcc compiles them.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <functional>

namespace tracecup::bench {

// Long enough to queue a hundred launches behind a kernel.
inline constexpr uint64_t kBlocker = 3'000'000;

// By the kernel's own reading of the GPU's clock.
struct Span {
  uint64_t start;
  uint64_t end;
};

// One warp waits that long. `span` may be null.
void spin(cudaStream_t stream, uint64_t nanoseconds, Span* span = nullptr);

// The same, in as many blocks as the GPU can hold at once, with no room for a thread more.
// `span` is the first block's.
void spinEverywhere(cudaStream_t stream, uint64_t nanoseconds, Span* span);

// It lets the next such kernel start at once. Each then spins for half its time, waits for the one
// before it to end, and spins for the other half.
void spinOverlapping(cudaStream_t stream, uint64_t nanoseconds, Span* span);

cudaGraph_t capture(cudaStream_t stream, const std::function<void()>& submit);
// A chain of `spin` kernels.
cudaGraph_t captureChain(cudaStream_t stream, size_t count, uint64_t nanoseconds);

cudaStream_t newStream();
// Gaps between kernels are longer once a program has used several streams.
cudaStream_t newStreamAmongOthers();

}  // namespace tracecup::bench
