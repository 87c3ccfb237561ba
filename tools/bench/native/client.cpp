#include "bench/native/client.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <mutex>
#include <type_traits>
#include <unordered_map>
#include <utility>

#include "bench/native/harness.h"

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a function's name.
#define LOADED(name) reinterpret_cast<decltype(&name)>(findFunction(libraryPath, #name))

namespace tracecup::bench {
namespace {

constexpr size_t kBufferBytes = size_t{1} << 20U;
constexpr std::array kKinds{CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                            CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_RUNTIME,
                            CUPTI_ACTIVITY_KIND_DRIVER};

std::string libraryPath;
decltype(&cuptiActivityGetNextRecord) nextRecord = nullptr;
decltype(&cuptiGetTimestamp) getTimestamp = nullptr;
decltype(&tracecupGetErrorBound) getErrorBound = nullptr;
bool isOurs = false;
CUpti_SubscriberHandle subscriber = nullptr;
size_t callbackCount = 0;

std::mutex mutex;
// Reused, so that page faults are not counted against the library.
std::vector<uint8_t*> spareBuffers;
Records recordUse = Records::kCount;
Counts counts;
std::vector<Work> keptWork;
std::unordered_map<uint32_t, uint64_t> callStarts;

void requestBuffer(uint8_t** buffer, size_t* size, size_t* maxRecords) {
  const std::lock_guard lock(mutex);
  if (spareBuffers.empty())
    spareBuffers.push_back(static_cast<uint8_t*>(std::malloc(kBufferBytes)));
  *buffer = spareBuffers.back();
  spareBuffers.pop_back();
  *size = kBufferBytes;
  *maxRecords = 0;
}

template <typename Record>
void noteWork(const CUpti_Activity* record) {
  const auto& typed = *reinterpret_cast<const Record*>(record);
  ++counts.work;
  if (recordUse != Records::kKeep) return;
  Work& work = keptWork.emplace_back(Work{typed.start, typed.end, typed.correlationId});
  work.kind = record->kind;
  if constexpr (std::is_same_v<Record, CUpti_ActivityKernel9>) {
    work.kernelName = typed.name;
    work.grid = {typed.gridX, typed.gridY, typed.gridZ};
    work.threadsInBlock = typed.blockX * typed.blockY * typed.blockZ;
  }
  if (getErrorBound != nullptr) getErrorBound(record, &work.bound);
}

void noteCall(const CUpti_Activity* record) {
  const auto& call = *reinterpret_cast<const CUpti_ActivityAPI*>(record);
  ++counts.calls;
  if (recordUse == Records::kKeep) callStarts[call.correlationId] = call.start;
}

void completeBuffer(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*size*/,
                    size_t validSize) {
  const std::lock_guard lock(mutex);
  for (CUpti_Activity* record = nullptr; nextRecord(buffer, validSize, &record) == CUPTI_SUCCESS;) {
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
      noteWork<CUpti_ActivityKernel9>(record);
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
      noteWork<CUpti_ActivityMemcpy5>(record);
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
      noteWork<CUpti_ActivityMemset4>(record);
    } else {
      noteCall(record);
    }
  }
  spareBuffers.push_back(buffer);
}

void countCallback(void* /*user*/, CUpti_CallbackDomain /*domain*/, CUpti_CallbackId /*id*/,
                   const void* /*data*/) {
  ++callbackCount;
}

}  // namespace

void* findFunction(const std::string& library, const char* name) {
  void* handle = dlopen(library.c_str(), RTLD_NOW);
  void* function = handle != nullptr ? dlsym(handle, name) : nullptr;
  if (function == nullptr) throw std::runtime_error("found no " + (name + (" in " + library)));
  return function;
}

void openLibrary(const std::string& path) {
  libraryPath = path;
  nextRecord = LOADED(cuptiActivityGetNextRecord);
  getTimestamp = LOADED(cuptiGetTimestamp);
  void* handle = dlopen(path.c_str(), RTLD_NOW);
  isOurs = dlsym(handle, "tracecupGetVersion") != nullptr;
  getErrorBound = reinterpret_cast<decltype(getErrorBound)>(dlsym(handle, "tracecupGetErrorBound"));
}

void loadLibrary(const std::string& path) {
  openLibrary(path);
  report("is tracecup", {isOurs ? 1.0 : 0.0});
}

bool isTracecup() { return isOurs; }

uint64_t timestamp() {
  uint64_t time = 0;
  check(getTimestamp(&time));
  return time;
}

void startRecords(Records use) {
  recordUse = use;
  check(LOADED(cuptiActivityRegisterCallbacks)(requestBuffer, completeBuffer));
  for (const CUpti_ActivityKind kind : kKinds) check(LOADED(cuptiActivityEnable)(kind));
}

void stopRecords() {
  for (const CUpti_ActivityKind kind : kKinds) check(LOADED(cuptiActivityDisable)(kind));
}

void startCallbacks(CUpti_CallbackDomain domain) {
  check(LOADED(cuptiSubscribe)(&subscriber, countCallback, nullptr));
  check(LOADED(cuptiEnableDomain)(1, subscriber, domain));
}

size_t stopCallbacks() {
  check(LOADED(cuptiUnsubscribe)(subscriber));
  return std::exchange(callbackCount, 0);
}

Counts takeCounts() {
  size_t dropped = 0;
  check(LOADED(cuptiActivityFlushAll)(0));
  check(LOADED(cuptiActivityGetNumDroppedRecords)(nullptr, 0, &dropped));
  const std::lock_guard lock(mutex);
  counts.dropped = dropped;
  return std::exchange(counts, {});
}

std::vector<Work> takeWork() {
  check(cuCtxSynchronize());
  takeCounts();
  const std::lock_guard lock(mutex);
  std::vector<Work> work = std::exchange(keptWork, {});
  for (Work& each : work) each.callStart = callStarts[each.correlationId];
  callStarts.clear();
  std::sort(work.begin(), work.end(),
            [](const Work& a, const Work& b) { return a.correlationId < b.correlationId; });
  return work;
}

std::vector<Work> takeWork(size_t expected) {
  std::vector<Work> work = takeWork();
  if (work.size() != expected) throw std::runtime_error("GPU records are missing");
  if (std::ranges::any_of(work, [](const Work& each) { return each.callStart == 0; }))
    throw std::runtime_error("API records are missing");
  return work;
}

}  // namespace tracecup::bench
