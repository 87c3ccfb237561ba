#include "account.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <set>
#include <stdexcept>
#include <tuple>
#include <utility>
#include <vector>

#include "describe/describe.h"

namespace conformance {
namespace {

constexpr size_t kBufferSize = size_t{1} << 20U;

struct Buffer {
  uint8_t* bytes;
  size_t validSize;
};

std::mutex buffersMutex;
std::vector<Buffer> buffers;
std::vector<std::string> lines;
bool inStep = false;
bool recordsKinds = false;

std::map<std::string, void (*)()>& scenarios() {
  static std::map<std::string, void (*)()> all;
  return all;
}

void requestBuffer(uint8_t** buffer, size_t* size, size_t* maxRecords) {
  *buffer = static_cast<uint8_t*>(std::malloc(kBufferSize));
  *size = kBufferSize;
  *maxRecords = 0;
}

void completeBuffer(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*size*/,
                    size_t validSize) {
  const std::lock_guard lock(buffersMutex);
  buffers.push_back({buffer, validSize});
}

void onCallback(void* /*userData*/, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                const void* data) {
  if (!inStep) return;
  lines.push_back(describeCallback(domain, id, data));
  const bool isApi = domain == CUPTI_CB_DOMAIN_DRIVER_API || domain == CUPTI_CB_DOMAIN_RUNTIME_API;
  if (isApi && onApiCallback) onApiCallback(*static_cast<const CUpti_CallbackData*>(data));
}

uint64_t timestamp() {
  uint64_t time = 0;
  cuptiGetTimestamp(&time);
  return time;
}

// The calls that wait for a step's work are not part of it.
void finishWork() {
  CUcontext context = nullptr;
  if (cuCtxGetCurrent(&context) == CUDA_SUCCESS && context != nullptr) cuCtxSynchronize();
}

void takeRecords(const std::function<void(const CUpti_Activity&)>& visit,
                 std::vector<Buffer>& taken) {
  if (recordsKinds) cuptiActivityFlushAll(0);
  const std::lock_guard lock(buffersMutex);
  taken.swap(buffers);
  for (const Buffer& buffer : taken) {
    CUpti_Activity* record = nullptr;
    while (cuptiActivityGetNextRecord(buffer.bytes, buffer.validSize, &record) == CUPTI_SUCCESS) {
      visit(*record);
    }
  }
}

// The id of the first driver call after the step, where its own records end.
uint32_t firstIdAfter(const std::vector<const CUpti_Activity*>& records, uint64_t time) {
  uint32_t first = UINT32_MAX;
  for (const CUpti_Activity* record : records) {
    const auto* call = reinterpret_cast<const CUpti_ActivityAPI*>(record);
    if (record->kind == CUPTI_ACTIVITY_KIND_DRIVER && call->start >= time) {
      first = std::min(first, call->correlationId);
    }
  }
  return first;
}

// So that an account does not depend on how many GPUs there are.
bool isOfOtherDevice(const CUpti_Activity& record) {
  if (record.kind == CUPTI_ACTIVITY_KIND_ENVIRONMENT)
    return reinterpret_cast<const CUpti_ActivityEnvironment&>(record).deviceId != 0;
  return record.kind == CUPTI_ACTIVITY_KIND_DEVICE &&
         reinterpret_cast<const CUpti_ActivityDevice5&>(record).id != 0;
}

// By call, kind and node: the order of delivery is not part of CUPTI's contract.
void describeRecords(uint64_t start, uint64_t returned, bool print) {
  std::vector<const CUpti_Activity*> records;
  std::vector<Buffer> taken;
  takeRecords([&](const CUpti_Activity& record) { records.push_back(&record); }, taken);
  const uint32_t cutoff = firstIdAfter(records, returned);
  std::stable_sort(records.begin(), records.end(), [](const auto* a, const auto* b) {
    return std::tuple(correlationIdOf(*a), a->kind, nodeIdOf(*a)) <
           std::tuple(correlationIdOf(*b), b->kind, nodeIdOf(*b));
  });
  std::set<std::string> samples;
  for (const CUpti_Activity* record : records) {
    if (!print || isOfOtherDevice(*record) || correlationIdOf(*record) >= cutoff) continue;
    const std::string line = describeRecord(*record, {start, timestamp()});
    if (isSample(*record)) {
      samples.insert(line);
    } else {
      lines.push_back(line);
    }
  }
  lines.insert(lines.end(), samples.begin(), samples.end());
  for (const Buffer& buffer : taken) std::free(buffer.bytes);
}

}  // namespace

Scenario::Scenario(const char* name, void (*run)()) { scenarios()[name] = run; }

void recordKinds(std::initializer_list<CUpti_ActivityKind> kinds) {
  recordsKinds = true;
  REQUIRE(cuptiActivityRegisterCallbacks(requestBuffer, completeBuffer));
  for (const CUpti_ActivityKind kind : kinds) REQUIRE(cuptiActivityEnable(kind));
}

CUpti_SubscriberHandle watchDomains(std::initializer_list<CUpti_CallbackDomain> domains) {
  CUpti_SubscriberHandle subscriber = nullptr;
  REQUIRE(cuptiSubscribe(&subscriber, onCallback, nullptr));
  for (const CUpti_CallbackDomain domain : domains)
    REQUIRE(cuptiEnableDomain(1, subscriber, domain));
  return subscriber;
}

void watchResources(CUpti_SubscriberHandle subscriber,
                    std::initializer_list<CUpti_CallbackIdResource> ids) {
  for (const auto id : ids) {
    if (id >= CUPTI_CBID_RESOURCE_SIZE) continue;  // It is newer than the toolkit.
    REQUIRE(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, id));
  }
}

void note(const std::string& line) { lines.push_back(line); }

void runStep(const std::string& title, const std::function<int()>& action) {
  if (recordsKinds) finishWork();
  describeRecords(0, 0, false);
  forgetLabels("#");
  const uint64_t start = recordsKinds ? timestamp() : 0;
  inStep = true;
  const int result = action();
  inStep = false;
  if (recordsKinds) {
    const uint64_t returned = timestamp();
    finishWork();
    describeRecords(start, returned, true);
  }
  std::printf("%s = %d\n", title.c_str(), result);
  for (const std::string& line : std::exchange(lines, {})) std::printf("  %s\n", line.c_str());
  std::fflush(stdout);
}

void require(int result, const char* what) {
  if (result != 0) throw std::runtime_error(std::string(what) + " gave " + std::to_string(result));
}

}  // namespace conformance

// Usage: conformance nvidia|tracecup SCENARIO. With no arguments it lists the scenarios.
int main(int argc, char** argv) try {
  if (argc != 3) {
    for (const auto& [name, run] : conformance::scenarios()) std::printf("%s\n", name.c_str());
    return 0;
  }
  const std::string library =
      dlsym(RTLD_DEFAULT, "tracecupGetVersion") != nullptr ? "tracecup" : "nvidia";
  if (library != argv[1]) throw std::runtime_error("the library that answers is " + library);
  conformance::scenarios().at(argv[2])();
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "conformance: %s\n", error.what());
  return 1;
}
