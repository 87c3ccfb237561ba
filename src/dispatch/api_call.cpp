#include "dispatch/api_call.h"

#include <new>

#include "base/diagnostics.h"
#include "base/process_exit.h"
#include "base/thread_identity.h"
#include "client/external_ids.h"
#include "client/state_callbacks.h"
#include "client/subscriber.h"
#include "delivery/producer.h"
#include "dispatch/correlation_id.h"
#include "dispatch/driver_start.h"
#include "dispatch/gates.h"
#include "dispatch/shutdown.h"
#include "dispatch/startup_errors.h"
#include "driver/driver.h"
#include "graph/deferred_snapshot.h"
#include "model/stream.h"
#include "sources/cuda/capture.h"

namespace tracecup::intercept {
namespace {

constexpr const char* kOutOfMemory = "a CUDA call was not traced, because memory ran out";

bool isDriver(const ApiFunction& function) { return function.domain == CUPTI_CB_DOMAIN_DRIVER_API; }

bool applies(Handler::When when) {
  // A function whose handler is not for always gets here only while something is traced.
  return when == Handler::When::kGpuWorkIsTraced ? gpuWorkIsTraced.load()
                                                 : when != Handler::When::kNever;
}

}  // namespace

ApiCall::Role ApiCall::roleOfInnerCall(const ApiFunction& inner) const {
  if (callback::callbackDepth != callbackDepth_) return Role::kOutermost;
  return isDriver(inner) && !isDriver(function()) ? Role::kNested : Role::kInternal;
}

bool ApiCall::enter() {
  role_ = outer_ != nullptr ? outer_->roleOfInnerCall(function()) : Role::kOutermost;
  if (driver::insideOwnCall) role_ = Role::kInternal;
  if (processIsExiting && role_ != Role::kInternal && comesAfterShutdown(function()))
    role_ = Role::kInternal;
  if (role_ == Role::kInternal) return true;
  callbackDepth_ = callback::callbackDepth;
  Nanoseconds wallTime = 0;
  correlationId_ = outer_ != nullptr ? outer_->correlationId_ : correlationIds.take(wallTime);
  innermost = this;

  // Relaxed: the next call will do as well.
  const bool isEarly = awaitsDriverStart.load(std::memory_order_relaxed) && !lookForDriverStart();
  // NVIDIA's library reports no call of a driver that has not started, so clients expect none.
  if (!callsAreHidden && !(isEarly && isDriver(function()))) {
    notifyEnter();
    if (role_ == Role::kOutermost) startRecords(notified_.isEmpty() ? wallTime : 0);
  }
  return site_.handler.isEmpty() || runHandler();
}

bool ApiCall::runHandler() {
  const Handler& handler = site_.handler;
  try {
    if (handler.graphUse != GraphUse::kNone)
      graph::prepareForGraphCall(handler.graphUse == GraphUse::kKeepsShape);
    if (applies(handler.when)) handler.run(*this);
  } catch (const std::bad_alloc&) {
    warn(diagnostic::kOutOfMemory, kOutOfMemory);
  }
  return !proceeded_;
}

void ApiCall::leave() {
  if (role_ == Role::kInternal) return;
  if (!recording_.isEmpty()) finishRecords();
  if (graphsAreWatched && isDriver(function())) announceCapturedNodes(*this);
  if (status() != 0) explainStartupError(function(), status());
  for (const ClientSlot client : notified_) notify(client, CUPTI_API_EXIT);
  if (outer_ != nullptr) return;
  innermost = nullptr;
  activity::Producer::publishThisThread();
  // A subscriber expects nothing of a CUDA call in a destructor but that call's own callbacks.
  if (!processIsExiting) callback::sendStateCallbacks();
}

void ApiCall::publishUnlessInside() {
  if (innermost == nullptr) activity::Producer::publishThisThread();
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

uint64_t ApiCall::startFor(ClientSlot client) const {
  const ApiCall& recorded = role_ == Role::kNested ? *outer_ : *this;
  return recorded.recording_.contains(client) ? recorded.clients_[client].start : 0;
}

void ApiCall::notifyEnter() {
  for (const ClientSlot client : clientsWithApiCallbacks.load()) {
    const callback::Subscriber& subscriber = callback::Subscriber::of(client);
    if (!subscriber.wants(function().domain, function().id)) continue;
    if (notified_.isEmpty())
      kernelName_ = site_.kernelName != nullptr ? site_.kernelName(site_, params_) : nullptr;
    notified_.insert(client);
    clients_[client].subscription = subscriber.handle();
    clients_[client].correlationData = 0;
    notify(client, CUPTI_API_ENTER);
  }
}

void ApiCall::notify(ClientSlot client, CUpti_ApiCallbackSite site) {
  const model::Context* context = model::currentContext();
  const CUpti_CallbackData data{
      .callbackSite = site,
      .functionName = function().name,
      .functionParams = params_,
      .functionReturnValue = result_,
      .symbolName = kernelName_,
      .context = context != nullptr ? context->handle : nullptr,
      .contextUid = context != nullptr ? context->id : 0,
      .correlationData = &clients_[client].correlationData,
      .correlationId = correlationId_,
  };
  callback::Subscriber::of(client).notify(clients_[client].subscription, function().domain,
                                          function().id, &data);
}

void ApiCall::startRecords(Nanoseconds wallTime) {
  for (const ClientSlot client : clientsWithRecords.load()) {
    const activity::Recording& recording = activity::Recording::of(client);
    const uint32_t generation = recording.generation();
    if (!recording.wantsApi(function().domain, function().id)) continue;
    recording_.insert(client);
    clients_[client].generation = generation;
    clients_[client].start = recording.now(wallTime);
  }
}

void ApiCall::finishRecords() try {
  for (const ClientSlot client : recording_) {
    const activity::Recording& recording = activity::Recording::of(client);
    // As in NVIDIA's library, a call during which its record is disabled has none.
    if (clients_[client].generation != recording.generation() ||
        !recording.wantsApiAnywhere(function().domain, function().id))
      continue;
    const activity::ApiRecord record{
        .kind = isDriver(function()) ? CUPTI_ACTIVITY_KIND_DRIVER : CUPTI_ACTIVITY_KIND_RUNTIME,
        .cbid = function().id,
        .start = clients_[client].start,
        .end = std::max(recording.now(), clients_[client].start),
        .processId = ThreadIdentity::current().processId,
        .threadId = recording.threadId(),
        .correlationId = correlationId_,
        .returnValue = status(),
    };
    activity::Producer::current().add(activity::envelopeFor(recording, correlationId_),
                                      activity::bytesOf(record));
  }
} catch (const std::bad_alloc&) {
  warn(diagnostic::kOutOfMemory, kOutOfMemory);
}

}  // namespace tracecup::intercept
