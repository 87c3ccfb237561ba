#include "cli/run.h"

#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "base/format.h"
#include "cli/child.h"
#include "cli/summary.h"
#include "trace/format.h"
#include "trace/writer.h"

namespace tracecup::cli {
namespace {

namespace fs = std::filesystem;

fs::path findLibrary() {
  fs::path library = fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib" /
                     TRACECUP_LIBRARY_NAME;
  if (!fs::exists(library)) throw std::runtime_error(formatted("{} is missing", library.string()));
  return library;
}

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

// NOLINTBEGIN(concurrency-mt-unsafe): this program has one thread.
void prepend(const char* variable, const std::string& value) {
  const char* others = std::getenv(variable);
  const bool hasOthers = others != nullptr && *others != '\0';
  setenv(variable, (hasOthers ? value + ":" + others : value).c_str(), 1);
}

void prepareEnvironment(const fs::path& library, const fs::path& output) {
  // LD_PRELOAD splits at spaces, and the library path does not.
  const bool hasSpace = library.string().find(' ') != std::string::npos;
  if (hasSpace) prepend("LD_LIBRARY_PATH", library.parent_path());
  prepend("LD_PRELOAD", hasSpace ? library.filename() : library);
  setenv("TRACECUP_OUTPUT", output.c_str(), 1);
  setenv(trace::kStartedVariable, output.c_str(), 1);
  // Warnings come with the summary, not mixed into the program's output.
  setenv("TRACECUP_LOG", "error", 0);
}
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace

int run(const RunOptions& options) {
  const fs::path library = findLibrary();
  const fs::path output = chooseOutput(options);
  trace::Writer::beginTrace(output);
  prepareEnvironment(library, output);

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
