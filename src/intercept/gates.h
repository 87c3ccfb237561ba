// What all clients together want, in the form that the hot paths read.
#pragma once

#include <atomic>

namespace tracecup::intercept {

// The one flag that a patched function tests before it runs on untraced.
inline constinit std::atomic<bool> anythingIsTraced = false;

inline constinit std::atomic<bool> gpuWorkIsTraced = false;

// Call after any change to what a client has enabled.
void updateGates();

}  // namespace tracecup::intercept
