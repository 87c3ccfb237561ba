// The moment at which the driver has started: CU_INIT_FINISHED, and the DEVICE records.
#pragma once

#include <atomic>

#include "patch/module.h"

namespace tracecup::intercept {

// Until the driver has been seen up, every observed call looks. The return of cuInit is not enough,
// since the library may have been loaded inside it.
inline constinit std::atomic<bool> awaitsDriverStart = true;

// Call when the driver has just been patched.
void noteIfLoadedBy(const patch::Module& driver);

// Whether the driver is up. Announces nothing if it was so before the library came.
[[gnu::cold, gnu::noinline]] bool lookForDriverStart();

}  // namespace tracecup::intercept
