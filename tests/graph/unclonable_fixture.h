// For tests of graphs that the driver cannot clone, and that get stamps of their own.
#pragma once

#include "graph/graph_fixture.h"

class Unclonable : public GraphFixture {
 protected:
  static CUgraphNode allocate(const Graph& in, const support::Nodes& after = {}) {
    CUgraphNodeParams params{.type = CU_GRAPH_NODE_TYPE_MEM_ALLOC};
    return in.general(params, after);
  }

  static CUgraphNode updatableKernel(const Graph& in, unsigned width) {
    CUgraphNode node = in.kernel(width);
    CUkernelNodeAttrValue value{};
    value.cooperative = 1;  // Where the flag is.
    EXPECT_OK(cuGraphKernelNodeSetAttribute(
        node, static_cast<CUkernelNodeAttrID>(sim::kDeviceUpdatable), &value));
    return node;
  }

  // What one traced launch adds to the records.
  std::vector<int> widthsOfLaunch(CUgraphExec executable) {
    trace();
    const size_t before = widths().size();
    launch(executable);
    const std::vector<int> all = widths();
    EXPECT_OK(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
    EXPECT_EQ(diagnosticCount("timed as a whole"), 0);
    return {all.begin() + static_cast<ptrdiff_t>(before), all.end()};
  }

  // How many kernels of any kind an untraced launch runs.
  size_t kernelsOfLaunch(CUgraphExec executable) const {
    simLogOperations(true);
    launch(executable);
    return std::ranges::count_if(sim::operations(), [](const sim::Operation& each) {
      return each.name == "increment" || each.name.starts_with("tracecup");
    });
  }
};
