// The driver's functions that the build's toolkit does not declare.
#pragma once

#include "loader/patched_module.h"

namespace tracecup::loader {

// Call it once the known functions among the driver's `exports` have been wrapped.
void watchNewerFunctions(const patch::Functions& exports, PatchedModule& driver);

}  // namespace tracecup::loader
