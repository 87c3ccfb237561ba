// The durations that a library reports for kernels whose length is known.
#include <algorithm>
#include <thread>

#include "bench/native/client.h"
#include "bench/native/harness.h"
#include "bench/native/kernels.h"

namespace tracecup::bench {
namespace {

constexpr size_t kKernels = 100;

// Each is waited for.
size_t launchIdle(cudaStream_t stream, uint64_t length) {
  for (size_t i = 0; i < kKernels; ++i) {
    check(cudaStreamSynchronize(stream));
    spin(stream, length);
  }
  return kKernels;
}

size_t launchBusy(cudaStream_t stream, uint64_t length) {
  for (size_t i = 0; i < kKernels; ++i) spin(stream, length);
  return kKernels;
}

size_t launchInGraph(cudaStream_t stream, uint64_t length) {
  cudaGraph_t graph = captureChain(stream, kKernels, length);
  cudaGraphExec_t executable = nullptr;
  check(cudaGraphInstantiateWithFlags(&executable, graph, 0));
  check(cudaGraphLaunch(executable, stream));
  check(cudaGraphExecDestroy(executable));
  check(cudaGraphDestroy(graph));
  return kKernels;
}

// The thread sleeps before each, so the processor's caches are cold.
size_t launchCold(cudaStream_t stream, uint64_t length) {
  constexpr size_t kFew = 20;
  for (size_t i = 0; i < kFew; ++i) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    spin(stream, length);
  }
  return kFew;
}

}  // namespace

void measureDurations(const std::string& library) {
  loadLibrary(library);
  cudaStream_t stream = newStream();
  startRecords(Records::kKeep);
  double early = 0;
  const auto measure = [&](const std::string& state, size_t (*launch)(cudaStream_t, uint64_t)) {
    for (const uint64_t microseconds : {1, 2, 5, 10, 100, 1000}) {
      spin(stream, launch == launchBusy ? kBlocker : 0);
      const std::vector<Work> work = takeWork(1 + launch(stream, microseconds * 1000));
      Samples durations;
      for (size_t i = 1; i < work.size(); ++i) durations.push_back(work[i].duration());
      for (const Work& each : work) early += each.start < each.callStart ? 1 : 0;
      report(state + " " + std::to_string(microseconds), durations);
    }
  };
  measure("idle", launchIdle);
  measure("busy", launchBusy);
  measure("graph", launchInGraph);
  measure("cold", launchCold);
  stream = newStreamAmongOthers();
  takeWork();
  measure("idle, among streams", launchIdle);
  measure("busy, among streams", launchBusy);
  report("early", {early});
}

}  // namespace tracecup::bench
