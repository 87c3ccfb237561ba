// What torch_token_loop.py calls: a decoder that updates its executable graph for each token, as
// llama.cpp does. It is here so that Python's cost for each node is not timed.
#include <cuda.h>

#include <array>
#include <cstring>
#include <functional>
#include <utility>

#include "bench/native/harness.h"

namespace tracecup::bench {
namespace {

std::vector<CUgraphNode> nodesOf(CUgraph graph) {
  size_t count = 0;
  check(cuGraphGetNodes(graph, nullptr, &count));
  std::vector<CUgraphNode> nodes(count);
  check(cuGraphGetNodes(graph, nodes.data(), &count));
  return nodes;
}

CUgraph cloneOf(CUgraph graph) {
  CUgraph clone = nullptr;
  check(cuGraphClone(&clone, graph));
  return clone;
}

void destroy(CUgraph& graph) {
  if (graph != nullptr) check(cuGraphDestroy(std::exchange(graph, nullptr)));
}

template <typename Params>
bool areSame(const Params& a, const Params& b) {
  // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): padding can only add a needless edit.
  return std::memcmp(&a, &b, sizeof a) == 0;
}

// False if that cannot be told.
bool areSame(const CUDA_KERNEL_NODE_PARAMS& a, const CUDA_KERNEL_NODE_PARAMS& b) {
  if (a.func != b.func || a.kernelParams == nullptr || b.kernelParams == nullptr) return false;
  size_t count = 0;
  for (size_t offset = 0, size = 0; cuFuncGetParamInfo(a.func, count, &offset, &size) == 0; ++count)
    if (std::memcmp(a.kernelParams[count], b.kernelParams[count], size) != 0) return false;
  return count > 0;
}

// The same step, captured at two positions. Tokens alternate between them.
using Captures = std::array<CUgraph, 2>;
// Gives one node its parameters in a capture.
using Edit = std::function<void(size_t capture)>;

// For each node that differs, in a clone of the first capture.
std::vector<Edit> editsOf(const Captures& captures, CUgraph clone) {
  const std::array nodes{nodesOf(captures[0]), nodesOf(captures[1])};
  std::vector<Edit> edits;
  const auto compare = [&]<typename Params>(size_t i, CUresult (*get)(CUgraphNode, Params*),
                                            CUresult (*set)(CUgraphNode, const Params*)) {
    std::array<Params, 2> params{};
    for (const size_t k : {0, 1}) check(get(nodes[k].at(i), &params[k]));
    if (areSame(params[0], params[1])) return;
    CUgraphNode node = nullptr;
    check(cuGraphNodeFindInClone(&node, nodes[0][i], clone));
    edits.emplace_back([=](size_t capture) { check(set(node, &params.at(capture))); });
  };
  for (size_t i = 0; i < nodes[0].size(); ++i) {
    CUgraphNodeType type{};
    check(cuGraphNodeGetType(nodes[0][i], &type));
    if (type == CU_GRAPH_NODE_TYPE_KERNEL) {
      compare(i, cuGraphKernelNodeGetParams, cuGraphKernelNodeSetParams);
    } else if (type == CU_GRAPH_NODE_TYPE_MEMCPY) {
      compare(i, cuGraphMemcpyNodeGetParams, cuGraphMemcpyNodeSetParams);
    } else if (type == CU_GRAPH_NODE_TYPE_MEMSET) {
      compare(i, cuGraphMemsetNodeGetParams, cuGraphMemsetNodeSetParams);
    }
  }
  return edits;
}

}  // namespace

class TokenLoop {
 public:
  TokenLoop(const Captures& captures, bool editsInPlace, bool takesSnapshots)
      : captures_(captures),
        editsInPlace_(editsInPlace),
        takesSnapshots_(takesSnapshots),
        graph_(cloneOf(captures[0])),
        edits_(editsOf(captures, graph_)) {
    check(cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING));
    check(cuGraphInstantiateWithFlags(&executable_, graph_, 0));
  }

  ~TokenLoop() {
    cuGraphExecDestroy(executable_);
    cuGraphDestroy(graph_);
    if (snapshot_ != nullptr) cuGraphDestroy(snapshot_);
    cuStreamDestroy(stream_);
  }

  TokenLoop(const TokenLoop&) = delete;
  TokenLoop& operator=(const TokenLoop&) = delete;

  size_t changedNodes() const { return edits_.size(); }

  double timeToken(size_t capture) {
    const double preparing = editsInPlace_ ? timeEdits(capture) : timeReplacing(capture);
    return preparing + nanosecondsOf([&] { updateAndRun(); });
  }

 private:
  double timeEdits(size_t capture) {
    return nanosecondsOf([&] {
      for (const Edit& edit : edits_) edit(capture);
    });
  }

  // The clone stands in for the program's new capture, and is not timed.
  double timeReplacing(size_t capture) {
    const double time = nanosecondsOf([&] { destroy(graph_); });
    graph_ = cloneOf(captures_.at(capture));
    return time;
  }

  void updateAndRun() {
    CUgraphExecUpdateResultInfo outcome{};
    check(cuGraphExecUpdate(executable_, graph_, &outcome));
    if (takesSnapshots_) {
      destroy(snapshot_);
      snapshot_ = cloneOf(graph_);
    }
    check(cuGraphLaunch(executable_, stream_));
    check(cuStreamSynchronize(stream_));
  }

  Captures captures_;
  bool editsInPlace_;
  bool takesSnapshots_;
  CUgraph graph_;
  std::vector<Edit> edits_;
  CUgraph snapshot_ = nullptr;
  CUstream stream_ = nullptr;
  CUgraphExec executable_ = nullptr;
};

extern "C" {

TokenLoop* benchNewTokenLoop(CUgraph first, CUgraph second, bool editsInPlace,
                             bool takesSnapshots) {
  return new TokenLoop({first, second}, editsInPlace, takesSnapshots);
}

void benchDeleteTokenLoop(TokenLoop* loop) { delete loop; }

size_t benchChangedNodes(const TokenLoop* loop) { return loop->changedNodes(); }

double benchTimeToken(TokenLoop* loop, size_t capture) { return loop->timeToken(capture); }

}  // extern "C"

}  // namespace tracecup::bench
