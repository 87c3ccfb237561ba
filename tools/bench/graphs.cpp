// What a library that traces nothing adds to making and changing executable graphs.
#include <array>
#include <functional>
#include <map>

#include "bench/client.h"
#include "bench/harness.h"
#include "bench/kernels.h"

namespace tracecup::bench {
namespace {

constexpr size_t kNodes = 500;
constexpr size_t kPasses = 15;
constexpr size_t kRounds = 10;

// Each loop's round returns the time of its calls. They are the driver's, so that the runtime's
// share does not flatter the ratio.
class Loops {
 public:
  explicit Loops(cudaStream_t stream) : stream_(stream), graph_(captureChain(stream, kNodes, 0)) {
    size_t count = kNodes;
    check(cuGraphGetNodes(graph_, nodes_.data(), &count));
    check(cuGraphKernelNodeGetParams(nodes_[0], &params_));
    params_.kernelParams = arguments_.data();
    executable_ = instantiate(graph_);
  }

  double instantiateNewCapture() {
    CUgraph captured = captureChain(stream_, kNodes, 0);
    return nanosecondsOf([&] {
      CUgraphExec made = instantiate(captured);
      check(cuGraphDestroy(captured));
      check(cuGraphExecDestroy(made));
    });
  }

  // Using the graph again is what forces a clone.
  double instantiateKeptGraph() {
    return nanosecondsOf([&] {
      CUgraphExec made = instantiate(graph_);
      check(cuGraphKernelNodeSetParams(nodes_[0], &params_));
      check(cuGraphExecDestroy(made));
    });
  }

  double setEachNode() {
    ++length_;
    return nanosecondsOf([&] {
      for (CUgraphNode node : nodes_)
        check(cuGraphExecKernelNodeSetParams(executable_, node, &params_));
    });
  }

  double updateFromEditedGraph() {
    ++length_;
    return nanosecondsOf([&] {
      for (CUgraphNode node : nodes_) check(cuGraphKernelNodeSetParams(node, &params_));
      update(graph_);
    });
  }

  double updateFromNewCapture() {
    CUgraph captured = captureChain(stream_, kNodes, ++length_);
    return nanosecondsOf([&] {
      update(captured);
      check(cuGraphDestroy(captured));
    });
  }

 private:
  static CUgraphExec instantiate(CUgraph graph) {
    CUgraphExec made = nullptr;
    check(cuGraphInstantiateWithFlags(&made, graph, 0));
    return made;
  }

  void update(CUgraph graph) {
    CUgraphExecUpdateResultInfo outcome{};
    check(cuGraphExecUpdate(executable_, graph, &outcome));
  }

  cudaStream_t stream_;
  CUgraph graph_;
  std::array<CUgraphNode, kNodes> nodes_{};
  CUgraphExec executable_ = nullptr;
  uint64_t length_ = 0;
  Span* noSpan_ = nullptr;
  std::array<void*, 2> arguments_{&length_, &noSpan_};
  CUDA_KERNEL_NODE_PARAMS params_{};
};

std::map<std::string, double> timeLoops(cudaStream_t stream) {
  const OnOneCore pinned;
  Loops loops(stream);
  std::map<std::string, Samples> samples;
  // In several passes, so that a slow spell of the machine does not take all of one loop's rounds.
  for (size_t pass = 0; pass < kPasses; ++pass) {
    for (const auto& [name, round] : {std::pair{"instantiate", &Loops::instantiateNewCapture},
                                      {"keep", &Loops::instantiateKeptGraph},
                                      {"set", &Loops::setEachNode},
                                      {"edit", &Loops::updateFromEditedGraph},
                                      {"capture", &Loops::updateFromNewCapture}}) {
      for (size_t i = 0; i < kRounds; ++i) samples[name].push_back(std::invoke(round, loops));
    }
  }
  std::map<std::string, double> times;
  for (const auto& [name, each] : samples) times[name] = lowestDecile(each);
  return times;
}

}  // namespace

void measureGraphs(const std::string& library) {
  cudaStream_t stream = newStream();
  const std::map<std::string, double> bare = timeLoops(stream);
  loadLibrary(library);
  for (const auto& [name, time] : timeLoops(stream)) {
    report(name, {time / bare.at(name)});
    report("bare " + name, {bare.at(name) / kNodes});
  }
}

}  // namespace tracecup::bench
