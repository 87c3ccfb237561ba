#include "cli/run.h"

#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "base/format.h"
#include "cli/child.h"
#include "cli/environment.h"
#include "cli/summary.h"
#include "trace/format.h"
#include "trace/writer.h"

namespace tracecup::cli {
namespace {

namespace fs = std::filesystem;

fs::path chooseOutput(const RunOptions& options) {
  if (options.output.empty()) {
    const std::string program = fs::path(options.command[0]).filename();
    for (int number = 1;; ++number) {
      const fs::path path = formatted("{}.{}.pftrace", program, number);
      if (!fs::exists(path)) return fs::absolute(path);
    }
  }
  const fs::path path = options.output;
  if (fs::exists(path) && !fs::is_regular_file(path)) {
    throw std::runtime_error(formatted("{} is not a regular file", options.output));
  }
  if (fs::exists(path) && !fs::is_empty(path) && !options.overwrite) {
    throw std::runtime_error(formatted("{} exists; add --force to replace it", options.output));
  }
  return fs::absolute(path);
}

void startRecorderInChildren(const fs::path& output) {
  applySettings({{"TRACECUP_OUTPUT", output}, {trace::kStartedVariable, output}});
  // Warnings come with the summary, not mixed into the program's output.
  setenv("TRACECUP_LOG", "error", 0);  // NOLINT(concurrency-mt-unsafe): one thread.
}

}  // namespace

int run(const RunOptions& options) {
  applySettings(inProcessSettings());
  const fs::path output = chooseOutput(options);
  trace::Writer::beginTrace(output);
  startRecorderInChildren(output);

  const ChildResult child = runChild(options.command);
  if (!child.started) {
    fs::remove(output);
    return child.status;
  }
  std::fprintf(stderr, "\n%sTrace: %s (open it at https://ui.perfetto.dev)\n",
               summarise(output).c_str(), output.c_str());
  return child.status;
}

}  // namespace tracecup::cli
