// What all clients together want, in the form that the hot paths read.
#pragma once

#include <atomic>

#include "client/context_choices.h"
#include "records/client_slot.h"

namespace tracecup::intercept {

// The flag that a patched function tests before it runs on untraced.
inline constinit std::atomic<bool> anythingIsTraced = false;

inline constinit std::atomic<bool> gpuWorkIsTraced = false;
inline constinit std::atomic<bool> eventsAreWatched = false;
inline constinit std::atomic<bool> modulesAreWatched = false;
inline constinit std::atomic<bool> graphsAreWatched = false;
// The gate of the driver's functions that have no handler.
inline constinit std::atomic<bool> plainDriverCallsAreWatched = false;
// Whether a driver call that a runtime call makes matters even if it has no handler.
inline constinit std::atomic<bool> nestedCallsAreWatched = true;
inline constinit std::atomic<ClientSet> clientsWithApiCallbacks;
inline constinit std::atomic<ClientSet> clientsWithRecords;

// Those that some client wants, in some context.
inline constinit activity::KindSet wantedKinds;

// The kind that gets a client the records of another, as activity::Choice has it.
constexpr CUpti_ActivityKind standInFor(CUpti_ActivityKind kind) {
  if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) return CUPTI_ACTIVITY_KIND_KERNEL;
  return kind == CUPTI_ACTIVITY_KIND_MEMCPY2 ? CUPTI_ACTIVITY_KIND_MEMCPY : kind;
}

inline bool isWanted(CUpti_ActivityKind kind) {
  return wantedKinds.test(kind) || wantedKinds.test(standInFor(kind));
}

// Call after any change to what a client has enabled.
void updateGates();

}  // namespace tracecup::intercept
