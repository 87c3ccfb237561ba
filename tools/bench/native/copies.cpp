// The durations that a library reports for copies and memsets, each on an idle stream.
#include <functional>

#include "bench/native/client.h"
#include "bench/native/harness.h"
#include "bench/native/kernels.h"

namespace tracecup::bench {
namespace {

constexpr size_t kKiB = 1024;
constexpr size_t kMiB = 1024 * kKiB;
constexpr size_t kLargest = 64 * kMiB;

void reportDurations(size_t bytes, const std::string& way, const std::function<void()>& submit) {
  const size_t repeats = bytes <= kMiB ? 100 : 11;
  for (size_t i = 0; i < repeats; ++i) {
    submit();
    check(cudaDeviceSynchronize());
  }
  Samples durations;
  for (const Work& work : takeWork(repeats)) durations.push_back(work.duration());
  report(std::to_string(bytes) + " " + way, durations);
}

}  // namespace

void measureCopies(const std::string& library) {
  loadLibrary(library);
  cudaStream_t stream = newStream();
  void* device = nullptr;
  void* pinned = nullptr;
  std::vector<char> pageable(kLargest, 1);
  check(cudaMalloc(&device, kLargest));
  check(cudaMallocHost(&pinned, kMiB));
  startRecords(Records::kKeep);
  const auto copy = [&](size_t bytes, const std::string& way, void* to, const void* from) {
    reportDurations(bytes, way,
                    [&] { check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream)); });
  };
  for (const size_t bytes : {kKiB, kMiB}) {
    copy(bytes, "from pinned", device, pinned);
    copy(bytes, "to pinned", pinned, device);
    copy(bytes, "on device", static_cast<char*>(device) + kMiB, device);
    reportDurations(bytes, "memset", [&] { check(cudaMemsetAsync(device, 0, bytes, stream)); });
  }
  for (const size_t bytes : {kKiB, 64 * kKiB, 256 * kKiB, kMiB, 4 * kMiB, 16 * kMiB, kLargest}) {
    copy(bytes, "from pageable", device, pageable.data());
    copy(bytes, "to pageable", pageable.data(), device);
  }
}

}  // namespace tracecup::bench
