// The driver's functions that the build's toolkit does not declare. They get no callbacks or
// records, but must neither leave an instrumented graph stale nor lose work in silence.
#pragma once

#include "loader/patched_module.h"

namespace tracecup::intercept {

// Call it once the known functions among the driver's `exports` have been wrapped.
void watchNewerFunctions(const patch::Functions& exports, PatchedModule& driver);

}  // namespace tracecup::intercept
