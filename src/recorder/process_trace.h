#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "recorder/translator.h"
#include "trace/output/run_settings.h"

namespace tracecup::recorder {

// One process's part of the trace, and the file that it goes to. Safe from any thread.
class ProcessTrace {
 public:
  // Reads the file's name and the rank from the environment as it is now.
  explicit ProcessTrace(const trace::RunSettings& run);

  void addBuffer(uint8_t* buffer, size_t validSize);
  void addDiagnostic(trace::DiagnosticLevel level, std::string_view id, std::string_view message);
  void noteStartEnd(uint32_t id) { ranges_.noteStartEnd(id); }

  // `trigger` is the NVTX range that begins the capture, if one does. It has no activity record,
  // because it began before recording was enabled.
  void beginCapture(std::optional<Range> trigger);
  // With `byTrigger`, that range ends normally. Other open ranges are marked as unfinished.
  void endCapture(bool byTrigger, bool isLast);

  // Call regularly, after a flush. Writes what would otherwise be known only at the end.
  void catchUp();
  void end();

 private:
  void addMark(trace::Mark mark);
  void addLibraryDiagnostics(bool withRepeats);
  void claimFile();
  void write();

  const trace::RunSettings& run_;
  std::string path_;
  bool hasFile_ = false;
  std::mutex mutex_;
  trace::Writer writer_;
  Ranges ranges_{writer_};
  Translator translator_{writer_, ranges_};
  // For each of the library's diagnostics, how many occurrences are in the trace.
  std::vector<uint64_t> diagnosticCounts_;
  // The writes that have failed since the last one that succeeded.
  uint64_t lostWrites_ = 0;
  bool hasFailed_ = false;
  bool hasNewRecords_ = false;
  bool awaitsLastRecords_ = false;
};

}  // namespace tracecup::recorder
