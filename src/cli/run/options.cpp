#include "cli/run/options.h"

#include <algorithm>
#include <charconv>
#include <csignal>
#include <stdexcept>

#include "base/text/format.h"
#include "cli/run/sources.h"
#include "trace/diagnostics.h"
#include "trace/format.h"

namespace tracecup::cli {
namespace {

void note(analysis::Diagnostics& diagnostics, const std::string& message) {
  diagnostics.diagnose(trace::DiagnosticLevel::kNote, trace::diagnostic_id::kOptionIgnored,
                       message);
}

void noteMissing(analysis::Diagnostics& diagnostics, const std::string& option) {
  note(diagnostics, option + " has no effect, because tracecup has no such feature");
}

bool startsSetting(std::string_view text) {
  const auto* end =
      std::ranges::find_if(text, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; });
  return end != text.begin() && end != text.end() && *end == '=';
}

// A comma parts two variables only before NAME=, so that a value can be a list.
void setVariables(const std::string& list) {
  for (size_t at = 0; at < list.size(); ++at) {
    const size_t from = at;
    while (at < list.size() &&
           (list[at] != ',' || !startsSetting(std::string_view(list).substr(at + 1))))
      ++at;
    const std::string setting = list.substr(from, at - from);
    const size_t equals = setting.find('=');
    if (equals == 0 || equals == std::string::npos)
      throw std::runtime_error(formatted("-e takes NAME=VALUE, and not \"{}\"", setting));
    // NOLINTNEXTLINE(concurrency-mt-unsafe): one thread.
    setenv(setting.substr(0, equals).c_str(), &setting[equals + 1], 1);
  }
}

// 0 unless the whole text is a positive number.
uint64_t positiveNumber(std::string_view text) {
  uint64_t number = 0;
  return std::from_chars(text.begin(), text.end(), number).ptr == text.end() ? number : 0;
}

uint64_t rangeCount(std::string_view end) {
  const std::string_view word = end.substr(0, end.find(':'));
  const bool hasCount = word != end;
  const uint64_t count = hasCount ? positiveNumber(end.substr(word.size() + 1)) : UINT64_MAX;
  if (end == "none") return 0;
  if (end.empty() || end == "stop" || end == "stop-shutdown") return 1;
  if ((word == "repeat" || word == "repeat-shutdown") && count != 0) return count;
  throw std::runtime_error(
      formatted("--capture-range-end takes stop, repeat, repeat:N or none, and not \"{}\"", end));
}

void chooseTrigger(const RunOptions& options, trace::RunSettings& run,
                   analysis::Diagnostics& diagnostics) {
  if (options.captureRange == "cudaProfilerApi") run.trigger = trace::Trigger::kProfilerApi;
  if (options.captureRange == "nvtx") run.trigger = trace::Trigger::kNvtx;
  if (options.captureRange == "hotkey") return noteMissing(diagnostics, "--capture-range=hotkey");
  if (run.trigger == trace::Trigger::kNvtx && options.nvtxCapture.empty())
    throw std::runtime_error("--capture-range nvtx needs --nvtx-capture NAME");
  if (run.trigger != trace::Trigger::kNvtx && !options.nvtxCapture.empty())
    note(diagnostics, "--nvtx-capture has no effect without --capture-range nvtx");
  if (run.trigger == trace::Trigger::kNone && !options.captureRangeEnd.empty())
    return note(diagnostics, "--capture-range-end has no effect without --capture-range");
  run.nvtxTrigger = options.nvtxCapture;
  run.ranges = rangeCount(options.captureRangeEnd);
}

int signalNamed(const std::string& name) {
  if (name == "none") return 0;
  if (name == "sigterm") return SIGTERM;
  if (name == "sigkill") return SIGKILL;
  if (const uint64_t number = positiveNumber(name); number != 0 && number < NSIG)
    return static_cast<int>(number);
  throw std::runtime_error("--kill takes none, sigterm, sigkill or a signal's number");
}

}  // namespace

uint64_t nanosecondsOf(double seconds, std::string_view option) {
  constexpr double kLongest = 1e9;
  if (seconds >= 0 && seconds <= kLongest) return static_cast<uint64_t>(seconds * trace::kSecond);
  throw std::runtime_error(formatted("{} takes a number of seconds that is not negative", option));
}

void applyOptions(const RunOptions& options, trace::RunSettings& run,
                  analysis::Diagnostics& diagnostics) {
  run.replacesFiles = options.overwrite;
  run.listsAllCalls |= options.listsAllCalls;
  for (const std::string& list : options.variables) setVariables(list);
  if (!options.includedDomains.empty() && !options.excludedDomains.empty())
    throw std::runtime_error("give --nvtx-domain-include or --nvtx-domain-exclude, but not both");
  run.includesDomains = !options.includedDomains.empty();
  run.nvtxDomains = options.includedDomains + options.excludedDomains;
  chooseSources(options.sourcesOrDefault(), run, diagnostics);
  chooseDetails(options.details, run, diagnostics);
  chooseTrigger(options, run, diagnostics);
  const uint64_t from = run.began + nanosecondsOf(options.delay, "--delay");
  const uint64_t duration = nanosecondsOf(options.duration, "--duration");
  if (from != run.began) run.from = from;
  if (options.duration != 0) run.until = from + duration;
  for (const std::string& option : options.ignored) noteMissing(diagnostics, option);
  for (const std::string& format : options.exports) {
    if (format != "sqlite" && format != "none") noteMissing(diagnostics, "--export=" + format);
  }
}

bool RunOptions::shutsDownAfterCaptures() const {
  const bool hasRange = captureRange == "nvtx" || captureRange == "cudaProfilerApi";
  return hasRange &&
         (captureRangeEnd.empty() ? isProfile
                                  : captureRangeEnd.find("-shutdown") != std::string::npos);
}

std::string RunOptions::sourcesOrDefault() const {
  if (!sources.empty()) return sources;
  return isProfile ? "cuda,nvtx,osrt" : "cuda,nvtx";
}

// nsys makes its statistics from that.
bool RunOptions::exportsSqlite() const {
  return std::ranges::count(exports, "sqlite") != 0 || (isProfile && printsTables == true);
}

ChildOptions childOptions(const RunOptions& options, const trace::RunSettings& run,
                          analysis::Diagnostics& diagnostics) {
  const int signal = signalNamed(options.kill);
  const bool hasDuration = run.until != UINT64_MAX;
  if (!options.isProfile && signal != 0 && !hasDuration && !options.shutsDownAfterCaptures())
    note(diagnostics,
         "--kill has no effect without --duration, or a capture range that shuts down");
  if (!options.isProfile && signal == 0 && options.shutsDownAfterCaptures())
    note(diagnostics, "the program ran on after the capture: only --kill ends it");
  // The processes need a moment to write their last records.
  return {options.wait == "all", signal, hasDuration ? run.until + trace::kSecond : UINT64_MAX,
          options.isProfile};
}

}  // namespace tracecup::cli
