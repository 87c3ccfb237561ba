// The moment at which the driver has started.
#pragma once

#include "patch/shared_object.h"

namespace tracecup::dispatch {

// Call when the driver has just been patched.
void noteIfLoadedBy(const patch::SharedObject& driver);

// Whether the driver is up. Announces nothing if it was so before the library came.
[[gnu::cold, gnu::noinline]] bool lookForDriverStart();

}  // namespace tracecup::dispatch
