#pragma once

#include <memory>

#include "activity/records.h"
#include "model/context.h"

namespace tracecup::intercept {

// Everything that is the same for each launch of a graph in `context`. Null for a node that is no
// kernel, copy or memset. Throws std::runtime_error if the node cannot be traced there.
std::shared_ptr<const activity::GpuRecord> nodeRecord(CUgraphNode node, uint64_t nodeId,
                                                      const model::Context& context);

}  // namespace tracecup::intercept
