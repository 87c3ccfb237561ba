#pragma once

#include <cupti.h>
#include <cxxabi.h>

#include <new>

#include "base/diagnostics.h"
#include "client/state_callbacks.h"

namespace tracecup::cupti {

// A failure becomes the thread's last error.
CUptiResult remembered(CUptiResult result);
CUptiResult takeLastError();

// Runs the body of an exported function. No exception gets out, and a failure becomes the thread's
// last error.
template <typename Body>
CUptiResult guarded(Body body) {
  try {
    const CUptiResult result = body();
    // First, so that what the client calls in its callback cannot replace the last error.
    if (result != CUPTI_SUCCESS) client::sendStateCallbacks();
    return remembered(result);
  } catch (const abi::__forced_unwind&) {
    throw;  // The thread is being cancelled, and catching that would abort the process.
  } catch (const std::bad_alloc&) {
    return remembered(CUPTI_ERROR_OUT_OF_MEMORY);
  } catch (...) {
    return remembered(CUPTI_ERROR_UNKNOWN);
  }
}

// For a function whose one result goes through a pointer.
template <typename Value, typename Compute>
CUptiResult answer(Value* out, Compute compute) {
  return guarded([&] {
    if (out == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
    *out = compute();
    return CUPTI_SUCCESS;
  });
}

}  // namespace tracecup::cupti
