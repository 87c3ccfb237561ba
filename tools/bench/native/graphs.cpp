// What a library that traces nothing adds to making and changing executable graphs.
#include <array>
#include <functional>
#include <map>
#include <memory>

#include "bench/native/client.h"
#include "bench/native/control.h"
#include "bench/native/harness.h"
#include "bench/native/kernels.h"

namespace tracecup::bench {
namespace {

constexpr size_t kNodes = 500;
constexpr size_t kTurns = 15;
constexpr size_t kRoundsInTurn = 7;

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

constexpr std::array kLoops{std::pair{"instantiate", &Loops::instantiateNewCapture},
                            std::pair{"keep", &Loops::instantiateKeptGraph},
                            std::pair{"set", &Loops::setEachNode},
                            std::pair{"edit", &Loops::updateFromEditedGraph},
                            std::pair{"capture", &Loops::updateFromNewCapture}};

// The timer gives the median of a few rounds of one loop.
Control::Timer prepareLoops() {
  return [loops = std::make_shared<Loops>(newStream())](size_t loop) {
    Samples times;
    while (times.size() < kRoundsInTurn) times.push_back(std::invoke(kLoops[loop].second, *loops));
    return median(times);
  };
}

}  // namespace

void measureGraphs(const std::string& library) {
  const Control control(prepareLoops);
  loadLibrary(library);
  const Control::Timer time = prepareLoops();
  const OnOneCore pinned;
  std::map<std::string, Samples> samples;
  for (size_t turn = 0; turn < kTurns * kLoops.size(); ++turn) {
    const size_t loop = turn % kLoops.size();
    const std::string name = kLoops[loop].first;
    const double bare = control.time(loop);
    samples[name].push_back(time(loop) / bare);
    samples["bare " + name].push_back(bare / kNodes);
  }
  for (const auto& [name, each] : samples) report(name, each);
}

}  // namespace tracecup::bench
