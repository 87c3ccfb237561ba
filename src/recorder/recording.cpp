#include "recorder/recording.h"

#include <array>
#include <cstdlib>

namespace tracecup::recorder {
namespace {

// A buffer goes round every few milliseconds. Kept here, it costs no page faults, and takes no lock
// of malloc's, which a dying thread may hold.
constinit std::array<std::atomic<uint8_t*>, 4> spareBuffers{};

}  // namespace

Recording::Recording(trace::RunSettings run, const OwnClient::Callbacks& callbacks)
    : run_(std::move(run)), client_(run_, callbacks) {}

uint8_t* Recording::takeBuffer() {
  for (std::atomic<uint8_t*>& spare : spareBuffers) {
    if (uint8_t* buffer = spare.exchange(nullptr)) return buffer;
  }
  return static_cast<uint8_t*>(std::malloc(kBufferSize));
}

void Recording::giveBack(uint8_t* buffer) {
  for (std::atomic<uint8_t*>& spare : spareBuffers) {
    buffer = spare.exchange(buffer);
    if (buffer == nullptr) return;
  }
  std::free(buffer);
}

void Recording::afterForkInChild() {
  nvtxWatch_.mutex().unlock();
  // The parent's is abandoned, since its locks may be held.
  Session& parent = *session_.release();
  session_ = std::make_unique<Session>(run_, client_, parent);
}

void Recording::onRecords() {
  session_->wake();
  session_->flushSoon();
}

void Recording::onCall(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  session_->wake();
  if (domain == CUPTI_CB_DOMAIN_RESOURCE) return;
  if (domain == CUPTI_CB_DOMAIN_NVTX)
    return nvtxWatch_.onCall(*session_, id, *static_cast<const CUpti_NvtxData*>(data));
  // The runtime's function calls the driver's, and only the first of the two has any effect.
  const bool starts = domain == CUPTI_CB_DOMAIN_DRIVER_API
                          ? id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStart
                          : id == CUPTI_RUNTIME_TRACE_CBID_cudaProfilerStart_v4000;
  const CUpti_ApiCallbackSite site = static_cast<const CUpti_CallbackData*>(data)->callbackSite;
  if (starts && site == CUPTI_API_EXIT) session_->beginCapture();
  if (!starts && site == CUPTI_API_ENTER) session_->endCapture();
}

void Recording::onEnd(TracecupEnding how, int signal) {
  using enum trace::Ending;
  const trace::Ending unlessSignal = how == TRACECUP_ENDING_EXEC ? kExec : kImmediateExit;
  session_->endSuddenly(how == TRACECUP_ENDING_SIGNAL ? kSignal : unlessSignal, signal);
}

}  // namespace tracecup::recorder
