// The functions of tracecup.h that write a trace, and those that a recorder needs.

#include "cupti/recorder.h"

#include <dlfcn.h>
#include <tracecup/tracecup.h>

#include "base/diagnostics.h"
#include "base/files/sibling_path.h"
#include "base/text/format.h"
#include "client/client.h"
#include "cupti/guarded.h"
#include "delivery/collector.h"
#include "delivery/flush.h"
#include "dispatch/gates.h"
#include "ending/watch.h"

namespace tracecup::cupti {

void* loadRecorder() {
  const std::string path =
      siblingPath(reinterpret_cast<const void*>(&loadRecorder), "libtracecup_recorder.so");
  if (void* recorder = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) return recorder;
  const char* cause = dlerror();  // NOLINT(concurrency-mt-unsafe): glibc keeps one for each thread.
  diagnose(Severity::kError, diagnostic::kNoRecorder,
           formatted("no trace will be written: {}", cause));
  return nullptr;
}

}  // namespace tracecup::cupti

using namespace tracecup;
using namespace tracecup::cupti;
using client::Client;

namespace {

template <typename... Arguments>
CUptiResult callRecorder(const char* name, Arguments... arguments) {
  return guarded([&] {
    void* recorder = loadRecorder();
    void* function = recorder != nullptr ? dlsym(recorder, name) : nullptr;
    if (function == nullptr) return CUPTI_ERROR_NOT_SUPPORTED;
    return reinterpret_cast<CUptiResult (*)(Arguments...)>(function)(arguments...);
  });
}

}  // namespace

CUptiResult tracecupStartRecording(const char* path) {
  if (path == nullptr || *path == '\0') return remembered(CUPTI_ERROR_INVALID_PARAMETER);
  return callRecorder("recorderStart", path);
}

CUptiResult tracecupStopRecording() { return callRecorder("recorderStop"); }

CUptiResult tracecupSetOption(TracecupOption option, uint8_t enable) {
  return guarded([&] {
    client::ActivityState& activity = Client::current().activity;
    switch (option) {
      case TRACECUP_OPTION_LOSSLESS:
        activity.isLossless = enable != 0;
        break;
      case TRACECUP_OPTION_LAZY_POLLING:
        activity.allowsLazyPolling = enable != 0;
        break;
      case TRACECUP_OPTION_GRAPH_PROGRESS:
        activity.wantsGraphProgress = enable != 0;
        break;
      case TRACECUP_OPTION_ALLOCATIONS:
        activity.wantsAllocations = enable != 0;
        break;
      default:
        return CUPTI_ERROR_INVALID_PARAMETER;
    }
    dispatch::updateGates();
    return CUPTI_SUCCESS;
  });
}

CUptiResult tracecupFlushQuietly() {
  return guarded([] {
    delivery::flushQuietly(Client::current().slot());
    return CUPTI_SUCCESS;
  });
}

CUptiResult tracecupGetUnfinishedWork(size_t depth, TracecupUnfinishedWorkVisitor visit,
                                      void* userData) {
  return guarded([&] {
    if (visit == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
    auto all = delivery::Collector::instance().unfinished(depth);
    if (!all) return CUPTI_ERROR_NOT_READY;
    for (auto& [record, facts] : *all) {
      facts.record = &record;
      visit(userData, &facts);
    }
    return CUPTI_SUCCESS;
  });
}

CUptiResult tracecupSetEndCallback(TracecupEndCallback callback) {
  return guarded([&] {
    if (callback != nullptr) ending::watchEndings();
    Client::current().activity.endCallback = callback;
    return CUPTI_SUCCESS;
  });
}
