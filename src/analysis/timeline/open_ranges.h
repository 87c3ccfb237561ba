#pragma once

#include <map>

#include "analysis/timeline/timelines.h"

namespace tracecup::analysis {

// The ranges that are open at each point of a scan.
class OpenRanges {
 public:
  explicit OpenRanges(const Timeline& timeline) : timeline_(timeline) {}

  void open(const Span& range) {
    std::vector<Span>& own = range.role == Role::kProcessRange ? ofProcess_ : byThread_[range.lane];
    while (!own.empty() && own.back().end <= range.start) own.pop_back();
    own.push_back(range);
  }

  // Calls visit(range) for those around a call, the outermost first. PyTorch's backward threads
  // work for the main thread, so its ranges count for them.
  template <typename Visit>
  void forEachAround(const Span& call, Visit visit) {
    const auto visitIn = [&](std::vector<Span>& ranges) {
      std::erase_if(ranges, [&](const Span& each) { return each.end <= call.start; });
      for (const Span& each : ranges) visit(each);
    };
    visitIn(ofProcess_);
    if (byThread_.empty()) return;
    if (timeline_.autogradThreads.contains(call.lane)) visitIn(byThread_[timeline_.process.pid]);
    visitIn(byThread_[call.lane]);
  }

 private:
  const Timeline& timeline_;
  std::vector<Span> ofProcess_;
  std::map<uint32_t, std::vector<Span>> byThread_;
};

// Numbers the paths through a tree of names. 0 is the empty path.
class Paths {
 public:
  struct Node {
    uint32_t parent;
    TextId name;
  };

  uint32_t child(uint32_t parent, TextId name) {
    const auto [entry, isNew] = ids_.try_emplace(uint64_t{parent} << 32U | name, nodes_.size());
    if (isNew) nodes_.push_back({parent, name});
    return entry->second;
  }
  const Node& operator[](uint32_t path) const { return nodes_[path]; }

 private:
  std::vector<Node> nodes_{{0, 0}};
  std::unordered_map<uint64_t, uint32_t> ids_;
};

}  // namespace tracecup::analysis
