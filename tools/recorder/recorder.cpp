// An ordinary CUPTI client that writes the file named by TRACECUP_OUTPUT, from the moment that it
// is loaded.
#include <cupti.h>
#include <pthread.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>

#include "recorder/own_client.h"
#include "recorder/recording.h"
#include "trace/format.h"

namespace tracecup::recorder {
namespace {

constexpr size_t kBufferSize = size_t{1} << 20U;

// Never freed, because CUDA calls can come from static destructors.
const std::string* tracePath = nullptr;
Recording* recording = nullptr;
// Set in the process that created the file: it alone says so if the trace stays empty.
pid_t creator = 0;
uintmax_t emptySize = 0;

template <typename Action>
void reportingErrors(Action action) noexcept {
  try {
    action();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tracecup: error: %s\n", error.what());
  }
}

void requestBuffer(uint8_t** buffer, size_t* size, size_t* maxRecords) {
  reportingErrors([] { recording->begin(); });
  *buffer = static_cast<uint8_t*>(std::malloc(kBufferSize));
  *size = kBufferSize;
  *maxRecords = 0;
}

void completeBuffer(CUcontext /*context*/, uint32_t /*streamId*/, uint8_t* buffer, size_t /*size*/,
                    size_t validSize) {
  reportingErrors([&] { recording->addBuffer(buffer, validSize); });
  std::free(buffer);
}

void finish() {
  reportingErrors([] {
    recording->end();
    std::error_code ignored;
    if (getpid() != creator || std::filesystem::file_size(*tracePath, ignored) != emptySize) return;
    std::fprintf(stderr, "tracecup: warning: %s is empty: %s\n", tracePath->c_str(),
                 trace::kWhyEmpty);
  });
}

// The parent's locks and thread do not exist in a forked child.
void restartInChild() {
  reportingErrors([] { recording = new Recording(*tracePath); });
}

bool isEndOf(std::string_view path, std::string_view relative) {
  return path.ends_with("/" + std::string(relative));
}

// The first process replaces the file. Its descendants append, from whatever folder they are in.
void openTrace(const char* output) {
  const char* started = secure_getenv(trace::kStartedVariable);
  // A shell may pass on the relative path that it was given, whatever setenv has done since.
  const bool joins =
      started != nullptr && (std::string_view(started) == output || isEndOf(started, output));
  tracePath = new std::string(joins ? started : std::filesystem::absolute(output).string());
  if (joins) return;
  trace::Writer::beginTrace(*tracePath);
  creator = getpid();
  std::error_code ignored;
  emptySize = std::filesystem::file_size(*tracePath, ignored);
  // NOLINTBEGIN(concurrency-mt-unsafe): a preloaded library starts before any thread does.
  setenv("TRACECUP_OUTPUT", tracePath->c_str(), 1);
  setenv(trace::kStartedVariable, tracePath->c_str(), 1);
  // NOLINTEND(concurrency-mt-unsafe)
}

void check(CUptiResult result) {
  if (result == CUPTI_SUCCESS) return;
  const char* name = "an unknown error";
  cuptiGetResultString(result, &name);
  throw std::runtime_error(std::string("the program runs untraced: CUPTI answered ") + name);
}

void startTracing() {
  const AsOwnClient client;
  check(cuptiSetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM));
  check(cuptiActivityRegisterCallbacks(requestBuffer, completeBuffer));
  for (const CUpti_ActivityKind kind :
       {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
        CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_RUNTIME,
        CUPTI_ACTIVITY_KIND_DRIVER, CUPTI_ACTIVITY_KIND_OVERHEAD}) {
    check(cuptiActivityEnable(kind));
  }
}

__attribute__((constructor)) void onLoad() {
  const char* output = secure_getenv("TRACECUP_OUTPUT");
  if (output == nullptr || *output == '\0') return;
  reportingErrors([&] {
    openTrace(output);
    recording = new Recording(*tracePath);
    pthread_atfork(nullptr, nullptr, restartInChild);
    std::atexit(finish);
    startTracing();
  });
}

}  // namespace
}  // namespace tracecup::recorder

// The driver requires this of a library named in CUDA_INJECTION64_PATH. Loading has done the work.
extern "C" int InitializeInjection() { return 1; }  // NOLINT(readability-identifier-naming)
