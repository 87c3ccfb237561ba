#pragma once

#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "trace/event.h"
#include "trace/process.h"

namespace tracecup::analysis {

// A diagnostic, with its count summed over all processes.
struct Diagnostic {
  trace::DiagnosticLevel level;
  std::string id;
  std::string message;
  uint64_t count = 0;
};

// What a trace holds, what it lacks, and whether that matters.
class Diagnostics {
 public:
  void add(const trace::Process& process, const trace::Event& event);
  void diagnose(trace::DiagnosticLevel level, std::string_view id, std::string_view message,
                uint64_t count = 1);

  // Whether any process used CUDA or NVTX, and whether anything of that was recorded.
  bool hasProcesses() const { return !processes_.empty(); }
  bool hasRecords() const;
  bool hasError() const;
  // Takes one of kLibraries.
  bool hasCallsOf(std::string_view library) const { return libraryCalls_.contains(library); }
  // Whether some process may still be writing.
  bool hasUnfinishedProcess() const { return !unfinished_.empty(); }
  uint64_t captures() const { return captures_; }

  // Errors first.
  std::vector<Diagnostic> list() const;
  std::string text() const;

 private:
  uint64_t countOf(trace::Category category) const {
    return counts_[static_cast<size_t>(category)];
  }
  std::string tracedText() const;

  std::array<uint64_t, trace::kCategoryCount> counts_{};
  std::map<std::string, uint64_t, std::less<>> libraryCalls_;
  uint64_t captures_ = 0;
  uint64_t unfinishedRanges_ = 0;
  std::set<uint32_t> processes_;
  std::set<uint32_t> unfinished_;
  // The counts, by level, message and id.
  std::map<std::tuple<trace::DiagnosticLevel, std::string, std::string>, uint64_t> diagnostics_;
};

}  // namespace tracecup::analysis
