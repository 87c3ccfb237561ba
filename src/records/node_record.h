#pragma once

#include <memory>

#include "graph/structure/node_params.h"
#include "records/graph_nodes.h"

namespace tracecup::records {

// Everything in an executable's nodes' records that is the same for each launch.
class NodeRecordCache {
 public:
  // Throws std::runtime_error if the node cannot be traced in that context.
  void describe(size_t index, graph::NodeIds ids, const graph::NodeParams& params,
                const model::Context& context);
  // Later changes leave these as they are.
  std::shared_ptr<const NodeRecords> share();

 private:
  NodeRecords latest_;
  std::shared_ptr<const NodeRecords> shared_;
};

}  // namespace tracecup::records
