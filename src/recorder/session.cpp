#include "recorder/session.h"

#include <stdexcept>
#include <system_error>

#include "recorder/own_client.h"
#include "trace/diagnostics.h"

namespace tracecup::recorder {
namespace {

// Bounds what a process loses if it is killed, or ends without running its exit handlers.
constexpr Ticker::Pause kFlushInterval = std::chrono::milliseconds(250);

// Calls are enabled first and disabled last, so that all GPU work has the call that submitted it.
constexpr std::array kCudaKinds{CUPTI_ACTIVITY_KIND_RUNTIME,           CUPTI_ACTIVITY_KIND_DRIVER,
                                CUPTI_ACTIVITY_KIND_SYNCHRONIZATION,   CUPTI_ACTIVITY_KIND_OVERHEAD,
                                CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                                CUPTI_ACTIVITY_KIND_MEMCPY2,           CUPTI_ACTIVITY_KIND_MEMSET};
constexpr std::array kNvtxKinds{CUPTI_ACTIVITY_KIND_MARKER_DATA, CUPTI_ACTIVITY_KIND_MARKER};
// These stay enabled between captures, because they describe what a later capture refers to.
constexpr std::array kConstantKinds{CUPTI_ACTIVITY_KIND_DEVICE, CUPTI_ACTIVITY_KIND_CONTEXT,
                                    CUPTI_ACTIVITY_KIND_NAME};

template <size_t Size>
void setKinds(const std::array<CUpti_ActivityKind, Size>& kinds, bool on) {
  const AsOwnClient client;
  for (size_t index = 0; index < Size; ++index) {
    checkCupti(on ? cuptiActivityEnable(kinds[index])
                  : cuptiActivityDisable(kinds[Size - 1 - index]));
  }
}

}  // namespace

void checkCupti(CUptiResult result) {
  if (result == CUPTI_SUCCESS) return;
  const char* name = "an unknown error";
  cuptiGetResultString(result, &name);
  throw std::runtime_error(std::string("the program runs untraced: CUPTI answered ") + name);
}

void Session::enable() {
  if (run_.trigger == trace::Trigger::kNone && mayCapture()) setCapturing(true);
  setKinds(kConstantKinds, true);
}

ProcessTrace& Session::processTrace() {
  std::call_once(opened_, [&] { processTrace_ = std::make_unique<ProcessTrace>(run_); });
  return *processTrace_;
}

void Session::wake() {
  if (isAwake_ || isAwake_.exchange(true)) return;
  ProcessTrace& opened = processTrace();
  if (isCapturing_ && (run_.from != 0 || run_.until != UINT64_MAX))
    opened.beginCapture(std::nullopt);
  try {
    ticker_.start(followClock(), [this] {
      Ticker::Pause pause = kFlushInterval;
      reportingErrors([&] {
        const AsOwnClient client;
        cuptiActivityFlushAll(0);
        processTrace().catchUp();
        pause = followClock();
      });
      return pause;
    });
  } catch (const std::system_error&) {
    opened.addDiagnostic(trace::DiagnosticLevel::kWarning, trace::diagnostic_id::kNoFlushThread,
                         "no thread could be started, so records are written late, and "
                         "--delay and --duration have no effect");
  }
}

// Begins or ends the capture as --delay and --duration say. Returns the time to the next flush, or
// to the next such change if that comes first.
Ticker::Pause Session::followClock() {
  const uint64_t now = trace::now();
  if (now >= run_.until) {
    stop(false);
    return kFlushInterval;
  }
  if (run_.trigger == trace::Trigger::kNone && now >= run_.from) beginCapture();
  const uint64_t change = now < run_.from ? run_.from : run_.until;
  return Ticker::Pause(std::min<uint64_t>(change - now, kFlushInterval.count()));
}

bool Session::mayCapture() const {
  const uint64_t now = trace::now();
  return now >= run_.from && now < run_.until && captures_ < std::max<uint64_t>(run_.ranges, 1);
}

void Session::setCapturing(bool on) {
  isCapturing_ = on;
  captures_ += on ? 1 : 0;
  if (run_.tracesCuda) setKinds(kCudaKinds, on);
  if (run_.tracesNvtx) setKinds(kNvtxKinds, on);
}

bool Session::beginCapture(std::optional<Range> trigger) {
  const std::lock_guard lock(captureMutex_);
  if (isCapturing_ || !mayCapture()) return false;
  processTrace().beginCapture(run_.tracesNvtx ? std::move(trigger) : std::nullopt);
  setCapturing(true);
  return true;
}

void Session::endCapture(bool byTrigger) {
  if (run_.ranges != 0) stop(byTrigger);
}

void Session::stop(bool byTrigger) {
  const std::lock_guard lock(captureMutex_);
  if (!isCapturing_) return;
  setCapturing(false);
  // Flush first, so that ranges which have ended are not marked as unfinished.
  const AsOwnClient client;
  cuptiActivityFlushAll(0);
  processTrace().endCapture(byTrigger, !mayCapture());
}

void Session::end() {
  ticker_.stop();
  const AsOwnClient client;
  cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  // A diagnostic may be all there is to say why nothing was recorded.
  TracecupDiagnostic first{};
  if (isAwake_ ||
      (tracecupGetDiagnostic != nullptr && tracecupGetDiagnostic(0, &first) == CUPTI_SUCCESS)) {
    processTrace().end();
  }
}

}  // namespace tracecup::recorder
