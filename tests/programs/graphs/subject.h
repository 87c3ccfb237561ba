// A graph of each kind, and its executable, for abilities.cpp to work on.
#pragma once

#include "programs/graphs/chain.h"
#include "programs/graphs/view.h"

namespace tracecup::graphs {

enum class Kind { kPlain, kMemory, kConditional, kUpdatable };

inline Chain twoLevels(uint32_t blocks) {
  return Chain().kernel({2, 20, blocks}).child(Chain().kernel({3, 10, blocks}));
}

// Kernel 1, a child with 2 and 3, what the kind adds around 4, then 5, and the sinks 6 and 7.
struct Sample {
  explicit Sample(Kind sort, uint32_t blocks = 1) : kind(sort), graph(chain.graph()) {
    first = chain.kernel({1, 10, blocks}).last();
    child = chain.child(twoLevels(blocks)).last();
    addMiddle({4, 30, blocks});
    fork = chain.kernel({5, 10, blocks}).last();
    sink = Chain(chain).kernel({6, 20, blocks}).last();
    chain.kernel({7, 30, blocks});
  }

  void addMiddle(const Kernel& kernel) {
    if (kind == Kind::kConditional) {
      body = chain.loop(8, 3, [&](Chain& inside) {
        middle = inside.kernel(kernel).last();
        inside.child(Chain().kernel({10, 10, kernel.blocks})).memset(1024);
      });
    } else if (kind == Kind::kUpdatable) {
      cudaGraphDeviceNode_t handle = nullptr;
      middle = chain.updatableKernel(kernel, &handle).last();
    } else {
      void* memory = kind == Kind::kMemory ? chain.allocate(1024) : nullptr;
      middle = chain.kernel(kernel).last();
      if (memory != nullptr) chain.free(memory);
    }
  }

  void view(const std::string& label) const {
    noteView(label + " top", graph.get());
    if (body != nullptr) noteView(label + " body", body);
  }

  Kind kind;
  Chain chain;
  Graph graph;
  cudaGraph_t body = nullptr;
  cudaGraphNode_t first = nullptr;
  cudaGraphNode_t child = nullptr;
  cudaGraphNode_t middle = nullptr;
  cudaGraphNode_t fork = nullptr;
  cudaGraphNode_t sink = nullptr;
};

struct Subject {
  void measure(const std::string& label) const {
    if (executable == nullptr) return;
    session.start();
    session.observe(label, [&] { note(label, cudaGraphLaunch(executable.get(), gpu().stream)); });
  }

  void update(const std::string& label, const Sample& from) const {
    cudaGraphExecUpdateResultInfo outcome{};
    note(label, cudaGraphExecUpdate(executable.get(), from.graph.get(), &outcome));
    const std::map<cudaGraphNode_t, std::string> names{
        {nullptr, "none"},          {from.first, "first"}, {from.child, "child"},
        {from.middle, "middle"},    {from.fork, "fork"},   {from.sink, "sink"},
        {from.chain.last(), "last"}};
    const auto name = [&](auto node) { return names.contains(node) ? names.at(node) : "another"; };
    note(label + " outcome", std::to_string(outcome.result) + " at " + name(outcome.errorNode) +
                                 " from " + name(outcome.errorFromNode));
    from.view(label);
  }

  // Launches it too, if the driver allows it.
  void tryInstantiating(const std::string& label, cudaGraph_t graph) const {
    cudaGraphExec_t another = nullptr;
    if (note(label, cudaGraphInstantiate(&another, graph, 0)))
      session.measure(label + " launched", Executable(another).get());
  }

  void tryCloning(const std::string& label, cudaGraph_t graph) const {
    cudaGraph_t clone = nullptr;
    if (!note(label, cudaGraphClone(&clone, graph))) return;
    noteView(label, clone);
    tryInstantiating(label + " instantiated", Graph(clone).get());
  }

  void instantiateAgain() {
    executable.reset();
    sample.view("without an executable");
    cudaGraphExec_t again = nullptr;
    if (note("instantiated again", cudaGraphInstantiate(&again, sample.graph.get(), 0)))
      executable.reset(again);
  }

  Session& session;
  Sample sample;
  Executable executable = instantiate(sample.graph.get());
};

}  // namespace tracecup::graphs
