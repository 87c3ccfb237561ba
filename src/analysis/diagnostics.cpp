#include "analysis/diagnostics.h"

#include "analysis/text.h"
#include "base/text/format.h"
#include "trace/diagnostics.h"
#include "trace/fields.h"

namespace tracecup::analysis {
namespace {

using trace::Category;
using trace::DiagnosticLevel;
using trace::Mark;

const char* conclusionFor(DiagnosticLevel worst) {
  if (worst == DiagnosticLevel::kError) return "The trace is incomplete: see the errors.";
  if (worst == DiagnosticLevel::kNote) return "Nothing that was traced is known to be lost.";
  return "The trace can be used, apart from what the warnings name.";
}

}  // namespace

void Diagnostics::add(const trace::Process& process, const trace::Event& event) {
  if (!event.library.empty()) {
    ++libraryCalls_[std::string(event.library)];
  } else {
    counts_[static_cast<size_t>(event.category)] +=
        event.category == Category::kCountedCalls ? event.numbers[trace::Number::kCount] : 1;
  }
  unfinishedRanges_ += event.numbers.has(trace::Number::kUnfinished) ? 1 : 0;
  if (event.category == Category::kDiagnostic) {
    diagnose(event.level.value_or(DiagnosticLevel::kError), event.diagnosticId, event.name,
             event.numbers[trace::Number::kCount]);
  } else if (event.mark == Mark::kRecordingBegan) {
    processes_.insert(process.id);
    unfinished_.insert(process.id);
  } else if (event.mark == Mark::kRecordingEnded || event.mark == Mark::kCaptureComplete) {
    unfinished_.erase(process.id);
  } else if (event.mark == Mark::kCaptureBegan) {
    ++captures_;
  }
}

void Diagnostics::diagnose(DiagnosticLevel level, std::string_view id, std::string_view message,
                           uint64_t count) {
  diagnostics_[{level, std::string(message), std::string(id)}] += count;
}

bool Diagnostics::hasRecords() const { return !tracedText().empty(); }

bool Diagnostics::hasError() const {
  return !diagnostics_.empty() &&
         std::get<0>(diagnostics_.begin()->first) == DiagnosticLevel::kError;
}

std::vector<Diagnostic> Diagnostics::list() const {
  Diagnostics all;
  all.diagnostics_ = diagnostics_;
  if (!unfinished_.empty()) {
    // An error, such as a full disk, may be why a last mark is missing, so no kill is suggested.
    all.diagnose(DiagnosticLevel::kWarning, trace::diagnostic_id::kRecordingUnfinished,
                 hasError() ? "the end of a process's recording is missing"
                            : "a process was killed, is still running or had no room to write, so "
                              "its last records are missing",
                 unfinished_.size());
  }
  if (unfinishedRanges_ > 0) {
    all.diagnose(DiagnosticLevel::kNote, trace::diagnostic_id::kRangeUnfinished,
                 "an NVTX range was still open when recording ended, and ends there",
                 unfinishedRanges_);
  }
  std::vector<Diagnostic> diagnostics;
  diagnostics.reserve(all.diagnostics_.size());
  for (const auto& [key, count] : all.diagnostics_) {
    const auto& [level, message, id] = key;
    diagnostics.push_back({level, id, message, count});
  }
  return diagnostics;
}

std::string Diagnostics::tracedText() const {
  std::string text;
  const auto add = [&](uint64_t count, std::string_view one, std::string_view many) {
    if (count > 0) text += (text.empty() ? "" : ", ") + counted(count, one, many);
  };
  add(countOf(Category::kKernel), "kernel", "kernels");
  add(countOf(Category::kCopy), "copy", "copies");
  add(countOf(Category::kMemset), "memset", "memsets");
  add(countOf(Category::kRuntime) + countOf(Category::kDriver) + countOf(Category::kCountedCalls),
      "API call", "API calls");
  for (const auto& [library, count] : libraryCalls_)
    add(count, library + " call", library + " calls");
  add(countOf(Category::kNvtx), "NVTX event", "NVTX events");
  add(countOf(Category::kOsCall), "osrt call", "osrt calls");
  return text;
}

std::string Diagnostics::text() const {
  std::string out = "Diagnostics\n  traced: " + (hasRecords() ? tracedText() : "nothing");
  if (hasProcesses()) out += ", in " + counted(processes_.size(), "process", "processes");
  out += "\n";
  const std::vector<Diagnostic> diagnostics = list();
  for (const Diagnostic& diagnostic : diagnostics) {
    out += formatted("  {}: {}\n", trace::wordFor(diagnostic.level),
                     printable(withCount(diagnostic.message, diagnostic.count)));
  }
  const DiagnosticLevel worst = diagnostics.empty() ? DiagnosticLevel::kNote : diagnostics[0].level;
  if (hasRecords()) out += formatted("  {}\n", conclusionFor(worst));
  return out;
}

}  // namespace tracecup::analysis
