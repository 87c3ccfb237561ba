// What the processes of one run share. It reaches them through the environment.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tracecup::trace {

enum class Trigger : uint8_t { kNone, kProfilerApi, kNvtx };

struct RunSettings {
  // With a new id. Each rank of a job gets a file of its own.
  static RunSettings begin(const std::string& pattern);
  // The run that an ancestor has begun, if TRACECUP_OUTPUT still names its file.
  static std::optional<RunSettings> inherited(std::string_view output);
  // Sets the variables. Call it before any thread starts.
  void exportToEnvironment() const;

  // For a process that learns its rank from a launcher inside the run, this is not `pattern`.
  std::string patternOfThisProcess() const;

  // Tells the tool of a file, or of a failure that no trace could hold. Does nothing without one.
  enum class News : char { kFile = 'F', kFailure = 'E' };
  void report(News kind, std::string_view text) const;
  // Each once, in the order of arrival.
  std::vector<std::string> reported(News kind) const;

  std::string pattern;
  uint64_t id = 0;
  uint64_t began = 0;
  // Of the process that began the run, or -1.
  int64_t rank = -1;
  bool replacesFiles = true;
  std::string newsFile;

  bool tracesCuda = true;
  bool tracesNvtx = true;
  // On the wall clock. Nothing is captured outside these, whatever the trigger says.
  uint64_t from = 0;
  uint64_t until = UINT64_MAX;
  Trigger trigger = Trigger::kNone;
  // "message", "message@domain" or "message@*".
  std::string nvtxTrigger;
  // How many ranges are captured. With 0, the first one never ends.
  uint64_t ranges = 1;
};

}  // namespace tracecup::trace
