#pragma once

#include "base/thread_identity.h"
#include "client/activity_state.h"
#include "records/layouts.h"

namespace tracecup::activity {

// Time that the calling thread has spent on tracing since `began`, on the client's clock.
inline OverheadRecord overheadSince(const Recording& recording, CUpti_ActivityOverheadKind kind,
                                    uint64_t began) {
  OverheadRecord record{};
  record.kind = CUPTI_ACTIVITY_KIND_OVERHEAD;
  record.overheadKind = kind;
  record.objectKind = CUPTI_ACTIVITY_OBJECT_THREAD;
  record.objectId.pt.processId = ThreadIdentity::current().processId;
  record.objectId.pt.threadId = recording.threadId();
  record.start = began;
  record.end = recording.now();
  return record;
}

}  // namespace tracecup::activity
