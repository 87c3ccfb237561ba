#pragma once

#include <cuda.h>

#include <cstdint>
#include <optional>

#include "model/context.h"

namespace tracecup::model {

// How a stream is ordered against the other streams of its context.
enum class StreamOrder : uint8_t {
  kLegacy,       // Waits for every blocking stream.
  kBlocking,     // Waits for the legacy stream.
  kNonBlocking,  // Waits for none.
};

struct Stream {
  const Context* context = nullptr;
  uint64_t id = 0;  // The driver's own, which is never reused.
  StreamOrder order = StreamOrder::kBlocking;
  int priority = 0;  // Raised if it is negative.
};

// Replaces the null handle, whose meaning depends on the function that it was passed to.
inline CUstream explicitStream(CUstream handle, bool perThreadDefault) {
  if (handle != nullptr) return handle;
  return perThreadDefault ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

inline bool isBuiltIn(CUstream handle) {
  return handle == nullptr || handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD;
}

// False while the stream captures, and for a handle that the driver rejects.
bool executesWork(CUstream handle);
bool isCapturing(CUstream handle);

// Nothing for a handle that the driver rejects.
std::optional<Stream> describeStream(CUstream handle);

// In all contexts, as far as they were seen to begin.
bool anyCaptureIsUnderWay();
void noteCaptureBegins();
void noteCaptureEnded();

}  // namespace tracecup::model
