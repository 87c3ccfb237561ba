// The body of every generated stub. It includes no header that declares the stubs' real signatures.
#pragma once

#include <cupti_result.h>

namespace tracecup::cupti {

// Logs once, sets the last error and returns `failure`, which is wide enough to be a null pointer.
long refuseCall(const char* function, long failure = CUPTI_ERROR_NOT_SUPPORTED);

// Logs once, and returns success.
long acceptCall(const char* function);

}  // namespace tracecup::cupti
