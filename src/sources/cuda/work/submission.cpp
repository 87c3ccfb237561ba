#include "sources/cuda/work/submission.h"

#include "base/diagnostics.h"
#include "client/external_ids.h"
#include "delivery/producer.h"
#include "delivery/stall.h"
#include "dispatch/gates.h"

namespace tracecup::intercept {
namespace {

// Converting a time to a client's clock is inexact, so only a reading of that clock can keep work
// from starting before its call. An API record has made one already.
std::array<uint64_t, kMaxClients> startsOf(const ApiCall& call) {
  std::array<uint64_t, kMaxClients> starts{};
  for (const ClientSlot slot : clientsWithRecords.load()) {
    const uint64_t recorded = call.startFor(slot);
    starts[slot] = recorded != 0 ? recorded : activity::Recording::of(slot).now();
  }
  return starts;
}

}  // namespace

bool submitUntimed(ApiCall& call, CUstream stream) {
  if (!gpuWorkIsTraced) return call.proceed();
  const timing::UntimedWork work(stream);
  return call.proceed();
}

Submission::Submission(const ApiCall& call, CUstream stream, const timing::Work& work)
    : Submission(call, stream) {
  if (bracket_.isOpen()) bracket_.begin(work, {});
}

Submission::Submission(const ApiCall& call, CUstream stream)
    : call_(call), stream_(stream), callStarts_(startsOf(call)), bracket_(stream) {
  if (bracket_.timeWaited() >= activity::Stall::kShortest) {
    const activity::Stall stall(CUPTI_ACTIVITY_OVERHEAD_CUPTI_INSTRUMENTATION,
                                bracket_.timeWaited(), callStarts_);
  }
  activity::Producer::current().prepareForGpuWork();
}

Submission::~Submission() {
  if (operation_ != nullptr) operation_->release();
}

bool Submission::askForNodes() {
  for (const ClientSlot slot : clientsWithRecords.load())
    nodesAreWanted_ |= activity::Recording::of(slot).choiceIn(context().id).wantsNodes();
  return nodesAreWanted_;
}

bool Submission::finish() {
  if (!bracket_.isOpen()) {
    if (!model::isCapturing(stream_)) {
      warn(diagnostic::kOldDriver,
           "GPU work is not traced, because the driver does not describe its stream; that takes "
           "cuStreamGetId, from CUDA 12.0");
    }
    return false;
  }
  bracket_.close();
  std::optional<activity::Stall> stall;
  if (bracket_.shouldWatch()) {
    stall.emplace(CUPTI_ACTIVITY_OVERHEAD_CUPTI_INSTRUMENTATION);
    bracket_.watch();
  }
  operation_ = bracket_.submit();
  return true;
}

void Submission::report(const activity::GpuRecord& record, activity::Share share,
                        std::unique_ptr<activity::GraphNodes> nodes) {
  activity::GpuWork work(operation_, record);
  work.share = share;
  work.nodes = nodes.release();
  work.record.visit([&](auto& typed) {
    typed.deviceId = static_cast<uint32_t>(context().device);
    typed.contextId = context().id;
    typed.streamId = static_cast<uint32_t>(bracket_.stream().id);
    typed.correlationId = call_.correlationId();
  });
  for (const ClientSlot slot : clientsWithRecords.load()) {
    const activity::Recording& recording = activity::Recording::of(slot);
    const activity::Choice choice = recording.choiceIn(context().id);
    if (choice.kindFor(record.common.kind) == CUPTI_ACTIVITY_KIND_INVALID &&
        !(nodesAreWanted_ && choice.wantsNodes()))
      continue;
    work.recipients[work.recipientCount++] = {
        activity::envelopeFor(recording, call_.correlationId()), callStarts_[slot], choice};
  }
  // The last record takes over this object's hold.
  if (operation_ != nullptr && !share.isLast) {
    operation_->hold();
  } else {
    operation_ = nullptr;
  }
  activity::Producer::current().add(work);
}

}  // namespace tracecup::intercept
