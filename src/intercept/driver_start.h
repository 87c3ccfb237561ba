// The moment at which the driver has started: CU_INIT_FINISHED, and the DEVICE records.
#pragma once

#include <atomic>

#include "patch/module.h"

namespace tracecup::intercept {

// The library was loaded inside cuInit, whose return it cannot see. The next call announces it.
inline constinit std::atomic<bool> driverStartIsOwed = false;

// Call when the driver has just been patched.
void noteIfLoadedBy(const patch::Module& driver);

// Once, and only if the driver is up.
[[gnu::cold, gnu::noinline]] void announceDriverStart();

}  // namespace tracecup::intercept
