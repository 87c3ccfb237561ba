#pragma once

#include "dispatch/api_function.h"

namespace tracecup::dispatch {

// If a call's result shows that CUDA cannot start, says why the trace will have no GPU work.
[[gnu::cold, gnu::noinline]] void explainStartupError(const ApiFunction& function, uint32_t status);

}  // namespace tracecup::dispatch
