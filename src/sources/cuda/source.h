// CUDA's calls as a source of records: all that the loader needs of this folder.
#pragma once

#include "dispatch/site.h"
#include "dispatch/source.h"

namespace tracecup::cuda {

const dispatch::Source& source();

// For a driver function that the build's toolkit declares.
dispatch::Handler handlerOf(const dispatch::ApiFunction& function);

// For one that it does not. Such a function gets no callbacks or records, but it must neither leave
// an instrumented graph stale nor lose work in silence. Null if its calls need not be seen.
using Observer = void (*)();
Observer observerOf(tables::Effects effects);

// Call for a driver function that could not be patched.
void noteUnpatched(tables::Effects effects);

}  // namespace tracecup::cuda
