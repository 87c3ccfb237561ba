// Host functions that a stream runs.
#include <memory>

#include "base/diagnostics.h"
#include "base/process_exit.h"
#include "base/thread_identity.h"
#include "dispatch/recipients.h"
#include "model/known_streams.h"
#include "sources/cuda/handlers.h"
#include "sources/cuda/work/gpu_tracing.h"
#include "sources/cuda/work/submission.h"

namespace tracecup::cuda {

#if TRACECUP_HAS_NEWEST_CUPTI
namespace {

// It is given to the driver in place of the program's function.
struct HostLaunch {
  static void run(void* self) {
    const std::unique_ptr<HostLaunch> launch(static_cast<HostLaunch*>(self));
    if (processIsExiting()) return launch->function(launch->userData);
    const dispatch::Recipients recipients(CUPTI_ACTIVITY_KIND_HOST_LAUNCH);
    launch->function(launch->userData);
    if (!processIsExiting()) launch->report(recipients);
  }

  void report(const dispatch::Recipients& recipients) const try {
    recipients.send(stream.context, 0, [&](const client::ActivityState& activity, uint64_t began) {
      return records::HostLaunchRecord{.streamId = static_cast<uint32_t>(stream.id),
                                       .contextId = stream.context->id,
                                       .deviceId = static_cast<uint32_t>(stream.context->device),
                                       .correlationId = correlationId,
                                       .processId = ThreadIdentity::current().processId,
                                       .threadId = activity.threadId(),
                                       .start = began,
                                       .end = std::max(activity.now(), began)};
    });
    // A buffer callback may need a lock whose holder is waiting for this stream.
    delivery::Producer::publishWithoutCallingClients();
  } catch (const std::bad_alloc&) {
    warn(diagnostic::kOutOfMemory, "a host function has no record, because memory ran out");
  }

  CUhostFn function;
  void* userData;
  model::KnownStream stream;
  uint32_t correlationId;
};

template <typename Params>
void launchHostFunction(ApiCall& call, Params params) {
  // In a capture the function becomes a node, which the program can read.
  const bool isTraced = dispatch::isWanted(CUPTI_ACTIVITY_KIND_HOST_LAUNCH) &&
                        params.fn != nullptr && model::executesWork(call.stream());
  const auto stream = isTraced ? model::knownStream(call.stream()) : std::nullopt;
  if (!stream) {
    submitUntimed(call, call.stream());
    return;
  }
  auto* launch = new HostLaunch{params.fn, params.userData, *stream, call.correlationId()};
  params.fn = HostLaunch::run;
  params.userData = launch;
  std::optional<timing::UntimedWork> work;
  if (gpuWorkIsTraced()) work.emplace(call.stream());
  if (!call.proceedWith(params)) delete launch;
}

}  // namespace
#endif

void addHostFunctionHandlers([[maybe_unused]] Handlers& handlers) {
#if TRACECUP_HAS_NEWEST_CUPTI
  handlers.add<cuLaunchHostFunc_params, cuLaunchHostFunc_v2_params>(
      When::kAnythingIsTraced, [](ApiCall& call, const auto& p) { launchHostFunction(call, p); });
#endif
}

}  // namespace tracecup::cuda
