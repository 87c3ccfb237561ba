#pragma once

#include "base/thread_identity.h"
#include "client/activity_state.h"
#include "records/layouts.h"

namespace tracecup::client {

// Time that the calling thread has spent on tracing since `began`, on the client's clock.
inline records::OverheadRecord overheadSince(const ActivityState& activity,
                                             CUpti_ActivityOverheadKind kind, uint64_t began) {
  records::OverheadRecord record{};
  record.kind = CUPTI_ACTIVITY_KIND_OVERHEAD;
  record.overheadKind = kind;
  record.objectKind = CUPTI_ACTIVITY_OBJECT_THREAD;
  record.objectId.pt.processId = ThreadIdentity::current().processId;
  record.objectId.pt.threadId = activity.threadId();
  record.start = began;
  record.end = activity.now();
  return record;
}

}  // namespace tracecup::client
