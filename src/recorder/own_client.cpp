#include "recorder/own_client.h"

#include <dlfcn.h>

#include <array>

#include "recorder/events/library.h"
#include "tables/effects.h"
#include "trace/format.h"

namespace tracecup::recorder {
namespace {

// Calls are enabled first and disabled last, so that all GPU work has the call that submitted it.
constexpr std::array kCudaKinds{CUPTI_ACTIVITY_KIND_RUNTIME,           CUPTI_ACTIVITY_KIND_DRIVER,
                                CUPTI_ACTIVITY_KIND_SYNCHRONIZATION,   CUPTI_ACTIVITY_KIND_OVERHEAD,
                                CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                                CUPTI_ACTIVITY_KIND_MEMCPY2,           CUPTI_ACTIVITY_KIND_MEMSET};
constexpr std::array kNvtxKinds{CUPTI_ACTIVITY_KIND_MARKER_DATA, CUPTI_ACTIVITY_KIND_MARKER};
// These stay enabled between captures, because they describe what a later capture refers to.
constexpr std::array kConstantKinds{CUPTI_ACTIVITY_KIND_DEVICE, CUPTI_ACTIVITY_KIND_CONTEXT,
                                    CUPTI_ACTIVITY_KIND_NAME};

void checkCupti(CUptiResult result) {
  if (result == CUPTI_SUCCESS) return;
  const char* name = "an unknown error";
  cuptiGetResultString(result, &name);
  throw std::runtime_error(std::string("the program runs untraced: CUPTI answered ") + name);
}

template <size_t Size>
void setKinds(const std::array<CUpti_ActivityKind, Size>& kinds, bool on) {
  for (size_t index = 0; index < Size; ++index) {
    checkCupti(on ? cuptiActivityEnable(kinds[index])
                  : cuptiActivityDisable(kinds[Size - 1 - index]));
  }
}

}  // namespace

OwnClient::Scope::Scope(const OwnClient& client) {
  if (tracecupSetCurrentClient != nullptr) tracecupSetCurrentClient(client.client_, &previous_);
}

OwnClient::Scope::~Scope() {
  if (tracecupSetCurrentClient != nullptr) tracecupSetCurrentClient(previous_, nullptr);
}

OwnClient::OwnClient(const trace::RunSettings& run, const Callbacks& callbacks)
    : run_(run), onEnd_(callbacks.onEnd) {
  if (tracecupCreateClient != nullptr) checkCupti(tracecupCreateClient(&client_));
  const Scope scope(*this);
  checkCupti(cuptiSetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM));
  if (tracecupEnableNvtxPayloads != nullptr) checkCupti(tracecupEnableNvtxPayloads(1));
  setOption(TRACECUP_OPTION_LOSSLESS, true);
  setOption(TRACECUP_OPTION_GRAPH_PROGRESS, true);
  setOption(TRACECUP_OPTION_ALLOCATIONS, true);
  setStacks(false);
  // A trace is on the wall clock, which on WSL is not CUPTI's default.
  const uint64_t before = trace::now();
  uint64_t byDefault = 0;
  checkCupti(cuptiGetTimestamp(&byDefault));
  if (byDefault < before / 2) checkCupti(cuptiActivityRegisterTimestampCallback(trace::now));
  checkCupti(cuptiActivityRegisterCallbacks(callbacks.requestBuffer, callbacks.completeBuffer));
  checkCupti(cuptiSubscribe(&subscriber_, callbacks.onCall, nullptr));
}

void OwnClient::destroy() const { checkCupti(tracecupDestroyClient(client_)); }

void OwnClient::setCapturing(bool on) const {
  const Scope scope(*this);
  if (run_.tracesCuda) setKinds(kCudaKinds, on);
  if (run_.tracesNvtx) setKinds(kNvtxKinds, on);
}

void OwnClient::setStacks(bool ofCalls) const {
  if (tracecupSetStacks == nullptr || !run_.tracesCuda) return;
  unsigned flags = TRACECUP_STACKS_OF_NODES | (ofCalls ? TRACECUP_STACKS_OF_CALLS : 0);
  if (run_.readsStacks) {
    flags |= run_.readsNativeStacks ? TRACECUP_STACKS_NATIVE : 0;
    checkCupti(tracecupSetStacks(flags, ofCalls ? run_.samplePeriod : 0, &pythonProblem_));
  } else if (run_.tracesNvtx) {
    checkCupti(tracecupSetStacks(flags | TRACECUP_STACKS_ONLY_LIBRARIES, 0, nullptr));
  }
}

void OwnClient::setDetails(bool on) const {
  const Scope scope(*this);
  setStacks(on);
  if (run_.tracesCuda && run_.tracesMemory) setKinds(std::array{CUPTI_ACTIVITY_KIND_MEMORY2}, on);
}

void OwnClient::setGetters(bool on) const {
  const Scope scope(*this);
  const auto setDomain = [&](CUpti_CallbackDomain domain, CUpti_CallbackId count, auto* enable) {
    for (CUpti_CallbackId id = 1; run_.tracesCuda && id < count; ++id) {
      const char* name = nullptr;
      if (cuptiGetCallbackName(domain, id, &name) == CUPTI_SUCCESS && tables::isGetter(name))
        enable(id, on ? 1 : 0);
    }
  };
  setDomain(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_SIZE, cuptiActivityEnableDriverApi);
  setDomain(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_SIZE,
            cuptiActivityEnableRuntimeApi);
}

void OwnClient::setReadings(bool on) const {
  // NVIDIA's library is not known to do this without harm.
  if (!flushesQuietly() || dlopen("libnvidia-ml.so.1", RTLD_LAZY) == nullptr) return;
  const Scope scope(*this);
  setKinds(std::array{CUPTI_ACTIVITY_KIND_ENVIRONMENT}, on);
}

void OwnClient::describeResources() const {
  const Scope scope(*this);
  for (const CUpti_ActivityKind kind : kConstantKinds) {
    // NVIDIA's library has the recorder from the start, when there is nothing to dump.
    checkCupti(flushesQuietly() ? cuptiActivityEnableAndDump(kind) : cuptiActivityEnable(kind));
  }
}

void OwnClient::watchNvtx(bool on) const {
  const Scope scope(*this);
  if (run_.tracesNvtx || run_.trigger == trace::Trigger::kNvtx)
    checkCupti(cuptiEnableDomain(on ? 1 : 0, subscriber_, CUPTI_CB_DOMAIN_NVTX));
}

void OwnClient::enableCallback(CUpti_CallbackDomain domain, CUpti_CallbackId id) const {
  const Scope scope(*this);
  checkCupti(cuptiEnableCallback(1, subscriber_, domain, id));
}

void OwnClient::watchEnd(bool on) const {
  const Scope scope(*this);
  if (tracecupSetEndCallback != nullptr) tracecupSetEndCallback(on ? onEnd_ : nullptr);
}

void OwnClient::setOption(TracecupOption option, bool on) const {
  const Scope scope(*this);
  if (tracecupSetOption != nullptr) checkCupti(tracecupSetOption(option, on ? 1 : 0));
}

void OwnClient::flushQuietly() const {
  if (!flushesQuietly()) return flush();
  const Scope scope(*this);
  tracecupFlushQuietly();
}

void OwnClient::flush(uint32_t flags) const {
  const Scope scope(*this);
  cuptiActivityFlushAll(flags);
}

}  // namespace tracecup::recorder
