#include "sources/cuda/handlers.h"

#include "base/diagnostics.h"
#include "base/text/format.h"
#include "model/stream.h"
#include "sources/cuda/work/executables.h"
#include "sources/cuda/work/submission.h"

namespace tracecup::intercept {
namespace {

void runUntimed(ApiCall& call) { submitUntimed(call, call.stream()); }

// For work that a client expects records of, but that no handler understands.
void runUntimedAndSaySo(ApiCall& call) {
  if (submitUntimed(call, call.stream()) && model::executesWork(call.stream())) {
    warn(diagnostic::kUntracedWork,
         formatted("the GPU work of {} is not traced; only the call itself is recorded",
                   call.function().family));
  }
}

void runUnknownUpdate(ApiCall& call) {
  if (call.proceed())
    stopFollowingExecutables(formatted("tracecup cannot follow {}", call.function().family));
}

}  // namespace

Handlers::Handlers() {
  addAllocationHandlers(*this);
  addModuleHandlers(*this);
  // Here, so that it marks the two groups above and no other.
  for (Handler& handler : byId_) handler.tracksMemory = handler.when == When::kAlways;
  addCaptureHandlers(*this);
  addContextHandlers(*this);
  addCopyHandlers(*this);
  addGraphHandlers(*this);
  addGraphLaunchHandlers(*this);
  addGraphQueryHandlers(*this);
  addGraphUpdateHandlers(*this);
  addLaunchHandlers(*this);
  addLookupHandlers(*this);
  addMemsetHandlers(*this);
  addPoolHandlers(*this);
  addStartHandlers(*this);
  addStreamHandlers(*this);
  addSynchronizationHandlers(*this);
}

bool Handlers::affectsGraphs(const ApiFunction& function) {
  return function.isNamed({"cuGraph", "cuStreamBeginCapture"}) && !function.isNamed({"cuGraphics"});
}

GraphUse Handlers::graphUseOf(const ApiFunction& function) {
  if (function.isNamed({"cuGraphics", "cuGraphLaunch", "cuGraphUpload", "cuGraphCreate",
                        "cuGraphExecDestroy", "cuGraphExecUpdate"}) ||
      function.plainId == CUPTI_DRIVER_TRACE_CBID_cuGraphDestroy)
    return GraphUse::kNone;
  if (function.isNamed({"cuGraphExec", "cuGraphInstantiate", "cuGraphKernelNodeSetParams",
                        "cuGraphNodeSetEnabled"}) ||
      (function.isNamed({"cuGraph"}) && function.isGetter()))
    return GraphUse::kKeepsShape;
  const bool changes = function.isNamed({"cuGraph", "cuStreamBeginCaptureToGraph", "cuModuleUnload",
                                         "cuLibraryUnload", "cuCtxDestroy", "cuGreenCtxDestroy",
                                         "cuDevicePrimaryCtxReset", "cuDevicePrimaryCtxRelease"});
  return changes ? GraphUse::kAnyChange : GraphUse::kNone;
}

Handler Handlers::of(const ApiFunction& function) {
  if (function.domain != CUPTI_CB_DOMAIN_DRIVER_API) return {};
  Handler handler = meaningOf(function);
  handler.graphUse = graphUseOf(function);
  return handler;
}

Handler Handlers::meaningOf(const ApiFunction& function) {
  static const Handlers kHandlers;
  if (const Handler& known = kHandlers.byId_.at(function.plainId); known.run != nullptr)
    return known;

  if (function.updatesExecutable()) return {When::kAlways, runUnknownUpdate};
  if (function.startsTracedWork()) return {When::kGpuWorkIsTraced, runUntimedAndSaySo};
  const bool onlyAsks = function.isNamed({"cuStreamGet", "cuStreamIs"});
  if (function.streamOffset == ApiFunction::kNoStream || onlyAsks) return {};
  return {When::kGpuWorkIsTraced, runUntimed};
}

}  // namespace tracecup::intercept
