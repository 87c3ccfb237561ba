#include "intercept/api_call.h"

#include <cstring>
#include <new>

#include "activity/external_ids.h"
#include "activity/producer.h"
#include "base/diagnostics.h"
#include "base/scoped_value.h"
#include "base/thread_identity.h"
#include "callback/subscriber.h"
#include "driver/driver.h"
#include "intercept/gates.h"
#include "intercept/startup_errors.h"
#include "model/stream.h"

namespace tracecup::intercept {
namespace {

constexpr const char* kOutOfMemory = "a CUDA call was not traced, because memory ran out";

constinit thread_local const ApiCall* innermostCall = nullptr;

bool isDriver(const ApiFunction& function) { return function.domain == CUPTI_CB_DOMAIN_DRIVER_API; }

uint32_t nextCorrelationId() {
  static constinit std::atomic<uint32_t> last = 0;
  // Relaxed: only uniqueness matters. 0 means "no call", so it is skipped when the count wraps.
  const uint32_t id = last.fetch_add(1, std::memory_order_relaxed) + 1;
  return id != 0 ? id : nextCorrelationId();
}

bool applies(Handler::When when) {
  switch (when) {
    case Handler::When::kGpuWorkIsTraced:
      return gpuWorkIsTraced;
    case Handler::When::kAnythingIsTraced:
      return anythingIsTraced;
    default:
      return when == Handler::When::kAlways;
  }
}

}  // namespace

ApiCall::ApiCall(const Site& site, const void* params, void* result, const ApiCall* outer)
    : site_(site),
      params_(params),
      result_(result),
      outer_(outer),
      correlationId_(outer != nullptr ? outer->correlationId_ : nextCorrelationId()),
      callbackDepth_(callback::callbackDepth),
      insideRuntimeCall_(outer != nullptr && (outer->insideRuntimeCall_ || !isDriver(outer->function()))),
      hasOwnRecord_(!insideRuntimeCall_ || !isDriver(function())) {}

void ApiCall::run() {
  const bool isRecorded = hasOwnRecord_ && !callsAreHidden;
  if (!callsAreHidden) notifySubscribers(CUPTI_API_ENTER);
  if (isRecorded) startRecords();
  runHandler();
  if (isRecorded) finishRecords();
  if (notifiedAny_) notifySubscribers(CUPTI_API_EXIT);
}

bool ApiCall::hides(const ApiFunction& inner) const {
  return callback::callbackDepth == callbackDepth_ && (isDriver(function()) || !isDriver(inner));
}

void ApiCall::runHandler() {
  try {
    if (applies(site_.handler.when)) site_.handler.run(*this);
  } catch (const std::bad_alloc&) {
    warn(kOutOfMemory);
  }
  if (!proceeded_) proceed();
  if (status() != 0) explainStartupError(function(), status());
}

bool ApiCall::proceed() {
  proceeded_ = true;
  function().invoke(site_.original, params_, result_);
  return status() == 0;
}

uint32_t ApiCall::status() const {
  uint32_t status = 0;
  if (function().returnsStatus) std::memcpy(&status, result_, sizeof status);
  return status;
}

CUstream ApiCall::defaultStream() const {
  return model::explicitStream(nullptr, function().usesPerThreadStream);
}

CUstream ApiCall::stream() const {
  if (function().streamOffset == ApiFunction::kNoStream) return defaultStream();
  const auto* member = static_cast<const std::byte*>(params_) + function().streamOffset;
  return model::explicitStream(*reinterpret_cast<const CUstream*>(member),
                               function().usesPerThreadStream);
}

void ApiCall::notifySubscribers(CUpti_ApiCallbackSite site) {
  const ApiFunction& api = function();
  for (ClientSlot slot = 0; slot < kMaxClients; ++slot) {
    const callback::Subscriber& subscriber = callback::Subscriber::of(slot);
    if (!subscriber.wants(api.domain, api.id)) continue;
    if (site == CUPTI_API_ENTER) {
      subscriptions_[slot] = subscriber.handle();
      if (!notifiedAny_ && site_.kernelName != nullptr) kernelName_ = site_.kernelName(site_, params_);
      notifiedAny_ = true;
    }
    const model::Context* context = model::currentContext();
    const CUpti_CallbackData data{
        .callbackSite = site,
        .functionName = api.name,
        .functionParams = params_,
        .functionReturnValue = result_,
        .symbolName = kernelName_,
        .context = context != nullptr ? context->handle : nullptr,
        .contextUid = context != nullptr ? context->id : 0,
        .correlationData = &correlationData_[slot],
        .correlationId = correlationId_,
    };
    subscriber.notify(subscriptions_[slot], api.domain, api.id, &data);
  }
}

void ApiCall::startRecords() {
  for (ClientSlot slot = 0; slot < kMaxClients; ++slot) {
    const activity::Recording& recording = activity::Recording::of(slot);
    if (!recording.wantsApi(function().domain, function().id)) continue;
    generations_[slot] = recording.generation();
    starts_[slot] = std::max<uint64_t>(recording.now(), 1);
  }
}

void ApiCall::finishRecords() try {
  for (ClientSlot slot = 0; slot < kMaxClients; ++slot) {
    const activity::Recording& recording = activity::Recording::of(slot);
    if (starts_[slot] == 0 || generations_[slot] != recording.generation()) continue;
    const activity::ApiRecord record{
        .kind = isDriver(function()) ? CUPTI_ACTIVITY_KIND_DRIVER : CUPTI_ACTIVITY_KIND_RUNTIME,
        .cbid = function().id,
        .start = starts_[slot],
        .end = std::max(recording.now(), starts_[slot]),
        .processId = ThreadIdentity::current().processId,
        .threadId = recording.threadId(),
        .correlationId = correlationId_,
        .returnValue = status(),
    };
    activity::Producer::current().add(activity::envelopeFor(recording, correlationId_),
                                      activity::bytesOf(record));
  }
} catch (const std::bad_alloc&) {
  warn(kOutOfMemory);
}

void dispatch(patch::Tag tag, const void* params, void* result) {
  const Site& site = tag.as<const Site>();
  const ApiCall* outer = innermostCall;
  if (driver::insideOwnCall || (outer != nullptr && outer->hides(*site.function))) {
    return site.function->invoke(site.original, params, result);
  }
  {
    ApiCall call(site, params, result, outer);
    const ScopedValue innermost(innermostCall, &call);
    call.run();
  }
  if (outer == nullptr) activity::Producer::publishThisThread();
}

}  // namespace tracecup::intercept
