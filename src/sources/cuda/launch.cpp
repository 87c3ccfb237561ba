#include <algorithm>
#include <deque>
#include <vector>

#include "base/settings.h"
#include "delivery/unfinished.h"
#include "dispatch/gates.h"
#include "records/kernel_record.h"
#include "sources/cuda/handlers.h"
#include "sources/cuda/interests.h"
#include "sources/cuda/reports/module_events.h"
#include "sources/cuda/work/graph_building.h"
#include "sources/cuda/work/timed_launch.h"

namespace tracecup::cuda {
namespace {

// The kernel may hang or fault before the call returns.
[[gnu::cold, gnu::noinline]] bool proceedBlocking(ApiCall& call, Submission& submission,
                                                  const records::Launch& launch) {
  if (model::findFunction(launch.function, submission.context()) == nullptr)
    return proceedWithRoom(call);
  // Without the attributes, which the driver has not checked yet.
  records::GpuRecord record = records::kernelRecord(
      {launch.function, launch.grid, launch.block, launch.sharedBytes}, submission.context());
  submission.addIds(record);
  const delivery::BlockingLaunch blocking(record);
  if (proceedWithRoom(call)) return true;
  blocking.noteFailure(static_cast<CUresult>(call.status()));
  return false;
}

// Inlined, because each frame above the driver costs a mispredicted return.
[[gnu::always_inline]] inline void submitLaunch(ApiCall& call, CUstream stream,
                                                records::Launch launch) {
  if (modulesAreWatched()) noteUseOfKernel(launch.function, stream);
  if (!dispatch::isWanted(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)) {
    submitUntimed(call, stream);
    return;
  }
  Submission submission(call, stream);
  const std::optional<CUlaunchAttribute> attribute = beginLaunch(submission, launch);
  if (attribute && launchWith(*attribute, launch, stream)) {
    call.succeed();
  } else {
    // If our launch has failed, the program's own call is made, to give the error that it would
    // get.
    if (attribute) submission.timer().withdrawAttribute();
    const bool blocks = submission.timer().isOpen() && launchesBlock();
    if (!(blocks ? proceedBlocking(call, submission, launch) : proceedWithRoom(call))) return;
  }
  if (!submission.finish()) return;
  launch.priority = submission.timer().stream().priority;
  submission.report(records::kernelRecord(launch, submission.context()));
}

template <typename Params>
records::Launch withArguments(records::Launch launch, const Params& params) {
  launch.hasArguments = true;
  launch.arguments = params.kernelParams;
  launch.extra = params.extra;
  return launch;
}

void launchWithConfig(ApiCall& call, const cuLaunchKernelEx_params& params) {
  if (params.config == nullptr) return;
  const CUlaunchConfig& config = *params.config;
  records::Launch launch = withArguments(records::launchOf(params.f, config), params);
  if (config.attrs != nullptr) launch.attributes = {config.attrs, config.numAttrs};
  submitLaunch(call, config.hStream != nullptr ? config.hStream : call.defaultStream(), launch);
}

void launchOnSeveralDevices(ApiCall& call,
                            const cuLaunchCooperativeKernelMultiDevice_params& params) {
  if (params.launchParamsList == nullptr) return;
  const std::span parts(params.launchParamsList, params.numDevices);
  // The driver refuses default streams here, and the same stream twice.
  const auto isRefused = [&](const CUDA_LAUNCH_PARAMS& part) {
    return part.hStream == nullptr ||
           std::count_if(parts.begin(), parts.end(),
                         [&](const auto& other) { return other.hStream == part.hStream; }) > 1;
  };
  if (std::any_of(parts.begin(), parts.end(), isRefused)) return;

  const auto launchOfPart = [](const CUDA_LAUNCH_PARAMS& part) {
    return records::launchOf(part.function, part,
                             CUPTI_ACTIVITY_LAUNCH_TYPE_COOPERATIVE_MULTI_DEVICE);
  };
  std::vector<std::shared_ptr<timing::StreamTimer>> streamTimers;
  std::deque<Submission> submissions;
  for (const auto& part : parts) {
    streamTimers.push_back(timing::StreamTimer::of(part.hStream));
    beginLaunch(submissions.emplace_back(call, part.hStream), launchOfPart(part));
  }
  if (!call.proceed()) return;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (!submissions[i].finish()) continue;
    submissions[i].report(records::kernelRecord(launchOfPart(parts[i]), submissions[i].context()));
  }
}

void launchLegacy(ApiCall& call, CUfunction function, int width, int height) {
  const model::LegacyLaunchShape shape = model::legacyShapeOf(function);
  submitLaunch(call, call.stream(),
               {.function = function,
                .grid = {static_cast<uint32_t>(width), static_cast<uint32_t>(height), 1},
                .block = shape.block,
                .sharedBytes = shape.sharedBytes});
}

void addLegacyHandlers(Handlers& handlers) {
  using enum When;
  handlers.add<cuLaunch_params>(
      kGpuWorkIsTraced, [](ApiCall& call, const auto& p) { launchLegacy(call, p.f, 1, 1); });
  handlers.add<cuLaunchGrid_params, cuLaunchGridAsync_params>(
      kGpuWorkIsTraced,
      [](ApiCall& call, const auto& p) { launchLegacy(call, p.f, p.grid_width, p.grid_height); });
  handlers.add<cuFuncSetBlockShape_params>(kAlways, [](ApiCall& call, const auto& p) {
    if (!call.proceed()) return;
    const model::Extent block{static_cast<uint32_t>(p.x), static_cast<uint32_t>(p.y),
                              static_cast<uint32_t>(p.z)};
    model::setLegacyShape(p.hfunc, {block, model::legacyShapeOf(p.hfunc).sharedBytes});
  });
  handlers.add<cuFuncSetSharedSize_params>(kAlways, [](ApiCall& call, const auto& p) {
    if (!call.proceed()) return;
    model::setLegacyShape(p.hfunc, {model::legacyShapeOf(p.hfunc).block, p.bytes});
  });
}

}  // namespace

void addLaunchHandlers(Handlers& handlers) {
  using enum When;
  handlers.add<cuLaunchKernel_params>(kAnythingIsTraced, [](ApiCall& call, const auto& p) {
    submitLaunch(call, call.stream(), withArguments(records::launchOf(p.f, p), p));
  });
  handlers.add<cuLaunchCooperativeKernel_params>(kAnythingIsTraced, [](ApiCall& call,
                                                                       const auto& p) {
    submitLaunch(call, call.stream(),
                 records::launchOf(p.f, p, CUPTI_ACTIVITY_LAUNCH_TYPE_COOPERATIVE_SINGLE_DEVICE));
  });
  handlers.add<cuLaunchKernelEx_params>(
      kAnythingIsTraced, [](ApiCall& call, const auto& p) { launchWithConfig(call, p); });
  handlers.add<cuLaunchCooperativeKernelMultiDevice_params>(
      kGpuWorkIsTraced, [](ApiCall& call, const auto& p) { launchOnSeveralDevices(call, p); });
  addLegacyHandlers(handlers);
}

}  // namespace tracecup::cuda
