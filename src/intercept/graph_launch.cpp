// Calls that make, launch and destroy executable graphs.
#include "intercept/executables.h"
#include "intercept/gates.h"
#include "intercept/graph_callbacks.h"
#include "intercept/graph_loan.h"
#include "intercept/handlers.h"
#include "intercept/submission.h"

namespace tracecup::intercept {
namespace {

template <typename Params>
unsigned long long flagsOf(const Params& params) {
  if constexpr (requires { params.flags; }) return params.flags;
  if constexpr (requires { params.instantiateParams; }) return params.instantiateParams->flags;
  return 0;
}

template <typename Params>
void instantiate(ApiCall& call, const Params& params) {
  if (!call.proceed()) return;
  const auto executable = learnExecutable(*params.phGraphExec, params.hGraph, flagsOf(params));
  lend(params.hGraph, executable);
  if (graphsAreWatched) announceNewExecutable(*executable, params.hGraph);
}

void launch(ApiCall& call, CUgraphExec handle) {
  if (handle == nullptr) return;
  if (!gpuWorkIsTraced) {
    if (LaunchOrder::anyTwinWasLast()) executableOf(handle)->awaitTwin(call.stream());
    return;
  }
  const std::shared_ptr<Executable> executable = executableOf(handle);
  Submission submission(call, call.stream());
  timing::Bracket& bracket = submission.bracket();
  bool hasBegun = false;
  const auto begin = [&] {
    if (!bracket.isOpen() || std::exchange(hasBegun, true)) return;
    bracket.begin({.kind = timing::WorkKind::kGraph,
                   .progress = timing::Progress::kStreamed,
                   .key = timing::keyOf({executable->id()}),
                   .footprint = timing::Work::kFootprintOfGraph},
                  {});
  };
  std::unique_ptr<activity::GraphNodes> nodes;
  if (bracket.isOpen() && submission.askForNodes())
    nodes = executable->launchTwin(bracket.timer(), call.stream(), begin);
  if (nodes) {
    call.succeed();
  } else {
    executable->awaitTwin(call.stream());
    begin();
    if (!call.proceed()) return;
  }
  if (!submission.finish()) return;

  activity::GpuRecord record{.graph{}};
  record.graph.kind = CUPTI_ACTIVITY_KIND_GRAPH_TRACE;
  record.graph.graphId = executable->id();
  TRACECUP_SET_FIELD(record.graph, endDeviceId, static_cast<uint32_t>(submission.context().device));
  TRACECUP_SET_FIELD(record.graph, endContextId, submission.context().id);
  submission.report(record, {}, std::move(nodes));
}

void destroy(CUgraphExec handle) {
  if (handle == nullptr) return;
  if (graphsAreWatched) announceEndOfExecutable(*executableOf(handle));
  forgetExecutable(handle);
}

}  // namespace

void addGraphLaunchHandlers(Handlers& handlers) {
  using enum Handler::When;
  handlers.add<cuGraphInstantiate_params, cuGraphInstantiate_v2_params,
               cuGraphInstantiateWithFlags_params, cuGraphInstantiateWithParams_params>(
      kAlways, [](ApiCall& call, const auto& p) { instantiate(call, p); });
  handlers.add<cuGraphLaunch_params>(kAlways,
                                     [](ApiCall& call, const auto& p) { launch(call, p.hGraph); });
  handlers.add<cuGraphExecDestroy_params>(
      kAlways, [](ApiCall& /*call*/, const auto& p) { destroy(p.hGraphExec); });
}

}  // namespace tracecup::intercept
