// What a library that traces nothing adds to replaying graphs that the driver cannot clone. Those
// can be instrumented only when they are instantiated.
#include <array>
#include <memory>

#include "bench/native/control.h"
#include "bench/native/kernels.h"
#include "bench/native/node_records.h"
#include "bench/native/replay.h"
#include "bench/native/while_graph.h"

namespace tracecup::bench {
namespace {

constexpr uint64_t kKernelLength = 3000;
constexpr size_t kAllocations = 20;
constexpr size_t kKernelsForEachAllocation = 10;
constexpr Loop kLoop{.turns = 50, .kernels = 8, .nanoseconds = kKernelLength};
constexpr size_t kTurnsOfEachGraph = 9;
constexpr size_t kReplaysInTurn = 11;

cudaGraph_t captureWithMemoryNodes(cudaStream_t stream) {
  cudaGraph_t graph = capture(stream, [&] {
    for (size_t i = 0; i < kAllocations; ++i) {
      void* memory = nullptr;
      check(cudaMallocAsync(&memory, sizeof(Span), stream));
      for (size_t k = 0; k < kKernelsForEachAllocation; ++k)
        spin(stream, kKernelLength, static_cast<Span*>(memory));
      check(cudaFreeAsync(memory, stream));
    }
  });
  size_t nodes = 0;
  check(cudaGraphGetNodes(graph, nullptr, &nodes));
  if (nodes != kAllocations * (kKernelsForEachAllocation + 2))
    throw std::runtime_error("the graph has other nodes than were captured");
  return graph;
}

struct Unclonable {
  const char* name;
  Replay replay;
  size_t kernelsRun;
};

using Unclonables = std::array<Unclonable, 2>;

Unclonables makeUnclonables() {
  cudaStream_t stream = newStream();
  return {{{"memory",
            {captureWithMemoryNodes(stream), stream},
            kAllocations * kKernelsForEachAllocation},
           {"while", {newWhileGraph(stream, kLoop), stream}, kLoop.turns * kLoop.kernels}}};
}

double timeReplays(const Unclonable& graph) {
  Samples times;
  while (times.size() < kReplaysInTurn) times.push_back(nanosecondsOf([&] { graph.replay.run(); }));
  if (lowestDecile(times) < static_cast<double>(graph.kernelsRun * kKernelLength))
    throw std::runtime_error("a replay was too short to have run all its kernels");
  return median(times);
}

Control::Timer prepareBareReplays() {
  const std::shared_ptr<const Unclonables> graphs(new Unclonables(makeUnclonables()));
  return [graphs](size_t index) { return timeReplays(graphs->at(index)); };
}

void reportAdded(const Control& control, size_t index, const Unclonable& graph) {
  const OnOneCore pinned;
  Samples bare;
  Samples added;
  while (added.size() < kTurnsOfEachGraph) {
    bare.push_back(control.time(index));
    added.push_back(timeReplays(graph) / bare.back() - 1);
  }
  report(std::string("bare ") + graph.name, bare);
  report(std::string("added ") + graph.name, added);
}

// Costing nothing is easy for a library that could not trace the graph afterwards.
void reportRecorded(const Unclonable& graph) {
  startRecords(Records::kKeep);
  graph.replay.run();
  report(std::string("recorded ") + graph.name,
         {shareRecorded(takeNodeRecords(), graph.kernelsRun)});
  stopRecords();
}

}  // namespace

void measureGraphDormant(const std::string& library) {
  const Control control(prepareBareReplays);
  loadLibrary(library);
  const Unclonables graphs = makeUnclonables();
  for (size_t i = 0; i < graphs.size(); ++i) reportAdded(control, i, graphs[i]);
  if (!isTracecup()) return;
  for (const Unclonable& graph : graphs) reportRecorded(graph);
}

}  // namespace tracecup::bench
