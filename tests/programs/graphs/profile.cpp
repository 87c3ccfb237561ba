#include "programs/graphs/profile.h"

#include <cuda_runtime_api.h>

#include <array>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string_view>
#include <utility>

#include "bench/native/client.h"
#include "bench/native/harness.h"

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a function's name.
#define LOADED(name) reinterpret_cast<decltype(&name)>(bench::findFunction(library, #name))

namespace tracecup::graphs {
namespace {

using bench::check;

constexpr size_t kBufferBytes = size_t{1} << 20U;
constexpr std::array kKinds{CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                            CUPTI_ACTIVITY_KIND_MEMSET};

std::string library;
decltype(&cuptiActivityGetNextRecord) nextRecord = nullptr;
decltype(&tracecupGetErrorBound) getErrorBound = nullptr;
bool hasStarted = false;
std::map<std::string, uint64_t> diagnosticCounts;

std::mutex mutex;
std::vector<Record> kept;

template <typename Activity>
Record recordOf(const Activity& activity) {
  Record record{activity.kind, activity.start, activity.end, activity.correlationId,
                activity.graphNodeId};
  if constexpr (requires { activity.bytes; }) {
    record.bytes = activity.bytes;
  } else {
    record.bytes = activity.dynamicSharedMemory;
    record.blocks = activity.gridX;
    record.isWhole = std::string_view(activity.name).ends_with("(timed as a whole)");
  }
  if (getErrorBound != nullptr) getErrorBound(&activity, &record.bound);
  return record;
}

void requestBuffer(uint8_t** buffer, size_t* size, size_t* maxRecords) {
  *buffer = static_cast<uint8_t*>(std::malloc(kBufferBytes));
  *size = kBufferBytes;
  *maxRecords = 0;
}

void completeBuffer(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*size*/,
                    size_t validSize) {
  const std::lock_guard lock(mutex);
  for (CUpti_Activity* each = nullptr; nextRecord(buffer, validSize, &each) == CUPTI_SUCCESS;) {
    if (each->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
      kept.push_back(recordOf(*reinterpret_cast<const CUpti_ActivityKernel9*>(each)));
    } else if (each->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
      kept.push_back(recordOf(*reinterpret_cast<const CUpti_ActivityMemcpy5*>(each)));
    } else if (each->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
      kept.push_back(recordOf(*reinterpret_cast<const CUpti_ActivityMemset4*>(each)));
    }
  }
  std::free(buffer);
}

}  // namespace

void loadProfiler(const std::string& path) {
  library = path;
  bench::loadLibrary(path);
  nextRecord = LOADED(cuptiActivityGetNextRecord);
  if (bench::isTracecup()) getErrorBound = LOADED(tracecupGetErrorBound);
}

void startProfile() {
  hasStarted = true;
  check(LOADED(cuptiActivityRegisterCallbacks)(requestBuffer, completeBuffer));
  for (const CUpti_ActivityKind kind : kKinds) check(LOADED(cuptiActivityEnable)(kind));
}

void stopProfile() {
  for (const CUpti_ActivityKind kind : kKinds) check(LOADED(cuptiActivityDisable)(kind));
}

std::vector<Record> takeRecords() {
  check(cudaDeviceSynchronize());
  if (hasStarted) check(LOADED(cuptiActivityFlushAll)(0));
  const std::lock_guard lock(mutex);
  return std::exchange(kept, {});
}

std::vector<std::string> takeDiagnostics() {
  if (!bench::isTracecup()) return {};
  const auto get = LOADED(tracecupGetDiagnostic);
  std::vector<std::string> messages;
  TracecupDiagnostic diagnostic{};
  for (size_t i = 0; get(i, &diagnostic) == CUPTI_SUCCESS; ++i) {
    if (std::exchange(diagnosticCounts[diagnostic.message], diagnostic.count) != diagnostic.count)
      messages.emplace_back(diagnostic.message);
  }
  return messages;
}

}  // namespace tracecup::graphs
