// An ordinary CUPTI client that writes the file named by TRACECUP_OUTPUT, from the moment that it
// is loaded.
#include <cupti.h>
#include <pthread.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "recorder/events/library.h"
#include "recorder/recording.h"
#include "trace/diagnostics.h"
#include "trace/output/file.h"
#include "trace/output/file_name.h"

namespace tracecup::recorder {
namespace {

struct OfRun {
  template <typename Action>
  static void with(Action action) {
    if (recording != nullptr) reportingErrors([&] { action(*recording); });
  }

  // Never freed, because CUDA calls can come from static destructors.
  static inline constinit Recording* recording = nullptr;
};

// Set in the process that created the file: it alone says so if the trace stays empty.
struct CreatedFile {
  pid_t pid;
  std::string path;
  uintmax_t size;
};
const CreatedFile* created = nullptr;

void finish() {
  reportingErrors([] {
    OfRun::recording->session().end(trace::Ending::kExit);
    std::error_code ignored;
    if (created == nullptr || getpid() != created->pid ||
        std::filesystem::file_size(created->path, ignored) != created->size) {
      return;
    }
    std::fprintf(stderr, "tracecup: warning: %s is empty: %s\n", created->path.c_str(),
                 trace::kWhyEmpty);
  });
}

// The first process replaces the file. Its descendants append, from whatever folder they are in.
trace::RunSettings beginRun(const char* output) {
  trace::RunSettings begun = trace::RunSettings::begin(output);
  const std::string path = trace::expandPattern(begun.pattern).path;
  std::error_code ignored;
  if (trace::claimFile(path, begun))
    created = new CreatedFile{getpid(), path, std::filesystem::file_size(path, ignored)};
  begun.exportToEnvironment();
  return begun;
}

void startRecording(trace::RunSettings run) {
  OfRun::recording = new Recording(std::move(run), Recording::callbacks<OfRun>());
  pthread_atfork([] { OfRun::recording->beforeFork(); },
                 [] { OfRun::recording->afterForkInParent(); },
                 [] { reportingErrors([] { OfRun::recording->afterForkInChild(); }); });
  std::atexit(finish);
  OfRun::recording->session().enable();
}

__attribute__((constructor)) void onLoad() {
  bindLibrary();
  const char* output = secure_getenv("TRACECUP_OUTPUT");
  if (output == nullptr || *output == '\0') return;
  reportingErrors([&] {
    std::optional<trace::RunSettings> inherited = trace::RunSettings::inherited(output);
    startRecording(inherited ? std::move(*inherited) : beginRun(output));
  });
}

}  // namespace
}  // namespace tracecup::recorder

// The driver requires this of a library named in CUDA_INJECTION64_PATH. Loading has done the work.
extern "C" int InitializeInjection() { return 1; }  // NOLINT(readability-identifier-naming)
