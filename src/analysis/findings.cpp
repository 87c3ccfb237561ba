#include "analysis/findings.h"

#include "analysis/text.h"
#include "base/text/format.h"
#include "trace/fields.h"

namespace tracecup::analysis {
namespace {

using trace::Category;

constexpr std::array kSeverities{trace::kError, trace::kWarning, trace::kNote};
constexpr std::array kVerdicts{"The trace is incomplete: see the errors.",
                               "The trace can be used, apart from what the warnings name.",
                               "Nothing that was traced is known to be lost."};

}  // namespace

void Findings::add(const trace::Process& process, const trace::Event& event) {
  ++counts_[static_cast<size_t>(event.category)];
  unfinishedRanges_ += event.numbers.has(trace::Number::kUnfinished) ? 1 : 0;
  if (event.category == Category::kDiagnostic) {
    diagnose(event.texts[trace::Text::kSeverity], event.name, event.numbers[trace::Number::kCount]);
  } else if (event.isMark(trace::kProcessBegan)) {
    processes_.insert(process.id);
    unfinished_.insert(process.id);
  } else if (event.isMark(trace::kProcessEnded) || event.isMark(trace::kCaptureComplete)) {
    unfinished_.erase(process.id);
  } else if (event.isMark(trace::kCaptureBegan)) {
    ++captures_;
  }
}

void Findings::diagnose(std::string_view severity, std::string_view message, uint64_t count) {
  diagnostics_[{trace::indexIn(kSeverities, severity) % kSeverities.size(),
                std::string(message)}] += count;
}

bool Findings::hasRecords() const { return !tracedText().empty(); }

std::vector<Finding> Findings::list() const {
  Findings all;
  all.diagnostics_ = diagnostics_;
  // After an error, such as a full disk, that may be why a process's last mark is missing.
  const bool hasError = !diagnostics_.empty() && diagnostics_.begin()->first.first == 0;
  if (!unfinished_.empty()) {
    all.diagnose(trace::kWarning,
                 hasError
                     ? "the end of a process's recording is missing"
                     : "a process was killed, skipped its exit handlers or is still running, "
                       "so its last quarter of a second and its unfinished GPU work are missing",
                 unfinished_.size());
  }
  if (unfinishedRanges_ > 0) {
    all.diagnose(trace::kNote, "an NVTX range was still open when recording ended, and ends there",
                 unfinishedRanges_);
  }
  std::vector<Finding> findings;
  findings.reserve(all.diagnostics_.size());
  for (const auto& [key, count] : all.diagnostics_)
    findings.push_back({std::string(kSeverities[key.first]), key.second, count});
  return findings;
}

std::string Findings::tracedText() const {
  std::string text;
  const auto add = [&](uint64_t count, std::string_view one, std::string_view many) {
    if (count > 0) text += (text.empty() ? "" : ", ") + counted(count, one, many);
  };
  add(countOf(Category::kKernel), "kernel", "kernels");
  add(countOf(Category::kCopy), "copy", "copies");
  add(countOf(Category::kMemset), "memset", "memsets");
  add(countOf(Category::kRuntime) + countOf(Category::kDriver), "API call", "API calls");
  add(countOf(Category::kNvtx), "NVTX event", "NVTX events");
  return text;
}

std::string Findings::text() const {
  std::string out = "Diagnostics\n  traced: " + (hasRecords() ? tracedText() : "nothing");
  if (hasProcesses()) out += ", in " + counted(processes_.size(), "process", "processes");
  out += "\n";
  const std::vector<Finding> findings = list();
  for (const auto& [severity, message, count] : findings) {
    out += formatted("  {}: {}{}\n", severity, printable(message),
                     count > 1 ? formatted(" ({} times)", count) : "");
  }
  const std::string_view worst =
      findings.empty() ? trace::kNote : std::string_view(findings[0].severity);
  if (hasRecords()) out += formatted("  {}\n", kVerdicts[trace::indexIn(kSeverities, worst)]);
  return out;
}

}  // namespace tracecup::analysis
