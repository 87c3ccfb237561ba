#include "bench/native/harness.h"
#include "bench/native/kernels.h"
#include "bench/native/wait_for.h"

namespace tracecup::bench {
namespace {

__global__ void spinKernel(uint64_t nanoseconds, Span* span) {
  const Span own = waitFor(nanoseconds);
  if (span != nullptr && blockIdx.x == 0 && threadIdx.x == 0) *span = own;
}

__global__ void overlappingKernel(uint64_t nanoseconds, Span* span) {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
#endif
  const uint64_t start = waitFor(nanoseconds / 2).start;
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
#endif
  *span = {start, waitFor(nanoseconds / 2).end};
}

}  // namespace

void spin(cudaStream_t stream, uint64_t nanoseconds, Span* span) {
  spinKernel<<<1, 32, 0, stream>>>(nanoseconds, span);
}

void spinEverywhere(cudaStream_t stream, uint64_t nanoseconds, Span* span) {
  int blocks = 0;
  int threads = 0;
  check(cudaOccupancyMaxPotentialBlockSize(&blocks, &threads, spinKernel));
  spinKernel<<<blocks, threads, 0, stream>>>(nanoseconds, span);
}

void spinOverlapping(cudaStream_t stream, uint64_t nanoseconds, Span* span) {
  cudaLaunchAttribute early{cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{1, 32, 0, stream, &early, 1};
  check(cudaLaunchKernelEx(&config, overlappingKernel, nanoseconds, span));
}

cudaGraph_t capture(cudaStream_t stream, const std::function<void()>& submit) {
  cudaGraph_t graph = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  submit();
  check(cudaStreamEndCapture(stream, &graph));
  return graph;
}

cudaGraph_t captureChain(cudaStream_t stream, size_t count, uint64_t nanoseconds) {
  return capture(stream, [&] {
    for (size_t i = 0; i < count; ++i) spin(stream, nanoseconds);
  });
}

cudaStream_t newStreamAmongOthers() {
  for (int i = 0; i < 3; ++i) spin(newStream(), 0);
  check(cudaDeviceSynchronize());
  return newStream();
}

cudaStream_t newStream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreate(&stream));
  return stream;
}

}  // namespace tracecup::bench
