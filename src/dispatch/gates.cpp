#include "dispatch/gates.h"

#include <mutex>

#include "base/per_process.h"
#include "client/client.h"
#include "dispatch/api_function.h"
#include "dispatch/source.h"
#include "tables/effects.h"

namespace tracecup::dispatch {
namespace {

using client::Client;

struct Gates {
  std::atomic<bool> anyCall = false;
  std::atomic<bool> plainDriverCalls = false;
  std::atomic<bool> getters = false;
  std::atomic<bool> nestedCalls = true;
  std::atomic<bool> awaitsDriverStart = true;
  std::atomic<ClientSet> withApiCallbacks;
  std::atomic<ClientSet> withRecords;
  client::KindSet kinds;
};

constinit Gates gates;

struct GateLock {
  std::mutex mutex;
};

// Returns the clients that want any record.
ClientSet updateKinds() {
  ClientSet withRecords;
  for (const Client& client : Client::all()) {
    if (client.activity.wantsApiRecords()) withRecords.insert(client.slot());
  }
  for (int kind = 0; kind < CUPTI_ACTIVITY_KIND_COUNT; ++kind) {
    bool enabled = false;
    for (const Client& client : Client::all()) {
      if (!client.activity.wantsAnywhere(static_cast<CUpti_ActivityKind>(kind))) continue;
      enabled = true;
      withRecords.insert(client.slot());
    }
    gates.kinds.set(kind, enabled);
  }
  return withRecords;
}

bool wantsGetters(const Client& client) {
  static const auto* const kFunctions = [] {
    auto* found = new std::vector<const ApiFunction*>;
    for (const auto functions : {driverFunctions(), runtimeFunctions()}) {
      for (const ApiFunction& each : functions) {
        if (tables::isGetter(each.name)) found->push_back(&each);
      }
    }
    return found;
  }();
  return std::ranges::any_of(*kFunctions, [&](const ApiFunction* each) {
    return client.activity.wantsApiAnywhere(each->domain, each->id);
  });
}

constexpr CUpti_ActivityKind broaderKindOf(CUpti_ActivityKind kind) {
  if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) return CUPTI_ACTIVITY_KIND_KERNEL;
  return kind == CUPTI_ACTIVITY_KIND_MEMCPY2 ? CUPTI_ACTIVITY_KIND_MEMCPY : kind;
}

}  // namespace

void updateGates() {
  const std::lock_guard lock(perProcess<GateLock>().mutex);
  const ClientSet withRecords = updateKinds();
  const ClientSet withCallbacks =
      subscribersTo({CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_CB_DOMAIN_RUNTIME_API});
  bool sourcesNeedCalls = false;
  forEachSource([&](const Source& source) { sourcesNeedCalls |= source.followClients(); });
  gates.nestedCalls =
      gates.awaitsDriverStart || !subscribersTo({CUPTI_CB_DOMAIN_DRIVER_API}).isEmpty();
  gates.withApiCallbacks = withCallbacks;
  gates.withRecords = withRecords;
  gates.anyCall = !withCallbacks.isEmpty() || !withRecords.isEmpty() || sourcesNeedCalls;
  gates.plainDriverCalls = gates.anyCall && (gates.nestedCalls || !withRecords.isEmpty());
  gates.getters = gates.anyCall && (gates.awaitsDriverStart || !withCallbacks.isEmpty() ||
                                    std::ranges::any_of(Client::all(), wantsGetters));
}

const std::atomic<bool>& gateOfAnyCall() { return gates.anyCall; }

const std::atomic<bool>& gateOfPlainDriverCalls() { return gates.plainDriverCalls; }

const std::atomic<bool>& gateOfGetters() { return gates.getters; }
bool nestedCallsAreWatched() { return gates.nestedCalls; }

ClientSet clientsWithApiCallbacks() { return gates.withApiCallbacks; }

ClientSet clientsWithRecords() { return gates.withRecords; }

ClientSet subscribersTo(std::initializer_list<CUpti_CallbackDomain> domains) {
  ClientSet subscribers;
  for (const Client& client : Client::all()) {
    for (const CUpti_CallbackDomain domain : domains) {
      if (client.subscriber.wantsAny(domain)) subscribers.insert(client.slot());
    }
  }
  return subscribers;
}

bool isEnabled(CUpti_ActivityKind kind) { return gates.kinds.test(kind); }

bool isWanted(CUpti_ActivityKind kind) { return isEnabled(kind) || isEnabled(broaderKindOf(kind)); }

// Relaxed: the next call will do as well.
bool awaitsDriverStart() { return gates.awaitsDriverStart.load(std::memory_order_relaxed); }

bool noteDriverIsUp() {
  if (!gates.awaitsDriverStart.exchange(false)) return false;
  updateGates();
  return true;
}

}  // namespace tracecup::dispatch
