// What a library adds to a launch, on the host and on the GPU.
#include "bench/native/client.h"
#include "bench/native/harness.h"
#include "bench/native/kernels.h"

namespace tracecup::bench {
namespace {

constexpr size_t kLaunchesInBatch = 200;
constexpr size_t kLaunchBatches = 150;
constexpr size_t kBacklogged = 2000;
// Several times what a traced launch takes, so that the host stays ahead.
constexpr uint64_t kBackloggedSpin = 30'000;

// Batches are short enough that the driver's queue never fills, so only the host is measured.
Samples hostTimes(cudaStream_t stream) {
  Samples times;
  for (size_t batch = 0; batch < kLaunchBatches; ++batch) {
    const double time = nanosecondsOf([&] {
      for (size_t i = 0; i < kLaunchesInBatch; ++i) spin(stream, 0);
    });
    times.push_back(time / kLaunchesInBatch);
    check(cudaStreamSynchronize(stream));
  }
  return times;
}

double steadyHostTime(cudaStream_t stream) {
  hostTimes(stream);
  const OnOneCore pinned;
  return mean(hostTimes(stream));
}

double gapWhenBacklogged(cudaStream_t stream) {
  void* memory = nullptr;
  std::vector<Span> spans(kBacklogged);
  check(cudaMalloc(&memory, kBacklogged * sizeof(Span)));
  for (size_t i = 0; i < kBacklogged; ++i)
    spin(stream, kBackloggedSpin, static_cast<Span*>(memory) + i);
  if (cudaStreamQuery(stream) != cudaErrorNotReady)
    throw std::runtime_error("there was no backlog");
  check(cudaMemcpy(spans.data(), memory, kBacklogged * sizeof(Span), cudaMemcpyDeviceToHost));
  check(cudaFree(memory));
  Samples gaps;
  for (size_t i = 1; i < kBacklogged; ++i)
    gaps.push_back(static_cast<double>(spans[i].start - spans[i - 1].end));
  return mean(gaps);
}

}  // namespace

void measureLaunches(const std::string& library) {
  loadLibrary(library);
  cudaStream_t stream = newStream();
  const double bareTime = steadyHostTime(stream);
  const double bareGap = gapWhenBacklogged(stream);
  startRecords(Records::kCount);
  report("bare", {bareTime});
  report("host", {steadyHostTime(stream) - bareTime});
  report("gap", {gapWhenBacklogged(stream) - bareGap});
  if (takeCounts().work != 2 * kLaunchBatches * kLaunchesInBatch + kBacklogged + 1)
    throw std::runtime_error("GPU records are missing");

  stream = newStreamAmongOthers();
  const double tracedGap = gapWhenBacklogged(stream);
  stopRecords();
  report("gap among streams", {tracedGap - gapWhenBacklogged(stream)});
}

}  // namespace tracecup::bench
