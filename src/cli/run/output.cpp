#include "cli/run/output.h"

#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/text/format.h"
#include "base/text/printable.h"
#include "cli/files/conversion.h"
#include "cli/files/output_file.h"
#include "trace/output/file.h"
#include "trace/output/file_name.h"

namespace tracecup::cli {
namespace {

namespace fs = std::filesystem;

trace::RunSettings withoutForce(trace::RunSettings run) {
  run.replacesFiles = false;
  return run;
}

std::string prepareNamed(const trace::RunSettings& run) {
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
  if (!folderName.variesByRank) checkCanWriteIn(folder);
  return "";
}

std::string sqlitePathOf(const std::string& trace) {
  return trace.substr(0, trace.ends_with(".pftrace") ? trace.rfind('.') : trace.size()) + ".sqlite";
}

// What only the program's processes know may be anything in a file's name.
bool anyFileMatches(const std::string& pattern) {
  const fs::path path = pattern;
  const std::string name = path.filename();
  std::string wildcards;
  for (size_t at = 0, size = 1; at < name.size(); at += size) {
    size = name[at] != '%' ? 1 : name[at + 1] == 'q' ? name.find('}', at) + 1 - at : 2;
    const std::string part = name.substr(at, size);
    const trace::FileName known = trace::expandPattern(part);
    if (known.hasPid || !known.unsetVariables.empty() ||
        (part == "%r" && !trace::rankInEnvironment())) {
      wildcards += '*';
    } else {
      for (const char each : known.path) wildcards.append({'\\', each});
    }
  }
  if (fs::exists(trace::expandPattern(pattern).path)) return true;
  std::error_code isMissing;
  const fs::directory_iterator files(trace::expandPattern(path.parent_path().string()).path,
                                     isMissing);
  return std::any_of(begin(files), end(files), [&](const fs::directory_entry& file) {
    return fnmatch(wildcards.c_str(), file.path().filename().c_str(), 0) == 0;
  });
}

// As nsys does, `profile` adds the extension.
std::string patternOf(const RunOptions& options) {
  if (!options.isProfile) {
    const std::string program = fs::path(options.command[0]).filename();
    return options.output.empty() ? trace::asPattern(program) + ".%n.pftrace" : options.output;
  }
  fs::path name = options.output;
  if (!name.has_filename() || name.filename() == ".") name /= "report%n";
  const std::string extension = name.extension();
  if (extension == ".nsys-rep" || extension == ".qdrep" || extension == ".pftrace")
    name.replace_extension();
  return name.string() + ".pftrace";
}

}  // namespace

std::string prepareOutput(const RunOptions& options, trace::RunSettings& run) {
  const std::string given = patternOf(options);
  // A script for nsys already gives each rank a name of its own.
  const auto patternWith = [&](int number) {
    const std::string pattern = trace::withNumber(given, number);
    return trace::absolutePattern(options.isProfile ? pattern : trace::patternForRun(pattern));
  };
  run.pattern = patternWith(1);
  if (run.pattern == patternWith(2)) return prepareNamed(run);
  // Takes the first number that is free, even if other runs are looking for one too.
  for (int number = 1;; ++number) {
    run.pattern = patternWith(number);
    const trace::FileName name = trace::expandPattern(run.pattern);
    const std::string database = sqlitePathOf(run.pattern);
    if (anyFileMatches(run.pattern) || anyFileMatches(trace::patternForRanks(run.pattern)) ||
        (options.exportsSqlite() && anyFileMatches(database)))
      continue;
    if (name.variesByRank || !name.unsetVariables.empty()) return prepareNamed(run);
    if (trace::claimFile(name.path, withoutForce(run))) return name.path;
  }
}

void exportToSqlite(const std::vector<std::string>& traces, bool overwrite) {
  for (const std::string& trace : traces) {
    try {
      convert({{trace}, sqlitePathOf(trace), overwrite}, ExportFormat::kSqlite);
    } catch (const std::runtime_error& error) {
      std::fprintf(stderr, "tracecup: error: %s\n", printable(error.what()).c_str());
    }
  }
}

}  // namespace tracecup::cli
