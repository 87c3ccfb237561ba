#pragma once

#include <string_view>

namespace tracecup {

enum class Severity {
  kDebug,          // For people who work on the library.
  kWarning,        // Something was left out of the trace, or is less exact than usual.
  kUrgentWarning,  // One that cannot wait for a summary, so it is shown wherever errors are.
  kError,          // Tracing cannot work.
};

// Prints to standard error, if TRACECUP_LOG lets this severity through.
void log(Severity severity, std::string_view message);

}  // namespace tracecup
