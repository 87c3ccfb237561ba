#include "cli/run.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "base/text/format.h"
#include "cli/files/output_file.h"
#include "cli/files/scratch_file.h"
#include "cli/run/library.h"
#include "cli/run/summary.h"
#include "trace/diagnostics.h"
#include "trace/output/file.h"
#include "trace/output/file_name.h"

namespace tracecup::cli {
namespace {

namespace fs = std::filesystem;

trace::RunSettings withoutForce(trace::RunSettings run) {
  run.replacesFiles = false;
  return run;
}

// Creates the trace and returns its path. An earlier one stays until there is something to replace
// it with. If the name differs between processes, each creates its own: then this only checks that
// they can, and returns "".
std::string prepareOutput(const trace::RunSettings& run) {
  const trace::FileName name = trace::expandPattern(run.pattern);
  const bool isKnown = !name.hasPid && name.unsetVariables.empty();
  if (isKnown) checkReplaceable(name.path, run.replacesFiles);
  if (isKnown && !name.variesByRank) {
    if (trace::claimFile(name.path, withoutForce(run))) return name.path;
    if (!run.replacesFiles)
      throw std::runtime_error(formatted("{} exists; add --force to replace it", name.path));
    if (const std::optional<uint32_t> user = trace::userOf(name.path)) {
      throw std::runtime_error(
          formatted("{} is being written by another run (process {}); name another with -o",
                    name.path, *user));
    }
    return name.path;
  }
  const fs::path folder = fs::path(name.path).parent_path();
  const std::string folderPattern = fs::path(run.pattern).parent_path();
  const trace::FileName folderName = trace::expandPattern(folderPattern);
  if (!folderName.unsetVariables.empty() && !folderName.variesByRank)
    throw std::runtime_error(folderName.unsetVariables[0] + " is not set, and -o needs it");
  if (!folderName.variesByRank && access(folder.c_str(), W_OK | X_OK) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot write in " + folder.string());
  return "";
}

std::string defaultPattern(const std::string& program, int number) {
  return trace::absolutePattern(
      formatted("{}.{}.pftrace", trace::asPattern(fs::path(program).filename().string()), number));
}

// Takes the first number that is free, even if other runs are looking for one too.
std::string prepareDefaultOutput(const std::string& program, trace::RunSettings& run) {
  for (int number = 1;; ++number) {
    run.pattern = defaultPattern(program, number);
    const std::string ofRanks = trace::patternForRanks(run.pattern);
    if (fs::exists(trace::expandPattern(ofRanks).path)) continue;
    if (run.rank >= 0) {
      run.pattern = ofRanks;
      return prepareOutput(run);
    }
    std::string path = trace::expandPattern(run.pattern).path;
    if (!fs::exists(path) && trace::claimFile(path, withoutForce(run))) return path;
  }
}

}  // namespace

int run(const RunOptions& options) {
  trace::RunSettings run = trace::RunSettings::begin(options.output.empty() ? "." : options.output);
  analysis::Findings findings;
  applyOptions(options, run, findings);
  const ChildOptions waiting = childOptions(options, run);
  pointAtLibrary(options.command, run, findings);
  const std::string ownFile =
      options.output.empty() ? prepareDefaultOutput(options.command[0], run) : prepareOutput(run);

  const ScratchFile statusFile;
  run.statusFile = statusFile.path();
  if (run.statusFile.empty()) {
    findings.diagnose(trace::DiagnosticLevel::kWarning, trace::diagnostic_id::kNoTemporaryFile,
                      "no temporary file could be made, so this summary leaves out the files that "
                      "ranks write; set TMPDIR");
  }
  run.exportToEnvironment();
  const ChildResult child = runChild(options.command, waiting);
  if (!child.started) {
    if (!ownFile.empty() && trace::appendChunks(ownFile, run.id, {})) fs::remove(ownFile);
    return child.status;
  }
  const bool withTables = options.printsTables.value_or(run.rank <= 0);
  std::fprintf(
      stderr, "\n%s",
      summarise(run, {ownFile, child.status == 0, withTables}, std::move(findings)).c_str());
  return child.status;
}

}  // namespace tracecup::cli
