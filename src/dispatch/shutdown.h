// CUDA's own end. The driver shuts down in an exit handler that cuInit registers. A runtime does so
// later, and still asks the driver to release its primary context.
#pragma once

#include "dispatch/api_function.h"

namespace tracecup::dispatch {

// For an outermost or nested call of an exiting process: whether the part of CUDA that it goes to
// has shut down. NVIDIA's library reports no such call, and clients count on that.
[[gnu::cold, gnu::noinline]] bool comesAfterShutdown(const ApiFunction& function);

}  // namespace tracecup::dispatch
