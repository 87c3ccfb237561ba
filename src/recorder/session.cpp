#include "recorder/session.h"

#include <unistd.h>

#include <stdexcept>
#include <system_error>

#include "recorder/events/library.h"
#include "trace/diagnostics.h"
#include "trace/output/status_file.h"

namespace tracecup::recorder {
namespace {

using std::chrono::milliseconds;

// Bounds what a process loses to SIGKILL.
constexpr Ticker::Pause kFlushInterval = milliseconds(3);
// While nothing happens, and always on NVIDIA's library, where a flush slows the next launch.
constexpr Ticker::Pause kIdleInterval = milliseconds(250);
// How long the keeper's commands may wait.
constexpr Ticker::Pause kCommandInterval = milliseconds(25);

}  // namespace

Session::Session(const trace::RunSettings& run, const OwnClient& client)
    : run_(run),
      client_(client),
      ticker_(OwnClient::flushesQuietly() ? kFlushInterval : kIdleInterval) {
  if (!run.keeper.empty()) watched_.emplace(run, client);
}

Session::Session(const trace::RunSettings& run, const OwnClient& client, Session& parent)
    : Session(run, client) {
  captures_ = parent.captures_;
  isCapturing_ = parent.isCapturing_.load();
  if (parent.file_) parent.file_->closeSpare();
  if (watched_) watched_->inheritFrom(*parent.watched_);
}

void Session::enable() {
  if (watched_) return watched_->enable();
  client_.watchNvtx(true);
  if (run_.trigger == trace::Trigger::kNone && mayCapture()) setCapturing(true);
  client_.describeResources();
  // Wakes the session at cuInit, so that if the delay is over, the first context is captured too,
  // and so are the blocking calls that follow.
  if (run_.from != 0 || run_.osCallThreshold != 0)
    client_.enableCallback(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CU_INIT_FINISHED);
  if (run_.trigger != trace::Trigger::kProfilerApi) return;
  client_.enableCallback(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuProfilerStart);
  client_.enableCallback(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuProfilerStop);
  client_.enableCallback(CUPTI_CB_DOMAIN_RUNTIME_API,
                         CUPTI_RUNTIME_TRACE_CBID_cudaProfilerStart_v4000);
  client_.enableCallback(CUPTI_CB_DOMAIN_RUNTIME_API,
                         CUPTI_RUNTIME_TRACE_CBID_cudaProfilerStop_v4000);
}

ProcessTrace& Session::processTrace() {
  std::call_once(opened_, [&] {
    Destination& destination =
        watched_ ? static_cast<Destination&>(watched_->link()) : file_.emplace(run_);
    processTrace_ = std::make_unique<ProcessTrace>(run_, destination, client_.pythonProblem());
  });
  return *processTrace_;
}

void Session::wake() {
  if (isAwake_ || isAwake_.exchange(true)) return;
  ProcessTrace& opened = processTrace();
  if (isCapturing_ && (run_.from != 0 || run_.until != UINT64_MAX))
    opened.beginCapture(std::nullopt);
  if (watched_) watched_->join(opened);
  client_.watchEnd(true);
  try {
    ticker_.start(std::min(followClock(), kFlushInterval), [this] {
      Ticker::Pause pause = kIdleInterval;
      reportingErrors([&] { pause = tick(); });
      return pause;
    });
  } catch (const std::system_error&) {
    opened.addDiagnostic(trace::DiagnosticLevel::kWarning, trace::diagnostic_id::kNoFlushThread,
                         "no thread could be started, so records are written late, and "
                         "--delay and --duration have no effect");
  }
  if (isCapturing_) timeOsCalls(true);
}

Ticker::Pause Session::tick() {
  const OwnClient::Scope scope(client_);
  // Asked before the flush, which then brings the last of that work.
  uint64_t ended = captureEnded_;
  const bool isWorkDone = ended != 0 && !Progress::hasWorkFrom(ended);
  client_.flushQuietly();
  bool isBusy = processTrace().catchUp(followsGpu());
  if (isWorkDone && !isBusy) {
    const std::lock_guard lock(captureMutex_);
    if (captureEnded_.compare_exchange_strong(ended, 0) && !isCapturing_ && !mayCapture()) {
      processTrace().completeCapture();
      trace::StatusFile(run_.statusFile)
          .append(trace::StatusFile::Entry::kCapturesComplete, std::to_string(getpid()));
    }
  }
  if (watched_) isBusy |= watched_->serve(processTrace());
  if (const std::unique_lock lock(captureMutex_, std::try_to_lock); lock) followCapture();
  const Ticker::Pause idle = watched_ ? kCommandInterval : followClock();
  return isBusy && OwnClient::flushesQuietly() ? std::min(idle, kFlushInterval) : idle;
}

// Begins or ends the capture as --delay and --duration say. Returns the time to the next flush, or
// to the next such change if that comes first.
Ticker::Pause Session::followClock() {
  if (watched_) return kIdleInterval;
  const uint64_t now = trace::now();
  if (now >= run_.until) {
    stop(false);
    return kIdleInterval;
  }
  if (run_.trigger == trace::Trigger::kNone && now >= run_.from) beginCapture();
  const uint64_t change = now < run_.from ? run_.from : run_.until;
  return Ticker::Pause(std::min<uint64_t>(change - now, kIdleInterval.count()));
}

bool Session::mayCapture() const {
  const uint64_t now = trace::now();
  return now >= run_.from && now < run_.until && captures_ < std::max<uint64_t>(run_.ranges, 1);
}

void Session::setCapturing(bool on) {
  isCapturing_ = on;
  captures_ += on ? 1 : 0;
  if (on) client_.setDetails(true);
  client_.setCapturing(on);
  if (!on) client_.setDetails(false);
  if (isAwake_) followCapture();
}

void Session::timeOsCalls(bool on) const {
  // A recording from code has none, and leaves another's alone.
  if (run_.osCallThreshold != 0 && tracecupSetOsThreshold != nullptr)
    tracecupSetOsThreshold(on ? run_.osCallThreshold : 0);
}

// Switches what only a process that has woken can have. Hold captureMutex_.
void Session::followCapture() {
  const bool isOn = watched_ ? watched_->isCapturing() : isCapturing_.load();
  timeOsCalls(isOn);
  const bool wantsReadings = isOn && run_.tracesCuda && processTrace().hasSeenContext();
  if (std::exchange(takesReadings_, wantsReadings) != wantsReadings)
    client_.setReadings(wantsReadings);
}

bool Session::beginCapture(std::optional<Range> trigger) {
  const std::lock_guard lock(captureMutex_);
  if (isCapturing_ || !mayCapture()) return false;
  processTrace().beginCapture(run_.tracesNvtx ? std::move(trigger) : std::nullopt);
  if (captures_ == 0)
    trace::StatusFile(run_.statusFile)
        .append(trace::StatusFile::Entry::kCaptureBegan, std::to_string(getpid()));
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
  const OwnClient::Scope scope(client_);
  client_.flush();
  captureEnded_ = processTrace().endCapture(byTrigger);
  flushSoon();
}

void Session::awaitWork() const {
  const uint64_t began = trace::now();
  while (Progress::hasWorkFrom(began) && trace::now() - began < watch::kLongestWaitForWork)
    std::this_thread::sleep_for(milliseconds(1));
}

void Session::end(trace::Ending ending) {
  // What follows is not the program's. The ticker may turn it on again until it has stopped.
  timeOsCalls(false);
  ticker_.stop();
  timeOsCalls(false);
  const OwnClient::Scope scope(client_);
  client_.flushQuietly();
  if (isAwake_ && followsGpu()) processTrace().reportProgress(true);
  client_.flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  // A diagnostic may be all there is to say why nothing was recorded.
  TracecupDiagnostic first{};
  if (isAwake_ ||
      (tracecupGetDiagnostic != nullptr && tracecupGetDiagnostic(0, &first) == CUPTI_SUCCESS)) {
    processTrace().end(ending);
  }
  client_.watchEnd(false);
}

void Session::endSuddenly(trace::Ending ending, int signal) {
  client_.flushQuietly();
  if (followsGpu()) processTrace().reportProgress(true);
  processTrace().end(ending, signal);
}

}  // namespace tracecup::recorder
