#include "recorder/watched.h"

#include <unistd.h>

#include <thread>

namespace tracecup::recorder {
namespace {

// For the poller to wake from its lazy nap.
constexpr std::chrono::milliseconds kTimeToWake(1);

}  // namespace

void Watched::setRecording(bool on) const {
  client_.watchNvtx(on);
  client_.setCapturing(on);
}

void Watched::setExact(bool on) const {
  client_.setDetails(on);
  if (!keepsHistory_) return setRecording(on);
  client_.setOption(TRACECUP_OPTION_LAZY_POLLING, !on);
  client_.setGetters(on);
}

void Watched::enable() const {
  // The process must connect before it can be asked for anything.
  if (!keepsHistory_)
    return client_.enableCallback(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CU_INIT_FINISHED);
  setRecording(true);
  setExact(false);
  client_.describeResources();
}

void Watched::inheritFrom(Watched& parent) {
  parent.link_.closeInChild();
  hasInheritedCapture_ = parent.hasInheritedCapture_ || parent.phase_ != Phase::kWatching;
}

void Watched::join(ProcessTrace& trace) {
  const OwnClient::Scope scope(client_);
  link_.awaitGreeting();
  const std::optional<trace::ProcessStatus> status = trace::statusOf(getpid());
  obey(trace, status ? std::optional(status->started) : std::nullopt);
}

void Watched::obey(ProcessTrace& trace, std::optional<uint64_t> captureTime) {
  if (std::exchange(hasInheritedCapture_, false)) setExact(false);
  for (const char each : link_.exchange()) {
    const auto command = static_cast<watch::Command>(each);
    if (command == watch::Command::kReport) {
      trace.reportProgress(records());
      trace.markAnswer();
    }
    if (command == watch::Command::kBeginCapture) beginCapture(trace, captureTime);
    if (command == watch::Command::kEndCapture) endCapture(trace);
  }
}

bool Watched::serve(ProcessTrace& trace) {
  if (hasQuit_) return false;
  obey(trace, std::nullopt);
  if (link_.isBroken()) {
    endCapture(trace);
    // To write is to connect again.
    trace.reportProgress(records());
  }
  if (link_.isGone()) {
    hasQuit_ = true;
    phase_ = Phase::kWatching;
    client_.setDetails(false);
    setRecording(false);
    return false;
  }
  const bool hasWaitedEnough = trace::now() - captureEnded_ > watch::kLongestWaitForWork;
  if (phase_ == Phase::kAwaitingWork) {
    client_.flushQuietly();
    if (hasWaitedEnough || !Progress::hasWorkFrom(captureEnded_)) completeCapture(trace);
  }
  return phase_ != Phase::kWatching || link_.hasBacklog();
}

void Watched::beginCapture(ProcessTrace& trace, std::optional<uint64_t> time) {
  if (phase_ == Phase::kCapturing) return;
  if (phase_ == Phase::kAwaitingWork) completeCapture(trace);
  if (keepsHistory_) {
    setExact(true);
    std::this_thread::sleep_for(kTimeToWake);
    trace.addMarkApart(trace::Mark::kCaptureBegan, time);
    phase_ = Phase::kCapturing;
    return;
  }
  phase_ = Phase::kCapturing;
  if (!std::exchange(hasDescribedResources_, true)) client_.describeResources();
  setExact(true);
  // Only from here on has every call its work.
  trace.addMarkApart(trace::Mark::kCaptureBegan, time);
}

void Watched::endCapture(ProcessTrace& trace) {
  if (phase_ != Phase::kCapturing) return;
  captureEnded_ = trace.addMarkApart(trace::Mark::kCaptureEnded);
  // For a call that has begun, and is about to submit its work.
  std::this_thread::sleep_for(kTimeToWake);
  phase_ = Phase::kAwaitingWork;
}

void Watched::completeCapture(ProcessTrace& trace) {
  client_.flushQuietly();
  trace.completeCapture();
  phase_ = Phase::kWatching;
  setExact(false);
  if (keepsHistory_) return;
  client_.flushQuietly();
  trace.endCapture(false);
}

}  // namespace tracecup::recorder
