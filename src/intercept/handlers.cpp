#include "intercept/handlers.h"

#include <algorithm>
#include <string_view>

#include "base/diagnostics.h"
#include "base/format.h"
#include "intercept/executable.h"
#include "intercept/submission.h"
#include "model/stream.h"

namespace tracecup::intercept {
namespace {

bool startsWithAny(std::string_view name, std::initializer_list<std::string_view> prefixes) {
  return std::any_of(prefixes.begin(), prefixes.end(),
                     [&](std::string_view prefix) { return name.starts_with(prefix); });
}

void runUntimed(ApiCall& call) { submitUntimed(call, call.stream()); }

// For work that a client expects records of, but that no handler understands.
void runUntimedAndSaySo(ApiCall& call) {
  if (submitUntimed(call, call.stream()) && model::executesWork(call.stream())) {
    warn(formatted("the GPU work of {} is not traced; only the call itself is recorded",
                   call.function().family));
  }
}

void runUnknownUpdate(ApiCall& call) {
  if (call.proceed())
    Executable::giveUpOnAll(formatted("tracecup cannot follow {}", call.function().family));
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
  addGraphUpdateHandlers(*this);
  addLaunchHandlers(*this);
  addLookupHandlers(*this);
  addMemsetHandlers(*this);
  addPoolHandlers(*this);
  addStartHandlers(*this);
  addStreamHandlers(*this);
  addSynchronizationHandlers(*this);
}

bool Handlers::updatesExecutable(const ApiFunction& function) {
  const std::string_view name = function.name;
  return startsWithAny(name, {"cuGraphExec", "cuGraphNodeSetEnabled"}) &&
         name.find("Get") == std::string_view::npos;
}

Handler Handlers::of(const ApiFunction& function) {
  static const Handlers kHandlers;
  if (function.domain != CUPTI_CB_DOMAIN_DRIVER_API) return {};
  if (const Handler& known = kHandlers.byId_.at(function.plainId); known.run != nullptr)
    return known;

  if (updatesExecutable(function)) return {When::kAlways, runUnknownUpdate};
  const std::string_view name = function.name;
  if (startsWithAny(name, {"cuMemcpy", "cuMemset", "cuLaunchKernel", "cuGraphLaunch"})) {
    return {When::kGpuWorkIsTraced, runUntimedAndSaySo};
  }
  const bool onlyAsks = startsWithAny(name, {"cuStreamGet", "cuStreamIs"});
  if (function.streamOffset == ApiFunction::kNoStream || onlyAsks) return {};
  return {When::kGpuWorkIsTraced, runUntimed};
}

}  // namespace tracecup::intercept
