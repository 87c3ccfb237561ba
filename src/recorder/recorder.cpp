// An ordinary CUPTI client that writes the file named by TRACECUP_OUTPUT, from the moment that it
// is loaded.
#include <cupti.h>
#include <pthread.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "recorder/nvtx_watch.h"
#include "recorder/own_client.h"
#include "recorder/session.h"
#include "trace/diagnostics.h"
#include "trace/output/file.h"
#include "trace/output/file_name.h"

namespace tracecup::recorder {
namespace {

constexpr size_t kBufferSize = size_t{1} << 20U;

// Never freed, because CUDA calls can come from static destructors.
const trace::RunSettings* run = nullptr;
Session* session = nullptr;
NvtxWatch* nvtxWatch = nullptr;

// Set in the process that created the file: it alone says so if the trace stays empty.
struct CreatedFile {
  pid_t pid;
  std::string path;
  uintmax_t size;
};
const CreatedFile* created = nullptr;

void requestBuffer(uint8_t** buffer, size_t* size, size_t* maxRecords) {
  reportingErrors([] { session->wake(); });
  *buffer = static_cast<uint8_t*>(std::malloc(kBufferSize));
  *size = kBufferSize;
  *maxRecords = 0;
}

void completeBuffer(CUcontext /*context*/, uint32_t /*streamId*/, uint8_t* buffer, size_t /*size*/,
                    size_t validSize) {
  reportingErrors([&] { session->processTrace().addBuffer(buffer, validSize); });
  std::free(buffer);
}

// The runtime's function calls the driver's, and only the first of the two has any effect.
void onProfilerCall(CUpti_CallbackDomain domain, CUpti_CallbackId id,
                    const CUpti_CallbackData& call) {
  const bool starts = domain == CUPTI_CB_DOMAIN_DRIVER_API
                          ? id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStart
                          : id == CUPTI_RUNTIME_TRACE_CBID_cudaProfilerStart_v4000;
  if (starts && call.callbackSite == CUPTI_API_EXIT) session->beginCapture();
  if (!starts && call.callbackSite == CUPTI_API_ENTER) session->endCapture();
}

void onCallback(void* /*userData*/, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                const void* data) {
  reportingErrors([&] {
    session->wake();
    if (domain == CUPTI_CB_DOMAIN_NVTX) {
      nvtxWatch->onCall(*session, id, *static_cast<const CUpti_NvtxData*>(data));
    } else if (domain != CUPTI_CB_DOMAIN_RESOURCE) {
      onProfilerCall(domain, id, *static_cast<const CUpti_CallbackData*>(data));
    }
  });
}

void subscribe() {
  CUpti_SubscriberHandle subscriber = nullptr;
  checkCupti(cuptiSubscribe(&subscriber, onCallback, nullptr));
  if (run->tracesNvtx || run->trigger == trace::Trigger::kNvtx)
    checkCupti(cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_NVTX));
  const auto enable = [&](CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    checkCupti(cuptiEnableCallback(1, subscriber, domain, id));
  };
  // Wakes the session at cuInit, so that if the delay is over, the first context is captured too.
  if (run->from != 0) enable(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CU_INIT_FINISHED);
  if (run->trigger != trace::Trigger::kProfilerApi) return;
  enable(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuProfilerStart);
  enable(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuProfilerStop);
  enable(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaProfilerStart_v4000);
  enable(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaProfilerStop_v4000);
}

void finish() {
  reportingErrors([] {
    session->end();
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
  trace::claimFile(path, begun);
  std::error_code ignored;
  created = new CreatedFile{getpid(), path, std::filesystem::file_size(path, ignored)};
  begun.exportToEnvironment();
  return begun;
}

void startSession() {
  const AsOwnClient client;
  checkCupti(cuptiSetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM));
  if (tracecupEnableNvtxPayloads != nullptr) checkCupti(tracecupEnableNvtxPayloads(1));
  // A trace is on the wall clock, which on WSL is not CUPTI's default.
  const uint64_t before = trace::now();
  uint64_t byDefault = 0;
  checkCupti(cuptiGetTimestamp(&byDefault));
  if (byDefault < before / 2) checkCupti(cuptiActivityRegisterTimestampCallback(trace::now));
  nvtxWatch = new NvtxWatch(*run);
  session = new Session(*run);
  pthread_atfork([] { nvtxWatch->mutex().lock(); }, [] { nvtxWatch->mutex().unlock(); },
                 [] {
                   nvtxWatch->mutex().unlock();
                   reportingErrors([] { session = new Session(*run, *session); });
                 });
  std::atexit(finish);
  checkCupti(cuptiActivityRegisterCallbacks(requestBuffer, completeBuffer));
  session->enable();
  subscribe();
}

__attribute__((constructor)) void onLoad() {
  const char* output = secure_getenv("TRACECUP_OUTPUT");
  if (output == nullptr || *output == '\0') return;
  reportingErrors([&] {
    std::optional<trace::RunSettings> inherited = trace::RunSettings::inherited(output);
    run = new trace::RunSettings(inherited ? std::move(*inherited) : beginRun(output));
    startSession();
  });
}

}  // namespace
}  // namespace tracecup::recorder

// The driver requires this of a library named in CUDA_INJECTION64_PATH. Loading has done the work.
extern "C" int InitializeInjection() { return 1; }  // NOLINT(readability-identifier-naming)
