// Kernels that are hard to time from outside: what a library reports for them.
#include "bench/native/client.h"
#include "bench/native/harness.h"
#include "bench/native/kernels.h"

namespace tracecup::bench {
namespace {

constexpr size_t kRepeats = 100;
constexpr uint64_t kShortKernel = 10'000;
constexpr uint64_t kLongKernel = 200'000;

// The time from one kernel's end to the next one's, by their own clock.
double overlappingPeriod(cudaStream_t stream, Span* spans) {
  spin(stream, kBlocker);
  for (size_t i = 0; i < kRepeats; ++i) spinOverlapping(stream, kShortKernel, spans + i);
  check(cudaStreamSynchronize(stream));
  Samples periods;
  for (size_t i = 1; i < kRepeats; ++i)
    periods.push_back(static_cast<double>(spans[i].end - spans[i - 1].end));
  return median(periods);
}

void measureCompeting(cudaStream_t stream, cudaStream_t other, Span* spans) {
  Samples waits;
  for (size_t i = 0; i < kRepeats; ++i) {
    spinEverywhere(other, kLongKernel, spans);
    spin(stream, kShortKernel, spans + 1);
    check(cudaDeviceSynchronize());
    waits.push_back(static_cast<double>(static_cast<int64_t>(spans[1].start - spans[0].start)));
  }
  const std::vector<Work> work = takeWork(2 * kRepeats);
  Samples durations;
  for (size_t i = 1; i < work.size(); i += 2) durations.push_back(work[i].duration());
  report("competing", durations);
  report("competing wait", waits);
}

// How long each kernel of the last chain ran beside the one before it, by their own clock.
Samples overlaps(const Span* spans) {
  Samples samples;
  for (size_t i = 1; i < kRepeats; ++i)
    samples.push_back(static_cast<double>(static_cast<int64_t>(spans[i - 1].end - spans[i].start)));
  return samples;
}

}  // namespace

void measureWeakCases(const std::string& library) {
  loadLibrary(library);
  cudaStream_t stream = newStream();
  cudaStream_t other = newStream();
  void* spans = nullptr;
  check(cudaMallocHost(&spans, kRepeats * sizeof(Span)));
  overlappingPeriod(stream, static_cast<Span*>(spans));
  const double barePeriod = overlappingPeriod(stream, static_cast<Span*>(spans));

  startRecords(Records::kKeep);
  report("overlap period", {overlappingPeriod(stream, static_cast<Span*>(spans)) - barePeriod});
  report("overlap", overlaps(static_cast<Span*>(spans)));
  Samples durations;
  for (const Work& each : takeWork(1 + kRepeats)) durations.push_back(each.duration());
  report("overlap duration", {durations.begin() + 1, durations.end()});

  measureCompeting(stream, other, static_cast<Span*>(spans));
}

}  // namespace tracecup::bench
