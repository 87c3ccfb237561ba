#include <array>

#include "account.h"
#include "support/workspace.h"

namespace conformance {
namespace {

void callbackCodes() {
  CUpti_SubscriberHandle handle = nullptr;
  CUpti_SubscriberHandle second = nullptr;
  uint32_t enabled = 0;
  size_t count = 0;
  constexpr auto kDriver = CUPTI_CB_DOMAIN_DRIVER_API;
  STEP(cuptiSubscribe(nullptr, nullptr, nullptr));
  STEP(cuptiSubscribe(&handle, nullptr, nullptr));
  STEP(cuptiSubscribe(&second, nullptr, nullptr));
  std::array<char, CUPTI_OLD_SUBSCRIBER_NAME_MIN_LEN> holder{};
  // As CUDA 13.0's header has it, so that its library takes it.
  CUpti_SubscriberParams params{
      offsetof(CUpti_SubscriberParams, oldSubscriberSize) + sizeof(size_t), "me", holder.data(),
      holder.size()};
  STEP(cuptiSubscribe_v2(&second, nullptr, nullptr, &params));
  STEP((note(holder.data()), 0));
  STEP(cuptiSupportedDomains(&count, nullptr));
  STEP(cuptiEnableCallback(1, nullptr, kDriver, 1));
  STEP(cuptiEnableCallback(1, handle, kDriver, 0));
  STEP(cuptiEnableCallback(1, handle, kDriver, CUPTI_DRIVER_TRACE_CBID_SIZE));
  STEP(cuptiEnableCallback(1, handle, CUPTI_CB_DOMAIN_INVALID, 1));
  STEP(cuptiEnableCallback(1, handle, CUPTI_CB_DOMAIN_RESOURCE, 0));
  STEP(cuptiEnableDomain(1, handle, CUPTI_CB_DOMAIN_SIZE));
  STEP(cuptiEnableAllDomains(1, nullptr));
  STEP(cuptiGetCallbackState(nullptr, handle, kDriver, 1));
  STEP(cuptiGetCallbackState(&enabled, handle, kDriver, CUPTI_DRIVER_TRACE_CBID_SIZE));
  STEP(cuptiGetCallbackName(kDriver, 1, nullptr));
  STEP(cuptiUnsubscribe(nullptr));
  STEP(cuptiUnsubscribe(handle));
  STEP(cuptiUnsubscribe(handle));
}

void activityCodes() {
  size_t size = 1;
  uint64_t value = 0;
  CUpti_Activity* record = nullptr;
  alignas(8) std::array<uint8_t, 64> zeros{};
  STEP(cuptiActivityFlushAll(0));
  STEP(cuptiActivityFlush(nullptr, 0, 0));
  STEP(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_INVALID));
  STEP(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_COUNT));
  STEP(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_INVALID));
  STEP(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_COUNT));
  STEP(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_MEMSET));
  STEP(cuptiActivityEnableDriverApi(CUPTI_DRIVER_TRACE_CBID_SIZE, 1));
  STEP(cuptiActivityEnableRuntimeApi(0, 0));
  STEP(cuptiActivityRegisterCallbacks(nullptr, nullptr));
  STEP(cuptiActivityRegisterTimestampCallback(nullptr));
  STEP(cuptiActivityGetNumDroppedRecords(nullptr, 0, nullptr));
  STEP(cuptiActivityGetAttribute(CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_SIZE, &size, &value));
  STEP(cuptiActivitySetAttribute(CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_SIZE, &size, &value));
  STEP(cuptiActivityGetAttribute(static_cast<CUpti_ActivityAttribute>(99), &size, &value));
  STEP(cuptiActivitySetAttribute(CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_SIZE, nullptr, &value));
  STEP(cuptiActivityPushExternalCorrelationId(CUPTI_EXTERNAL_CORRELATION_KIND_INVALID, 1));
  STEP(cuptiActivityPushExternalCorrelationId(CUPTI_EXTERNAL_CORRELATION_KIND_SIZE, 1));
  STEP(cuptiActivityPopExternalCorrelationId(CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM2, &value));
  STEP(cuptiGetLastError());
  STEP(cuptiActivityGetNextRecord(zeros.data(), 0, &record));
  STEP(cuptiGetLastError());
  STEP(cuptiActivityGetNextRecord(nullptr, 8, &record));
  STEP(cuptiActivityGetNextRecord(zeros.data(), zeros.size(), &record));
  STEP(cuptiSetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SIZE));
  STEP(cuptiGetThreadIdType(nullptr));
  STEP(cuptiGetTimestamp(nullptr));
  STEP(cuptiGetVersion(nullptr));
  STEP(cuptiFinalize());
  STEP(cuptiFinalize());
}

void resultCodes() {
  const support::Workspace w;
  callbackCodes();
  activityCodes();
}

const Scenario kResultCodes("result_codes", resultCodes);

}  // namespace
}  // namespace conformance
