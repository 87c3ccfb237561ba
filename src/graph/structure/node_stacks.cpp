#include "graph/structure/node_stacks.h"

#include <mutex>
#include <set>
#include <unordered_map>
#include <vector>

#include "base/per_process.h"

namespace tracecup::graph {
namespace {

// By a node's number.
using StackList = std::vector<uint32_t>;

struct NodeStacks {
  const StackList* find(uint32_t graphId) const {
    if (const auto found = live.find(graphId); found != live.end()) return &found->second;
    const auto found = destroyed.find(graphId);
    return found != destroyed.end() ? found->second : nullptr;
  }

  std::mutex mutex;
  std::unordered_map<uint32_t, StackList> live;
  std::unordered_map<uint32_t, const StackList*> destroyed;
  std::set<StackList> shared;
};

}  // namespace

void noteStackOfNode(uint64_t nodeId, uint32_t stack) {
  constexpr uint32_t kMostNodes = 1U << 24U;
  const auto number = static_cast<uint32_t>(nodeId);
  if (stack == 0 || number >= kMostNodes) return;
  auto& all = perProcess<NodeStacks>();
  const std::lock_guard lock(all.mutex);
  StackList& stacks = all.live[nodeId >> 32U];
  if (stacks.size() <= number) stacks.resize(number + 1);
  stacks[number] = stack;
}

uint32_t stackOfNode(uint64_t nodeId) {
  auto& all = perProcess<NodeStacks>();
  const std::lock_guard lock(all.mutex);
  const StackList* stacks = all.find(nodeId >> 32U);
  const auto number = static_cast<uint32_t>(nodeId);
  return stacks != nullptr && number < stacks->size() ? (*stacks)[number] : 0;
}

void copyNodeStacks(uint32_t fromGraph, uint32_t toGraph) {
  auto& all = perProcess<NodeStacks>();
  const std::lock_guard lock(all.mutex);
  if (const StackList* stacks = all.find(fromGraph)) all.live[toGraph] = *stacks;
}

void shareNodeStacks(uint32_t graphId) {
  auto& all = perProcess<NodeStacks>();
  const std::lock_guard lock(all.mutex);
  if (const auto entry = all.live.extract(graphId))
    all.destroyed[graphId] = &*all.shared.insert(std::move(entry.mapped())).first;
}

}  // namespace tracecup::graph
