// For tests of graphs on the simulated driver.
#pragma once

#include <algorithm>
#include <span>

#include "sim/kernels.h"
#include "support/fixture.h"
#include "support/graphs.h"

using support::Graph;

inline constexpr uint64_t kNodeSpan = 20 * kMicrosecond;
inline constexpr uint64_t kGraphBacklog = 100 * kMillisecond;
inline constexpr const char* kWhole = "CUDA graph (timed as a whole)";

// Without our kernels, a graph's nodes are timed with events.
struct Marks {
  explicit Marks(std::string_view kind) {
    if (kind == "event") simFailLater("cuModuleLoadData", 1, CUDA_ERROR_NO_BINARY_FOR_GPU, 1);
  }
};

class GraphFixture : public testing::Test {
 protected:
  explicit GraphFixture(std::string_view kind = "stamp") : marks(kind) {
    EXPECT_OK(cuMemsetD32(gpu.device, 0, 1));
  }

  static void trace() { Inbox::enable({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL}); }
  void launch(CUgraphExec executable) const { EXPECT_OK(cuGraphLaunch(executable, gpu.stream)); }

  // The profile goes on meanwhile, and so instrumented copies stay.
  template <typename Work>
  void untraced(Work work) const {
    EXPECT_OK(cuptiActivityDisableContext(gpu.context, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
    EXPECT_OK(work());
    EXPECT_OK(cuptiActivityEnableContext(gpu.context, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
  }
  void spinUntraced(uint64_t nanoseconds) const {
    untraced([&] { return gpu.spin(nanoseconds); });
  }

  static CUstream otherStream() {
    CUstream stream = nullptr;
    EXPECT_OK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    return stream;
  }

  static size_t freeBytes() {
    size_t free = 0;
    size_t total = 0;
    EXPECT_OK(cuMemGetInfo(&free, &total));
    return free;
  }

  // How many increment kernels have run.
  uint32_t increments() const {
    uint32_t count = 0;
    EXPECT_OK(cuMemcpyDtoH(&count, gpu.device, sizeof count));
    return count;
  }

  std::vector<int> widths() {
    std::vector<int> all;
    for (const Kernel& kernel : inbox.kernels()) all.push_back(kernel.gridX);
    return all;
  }

  void expectTimedAsAWhole(CUgraphExec executable, const char* cause) {
    trace();
    launch(executable);
    const auto kernels = inbox.kernels();
    ASSERT_EQ(kernels.size(), 1);
    EXPECT_STREQ(kernels[0].name, kWhole);
    EXPECT_LT(kernels[0].start, kernels[0].end);
    EXPECT_EQ(diagnosticCount(cause), 1);
  }

  // One of sim/kernels.h.
  CUgraphNode addSimulated(const Graph& to, const char* name, void** arguments,
                           const support::Nodes& after = {}) {
    CUmodule module = nullptr;
    CUDA_KERNEL_NODE_PARAMS params = incrementParams(gpu, 1);
    EXPECT_OK(cuModuleLoadData(&module, sim::kKernels));
    EXPECT_OK(cuModuleGetFunction(&params.func, module, name));
    params.kernelParams = arguments;
    return to.add(cuGraphAddKernelNode, after, &params);
  }

  Marks marks;
  support::Workspace gpu;
  Graph graph{gpu};
  Inbox inbox;
};

// For tests that run once with stamps as a graph's marks, and once with events.
class Graphs : public GraphFixture, public testing::WithParamInterface<const char*> {
 protected:
  Graphs() : GraphFixture(GetParam()) {}
};

inline void expectSpan(const Kernel& kernel, uint64_t span) {
  EXPECT_NEAR(kernel.end - kernel.start, span + sim::kDispatch, kMicrosecond + 0.001 * span);
}

inline TracecupErrorBound boundOf(const Kernel& kernel) {
  TracecupErrorBound bound{};
  EXPECT_OK(tracecupGetErrorBound(&kernel, &bound));
  return bound;
}
