// The undeclared function with which Nsight Systems asks for the GPU's own time.
#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <map>

#include "account.h"
#include "support/graphs.h"

extern "C" CUptiResult cuptiActivityEnableRawTimestamps(uint8_t mode);

namespace conformance {
namespace {

// Far from the GPU's time, which is near the wall clock's.
uint64_t sinceBoot() { return std::chrono::steady_clock::now().time_since_epoch().count(); }

std::map<int, uint64_t> startsByKind;

template <typename Record>
uint64_t startOf(const CUpti_Activity* record) {
  return reinterpret_cast<const Record*>(record)->start;
}

uint64_t startOf(const CUpti_Activity* record) {
  switch (record->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      return startOf<CUpti_ActivityKernel10>(record);
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      return startOf<CUpti_ActivityMemcpy6>(record);
    case CUPTI_ACTIVITY_KIND_MEMSET:
      return startOf<CUpti_ActivityMemset4>(record);
    case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
      return startOf<CUpti_ActivityGraphTrace2>(record);
    case CUPTI_ACTIVITY_KIND_SYNCHRONIZATION:
      return startOf<CUpti_ActivitySynchronization2>(record);
    default:
      return startOf<CUpti_ActivityAPI>(record);
  }
}

void requestBuffer(uint8_t** buffer, size_t* size, size_t* maxRecords) {
  *size = size_t{1} << 20U;
  *buffer = static_cast<uint8_t*>(std::malloc(*size));
  *maxRecords = 0;
}

void completeBuffer(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*size*/,
                    size_t validSize) {
  CUpti_Activity* record = nullptr;
  while (cuptiActivityGetNextRecord(buffer, validSize, &record) == CUPTI_SUCCESS)
    startsByKind[record->kind] = startOf(record);
  std::free(buffer);
}

bool isNear(uint64_t a, uint64_t b, uint64_t slack) {
  return std::max(a, b) - std::min(a, b) < slack;
}

// Runs work of each kind, and notes which clock its record is on.
CUptiResult noteClocks(support::Workspace& w, CUgraphExec executable) {
  uint64_t nanoseconds = 1000;
  std::array<void*, 2> arguments{&w.pinned, &nanoseconds};
  REQUIRE(cuLaunchKernel(w.spinKernel, 1, 1, 1, 1, 1, 1, 0, w.stream, arguments.data(), nullptr));
  REQUIRE(cuMemsetD8Async(w.device, 0, 8, w.stream));
  REQUIRE(cuMemcpyHtoDAsync(w.device, w.pinned, 8, w.stream));
  REQUIRE(cuGraphLaunch(executable, w.stream));
  REQUIRE(cuStreamSynchronize(w.stream));
  const CUptiResult result = cuptiActivityFlushAll(0);
  const uint64_t kernelsOwn = *static_cast<const uint64_t*>(w.pinned);
  for (const auto& [kind, start] : startsByKind) {
    const uint64_t slack = kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL ? 100'000 : 500'000'000;
    const char* clock = isNear(start, kernelsOwn, slack) ? "the GPU's" : "NO";
    if (isNear(start, sinceBoot(), 1'000'000'000)) clock = "the client's";
    note("kind " + std::to_string(kind) + " is on " + clock + " clock");
  }
  startsByKind.clear();
  return result;
}

void rawTimestamps() {
  STEP(cuptiActivityEnableRawTimestamps(255));
  REQUIRE(cuptiActivityRegisterTimestampCallback(sinceBoot));
  REQUIRE(cuptiActivityRegisterCallbacks(requestBuffer, completeBuffer));
  for (const auto kind : {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                          CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_GRAPH_TRACE,
                          CUPTI_ACTIVITY_KIND_SYNCHRONIZATION, CUPTI_ACTIVITY_KIND_DRIVER})
    REQUIRE(cuptiActivityEnable(kind));
  support::Workspace w;
  const support::Graph graph(w);
  graph.kernel(1);
  CUgraphExec executable = graph.instantiate();
  for (const uint8_t mode : {1, 2, 3, 0, 2, 0}) {
    runStep("mode " + std::to_string(mode), [&] { return cuptiActivityEnableRawTimestamps(mode); });
    STEP(noteClocks(w, executable));
  }
}

const Scenario kRawTimestamps("raw_timestamps", rawTimestamps);

}  // namespace
}  // namespace conformance
