// When executable graphs are made ready to be traced, and when their memory goes back. Both need a
// context that has no work.
#pragma once

#include "dispatch/api_call.h"
#include "sources/cuda/work/executables.h"

namespace tracecup::cuda {

// Call after its instantiation.
void prepareNewExecutable(KnownExecutable& known);
// Call before its launch begins to be timed.
void prepareForLaunch(const std::shared_ptr<KnownExecutable>& known, CUstream stream);

// Whether a launch has found its GPU busy, so that prepareExecutablesThatWait() has work to do.
bool anyExecutableWaits();
void prepareExecutablesThatWait(const timing::IdleContext& idle);

// Call when a profile starts. Those that were used last are the likeliest to be launched.
void prepareRecentExecutables();
// Call when no client wants nodes any more, while GPU work still counts as traced.
void stopTracingNodes();

// For a call that has failed. True if it may succeed now that our graphs' memory has been freed.
[[gnu::cold]] bool hasMadeRoomFor(const dispatch::ApiCall& failed);
[[gnu::always_inline]] inline bool proceedWithRoom(dispatch::ApiCall& call) {
  return call.proceed() || (hasMadeRoomFor(call) && call.proceed());
}

}  // namespace tracecup::cuda
