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
#include "trace/format.h"
#include "trace/output/file.h"
#include "trace/output/status_file.h"

namespace tracecup::cli {

namespace {

// Tells when some process has written its last capture, and no other has had one open for a second.
class ShutdownWatch {
 public:
  explicit ShutdownWatch(const std::string& statusFile) : status_(statusFile) {}

  bool operator()() {
    using Entry = trace::StatusFile::Entry;
    const std::vector<std::string> complete = status_.read(Entry::kCapturesComplete);
    const auto isOpen = [&](const std::string& pid) {
      return std::ranges::count(complete, pid) == 0 && trace::statusOf(std::stoul(pid));
    };
    if (complete.empty() || std::ranges::any_of(status_.read(Entry::kCaptureBegan), isOpen))
      lastOpen_ = trace::now();
    return trace::now() - lastOpen_ > trace::kSecond;
  }

 private:
  trace::StatusFile status_;
  uint64_t lastOpen_ = trace::now();
};

}  // namespace

int run(const RunOptions& options) {
  trace::RunSettings run = trace::RunSettings::begin(".");
  analysis::Diagnostics diagnostics;
  applyOptions(options, run, diagnostics);
  ChildOptions waiting = childOptions(options, run, diagnostics);
  pointAtLibrary(options.command, run, diagnostics);
  const std::string ownFile = prepareOutput(options, run);
  const ScratchFile statusFile;
  run.statusFile = statusFile.path();
  if (run.statusFile.empty()) {
    diagnostics.diagnose(
        trace::DiagnosticLevel::kWarning, trace::diagnostic_id::kNoTemporaryFile,
        "no temporary file could be made, so this summary leaves out the files that "
        "ranks write; set TMPDIR");
  }
  run.exportToEnvironment();
  if (options.shutsDownAfterCaptures()) {
    waiting.isSignalDue = ShutdownWatch(run.statusFile);
  }
  const ChildResult child = runChild(options.command, waiting);
  if (!child.started) {
    if (!ownFile.empty() && trace::appendChunks(ownFile, run.id, {}))
      std::filesystem::remove(ownFile);
    return child.status;
  }
  const bool withTables = options.printsTables.value_or(run.rank <= 0);
  const Summary summary = summarise(run, {ownFile, child.status == 0, withTables, options.sources},
                                    std::move(diagnostics));
  std::fprintf(stderr, "\n%s", summary.text.c_str());
  if (options.exportsSqlite()) exportToSqlite(summary.files, options.overwrite);
  return child.status;
}

}  // namespace tracecup::cli
