#include "cupti/clients/workload.h"

using support::check;

void Workload::launch() { EXPECT_OK(launchThroughRuntime()); }

void Workload::upload() const {
  check(cuMemcpyHtoD(workspace.device, workspace.pageable.data(), kCopyBytes));
}

void Workload::captureGraph() {
  CUstream stream = workspace.stream;
  check(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  check(cuLaunchKernel(workspace.incrementKernel, 1, 1, 1, 1, 1, 1, 0, stream,
                       workspace.arguments(), nullptr));
  check(workspace.spin(20 * kMicrosecond));
  check(cuMemcpyDtoHAsync(workspace.pinned, workspace.device, kCopyBytes, stream));
  CUgraph graph = nullptr;
  check(cuStreamEndCapture(stream, &graph));
  check(cuGraphInstantiateWithFlags(&executable, graph, 0));
  check(cuGraphDestroy(graph));
}

void Workload::launchGraph() const { check(cuGraphLaunch(executable, workspace.stream)); }

void Workload::synchronize() { check(cuCtxSynchronize()); }
