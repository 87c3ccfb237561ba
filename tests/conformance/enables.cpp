#include <atomic>
#include <chrono>
#include <thread>

#include "account.h"
#include "support/workspace.h"

namespace conformance {
namespace {

void perContext() {
  recordKinds({});
  support::Workspace w;
  CUcontext other = nullptr;
  CUdeviceptr otherMemory = 0;
  REQUIRE(cuCtxCreate(&other, nullptr, 0, 0));
  REQUIRE(cuMemAlloc(&otherMemory, 64));
  const auto setInBoth = [&] {
    REQUIRE(cuCtxSetCurrent(w.context));
    REQUIRE(cuMemsetD8(w.device, 1, 1));
    REQUIRE(cuCtxSynchronize());
    REQUIRE(cuCtxSetCurrent(other));
    return cuMemsetD8(otherMemory, 2, 2);
  };
  constexpr auto kMemset = CUPTI_ACTIVITY_KIND_MEMSET;
  STEP(cuptiActivityEnableContext(w.context, kMemset));
  STEP(setInBoth());
  STEP(cuptiActivityDisableContext(w.context, kMemset));
  STEP(setInBoth());
  STEP(cuptiActivityEnable(kMemset));
  STEP(setInBoth());
  STEP(cuptiActivityDisableContext(other, kMemset));
  STEP(setInBoth());
  STEP(cuptiActivityEnableContext(other, kMemset));
  STEP(setInBoth());
  STEP(cuptiActivityDisable(kMemset));
  STEP(setInBoth());
}

void perContextCodes() {
  recordKinds({});
  const support::Workspace w;
  for (const int number :
       {1, 2, 3, 4, 5, 8, 9, 10, 11, 12, 13, 17, 22, 36, 37, 38, 39, 49, 50, 0, 999}) {
    const auto kind = static_cast<CUpti_ActivityKind>(number);
    runStep("enable " + std::to_string(number), [&] {
      const CUptiResult result = cuptiActivityEnableContext(w.context, kind);
      note("disable = " + std::to_string(cuptiActivityDisableContext(w.context, kind)));
      return result;
    });
  }
  STEP(cuptiActivityEnableContext(nullptr, CUPTI_ACTIVITY_KIND_MEMSET));
  STEP(cuptiActivityDisableContext(nullptr, CUPTI_ACTIVITY_KIND_MEMSET));
}

void kernelKinds() {
  recordKinds({CUPTI_ACTIVITY_KIND_KERNEL});
  const support::Workspace w;
  STEP(w.spin(0));
  STEP(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
  STEP(w.spin(0));
  STEP(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_KERNEL));
  STEP(w.spin(0));
  STEP(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
  STEP(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_KERNEL));
  STEP(w.spin(0));
}

std::atomic<size_t> bufferSize = 0;
std::atomic<size_t> recordsReturned = 0;

void periodicFlush() {
  REQUIRE(cuptiActivityRegisterCallbacks(
      [](uint8_t** buffer, size_t* size, size_t* maxRecords) {
        *size = bufferSize;
        *buffer = new uint8_t[*size];
        *maxRecords = 0;
      },
      [](CUcontext, uint32_t, uint8_t* buffer, size_t, size_t validSize) {
        CUpti_Activity* record = nullptr;
        while (cuptiActivityGetNextRecord(buffer, validSize, &record) == CUPTI_SUCCESS)
          ++recordsReturned;
        delete[] buffer;
      }));
  REQUIRE(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
  const support::Workspace w;
  const auto deliversUnasked = [&](uint32_t period, size_t bytesInBuffer) {
    REQUIRE(cuptiActivityFlushPeriod(period));
    REQUIRE(cuptiActivityFlushAll(0));
    bufferSize = bytesInBuffer;
    recordsReturned = 0;
    for (int i = 0; i < 100; ++i) REQUIRE(w.spin(0));
    REQUIRE(cuCtxSynchronize());
    std::this_thread::sleep_for(std::chrono::milliseconds(600));
    return recordsReturned > 0;
  };
  STEP(deliversUnasked(20, 1 << 20));
  STEP(deliversUnasked(20, 4096));
  STEP(deliversUnasked(60'000, 4096));
  STEP((cuptiActivityFlushAll(0), recordsReturned));
}

const Scenario kPerContext("per_context", perContext);
const Scenario kPerContextCodes("per_context_codes", perContextCodes);
const Scenario kKernelKinds("kernel_kinds", kernelKinds);
const Scenario kPeriodicFlush("periodic_flush", periodicFlush);

}  // namespace
}  // namespace conformance
