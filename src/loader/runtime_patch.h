#pragma once

#include "loader/patched_module.h"

namespace tracecup::loader {

// Patches the CUDA runtime in a module, shared or static, if it has one.
void patchRuntime(const patch::SharedObject& module, PatchedModule& patched);

}  // namespace tracecup::loader
