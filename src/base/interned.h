#pragma once

#include <string_view>

namespace tracecup {

// A copy of `text` that is never freed, because clients read names long after a profile has ended.
// Equal texts share one copy.
const char* intern(std::string_view text);

// Each has an allowance of its own, so that a flood of annotations costs no kernel its name.
enum class NameKind { kSymbol, kAnnotation };

// The same, for text that the program chooses. One that is too long is cut, and once the allowance
// is spent each new one gives a placeholder. Both get a diagnostic.
const char* internName(NameKind kind, std::string_view name);

}  // namespace tracecup
