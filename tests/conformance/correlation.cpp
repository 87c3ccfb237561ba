#include "account.h"
#include "support/workspace.h"

namespace conformance {
namespace {

constexpr auto kFirst = CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM0;
constexpr auto kSecond = CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM1;

void externalIds() {
  recordKinds({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_DRIVER,
               CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION});
  support::Workspace w;
  const auto spinUnder = [&](std::initializer_list<CUpti_ExternalCorrelationKind> kinds) {
    uint64_t id = 70;
    for (const auto kind : kinds) REQUIRE(cuptiActivityPushExternalCorrelationId(kind, ++id));
    const CUresult result = w.spin(0);
    for (const auto kind : kinds) {
      REQUIRE(cuptiActivityPopExternalCorrelationId(kind, &id));
      note("popped " + std::to_string(id));
    }
    return result;
  };
  STEP(spinUnder({}));
  STEP(spinUnder({kFirst}));
  STEP(spinUnder({kFirst, kFirst}));
  STEP(spinUnder({kSecond, kFirst}));
  STEP(cuptiActivityEnableDriverApi(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, 0));
  STEP(spinUnder({kFirst}));
  STEP(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
  STEP(spinUnder({kFirst}));
}

void callsInCallbacks() {
  recordKinds({CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_DRIVER});
  CUpti_SubscriberHandle subscriber = watchDomains({CUPTI_CB_DOMAIN_DRIVER_API});
  support::Workspace w;
  int version = 0;
  const auto doing = [&](CUpti_ApiCallbackSite site, const std::function<void()>& action) {
    onApiCallback = [&](const CUpti_CallbackData& data) {
      if (data.callbackSite == site && data.functionName == std::string("cuDriverGetVersion"))
        action();
    };
    const CUresult result = cuDriverGetVersion(&version);
    onApiCallback = nullptr;
    return result;
  };
  const auto memset = [&] { cuMemsetD8(w.device, 1, 64); };
  const auto disable = [&] { cuptiEnableDomain(0, subscriber, CUPTI_CB_DOMAIN_DRIVER_API); };
  STEP(doing(CUPTI_API_ENTER, memset));
  STEP(doing(CUPTI_API_EXIT, memset));
  STEP(doing(CUPTI_API_ENTER, disable));
}

const Scenario kExternalIds("external_ids", externalIds);
const Scenario kCallsInCallbacks("calls_in_callbacks", callsInCallbacks);

}  // namespace
}  // namespace conformance
