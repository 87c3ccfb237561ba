#include "cli/run.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "cli/files/scratch_file.h"
#include "cli/run/library.h"
#include "cli/run/output.h"
#include "cli/run/summary.h"
#include "trace/diagnostics.h"
#include "trace/output/file.h"
#include "trace/output/status_file.h"

namespace tracecup::cli {

int run(const RunOptions& options) {
  trace::RunSettings run = trace::RunSettings::begin(".");
  analysis::Findings findings;
  applyOptions(options, run, findings);
  ChildOptions waiting = childOptions(options, run, findings);
  pointAtLibrary(options.command, run, findings);
  const std::string ownFile = prepareOutput(options, run);
  const ScratchFile statusFile;
  run.statusFile = statusFile.path();
  if (run.statusFile.empty()) {
    findings.diagnose(trace::DiagnosticLevel::kWarning, trace::diagnostic_id::kNoTemporaryFile,
                      "no temporary file could be made, so this summary leaves out the files that "
                      "ranks write; set TMPDIR");
  }
  run.exportToEnvironment();
  if (options.shutsDownAfterCaptures()) {
    waiting.isSignalDue = [status = trace::StatusFile(run.statusFile)] {
      return !status.read(trace::StatusFile::Entry::kCapturesComplete).empty();
    };
  }
  const ChildResult child = runChild(options.command, waiting);
  if (!child.started) {
    if (!ownFile.empty() && trace::appendChunks(ownFile, run.id, {}))
      std::filesystem::remove(ownFile);
    return child.status;
  }
  const bool withTables = options.printsTables.value_or(run.rank <= 0);
  const Summary summary =
      summarise(run, {ownFile, child.status == 0, withTables}, std::move(findings));
  std::fprintf(stderr, "\n%s", summary.text.c_str());
  if (options.exportsSqlite()) exportToSqlite(summary.files, options.overwrite);
  return child.status;
}

}  // namespace tracecup::cli
