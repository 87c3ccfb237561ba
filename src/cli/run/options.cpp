#include "cli/run/options.h"

#include <algorithm>
#include <charconv>
#include <csignal>
#include <stdexcept>

#include "base/text/format.h"
#include "trace/diagnostics.h"
#include "trace/format.h"

namespace tracecup::cli {
namespace {

// Of nsys's sources, these are libraries whose GPU work is traced all the same.
constexpr std::array<std::string_view, 13> kLibrarySources{
    "cublas",   "cublas-verbose",   "cudnn",  "cusolver", "cusolver-verbose",
    "cusparse", "cusparse-verbose", "nccl",   "openacc",  "openmp",
    "cudla",    "cudla-verbose",    "nvvideo"};
constexpr std::array<std::string_view, 15> kHostSources{"osrt",
                                                        "mpi",
                                                        "oshmem",
                                                        "ucx",
                                                        "syscall",
                                                        "python-gil",
                                                        "gds",
                                                        "s3",
                                                        "opengl",
                                                        "vulkan",
                                                        "openxr",
                                                        "nvmedia",
                                                        "opengl-annotations",
                                                        "vulkan-annotations",
                                                        "openxr-annotations"};

template <size_t Size>
bool isAmong(const std::array<std::string_view, Size>& names, std::string_view name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

// 0 unless the whole text is a positive number.
uint64_t positiveNumber(std::string_view text) {
  uint64_t number = 0;
  return std::from_chars(text.begin(), text.end(), number).ptr == text.end() ? number : 0;
}

void chooseSources(std::string_view list, trace::RunSettings& run, analysis::Findings& findings) {
  run.tracesCuda = run.tracesNvtx = false;
  for (size_t at = 0; at <= list.size();) {
    const std::string_view source = list.substr(at, list.find(',', at) - at);
    at += source.size() + 1;
    if (source == "cuda" || source == "cuda-sw" || source == "cuda-hw") {
      run.tracesCuda = true;
    } else if (source == "nvtx") {
      run.tracesNvtx = true;
    } else if (isAmong(kLibrarySources, source) || isAmong(kHostSources, source)) {
      findings.diagnose(
          trace::DiagnosticLevel::kNote, trace::diagnostic_id::kSourceNotTraced,
          formatted(
              "{} is not traced, because tracecup has no such source{}", source,
              isAmong(kHostSources, source) ? "" : "; -t cuda has its CUDA calls and kernels"));
    } else if (source != "none") {
      throw std::runtime_error(
          formatted("-t has the unknown source \"{}\"; use cuda,nvtx", source));
    }
  }
}

uint64_t rangeCount(std::string_view end, analysis::Findings& findings) {
  const std::string_view word = end.substr(0, end.find(':'));
  const bool hasCount = word != end;
  const uint64_t count = hasCount ? positiveNumber(end.substr(word.size() + 1)) : UINT64_MAX;
  if (word.ends_with("-shutdown")) {
    findings.diagnose(trace::DiagnosticLevel::kNote, trace::diagnostic_id::kOptionIgnored,
                      "the program ran on after the capture: only --kill ends it");
  }
  if (end == "none") return 0;
  if (end.empty() || end == "stop" || end == "stop-shutdown") return 1;
  if ((word == "repeat" || word == "repeat-shutdown") && count != 0) return count;
  throw std::runtime_error(
      formatted("--capture-range-end takes stop, repeat, repeat:N or none, and not \"{}\"", end));
}

void chooseTrigger(const RunOptions& options, trace::RunSettings& run,
                   analysis::Findings& findings) {
  if (options.captureRange == "cudaProfilerApi") run.trigger = trace::Trigger::kProfilerApi;
  if (options.captureRange == "nvtx") run.trigger = trace::Trigger::kNvtx;
  if ((run.trigger == trace::Trigger::kNvtx) == options.nvtxCapture.empty())
    throw std::runtime_error("--capture-range nvtx and --nvtx-capture NAME go together");
  if (run.trigger == trace::Trigger::kNone && !options.captureRangeEnd.empty())
    throw std::runtime_error("--capture-range-end needs --capture-range");
  run.nvtxTrigger = options.nvtxCapture;
  run.ranges = rangeCount(options.captureRangeEnd, findings);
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
                  analysis::Findings& findings) {
  run.replacesFiles = options.overwrite;
  run.listsAllCalls |= options.listsAllCalls;
  chooseSources(options.sources, run, findings);
  chooseTrigger(options, run, findings);
  const uint64_t from = run.began + nanosecondsOf(options.delay, "--delay");
  const uint64_t duration = nanosecondsOf(options.duration, "--duration");
  if (from != run.began) run.from = from;
  if (options.duration != 0) run.until = from + duration;
  for (const std::string& option : options.ignored) {
    findings.diagnose(trace::DiagnosticLevel::kNote, trace::diagnostic_id::kOptionIgnored,
                      option + " has no effect, because tracecup has no such feature");
  }
}

ChildOptions childOptions(const RunOptions& options, const trace::RunSettings& run) {
  const int signal = signalNamed(options.kill);
  if (signal != 0 && run.until == UINT64_MAX) throw std::runtime_error("--kill needs --duration");
  // The processes need a moment to write their last records.
  return {options.wait == "all", signal, run.until + trace::kSecond};
}

}  // namespace tracecup::cli
