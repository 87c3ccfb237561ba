// Two subscribers at once, of which the second chooses its records' fields.
#include <cupti.h>

#if TRACECUP_HAS_NEWEST_CUPTI
#include <array>
#include <cstring>
#include <span>

#include "account.h"
#include "describe/parts.h"
#include "support/workspace.h"

namespace conformance {
namespace {

constexpr auto kKernels = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
constexpr uint64_t kSpinNs = 1'000'000;
constexpr const char* kBadTimes = " BAD TIMES";
std::array<CUpti_SubscriberHandle, 2> subscribers;
std::array<std::string, 2> heard;

void giveBuffer(uint8_t** buffer, size_t* size, size_t* mostRecords,
                CUpti_BufferCallbackRequestInfo* /*info*/) {
  *size = size_t{1} << 20U;
  *buffer = new uint8_t[*size];
  *mostRecords = 0;
}

uint64_t field(const CUpti_Activity* record, const CUpti_BufferCallbackCompleteInfo& info, int id) {
  const CUpti_ActivityRecordLayout& layout = *info.ppRecordLayouts[record->kind];
  uint64_t value = 0;
  for (const auto& entry : std::span(layout.pEntries, layout.numFields)) {
    if (static_cast<int>(entry.fieldId) == id)
      std::memcpy(&value, reinterpret_cast<const uint8_t*>(record) + entry.offset, entry.size);
  }
  return value;
}

std::string spun(const char* form, const char* name, uint64_t start, uint64_t end) {
  const bool isRight = end - start > kSpinNs * 9 / 10 && end - start < kSpinNs * 20;
  return text("[{} {}{}]", form, name, isRight ? "" : kBadTimes);
}

template <size_t Number>
void takeBuffer(uint8_t* buffer, size_t /*size*/, size_t validSize,
                CUpti_BufferCallbackCompleteInfo* info) {
  CUpti_Activity* record = nullptr;
  while (cuptiActivityGetNextRecord_v2(subscribers[Number], buffer, validSize, &record) ==
         CUPTI_SUCCESS) {
    if (Number == 0) {
      const auto& r = as<CUpti_ActivityKernel10>(*record);
      heard[Number] += spun("whole", r.name, r.start, r.end);
    } else {
      heard[Number] +=
          spun("chosen", reinterpret_cast<const char*>(field(record, *info, KERNEL_FIELD_NAME)),
               field(record, *info, KERNEL_FIELD_START), field(record, *info, KERNEL_FIELD_END));
    }
  }
  delete[] buffer;
}

CUptiResult subscribe(size_t number) {
  CUpti_SubscriberParams params{.structSize = CUpti_SubscriberParams_STRUCT_SIZE,
                                .subscriberName = "tool",
                                .allowMultipleSubscribers = 1};
  const auto ignore = [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {};
  return cuptiSubscribe_v2(&subscribers.at(number), ignore, nullptr, &params);
}

CUptiResult chooseFields() {
  uint8_t yes = 1;
  size_t size = sizeof yes;
  REQUIRE(cuptiActivitySetAttribute_v2(subscribers[1], CUPTI_ACTIVITY_ATTR_USER_DEFINED_RECORDS,
                                       &size, &yes));
  REQUIRE(cuptiActivityRegisterCallbacks_v2(subscribers[1], giveBuffer, takeBuffer<1>));
  std::array<int, 4> ids{KERNEL_FIELD_KIND, KERNEL_FIELD_END, KERNEL_FIELD_NAME,
                         KERNEL_FIELD_START};
  CUpti_ActivityConfig config{sizeof config,
                              {sizeof config.fieldSelection, ids.size(), ids.data()}};
  return cuptiActivityEnable_v2(subscribers[1], kKernels, &config);
}

void twoSubscribers() {
  const support::Workspace w;
  const auto spinAndFlush = [&] {
    // On a busy machine tracecup may only estimate a duration. A wrong field is wrong every time.
    for (int tries = 0; tries < 100; ++tries) {
      heard = {};
      REQUIRE(w.spin(kSpinNs));
      REQUIRE(cuCtxSynchronize());
      REQUIRE(cuptiActivityFlushAll(0));
      if ((heard[0] + heard[1]).find(kBadTimes) == std::string::npos) break;
    }
    for (std::string& each : heard) note("heard " + std::exchange(each, {}));
    return 0;
  };
  STEP(subscribe(0));
  STEP(subscribe(1));
  STEP(cuptiActivityRegisterCallbacks_v2(subscribers[0], giveBuffer, takeBuffer<0>));
  STEP(cuptiActivityEnable_v2(subscribers[0], kKernels, nullptr));
  STEP(chooseFields());
  STEP(spinAndFlush());
  STEP(cuptiUnsubscribe(subscribers[0]));
  STEP(spinAndFlush());
}

const Scenario kTwoSubscribers("two_subscribers", twoSubscribers);

}  // namespace
}  // namespace conformance
#endif
