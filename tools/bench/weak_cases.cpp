// Work that is hard to time from outside: what a library reports for it.
#include <functional>

#include "bench/client.h"
#include "bench/harness.h"
#include "bench/kernels.h"

namespace tracecup::bench {
namespace {

constexpr size_t kRepeats = 100;
constexpr uint64_t kShortKernel = 10'000;
constexpr uint64_t kLongKernel = 200'000;

// `submit` puts `parts` operations on streams, and the last one's durations are reported.
void reportLast(const std::string& name, size_t parts, const std::function<void()>& submit) {
  for (size_t i = 0; i < kRepeats; ++i) {
    submit();
    check(cudaDeviceSynchronize());
  }
  const std::vector<Work> work = takeWork(parts * kRepeats);
  Samples durations;
  for (size_t i = parts - 1; i < work.size(); i += parts) durations.push_back(work[i].duration());
  report(name, durations);
}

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

void measureCopies(cudaStream_t stream) {
  constexpr size_t kLarge = size_t{1} << 20U;
  void* device = nullptr;
  void* pinned = nullptr;
  std::vector<char> pageable(kLarge);
  check(cudaMalloc(&device, 2 * kLarge));
  check(cudaMallocHost(&pinned, kLarge));
  for (const auto& [size, bytes] : {std::pair{"small", size_t{1024}}, {"large", kLarge}}) {
    const auto copy = [&, size = size, bytes = bytes](const std::string& name, void* to,
                                                      const void* from) {
      reportLast(size + (" " + name), 1,
                 [&] { check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream)); });
    };
    copy("from pinned", device, pinned);
    copy("to pinned", pinned, device);
    copy("from pageable", device, pageable.data());
    copy("to pageable", pageable.data(), device);
    copy("on device", static_cast<char*>(device) + kLarge, device);
    reportLast(size + std::string(" memset"), 1,
               [&, bytes = bytes] { check(cudaMemsetAsync(device, 0, bytes, stream)); });
  }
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
  Samples durations;
  for (const Work& each : takeWork(1 + kRepeats)) durations.push_back(each.duration());
  report("overlap duration", {durations.begin() + 1, durations.end()});

  reportLast("competing", 2, [&] {
    spinEverywhere(other, kLongKernel);
    spin(stream, kShortKernel);
  });
  measureCopies(stream);
}

}  // namespace tracecup::bench
