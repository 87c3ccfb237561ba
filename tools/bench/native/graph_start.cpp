// How long the first traced launch of a large graph takes. A library may instrument the graph when
// tracing is enabled, so that call counts too.
#include <algorithm>

#include "bench/native/kernels.h"
#include "bench/native/node_records.h"
#include "bench/native/replay.h"

namespace tracecup::bench {
namespace {

struct FirstLaunch {
  double enabling;
  double launch;
  double recorded;
};

double timeEnabling() {
  check(cudaDeviceSynchronize());
  return nanosecondsOf([] { startRecords(Records::kKeep); });
}

// The chain is the only graph meanwhile.
FirstLaunch traceNewChain(cudaStream_t stream, size_t nodes) {
  const Replay chain(captureChain(stream, nodes, 0), stream);
  const double enabling = timeEnabling();
  const double launch = nanosecondsOf([&] { chain.run(); });
  const double recorded = shareRecorded(takeNodeRecords(), nodes);
  stopRecords();
  return {enabling, launch, recorded};
}

double timeEnablingWithNoGraph() {
  Samples times;
  while (times.size() < 3) {
    times.push_back(timeEnabling());
    takeWork();
    stopRecords();
  }
  return median(times);
}

}  // namespace

void measureGraphStart(const std::string& library) {
  loadLibrary(library);
  cudaStream_t stream = newStream();
  // What a library does once in a process is no cost of a node.
  traceNewChain(stream, 10);
  const double withNoGraph = timeEnablingWithNoGraph();
  for (const size_t nodes : {2'500, 10'000, 40'000}) {
    const FirstLaunch first = traceNewChain(stream, nodes);
    const double excess = std::max(0.0, first.enabling - withNoGraph);
    const std::string size = std::to_string(nodes);
    report("first " + size, {(excess + first.launch) / static_cast<double>(nodes)});
    report("enabling " + size, {excess / static_cast<double>(nodes)});
    report("recorded " + size, {first.recorded});
  }
}

}  // namespace tracecup::bench
