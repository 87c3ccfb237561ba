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
  void addDiagnostic(std::string_view severity, std::string_view message);
  void noteStartEnd(uint32_t id) { ranges_.noteStartEnd(id); }

  // `trigger` is the NVTX range that does it, if one does. It began too early to have a record.
  void beginCapture(std::optional<Range> trigger);
  // `byTrigger` ends that range. All others are cut short.
  void endCapture(bool byTrigger, bool isLast);

  // Call regularly, after a flush. Writes what would otherwise be known only at the end.
  void catchUp();
  void end();

 private:
  void addMark(std::string_view name);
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
  // How much of each of the library's diagnostics has been written.
  std::vector<uint64_t> diagnosticCounts_;
  // Since the last one that succeeded.
  uint64_t lostWrites_ = 0;
  bool hasFailed_ = false;
  bool hasNewRecords_ = false;
  bool awaitsLastRecords_ = false;
};

}  // namespace tracecup::recorder
