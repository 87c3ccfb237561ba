#include "sources/cuda/source.h"

#include <utility>

#include "base/diagnostics.h"
#include "base/text/format.h"
#include "dispatch/call_stacks.h"
#include "dispatch/driver_start.h"
#include "driver/driver.h"
#include "graph/deferred_snapshot.h"
#include "graph/instantiation.h"
#include "model/allocation.h"
#include "model/stream.h"
#include "sources/cuda/handlers.h"
#include "sources/cuda/interests.h"
#include "sources/cuda/reports/captured_nodes.h"
#include "sources/cuda/reports/resource_callbacks.h"
#include "sources/cuda/reports/resource_records.h"
#include "sources/cuda/work/executables.h"
#include "sources/cuda/work/gpu_tracing.h"
#include "sources/cuda/work/submission.h"
#include "timing/unseen_work.h"

namespace tracecup::cuda {
namespace {

using tables::Effects;
using enum tables::Effect;

constexpr Effects kOnAStream{kSubmits, kOrders};
constexpr Effects kOnAGraph{kUsesGraph, kReadsGraph, kEditsGraph, kUpdatesExecutable};

void announceDriverStart() {
  reportDevices(dispatch::Recipients(CUPTI_ACTIVITY_KIND_DEVICE));
  reportDeviceAttributes(dispatch::Recipients(CUPTI_ACTIVITY_KIND_DEVICE_ATTRIBUTE));
  notifyResource(CUPTI_CBID_RESOURCE_CU_INIT_FINISHED, nullptr);
}

void runInit(ApiCall& call) {
  if (call.proceed() && dispatch::awaitsDriverStart()) dispatch::lookForDriverStart();
}

// For a function that has no handler of its own.
void runByEffects(ApiCall& call) {
  const Effects effects = call.effects();
  const ApiFunction& function = call.function();
  const bool hasStream = function.streamOffset != ApiFunction::kNoStream;
  if (!(effects.hasAny(kOnAStream) ? submitUntimed(call, call.stream()) : call.proceed())) return;
  if (effects.has(kOrders) && !hasStream) timing::noteUnseenWork();
  if (effects.has(kSubmits) && gpuWorkIsTraced() && model::executesWork(call.stream())) {
    warn(diagnostic::kUntracedWork,
         formatted("the GPU work of {} is not traced; only the call itself is recorded",
                   function.family));
  }
  if (effects.has(kUpdatesExecutable))
    stopFollowingExecutables(formatted("tracecup cannot follow {}", function.family));
}

void learnIfCaptured(const ApiCall& call) {
  if (graphsAreWatched() || dispatch::nodesKeepStacks())
    learnCapturedNodes(call, graphsAreWatched());
}

std::string newerFunction() {
  return formatted("a driver function that is newer than CUDA {}.{}, which tracecup was built with",
                   CUDA_VERSION / 1000, CUDA_VERSION % 1000 / 10);
}

// An observer takes no argument, so one is instantiated for each combination of these flags.
enum Duty : uint8_t {
  kWarn = 1,
  kBreakOrder = 2,
  kTakeSnapshot = 4,
  kStopFollowing = 8,
  kAllDuties = 15
};

// Our own calls reach these functions through their patches, and no exception may leave one.
template <size_t Duties>
void observe() noexcept try {
  if (driver::OwnCall::isOnThisThread()) return;
  if ((Duties & kWarn) != 0 && gpuWorkIsTraced()) {
    warn(diagnostic::kUntracedWork,
         formatted("GPU work is not traced if it comes from {}", newerFunction()));
  }
  if ((Duties & kBreakOrder) != 0) timing::noteUnseenWork();
  if ((Duties & kTakeSnapshot) != 0) graph::beforeGraphEdit();
  if ((Duties & kStopFollowing) != 0)
    stopFollowingExecutables(formatted("a graph may have been changed by {}", newerFunction()));
} catch (const std::exception& error) {
  diagnose(Severity::kError, diagnostic::kInternalError, error.what());
}

template <size_t... Duties>
constexpr std::array<Observer, sizeof...(Duties)> observersFor(
    std::index_sequence<Duties...> /*all*/) {
  return {(Duties != 0 ? observe<Duties> : nullptr)...};
}

}  // namespace

const dispatch::Source& source() {
  static constexpr dispatch::Source kSource{followClients, announceDriverStart};
  return kSource;
}

dispatch::Handler handlerOf(const ApiFunction& function) {
  if (function.plainId == CUPTI_DRIVER_TRACE_CBID_cuInit)
    return {.run = runInit, .seesEveryCall = true};
  static const Handlers kHandlers;
  const Effects effects = tables::effectsOf(function.name);
  dispatch::Handler handler = kHandlers.find(function);
  const bool hasOwn = handler.run != nullptr;
  if (!hasOwn && effects.has(kUpdatesExecutable)) {
    handler = {.run = runByEffects, .seesEveryCall = true};
  } else if (!hasOwn && effects.hasAny(kOnAStream)) {
    handler = {.run = runByEffects, .onlyIf = &gpuWorkFlag()};
  }
  // A deferred snapshot is taken before the call, unless the function's handler decides that
  // itself.
  if (effects.has(kReadsGraph) && (hasOwn || !effects.has(kUpdatesExecutable))) {
    handler.before = graph::beforeGraphRead;
  } else if (effects.hasAny({kEditsGraph, kUnloads}) || (!hasOwn && effects.hasAny(kOnAGraph))) {
    handler.before = graph::beforeGraphEdit;
  }
  handler.seesEveryCall |= handler.before != nullptr;
  if (effects.hasAny(kOnAStream)) handler.after = learnIfCaptured;
  return handler;
}

Observer observerOf(Effects effects) {
  static constexpr auto kObservers = observersFor(std::make_index_sequence<kAllDuties + 1>());
  const auto dutyIf = [](bool applies, Duty duty) { return applies ? unsigned{duty} : 0U; };
  return kObservers[dutyIf(effects.has(kSubmits), kWarn) |
                    dutyIf(effects.hasAny(kOnAStream), kBreakOrder) |
                    dutyIf(effects.hasAny(kOnAGraph) || effects.has(kUnloads), kTakeSnapshot) |
                    dutyIf(effects.has(kUpdatesExecutable), kStopFollowing)];
}

void noteUnpatched(Effects effects) {
  if (effects.has(kAllocates)) model::noteUnpatchedAllocator();
  if (effects.hasAny(kOnAGraph)) graph::noteUnpatchedGraphFunction();
}

}  // namespace tracecup::cuda
