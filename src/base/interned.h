#pragma once

#include <string_view>

namespace tracecup {

// A copy of `text` that is never freed, because clients read names long after a profile has ended.
// Equal texts share one copy.
const char* intern(std::string_view text);

}  // namespace tracecup
