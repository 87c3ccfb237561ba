// The nodes of the graph that an executable was instantiated from, which is how the program names
// the executable's. A node's index is its place in flatNodesOf() that graph.
#pragma once

#include <algorithm>
#include <stdexcept>
#include <unordered_map>

#include "graph/structure/ids.h"
#include "graph/structure/shape.h"

namespace tracecup::graph {

class SourceNodes {
 public:
  static constexpr const char* kUnpaired =
      "an update does not show which of its nodes replaces which";

  SourceNodes() = default;
  SourceNodes(CUgraph source, Nodes nodes)
      : latestIds(nodes.size()),
        nodes_(std::move(nodes)),
        numbers_(numbersInCopyOf(source, nodes_)),
        disabled_(nodes_.size()) {}

  size_t size() const { return nodes_.size(); }
  const Nodes& nodes() const { return nodes_; }
  // The lower halves of their ids.
  const std::vector<uint32_t>& numbers() const { return numbers_; }

  // Throws std::runtime_error.
  size_t indexOf(CUgraphNode node) {
    if (indices_.empty()) {
      for (size_t i = 0; i < nodes_.size(); ++i) indices_[nodes_[i]] = i;
    }
    const auto found = indices_.find(node);
    if (found == indices_.end() || !isPaired_) throw std::runtime_error(kUnpaired);
    return found->second;
  }

  // For an update that may have paired nodes otherwise than the driver did. Throws
  // std::runtime_error if that matters already.
  void losePairing() {
    isPaired_ = false;
    if (anyIsDisabled()) throw std::runtime_error(kUnpaired);
  }

  bool isEnabled(size_t index) const { return !disabled_[index]; }
  void setEnabled(size_t index, bool enabled) { disabled_[index] = !enabled; }
  bool anyIsDisabled() const {
    return std::find(disabled_.begin(), disabled_.end(), true) != disabled_.end();
  }

  // By index: the ids of these nodes, or of those that the last update replaced them with.
  std::vector<uint64_t> latestIds;

 private:
  Nodes nodes_;
  std::vector<uint32_t> numbers_;
  std::vector<bool> disabled_;
  std::unordered_map<CUgraphNode, size_t> indices_;
  bool isPaired_ = true;
};

}  // namespace tracecup::graph
