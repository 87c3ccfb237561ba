// What could not be traced, or only coarsely. A message names the cause and, where there is one,
// the remedy. It is logged the first time and counted every time.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/log.h"

namespace tracecup {

struct Diagnostic {
  Severity severity;
  const char* message;  // Valid for the life of the process.
  uint64_t count;
};

// Cold, so that the compiler moves every path that leads here out of the way of the usual one.
[[gnu::cold]] void diagnose(Severity severity, std::string_view message,
                            uint64_t count = 1) noexcept;

inline void warn(std::string_view message, uint64_t count = 1) noexcept {
  diagnose(Severity::kWarning, message, count);
}

// Raised by each diagnostic that is the first with its message. Whoever passes them on lowers it.
inline constinit std::atomic<bool> hasNewDiagnostics = false;

// The diagnostics in the order in which they first arose.
std::optional<Diagnostic> diagnosticAt(size_t index);

}  // namespace tracecup
