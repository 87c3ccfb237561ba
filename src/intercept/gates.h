// What all clients together want, in the form that the hot paths read.
#pragma once

#include <atomic>

#include "base/client_slot.h"

namespace tracecup::intercept {

// The one flag that a patched function tests before it runs on untraced.
inline constinit std::atomic<bool> anythingIsTraced = false;

inline constinit std::atomic<bool> gpuWorkIsTraced = false;
inline constinit std::atomic<ClientSet> clientsWithApiCallbacks;
inline constinit std::atomic<ClientSet> clientsWithRecords;

// Call after any change to what a client has enabled.
void updateGates();

}  // namespace tracecup::intercept
