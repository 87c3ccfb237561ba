#include "cli/doctor.h"

#include <algorithm>
#include <cmath>
#include <csignal>
#include <span>

#include "analysis/diagnostics.h"
#include "analysis/text.h"
#include "base/text/format.h"
#include "cli/doctor/checklist.h"
#include "cli/doctor/program_checks.h"
#include "cli/files/scratch_file.h"
#include "cli/files/traces.h"
#include "cli/probe.h"
#include "cli/program/child.h"
#include "cli/program/environment.h"
#include "trace/diagnostics.h"
#include "trace/output/file.h"
#include "trace/output/file_name.h"

namespace tracecup::cli {
namespace {

constexpr uint64_t kLongestProbe = 120'000'000'000;
// A launch costs the GPU about a microsecond, and some GPUs' clocks tick no faster.
constexpr double kLargestErrorMicroseconds = 5;

struct ProbeTrace {
  int status = 0;
  int launches = 0;
  // The kernels' durations, in the order of their launches.
  std::vector<uint64_t> durations;
  std::vector<analysis::Diagnostic> diagnostics;
};

ProbeTrace traceProbe(const std::filesystem::path& library) {
  const ScratchFile file;
  if (file.path().empty()) throw std::runtime_error("no temporary file can be made; set TMPDIR");
  trace::RunSettings run = trace::RunSettings::begin(".");
  run.pattern = trace::asPattern(file.path());
  trace::claimFile(file.path(), run);
  run.exportToEnvironment();
  applySettings(allClientSettings(library));
  applySettings({{"TRACECUP_LOG", "off"}});

  ProbeTrace traced;
  traced.status = runChild({std::filesystem::read_symlink("/proc/self/exe"), "doctor", "--probe"},
                           {.signal = SIGKILL, .signalTime = run.began + kLongestProbe})
                      .status;
  analysis::Diagnostics diagnostics;
  readTraces({file.path()}, [&](const trace::Process& process, const trace::Event& event) {
    diagnostics.add(process, event);
    traced.launches += event.submitsWork ? 1 : 0;
    if (event.isGpuWork() && event.end != 0) traced.durations.push_back(event.end - event.start);
  });
  traced.diagnostics = diagnostics.list();
  return traced;
}

double medianMicroseconds(std::span<uint64_t> durations) {
  std::sort(durations.begin(), durations.end());
  const uint64_t median = durations[durations.size() / 2];
  return static_cast<double>(median) / 1000;
}

void checkTimer(ProbeTrace& traced, Checklist& checks) {
  if (traced.durations.size() != 2 * size_t{kProbeLaunches}) {
    return checks.fail("timer", formatted("{} of {} kernels were timed", traced.durations.size(),
                                          2 * kProbeLaunches));
  }
  const double truth = static_cast<double>(kProbeKernelNanoseconds) / 1000;
  const double idle = medianMicroseconds(std::span(traced.durations).first(kProbeLaunches));
  const double busy = medianMicroseconds(std::span(traced.durations).last(kProbeLaunches));
  const std::string readings =
      formatted("a kernel of {} us reads {:.1f} us on an idle stream and {:.1f} us on a busy one",
                truth, idle, busy);
  if (std::max(std::abs(idle - truth), std::abs(busy - truth)) > kLargestErrorMicroseconds) {
    checks.warn("timer", readings + "; is the GPU or the CPU in use?");
  } else {
    checks.pass("timer", readings);
  }
}

void checkTracing(ProbeTrace& traced, Checklist& checks) {
  if (traced.status != 0) {
    checks.fail("patching", traced.status == 1 ? "it cannot be tried without a working driver"
                                               : "the test program did not end normally");
  } else if (traced.launches != 2 * kProbeLaunches) {
    checks.fail("patching",
                formatted("{} of {} launches were seen", traced.launches, 2 * kProbeLaunches));
  } else {
    checks.pass("patching",
                formatted("all {} launches of a test program were seen", traced.launches));
    checkTimer(traced, checks);
  }
  for (const auto& [level, id, message, count] : traced.diagnostics) {
    // The probe's own line has said so, with the version to install.
    if (id == trace::diagnostic_id::kOldDriver && traced.status != 0) continue;
    const std::string text = analysis::withCount(message, count);
    if (level == trace::DiagnosticLevel::kError) checks.fail("tracing", text);
    if (level == trace::DiagnosticLevel::kWarning) checks.warn("tracing", text);
  }
}

}  // namespace

int doctor(const std::vector<std::string>& command) {
  Checklist checks;
  const LibraryChoice library = chooseLibrary(command);
  checks.pass("libcupti", formatted("{}, because {}", library.path.string(), library.reason));
  if (!command.empty()) checkProgram(command, library, checks);
  ProbeTrace traced = traceProbe(library.path);
  checkTracing(traced, checks);
  return checks.status();
}

}  // namespace tracecup::cli
