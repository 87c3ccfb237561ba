// Calls that make, launch and destroy executable graphs.
#include "graph/copied_executable.h"
#include "graph/instantiation.h"
#include "graph/structure/hidden.h"
#include "sources/cuda/handlers.h"
#include "sources/cuda/interests.h"
#include "sources/cuda/reports/graph_callbacks.h"
#include "sources/cuda/work/gpu_tracing.h"
#include "sources/cuda/work/graph_building.h"
#include "sources/cuda/work/submission.h"

namespace tracecup::cuda {
namespace {

template <typename Params>
unsigned long long flagsOf(const Params& params) {
  if constexpr (requires { params.flags; }) return params.flags;
  if constexpr (requires { params.instantiateParams; }) return params.instantiateParams->flags;
  return 0;
}

template <typename Params>
CUgraphNode* errorNodeOf(const Params& params) {
  if constexpr (requires { params.phErrorNode; }) return params.phErrorNode;
  if constexpr (requires { params.instantiateParams; })
    return &params.instantiateParams->hErrNode_out;
  return nullptr;
}

template <typename Params>
void instantiate(ApiCall& call, const Params& params) {
  if constexpr (requires { params.instantiateParams; }) {
    if (params.instantiateParams == nullptr) return;
  }
  if (params.hGraph == nullptr) return;
  graph::Instantiation instantiation(params.hGraph, flagsOf(params));
  const auto attempt = [&] {
    if (!proceedWithRoom(call)) return false;
    const CUresult result = instantiation.disableStamps(*params.phGraphExec);
    if (result != CUDA_SUCCESS) call.fail(result);
    return result == CUDA_SUCCESS;
  };
  if (!attempt() && !(instantiation.withdrawStamps() && attempt())) {
    if (CUgraphNode* node = errorNodeOf(params); node != nullptr && graph::isHidden(*node))
      *node = nullptr;
    return;
  }
  const auto known = learnExecutable(instantiation.finish(*params.phGraphExec));
  if (graphsAreWatched()) announceNewExecutable(*known->executable, params.hGraph);
  prepareNewExecutable(*known);
}

// Null if nothing was launched.
std::unique_ptr<records::GraphNodes> launchWithMarks(KnownExecutable& known, Submission& submission,
                                                     CUstream stream,
                                                     const std::function<void()>& begin) {
  timing::OperationTimer& timer = submission.timer();
  // Made first: once the graph is launched, nothing may fail.
  auto nodes = std::make_unique<records::GraphNodes>();
  nodes->run = known.executable->launch(
      {.timer = timer.contextTimer(),
       .stream = stream,
       .isCrowded = timer.isCrowdedFor(timing::Work::kFootprintOfGraph),
       .describe =
           [&](size_t index, graph::NodeIds ids, const graph::NodeParams& params) {
             known.records.describe(index, ids, params, submission.context());
           },
       .begin =
           [&] {
             nodes->records = known.records.share();
             begin();
           }});
  return nodes->run ? std::move(nodes) : nullptr;
}

void launch(ApiCall& call, CUgraphExec handle) {
  if (handle == nullptr) return;
  const std::shared_ptr<KnownExecutable> known = knownExecutable(handle);
  const std::shared_ptr<graph::Executable>& executable = known->executable;
  known->lastUse = hostNow();
  if (!gpuWorkIsTraced()) return executable->beforeOwnLaunch(call.stream());
  // If a profile starts or ends meanwhile, the launch has no copy, and is no part of that profile.
  const auto isInProfile = [profile = graph::profileOfNodes()] {
    return profile != 0 && profile == graph::profileOfNodes();
  };
  prepareForLaunch(known, call.stream());
  Submission submission(call, call.stream());
  timing::OperationTimer& timer = submission.timer();
  bool hasBegun = false;
  const auto begin = [&] {
    if (!timer.isOpen() || std::exchange(hasBegun, true)) return;
    timer.begin({.kind = timing::WorkKind::kGraph,
                 .progress = timing::Progress::kStreamed,
                 .key = timing::keyOf({executable->id()}),
                 .footprint = timing::Work::kFootprintOfGraph},
                {});
  };
  std::unique_ptr<records::GraphNodes> nodes;
  if (isInProfile() && timer.isOpen() && submission.askForNodes())
    nodes = launchWithMarks(*known, submission, call.stream(), begin);
  if (!nodes && !isInProfile()) submission.withdrawNodes();
  if (nodes) {
    call.succeed();
  } else {
    executable->beforeOwnLaunch(call.stream());
    begin();
    if (!proceedWithRoom(call)) return;
  }
  if (!submission.finish()) return;

  records::GpuRecord record{.graph{}};
  record.graph.kind = CUPTI_ACTIVITY_KIND_GRAPH_TRACE;
  record.graph.graphId = executable->id();
  TRACECUP_SET_FIELD(record.graph, endDeviceId, static_cast<uint32_t>(submission.context().device));
  TRACECUP_SET_FIELD(record.graph, endContextId, submission.context().id);
  submission.report(record, {}, std::move(nodes));
}

void destroy(CUgraphExec handle) {
  if (handle == nullptr) return;
  if (graphsAreWatched()) announceEndOfExecutable(*executableOf(handle));
  forgetExecutable(handle);
}

}  // namespace

void addGraphLaunchHandlers(Handlers& handlers) {
  using enum When;
  handlers.add<cuGraphInstantiate_params, cuGraphInstantiate_v2_params,
               cuGraphInstantiateWithFlags_params, cuGraphInstantiateWithParams_params>(
      kAlways, [](ApiCall& call, const auto& p) { instantiate(call, p); });
  handlers.add<cuGraphLaunch_params>(kAlways,
                                     [](ApiCall& call, const auto& p) { launch(call, p.hGraph); });
  handlers.add<cuGraphUpload_params>(kGpuWorkIsTraced, [](ApiCall& call, const auto& /*p*/) {
    const timing::UntimedWork work(call.stream());
    proceedWithRoom(call);
  });
  handlers.add<cuGraphExecDestroy_params>(
      kAlways, [](ApiCall& /*call*/, const auto& p) { destroy(p.hGraphExec); });
}

}  // namespace tracecup::cuda
