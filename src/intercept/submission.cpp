#include "intercept/submission.h"

#include "activity/external_ids.h"
#include "activity/producer.h"
#include "base/diagnostics.h"
#include "intercept/gates.h"

namespace tracecup::intercept {
namespace {

// The kind under which a client gets a record, or INVALID if it does not want it.
CUpti_ActivityKind kindFor(const activity::Recording& recording, CUpti_ActivityKind kind,
                           uint32_t contextId) {
  if (recording.wantsIn(contextId, kind)) return kind;
  if (!recording.wantsIn(contextId, standInFor(kind))) return CUPTI_ACTIVITY_KIND_INVALID;
  // A copy between devices has a layout of its own.
  return kind == CUPTI_ACTIVITY_KIND_MEMCPY2 ? kind : standInFor(kind);
}

}  // namespace

bool submitUntimed(ApiCall& call, CUstream stream) {
  if (!gpuWorkIsTraced) return call.proceed();
  const timing::UnmarkedWork work(stream);
  return call.proceed();
}

Submission::Submission(const ApiCall& call, CUstream stream, timing::Progress progress)
    : call_(call), stream_(stream), bracket_(stream, progress) {
  activity::Producer::current().prepareForGpuWork();
}

Submission::~Submission() {
  if (reported_ || markers_.timer == nullptr) return;
  // The next operation must not count on a marker whose time will never be read.
  timing::discard(markers_);
  timing::Timeline::breakAll();
}

bool Submission::finish() {
  if (!bracket_.isOpen()) {
    if (!model::isCapturing(stream_)) {
      warn(
          "GPU work is not traced, because the driver does not describe its stream; that takes "
          "cuStreamGetId, from CUDA 12.0");
    }
    return false;
  }
  markers_ = bracket_.close();
  return true;
}

void Submission::report(const activity::GpuRecord& record, activity::Share share) {
  activity::GpuWork work(markers_, record);
  work.share = share;
  work.sharesMarkers = reported_;
  work.record.visit([&](auto& typed) {
    typed.deviceId = static_cast<uint32_t>(context().device);
    typed.contextId = context().id;
    typed.streamId = static_cast<uint32_t>(bracket_.stream().id);
    typed.correlationId = call_.correlationId();
  });
  for (const ClientSlot slot : clientsWithRecords.load()) {
    const activity::Recording& recording = activity::Recording::of(slot);
    const CUpti_ActivityKind kind = kindFor(recording, record.common.kind, context().id);
    if (kind == CUPTI_ACTIVITY_KIND_INVALID) continue;
    work.recipients[work.recipientCount++] = {
        activity::envelopeFor(recording, call_.correlationId()), call_.startFor(slot), kind};
  }
  activity::Producer::current().add(work);
  reported_ = true;
}

}  // namespace tracecup::intercept
