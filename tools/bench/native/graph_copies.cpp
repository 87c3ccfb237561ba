// The durations that a library reports for small copy and memset nodes between kernels.
#include <functional>

#include "bench/native/kernels.h"
#include "bench/native/node_records.h"
#include "bench/native/replay.h"

namespace tracecup::bench {
namespace {

constexpr size_t kNodeBytes = 1024;
constexpr size_t kCopyNodes = 20;
constexpr size_t kCopyReplays = 10;
constexpr uint64_t kNeighbourLength = 3000;

cudaGraph_t captureBetweenKernels(cudaStream_t stream, const std::function<void()>& submit) {
  return capture(stream, [&] {
    spin(stream, kNeighbourLength);
    for (size_t i = 0; i < kCopyNodes; ++i) {
      submit();
      spin(stream, kNeighbourLength);
    }
  });
}

void reportNodes(const std::string& way, cudaStream_t stream, const std::function<void()>& submit) {
  const Replay graph(captureBetweenKernels(stream, submit), stream);
  startRecords(Records::kKeep);
  for (size_t i = 0; i < kCopyReplays; ++i) graph.run();
  const std::vector<Work> records = takeNodeRecords();
  stopRecords();
  Samples durations;
  // Not by kind, as NVIDIA's library may report a copy as the driver's kernel that makes it.
  for (const Work& work : records)
    if (!isNamed(work, "spinKernel")) durations.push_back(work.duration());
  if (!durations.empty()) report("duration " + way, durations);
  report("recorded " + way, {shareRecorded(records, kCopyReplays * (2 * kCopyNodes + 1))});
}

}  // namespace

void measureGraphCopies(const std::string& library) {
  loadLibrary(library);
  cudaStream_t stream = newStream();
  void* device = nullptr;
  void* pinned = nullptr;
  check(cudaMalloc(&device, 2 * kNodeBytes));
  check(cudaMallocHost(&pinned, kNodeBytes));
  const auto copy = [&](const std::string& way, void* to, const void* from) {
    reportNodes(way, stream,
                [&] { check(cudaMemcpyAsync(to, from, kNodeBytes, cudaMemcpyDefault, stream)); });
  };
  copy("upload", device, pinned);
  copy("download", pinned, device);
  copy("device", static_cast<char*>(device) + kNodeBytes, device);
  reportNodes("memset", stream, [&] { check(cudaMemsetAsync(device, 0, kNodeBytes, stream)); });
}

}  // namespace tracecup::bench
