// The program's streams. The driver refuses questions about a stream while it captures, so each is
// described when it is created, or before its first capture.
#pragma once

#include <optional>
#include <vector>

#include "model/stream.h"

namespace tracecup::model {

struct KnownStream : Stream {
  CUstream handle = nullptr;
  int priority = 0;
  CUgraph capture = nullptr;  // While a capture that began on this stream is under way.
};

// Learns it on first sight. A built-in handle stands for this thread's stream in its current
// context. Nothing if the driver rejects the handle.
std::optional<KnownStream> knownStream(CUstream handle);

void setCapture(CUstream handle, CUgraph graph);
void forgetStream(CUstream handle);
void forgetStreamsOf(const Context& context);

// Oldest first. Those of every context if it is null.
std::vector<KnownStream> knownStreamsOf(const Context* context);

}  // namespace tracecup::model
