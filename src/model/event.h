// The program's events. They are followed only while a client wants records of them, since programs
// create and destroy events at a high rate.
#pragma once

#include <cuda.h>

#include <cstdint>

#include "model/context.h"

namespace tracecup::model {

struct Event {
  uint32_t id = 0;
  // Null for one that has not been seen created or recorded.
  const Context* context = nullptr;
  // Tells the event's latest recording from all others. 0 until one has been seen.
  uint64_t recordingId = 0;
};

void learnNewEvent(CUevent handle, const Context* context);
// Learns it on first sight.
Event eventOf(CUevent handle);
Event noteRecording(CUevent handle, const Context& context);
void forgetEvent(CUevent handle);
// For when they have not been followed for a while, so that a handle may mean another event. The
// ids stay, since a client may have asked for them.
void forgetAllRecordings();

}  // namespace tracecup::model
