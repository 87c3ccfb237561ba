// The two calls to a client's buffer callbacks. Hold no lock during either.
#pragma once

#include "client/activity_state.h"
#include "client/buffer_writer.h"

namespace tracecup::client {

struct ActivityBuffer {
  // It has no buffer if the client gives none. `replaced` is given back once the client has
  // answered, and before anything is written, since the answer may be the same memory.
  static ActivityBuffer from(const ActivityState& activity, ActivityBuffer replaced);
  // Through the callback that was registered when the buffer was writer. Leaves it without one.
  void giveBack();

  BufferWriter writer;
  ClientSlot client = 0;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  uint32_t generation = 0;
};

}  // namespace tracecup::client
