#pragma once

#include <cupti.h>

namespace tracecup::client {

// One more than a domain's highest callback id. 0 for a number that is no domain.
CUpti_CallbackId idCount(CUpti_CallbackDomain domain);

// Null unless it is a valid id of the driver or the runtime domain.
const char* callbackName(CUpti_CallbackDomain domain, CUpti_CallbackId id);

}  // namespace tracecup::client
