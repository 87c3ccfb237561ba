#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/diagnostics.h"
#include "trace/output/run_settings.h"

namespace tracecup::cli {

// What is recorded besides the sources. Names and values are those of `nsys profile`.
struct DetailOptions {
  std::string pythonBacktrace = "cuda";
  std::string nativeBacktrace = "none";
  std::string sample;
  std::optional<bool> samplesPython;
  unsigned sampleRate = 0;
  uint64_t osCallThreshold = 1000;
  bool tracesMemory = true;
  std::vector<std::string> pytorch;
};

// What src/sources/pytorch is to do.
inline constexpr const char* kPytorchVariable = "TRACECUP_PYTORCH";

// Takes the list of -t. It sets the variables with which NVIDIA's libraries make NVTX ranges, and
// adds a note for each source that tracecup lacks. Throws for one that nsys does not have either.
void chooseSources(std::string_view list, trace::RunSettings& run,
                   analysis::Diagnostics& diagnostics);

// Call it after that.
void chooseDetails(const DetailOptions& options, trace::RunSettings& run,
                   analysis::Diagnostics& diagnostics);

// Adds a note for each library in the list of which the trace has no call.
void noteSilentLibraries(std::string_view list, analysis::Diagnostics& diagnostics);

}  // namespace tracecup::cli
