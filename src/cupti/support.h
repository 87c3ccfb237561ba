// What the compatibility table lets a client enable.
#pragma once

#include <cupti_result.h>

#include "tables/support.h"

namespace tracecup::cupti {

// For an activity kind, a domain or a resource callback. One without a row is not supported.
tables::Support supportOf(std::string_view area, int64_t value);

// The result of a client's request to enable one of those, with a diagnostic unless it is
// supported.
CUptiResult checkSupport(std::string_view area, int64_t value);

}  // namespace tracecup::cupti
