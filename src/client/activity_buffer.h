// The two calls to a client's buffer callbacks. Hold no lock during either.
#pragma once

#include "client/activity_state.h"
#include "client/buffer_writer.h"

namespace tracecup::client {

struct ActivityBuffer {
  // It has no buffer if the client gives none. `replaced` is given back once the client has
  // answered, and before anything is written, since the answer may be the same memory.
  static ActivityBuffer from(const ActivityState& activity, ActivityBuffer replaced);
  // Through the callback that was registered when the buffer was given. Leaves it without one.
  void giveBack();
  // Takes these as its layouts, unless they would change the meaning of what it holds.
  bool adopt(const records::FieldLayouts* newer);
  // Takes a predefined record, and does nothing unless that leaves `spare` more bytes and records.
  void appendIfItFits(std::span<const std::byte> record, size_t spareBytes, size_t spareRecords);

  BufferWriter writer;
  ClientSlot client = 0;
  const BufferCallbacks* callbacks = nullptr;
  uint32_t generation = 0;
  // Null if its records are predefined.
  const records::FieldLayouts* layouts = nullptr;
};

}  // namespace tracecup::client
