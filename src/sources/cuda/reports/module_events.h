// What clients are told when a module enters or leaves a context: the two resource callbacks, and
// MEMORY2 records for its variables.
#pragma once

#include "model/module.h"

namespace tracecup::cuda {

bool cubinsAreWanted();

void noteNewModule(const model::Module& module);
void noteEndOfModule(const model::Module& module);
void noteNewContext(const model::Context& context);
void noteEndOfContext(const model::Context& context);

// Under lazy loading a library enters a context when it is first used there.
void noteUseOfLibrary(CUlibrary library, const model::Context* context);
// Any other function than a library's kernel is ignored.
[[gnu::noinline]] void noteUseOfKernel(CUfunction kernel, CUstream stream);

}  // namespace tracecup::cuda
