#include "sim/future.h"
#include "support/fixture.h"
#include "support/graphs.h"

namespace {

TEST(NewerDriver, WorkFromAnUnknownFunctionRunsAndIsDiagnosed) {
  const support::Workspace gpu;
  ASSERT_OK(cuMemsetOfTheFuture(gpu.device, 6));
  EXPECT_EQ(diagnosticCount("newer than CUDA"), 0);

  const Inbox inbox;
  Inbox::enable({CUPTI_ACTIVITY_KIND_MEMSET});
  ASSERT_OK(cuMemsetOfTheFuture(gpu.device, 7));
  EXPECT_EQ(diagnosticCount("GPU work is not traced if it comes from a driver function"), 1);
  unsigned value = 0;
  ASSERT_OK(cuMemcpyDtoH(&value, gpu.device, sizeof value));
  EXPECT_EQ(value, 7);
}

TEST(NewerDriver, AnUnknownUpdateEndsTheUseOfAnInstrumentedCopy) {
  support::Workspace gpu;
  support::Graph graph(gpu);
  graph.kernel(1, {});
  CUgraphExec executable = graph.instantiate();
  Inbox inbox;
  Inbox::enable({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL});
  ASSERT_OK(cuGraphLaunch(executable, gpu.stream));
  ASSERT_OK(cuGraphExecChangeOfTheFuture(executable));
  ASSERT_OK(cuGraphLaunch(executable, gpu.stream));

  const auto kernels = inbox.kernels();
  ASSERT_EQ(kernels.size(), 2);
  EXPECT_STREQ(kernels[0].name, "increment");
  EXPECT_STREQ(kernels[1].name, "CUDA graph (timed as a whole)");
  EXPECT_EQ(diagnosticCount("a graph may have been changed by a driver function that is newer"), 1);
}

TEST(NewerDriver, AFunctionWithNoRowIsNotTrustedForItsName) {
  support::Workspace gpu;
  support::Graph graph(gpu);
  graph.kernel(1, {});
  CUgraphExec executable = graph.instantiate();
  Inbox inbox;
  Inbox::enable({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL});

  int version = 0;
  ASSERT_OK(cuDriverGetVersion_v9(&version));
  ASSERT_OK(cuGraphLaunch(executable, gpu.stream));
  ASSERT_OK(cuCtxSynchronize());
  EXPECT_EQ(diagnosticCount("newer than CUDA"), 0);

  ASSERT_OK(cuDeviceGetWorkOfTheFuture(0.5F, gpu.device, 7.0));
  double value = 0;
  ASSERT_OK(cuMemcpyDtoH(&value, gpu.device, sizeof value));
  EXPECT_EQ(value, 3.5);
  ASSERT_OK(cuGraphLaunch(executable, gpu.stream));
  const auto kernels = inbox.kernels();
  ASSERT_EQ(kernels.size(), 2);
  EXPECT_STREQ(kernels[0].name, "increment");
  EXPECT_STREQ(kernels[1].name, "CUDA graph (timed as a whole)");
  EXPECT_EQ(diagnosticCount("GPU work is not traced if it comes from a driver function"), 1);
}

}  // namespace
