// The GPU memory that tracing many graphs takes, and what is left of it after the profile.
#include <algorithm>
#include <deque>

#include "bench/native/kernels.h"
#include "bench/native/node_records.h"
#include "bench/native/replay.h"

namespace tracecup::bench {
namespace {

constexpr size_t kResidentGraphs = 100;
constexpr size_t kNodesOfEach = 500;

double deviceMemoryInUse() {
  size_t free = 0;
  size_t total = 0;
  check(cudaMemGetInfo(&free, &total));
  return static_cast<double>(total - free);
}

}  // namespace

void measureGraphMemory(const std::string& library) {
  loadLibrary(library);
  cudaStream_t stream = newStream();
  spin(stream, 0);
  check(cudaDeviceSynchronize());
  const double empty = deviceMemoryInUse();
  std::deque<Replay> graphs;
  while (graphs.size() < kResidentGraphs)
    graphs.emplace_back(captureChain(stream, kNodesOfEach, 0), stream);
  report("own", {deviceMemoryInUse() - empty});

  startRecords(Records::kKeep);
  double peak = deviceMemoryInUse();
  for (const Replay& graph : graphs) {
    graph.run();
    peak = std::max(peak, deviceMemoryInUse());
  }
  // Launches in flight may take memory too.
  for (const Replay& graph : graphs) graph.launch();
  peak = std::max(peak, deviceMemoryInUse());
  check(cudaDeviceSynchronize());
  report("traced", {std::max(peak, deviceMemoryInUse()) - empty});

  // In the order of PyTorch's profiler, which flushes last.
  stopRecords();
  report("recorded", {shareRecorded(takeNodeRecords(), 2 * kResidentGraphs * kNodesOfEach)});
  report("after", {deviceMemoryInUse() - empty});
}

}  // namespace tracecup::bench
