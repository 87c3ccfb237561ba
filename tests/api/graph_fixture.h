// For tests that run once with stamps as a twin's marks, and once with events.
#pragma once

#include "fixture.h"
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

class Graphs : public testing::TestWithParam<const char*> {
 protected:
  Graphs() { EXPECT_OK(cuMemsetD32(gpu.device, 0, 1)); }

  static void trace() { Inbox::enable({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL}); }
  void launch(CUgraphExec executable) const { EXPECT_OK(cuGraphLaunch(executable, gpu.stream)); }

  void spinUntraced(uint64_t nanoseconds) const {
    EXPECT_OK(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
    EXPECT_OK(gpu.spin(nanoseconds));
    trace();
  }

  static CUstream otherStream() {
    CUstream stream = nullptr;
    EXPECT_OK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    return stream;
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

  Marks marks{GetParam()};
  support::Workspace gpu;
  Graph graph{gpu};
  Inbox inbox;
};
