#include "cli/run/summary.h"

#include <algorithm>
#include <filesystem>

#include "analysis/tables.h"
#include "analysis/text.h"
#include "base/text/format.h"
#include "cli/files/output_file.h"
#include "cli/files/traces.h"
#include "cli/run/sources.h"
#include "cli/run/top_findings.h"
#include "export/exporter.h"
#include "trace/diagnostics.h"
#include "trace/output/file.h"
#include "trace/output/status_file.h"
#include "trace/writer.h"

namespace tracecup::cli {
namespace {

using trace::StatusFile;

// Appends the ranks' files to the one that was asked for, so that it has every process.
bool gatherInto(const std::string& ownFile, const std::vector<std::string>& others,
                const trace::RunSettings& run, analysis::Diagnostics& diagnostics) try {
  const auto exporter = exporting::perfettoExporter(
      [&](std::string_view bytes) {
        if (!trace::appendChunks(ownFile, run.id, bytes))
          throw std::runtime_error(ownFile + " has been replaced");
      },
      run.id);
  readTraces(others,
             [&](const auto& process, const auto& event) { exporter->add(process, event); });
  exporter->finish();
  return true;
} catch (const std::runtime_error& error) {
  diagnostics.diagnose(trace::DiagnosticLevel::kError, trace::diagnostic_id::kMergeFailed,
                       formatted("the ranks' files were not merged: {}", error.what()));
  return false;
}

// Whether the file is this run's. It also cuts off what a killed process has left half written.
bool tidy(const std::string& path, const trace::RunSettings& run,
          analysis::Diagnostics& diagnostics) try {
  if (trace::appendChunks(path, run.id, {})) return true;
  diagnostics.diagnose(trace::DiagnosticLevel::kError, trace::diagnostic_id::kTraceUnreadable,
                       path + " has been replaced during the run, so the records in it are lost");
  return false;
} catch (const std::system_error&) {
  return true;  // It may still be readable, and to read it says why not.
}

// Replaces an earlier trace, if no process has yet. A run that failed without a record leaves it.
bool takeOver(const SummaryOptions& options, bool hasRecords, const trace::RunSettings& run,
              analysis::Diagnostics& diagnostics) try {
  if (options.hasSucceeded || hasRecords) return trace::claimFile(options.ownFile, run);
  if (trace::appendChunks(options.ownFile, run.id, {})) return true;
  diagnostics.diagnose(
      trace::DiagnosticLevel::kNote, trace::diagnostic_id::kFileKept,
      options.ownFile + " was not replaced, as the program failed without a record");
  return false;
} catch (const std::system_error&) {
  return true;
}

// Writes the trace anew with the names of its native frames, which reading it has found. Perfetto
// then shows them, and the program may be rebuilt.
void storeNames(const std::string& path, const trace::RunSettings& run,
                analysis::Diagnostics& diagnostics) try {
  const std::filesystem::path target = std::filesystem::canonical(path);
  const uintmax_t size = std::filesystem::file_size(target);
  if (std::filesystem::hard_link_count(target) != 1) return;
  OutputFile file(target, true);
  file.write(trace::traceHeader(run.id, originOf({path})));
  const auto exporter =
      exporting::perfettoExporter([&](std::string_view bytes) { file.write(bytes); }, run.id);
  const auto problems = readTraces(
      {path}, [&](const auto& process, const auto& event) { exporter->add(process, event); });
  exporter->finish();
  // A process that was left behind may have begun to append.
  if (problems.empty() && std::filesystem::file_size(target) == size) file.commit();
} catch (const std::runtime_error& error) {
  diagnostics.diagnose(
      trace::DiagnosticLevel::kNote, trace::diagnostic_id::kFramesUnnamed,
      formatted("the trace keeps native call sites as addresses: {}", error.what()));
}

std::string whyNothingWasRecorded(const trace::RunSettings& run,
                                  const analysis::Diagnostics& diagnostics) {
  if (!run.tracesCuda && !run.tracesNvtx) return "-t names neither cuda nor nvtx";
  if (diagnostics.hasProcesses() && diagnostics.captures() == 0) {
    if (run.trigger == trace::Trigger::kProfilerApi)
      return "the capture range never began: cudaProfilerStart was not called in time";
    if (run.trigger == trace::Trigger::kNvtx) {
      return formatted(
          "the capture range never began: no NVTX range matched \"{}\"; outside the default "
          "domain, write NAME@DOMAIN or NAME@*",
          run.nvtxTrigger);
    }
  }
  if (diagnostics.hasProcesses() && (run.from != 0 || run.until != UINT64_MAX))
    return "the program made no calls in the time that --delay and --duration leave";
  if (diagnostics.captures() != 0) return "the program made no calls in the capture range";
  return run.tracesCuda ? trace::kWhyEmpty : "no NVTX call was seen, and -t leaves out cuda";
}

std::string listed(const std::vector<std::string>& files) {
  constexpr size_t kMostListed = 8;
  std::string text;
  for (size_t at = 0; at < std::min(files.size(), kMostListed); ++at)
    text += "  " + printable(files[at]) + "\n";
  if (files.size() > kMostListed) text += formatted("  and {} more\n", files.size() - kMostListed);
  return text;
}

}  // namespace

std::string whereItIs(const std::vector<std::string>& files) {
  if (files.empty()) return "No trace was written.\n";
  if (files.size() > 1) return "Traces, which tracecup merge can join:\n" + listed(files);
  return formatted("Trace: {} (open it at https://ui.perfetto.dev)\n", printable(files[0]));
}

std::string reportOn(const std::vector<std::string>& files, bool withTables,
                     analysis::Diagnostics& diagnostics, const trace::EventVisitor& alsoVisit) {
  analysis::LastStates states;
  analysis::Statistics statistics;
  try {
    readTraces(files, [&](const trace::Process& process, const trace::Event& event) {
      diagnostics.add(process, event);
      states.add(process, event);
      if (alsoVisit) alsoVisit(process, event);
      if (withTables) statistics.add(process, event);
    });
  } catch (const std::runtime_error& error) {
    diagnostics.diagnose(trace::DiagnosticLevel::kError, trace::diagnostic_id::kTraceUnreadable,
                         error.what());
  }
  const std::optional<analysis::Verdict> verdict = analysis::Verdict::of(states.list());
  return (verdict ? verdict->text(true) : "") + analysis::tablesAsText(statistics.tables(), true) +
         analysis::gaugesAsText(statistics.gauges(), true);
}

Summary summarise(const trace::RunSettings& run, SummaryOptions options,
                  analysis::Diagnostics diagnostics) {
  const StatusFile status(run.statusFile);
  for (const std::string& failure : status.read(StatusFile::Entry::kWriteFailure))
    diagnostics.diagnose(trace::DiagnosticLevel::kError, trace::diagnostic_id::kWriteFailed,
                         failure);
  std::vector<std::string> files = status.read(StatusFile::Entry::kTracePath);
  std::string& ownFile = options.ownFile;
  const bool isClaimed = std::find(files.begin(), files.end(), ownFile) != files.end();
  if (!ownFile.empty() && !isClaimed && !takeOver(options, !files.empty(), run, diagnostics))
    ownFile.clear();
  std::erase_if(files, [&](const std::string& path) { return !tidy(path, run, diagnostics); });
  if (std::erase(files, ownFile) == 0 && isClaimed) ownFile.clear();
  std::sort(files.begin(), files.end());
  std::string ranks;
  if (!ownFile.empty() && !files.empty() && gatherInto(ownFile, files, run, diagnostics)) {
    ranks = "It holds all ranks. Each also has a file of its own:\n" + listed(files);
    files.clear();
  }
  if (!ownFile.empty()) files.push_back(ownFile);

  bool hasNativeFrames = false;
  TopFindings findings;
  const std::string report =
      reportOn(files, options.withTables, diagnostics, [&](const auto& process, const auto& event) {
        hasNativeFrames |= event.frameKind == trace::FrameKind::kNative;
        if (options.withTables) findings.add(process, event);
      });
  if (hasNativeFrames && !diagnostics.hasUnfinishedProcess() && !diagnostics.hasError()) {
    for (const std::string& file : files) storeNames(file, run, diagnostics);
  }
  noteSilentLibraries(options.sources, diagnostics);
  if (!diagnostics.hasRecords() && !diagnostics.hasError())
    diagnostics.diagnose(trace::DiagnosticLevel::kWarning, trace::diagnostic_id::kTraceEmpty,
                         "the trace is empty: " + whyNothingWasRecorded(run, diagnostics));
  return {report + diagnostics.text() + "\n" + whereItIs(files) + ranks + findings.text(), files};
}

}  // namespace tracecup::cli
