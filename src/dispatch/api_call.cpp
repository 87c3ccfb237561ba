#include "dispatch/api_call.h"

#include <new>

#include "base/diagnostics.h"
#include "base/process_exit.h"
#include "base/thread_identity.h"
#include "client/client.h"
#include "client/current.h"
#include "client/external_ids.h"
#include "client/state_callbacks.h"
#include "delivery/producer.h"
#include "dispatch/call_stacks.h"
#include "dispatch/correlation_id.h"
#include "dispatch/driver_start.h"
#include "dispatch/gates.h"
#include "dispatch/shutdown.h"
#include "dispatch/startup_errors.h"
#include "driver/driver.h"
#include "model/stream.h"

namespace tracecup::dispatch {
namespace {

constexpr const char* kOutOfMemory = "a CUDA call was not traced, because memory ran out";

bool isDriver(const ApiFunction& function) { return function.domain == CUPTI_CB_DOMAIN_DRIVER_API; }

bool hasCallbackId(const ApiFunction& driverFunction) {
  return driverFunction.id < CUPTI_DRIVER_TRACE_CBID_SIZE;
}

constinit thread_local bool callsAreHidden = false;
constinit thread_local CorrelationIds correlationIds;

}  // namespace

HiddenCalls::HiddenCalls() : hidden_(callsAreHidden, true) {}

bool ApiCall::hidesPlainCalls() const {
  return callbackDepth_ == client::callbackDepth() && !nestedCallsAreWatched();
}

ApiCall::Role ApiCall::roleOfInnerCall(const ApiFunction& inner) const {
  if (client::callbackDepth() != callbackDepth_) return Role::kOutermost;
  return isDriver(inner) && !isDriver(function()) ? Role::kNested : Role::kInternal;
}

bool ApiCall::enter() {
  role_ = outer_ != nullptr ? outer_->roleOfInnerCall(function()) : Role::kOutermost;
  if (driver::OwnCall::isOnThisThread()) role_ = Role::kInternal;
  if (processIsExiting() && role_ != Role::kInternal && comesAfterShutdown(function()))
    role_ = Role::kInternal;
  if (role_ == Role::kInternal) return true;
  callbackDepth_ = client::callbackDepth();
  Nanoseconds wallTime = 0;
  correlationId_ = outer_ != nullptr ? outer_->correlationId_ : correlationIds.take(wallTime);
  innermost = this;

  const bool isEarly = awaitsDriverStart() && !lookForDriverStart();
  // NVIDIA's library reports no call of a driver that has not started, so clients expect none.
  const bool isReported = !isDriver(function()) || (!isEarly && hasCallbackId(function()));
  if (!callsAreHidden && isReported) {
    notifyEnter();
    if (role_ == Role::kOutermost) startRecords(notified_.isEmpty() ? wallTime : 0);
  }
  if (nodesKeepStacks() || !clientsWithStacks().isEmpty()) readStack();
  return site_.handler.isEmpty() || runHandler();
}

void ApiCall::readStack() try {
  const ApiCall& recorded = role_ == Role::kNested ? *outer_ : *this;
  if (recorded.stack_ != 0 || callsAreHidden) return;
  recorded.stack_ = stackForCall(effects());
  if (recorded.stack_ == 0) return;
  const TracecupStackRecord record{TRACECUP_ACTIVITY_KIND_CALL_STACK, sizeof record, correlationId_,
                                   recorded.stack_};
  for (const ClientSlot client : recorded.recording_) {
    if (clientsWithStacks().contains(client))
      delivery::Producer::current().add({client, recorded.clients_[client].generation},
                                        records::bytesOf(record));
  }
} catch (const std::bad_alloc&) {
  warn(diagnostic::kOutOfMemory, kOutOfMemory);
}

bool ApiCall::runHandler() {
  const Handler& handler = site_.handler;
  try {
    if (handler.before != nullptr) handler.before();
    if (handler.run != nullptr && (handler.onlyIf == nullptr || *handler.onlyIf))
      handler.run(*this);
  } catch (const std::bad_alloc&) {
    warn(diagnostic::kOutOfMemory, kOutOfMemory);
  }
  return !proceeded_;
}

void ApiCall::leave() {
  if (role_ == Role::kInternal) return;
  if (!recording_.isEmpty()) finishRecords();
  if (site_.handler.after != nullptr) site_.handler.after(*this);
  if (status() != 0) explainStartupError(function(), status());
  for (const ClientSlot client : notified_) notify(client, CUPTI_API_EXIT);
  if (outer_ != nullptr) return;
  innermost = nullptr;
  delivery::Producer::publishThisThread();
  // A subscriber expects nothing of a CUDA call in a destructor but that call's own callbacks.
  if (!processIsExiting()) client::sendStateCallbacks();
}

void ApiCall::publishUnlessInside() {
  if (innermost == nullptr) delivery::Producer::publishThisThread();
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
  for (const ClientSlot client : clientsWithApiCallbacks()) {
    const client::Subscriber& subscriber = client::Client::at(client).subscriber;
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
  client::Client::at(client).subscriber.notify(clients_[client].subscription, function().domain,
                                               function().id, &data);
}

void ApiCall::startRecords(Nanoseconds wallTime) {
  for (const ClientSlot client : clientsWithRecords()) {
    const client::ActivityState& activity = client::Client::at(client).activity;
    const uint32_t generation = activity.generation();
    if (!activity.wantsApi(function().domain, function().id)) continue;
    recording_.insert(client);
    clients_[client].generation = generation;
    clients_[client].start = activity.now(wallTime);
  }
}

void ApiCall::finishRecords() try {
  for (const ClientSlot client : recording_) {
    const client::ActivityState& activity = client::Client::at(client).activity;
    // As in NVIDIA's library, a call during which its record is disabled has none.
    if (clients_[client].generation != activity.generation() ||
        !activity.wantsApiAnywhere(function().domain, function().id))
      continue;
    const records::ApiRecord record{
        .kind = isDriver(function()) ? CUPTI_ACTIVITY_KIND_DRIVER : CUPTI_ACTIVITY_KIND_RUNTIME,
        .cbid = function().id,
        .start = clients_[client].start,
        .end = std::max(activity.now(), clients_[client].start),
        .processId = ThreadIdentity::current().processId,
        .threadId = activity.threadId(),
        .correlationId = correlationId_,
        .returnValue = status(),
    };
    delivery::Producer::current().add(client::envelopeFor(activity, correlationId_),
                                      records::bytesOf(record));
  }
} catch (const std::bad_alloc&) {
  warn(diagnostic::kOutOfMemory, kOutOfMemory);
}

}  // namespace tracecup::dispatch
