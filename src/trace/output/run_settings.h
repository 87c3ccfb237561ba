// The settings that all processes of one run share. They are passed on in environment variables.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tracecup::trace {

enum class Trigger : uint8_t { kNone, kProfilerApi, kNvtx };

struct RunSettings {
  // The settings of a new run. Each rank of a job gets a file of its own.
  static RunSettings begin(const std::string& pattern);
  // The run that an ancestor has begun, if TRACECUP_OUTPUT still names its file.
  static std::optional<RunSettings> inherited(std::string_view output);
  // Passes the settings on to child processes. Call it before any thread starts.
  void exportToEnvironment() const;

  // This differs from `pattern` in a rank that a launcher inside the run has started.
  std::string patternOfThisProcess() const;

  // The output's name, which file_name.h expands.
  std::string pattern;
  uint64_t id = 0;
  uint64_t began = 0;
  // The rank of the process that began the run, or -1.
  int64_t rank = -1;
  bool replacesFiles = true;
  // See status_file.h. Empty in a run without the tool.
  std::string statusFile;

  bool tracesCuda = true;
  bool tracesNvtx = true;
  bool tracesMemory = true;
  // Those that last less than this many nanoseconds are left out. 0 for none at all.
  uint64_t osCallThreshold = 0;
  bool readsStacks = true;
  // Also where there is a Python stack.
  bool readsNativeStacks = false;
  // In nanoseconds, or 0 for no samples.
  uint64_t samplePeriod = 5'000'000;

  // On the wall clock. Nothing is captured outside these, whatever the trigger says.
  uint64_t from = 0;
  uint64_t until = UINT64_MAX;
  Trigger trigger = Trigger::kNone;
  // "message", "message@domain" or "message@*".
  std::string nvtxTrigger;
  // How many ranges are captured. 0 means one, whose end is ignored.
  uint64_t ranges = 1;
  // A list for DomainFilter, of those that are recorded or else of those that are not.
  std::string nvtxDomains;
  bool includesDomains = false;
  // Otherwise those that only query state are counted.
  bool listsAllCalls = false;

  // Under `tracecup watch`: the socket that takes the place of the file, and two options in
  // nanoseconds.
  std::string keeper;
  uint64_t history = 0;
  uint64_t hang = 0;
};

}  // namespace tracecup::trace
