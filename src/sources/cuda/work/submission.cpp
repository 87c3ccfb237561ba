#include "sources/cuda/work/submission.h"

#include "base/diagnostics.h"
#include "client/client.h"
#include "client/external_ids.h"
#include "delivery/producer.h"
#include "delivery/stall.h"
#include "dispatch/call_stacks.h"
#include "dispatch/gates.h"
#include "sources/cuda/work/gpu_tracing.h"

namespace tracecup::cuda {
namespace {

// Converting a time to a client's clock is inexact, so only a reading of that clock can keep work
// from starting before its call. An API record has made one already.
std::array<uint64_t, kMaxClients> startsOf(const dispatch::ApiCall& call) {
  std::array<uint64_t, kMaxClients> starts{};
  for (const ClientSlot slot : dispatch::clientsWithRecords()) {
    const uint64_t recorded = call.startFor(slot);
    starts[slot] = recorded != 0 ? recorded : client::Client::at(slot).activity.now();
  }
  return starts;
}

}  // namespace

bool submitUntimed(dispatch::ApiCall& call, CUstream stream) {
  if (!gpuWorkIsTraced()) return call.proceed();
  const timing::UntimedWork work(stream);
  return call.proceed();
}

Submission::Submission(const dispatch::ApiCall& call, CUstream stream, const timing::Work& work)
    : Submission(call, stream) {
  if (timer_.isOpen()) timer_.begin(work, {});
}

Submission::Submission(const dispatch::ApiCall& call, CUstream stream)
    : call_(call), stream_(stream), callStarts_(startsOf(call)), timer_(stream) {
  if (timer_.timeWaited() >= delivery::Stall::kShortest) {
    const delivery::Stall stall(CUPTI_ACTIVITY_OVERHEAD_CUPTI_INSTRUMENTATION, timer_.timeWaited(),
                                callStarts_);
  }
  delivery::Producer::current().prepareForGpuWork();
}

Submission::~Submission() {
  if (operation_ != nullptr) operation_->release();
}

bool Submission::askForNodes() {
  for (const ClientSlot slot : dispatch::clientsWithRecords())
    nodesAreWanted_ |= client::Client::at(slot).activity.choiceIn(context().id).wantsNodes();
  return nodesAreWanted_;
}

bool Submission::finish() {
  if (!timer_.isOpen()) {
    if (!model::isCapturing(stream_)) {
      warn(diagnostic::kOldDriver,
           "GPU work is not traced, because the driver does not describe its stream; that takes "
           "cuStreamGetId, from CUDA 12.0");
    }
    return false;
  }
  timer_.close();
  std::optional<delivery::Stall> stall;
  if (timer_.shouldWatch()) {
    stall.emplace(CUPTI_ACTIVITY_OVERHEAD_CUPTI_INSTRUMENTATION);
    timer_.watch();
  }
  operation_ = timer_.submit();
  return true;
}

void Submission::addIds(records::GpuRecord& record) const {
  record.visit([&](auto& typed) {
    typed.deviceId = static_cast<uint32_t>(context().device);
    typed.contextId = context().id;
    typed.streamId = static_cast<uint32_t>(timer_.stream().id);
    typed.correlationId = call_.correlationId();
  });
}

void Submission::report(const records::GpuRecord& record, records::Share share,
                        std::unique_ptr<records::GraphNodes> nodes) {
  records::GpuWork work(operation_, record);
  work.share = share;
  work.nodes = nodes.release();
  work.ranges = records::OpenRanges::ofThisThread();
  work.stack = call_.stack();
  addIds(work.record);
  for (const ClientSlot slot : dispatch::clientsWithRecords()) {
    const client::ActivityState& activity = client::Client::at(slot).activity;
    const records::Choice choice = activity.choiceIn(context().id);
    if (choice.kindFor(record.common.kind) == CUPTI_ACTIVITY_KIND_INVALID &&
        !(nodesAreWanted_ && choice.wantsNodes()))
      continue;
    work.addRecipient({client::envelopeFor(activity, call_.correlationId()), callStarts_[slot],
                       choice, dispatch::clientsWithStacks().contains(slot)});
  }
  // Each record holds a reference to the operation. The last one takes this object's.
  if (operation_ != nullptr && !share.isLast) {
    operation_->hold();
  } else {
    operation_ = nullptr;
  }
  delivery::Producer::current().add(work);
}

}  // namespace tracecup::cuda
