// What could not be traced, or only coarsely. A message names the cause and, where there is one,
// the remedy. It is logged the first time and counted every time.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/diagnostic_ids.h"
#include "base/log.h"

namespace tracecup {

struct Diagnostic {
  Severity severity;
  DiagnosticId id;
  const char* message;  // Valid for the life of the process.
  uint64_t count;
};

// Cold, so that the compiler moves every path that leads here out of the way of the usual one.
[[gnu::cold]] void diagnose(Severity severity, DiagnosticId id, std::string_view message,
                            uint64_t count = 1) noexcept;

inline void warn(DiagnosticId id, std::string_view message, uint64_t count = 1) noexcept {
  diagnose(Severity::kWarning, id, message, count);
}

// How many different ones there have been. It takes no lock.
size_t diagnosticCount();

// The diagnostics in the order in which they first arose.
std::optional<Diagnostic> diagnosticAt(size_t index);

}  // namespace tracecup
