#pragma once

#include "loader/patched_module.h"

namespace tracecup::intercept {

// Patches the CUDA runtime in a module, shared or static, if it has one.
void patchRuntime(const patch::Module& module, PatchedModule& patched);

}  // namespace tracecup::intercept
