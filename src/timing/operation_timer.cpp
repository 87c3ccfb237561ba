#include "timing/operation_timer.h"

#include <utility>

#include "base/diagnostics.h"
#include "base/text/format.h"
#include "driver/error.h"
#include "driver/scopes.h"
#include "timing/polling/laziness.h"
#include "timing/polling/poll.h"

namespace tracecup::timing {
namespace {

// The other thread may be inside a blocking call that ends only once this thread goes on.
constexpr Nanoseconds kLongestWaitForStream = kMillisecond;

constexpr int kFirstCapabilityWithDependents = 90;
// Only on this one was a dependent measured to still wait for its kernel with a stamp between them.
constexpr int kCapabilityThatKeepsDependencies = 90;
// A stamp delays a dependent by half a microsecond, which is too much after a shorter kernel.
constexpr Nanoseconds kShortestOverlapped = 6 * kMicrosecond;

// The poller usually wakes within 30 us, and nearly always within this.
constexpr Nanoseconds kLongestWatch = 120 * kMicrosecond;

// In a burst of launches, to watch the one that wakes the poller would hold up the next.
constexpr Nanoseconds kBurstGap = 3 * kMicrosecond;
constinit thread_local Nanoseconds wakingCallEnd = 0;
constinit thread_local bool launchesInBursts = false;

// A blocking copy that is this small has spent all but this long on the work before it.
constexpr uint64_t kLargestBriefCopy = 64 << 10;
constexpr Nanoseconds kBriefCopy = 10 * kMicrosecond;

bool isMostlyAWait(const Work& work) {
  return work.progress == Progress::kFinished && work.busBytes != 0 &&
         work.busBytes <= kLargestBriefCopy;
}

}  // namespace

OperationTimer::OperationTimer(CUstream stream)
    : handle_(stream), streamTimer_(StreamTimer::of(stream).get()) {
  if (streamTimer_ == nullptr) return;
  pass_ = contextTimer().gate().tryEnter();
  isAlone_ = pass_ && streamTimer_->lock.tryLock();
  if (!isAlone_) {
    const Nanoseconds began = hostNow();
    if (!pass_) pass_ = contextTimer().gate().enter();
    isAlone_ = streamTimer_->lock.tryLockFor(kLongestWaitForStream);
    if (!isAlone_) streamTimer_->disturb();
    timeWaited_ = hostNow() - began;
  }
  position_ = streamTimer_->position();
  isChained_ = isAlone_ && streamTimer_->tail.position == position_;
  // If nothing has touched the stream since our last operation, it cannot have begun to capture.
  if (!isChained_ && !model::executesWork(handle_)) {
    releaseStream();
    streamTimer_ = nullptr;
    return;
  }
  // Early, so that it wakes during the call.
  Poller& poller = contextTimer().device().poller;
  wokePoller_ = poller.isAsleep();
  if (wakingCallEnd != 0)
    launchesInBursts = hostNow() - std::exchange(wakingCallEnd, 0) < kBurstGap;
  if (wokePoller_) poller.wake();
}

OperationTimer::~OperationTimer() {
  if (streamTimer_ == nullptr) return;
  if (!isClosed_) streamTimer_->disturb();
  if (operation_ != nullptr) {
    // The call failed. A stamp may yet write its word, which cannot be reused until then.
    operation_->submitted.work = {};
    if (isClosed_ || (isStamp(operation_->submitted.signal) && recordEnd(*operation_))) {
      handToPoller(*operation_, 1);
    } else {
      contextTimer().operations().giveBack(operation_);
    }
  }
  releaseStream();
}

void OperationTimer::releaseStream() {
  if (std::exchange(isAlone_, false)) streamTimer_->lock.unlock();
}

Operation* OperationTimer::takeOperation() {
  Operation* operation = streamTimer_->takeOperation(isAlone_);
  if (operation == nullptr) return nullptr;
  const Nanoseconds now = hostNow();
  operation->stream = streamTimer_;
  operation->submitted = {.streamId = stream().id, .callStart = now, .callReturn = now};
  operation->seen = {.start = {now}, .end = {now}};
  operation->runningSince.store(0, std::memory_order_relaxed);  // Published by submit().
  operation->isSettled = false;
  return operation;
}

Situation OperationTimer::situationOf(const Submitted& submitted, const Launch& launch) const {
  const DeviceTimer& device = contextTimer().device();
  const Nanoseconds now = submitted.callStart;
  Situation situation{
      .isChained = isChained_,
      .isCrowded = submitted.isCrowded || streamTimer_->expectsCrowd(now),
      .gpuClockIsDue = device.isStampDue(now),
      .hasRaisedPriority = launch.priority < 0,
      // Another tracer would report the launch as the program's call.
      .takesAttributes = launch.takesAttributes && !anotherTracerIsActive() && !isLazyAt(now),
      .hasHandoverEvents = device.hasHandoverEvents,
      .hasDependentLaunches = device.capability >= kFirstCapabilityWithDependents,
      .stampsKeepDependencies = device.capability == kCapabilityThatKeepsDependencies};
  if (submitted.work.overlaps && isAlone_ && streamTimer_->tail.kind == WorkKind::kKernel &&
      streamTimer_->unfinished() != 0) {
    const Usual previous = device.history.find(streamTimer_->tail.key);
    situation.followsRunningKernel = !previous || previous.mean >= kShortestOverlapped;
  }
  // One block's room says nothing of a cooperative launch, which needs room for all.
  situation.mayStamp =
      (situation.isCrowded || situation.gpuClockIsDue || situation.followsRunningKernel) &&
      isAlone_ && !launch.isCooperative && !pollsLazily() && contextTimer().kernels() != nullptr &&
      streamTimer_->mayStamp(now);
  return situation;
}

std::optional<CUlaunchAttribute> OperationTimer::begin(const Work& work, const Launch& launch) {
  operation_ = takeOperation();
  if (operation_ == nullptr) return std::nullopt;
  Submitted& submitted = operation_->submitted;
  const Occupancy& occupancy = contextTimer().occupancy();
  const Load others = streamTimer_->loadOfOtherStreams();
  submitted.work = work;
  submitted.load = occupancy.loadOf(work.footprint);
  submitted.hasCompany = others != Load{};
  submitted.isCrowded = occupancy.roomBeside(others, work.footprint) != Room::kCertain;
  streamTimer_->announceWork(submitted.callStart);
  contextTimer().device().poller.prepareForSubmission();

  if (wokePoller_ && !launchesInBursts && work.progress == Progress::kQueued && !pollsLazily())
    warmUp();
  Situation situation = situationOf(submitted, launch);
  submitted.signal = chooseStartSignal(work, situation);
  if (isStamp(submitted.signal) && !launchStamp(launch)) {
    situation.mayStamp = false;
    submitted.signal = chooseStartSignal(work, situation);
  }
  if (submitted.signal == StartSignal::kMarker) addMarker();
  submitted.mayWait = !isChained_ || submitted.hasCompany || isStamp(submitted.signal) ||
                      (!wasIdle_ && usesCopyEngine(streamTimer_->tail.kind));
  if (submitted.signal != StartSignal::kHandover || wokePoller_) submitted.callStart = hostNow();
  // The call itself shows when blocking work ends, and nobody should wait for it here.
  if (work.progress == Progress::kFinished) releaseStream();
  if (isMostlyAWait(work)) wait_ = contextTimer().device().poller.beginWait(submitted.callStart);

  CUlaunchAttribute attribute{};
  if (submitted.signal == StartSignal::kHandover) {
    attribute.id = CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT;
    // Laid out as `launchCompletionEvent` is, which older toolkits lack.
    attribute.value.programmaticEvent.event = operation_->startEvent;
  } else if (submitted.signal == StartSignal::kCloseStamp && !work.overlaps) {
    attribute.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    attribute.value.programmaticStreamSerializationAllowed = 1;
  } else {
    return std::nullopt;
  }
  return attribute;
}

void OperationTimer::withdrawAttribute() {
  StartSignal& signal = operation_->submitted.signal;
  handoverWasRefused_ = signal == StartSignal::kHandover;
  signal = handoverWasRefused_ ? StartSignal::kNone : StartSignal::kStamp;
  if (handoverWasRefused_ && !isChained_) addMarker();
}

bool OperationTimer::launchStamp(const Launch& launch) try {
  OwnKernels* kernels = contextTimer().kernels();
  if (kernels == nullptr) return false;
  if (!operation_->stampWord) {
    const driver::InContext inContext(contextTimer().context().handle);
    operation_->stampWord = std::make_unique<Arena::Block>(kernels->pinnedMemory, 1);
  }
  uint64_t* word = operation_->stampWord->words();
  std::atomic_ref(*word).store(0, std::memory_order_relaxed);  // The launch orders it.
  const Submitted& submitted = operation_->submitted;
  FootprintStamp stamp{{1, 1}, launch.attributes};
  if (submitted.work.kind == WorkKind::kKernel) stamp.footprint = submitted.work.footprint;
  if (submitted.signal == StartSignal::kCloseStamp && launch.priority < 0)
    stamp.blocksToHold = submitted.load.blocks;
  driver::check(kernels->launchStamp(stamp, word, handle_));
  streamTimer_->noteStamp();
  if (gpuClockIsWanted()) contextTimer().device().lastStamp = operation_->submitted.callStart;
  return true;
} catch (const driver::Error&) {
  return false;  // The record will say if its start is in doubt.
}

// After a pause the event calls are slow, and would miss a short kernel's end. So they are made
// once first.
void OperationTimer::warmUp() {
  const driver::RelaxedCapture relaxed;
  wasIdle_ = driver::cuEventRecord(operation_->endEvent, handle_) == CUDA_SUCCESS &&
             driver::cuEventQuery(operation_->endEvent) == CUDA_SUCCESS;
  isChained_ |= wasIdle_ && isAlone_;
}

void OperationTimer::addMarker() {
  Operation* marker = takeOperation();
  if (marker == nullptr || !recordEnd(*marker)) {
    operation_->submitted.isShared = true;
  } else if (const driver::RelaxedCapture relaxed; !pollEnd(*marker)) {
    return handToPoller(*marker, 1);
  }
  if (marker != nullptr) contextTimer().operations().giveBack(marker);
}

bool OperationTimer::recordEnd(Operation& operation) {
  // This needs no relaxed capture mode: it is as safe as the call beside it.
  operation.seen.status = driver::cuEventRecord(operation.endEvent, handle_);
  if (operation.seen.status != CUDA_SUCCESS) operation.seen.end.latest = hostNow();
  return operation.seen.status == CUDA_SUCCESS;
}

void OperationTimer::noteWait() {
  const Submitted& submitted = operation_->submitted;
  const Window call{submitted.callStart, submitted.callReturn};
  if (const Nanoseconds likelyEnd = wait_.likelyEnd(call, kBriefCopy); likelyEnd != 0)
    contextTimer().device().resolver.noteDrain(
        {&contextTimer(), submitted.streamId, call, likelyEnd});
}

void OperationTimer::close() {
  isClosed_ = true;
  if (operation_ == nullptr) return streamTimer_->disturb();
  Submitted& submitted = operation_->submitted;
  Work& work = submitted.work;
  submitted.callReturn = hostNow();
  // The program's own call has worked where ours did not.
  if (handoverWasRefused_) contextTimer().device().hasHandoverEvents = false;

  const bool wasDisturbed = streamTimer_->position() != position_;
  // During a long call other threads may have queued work, or begun a capture, that an event on
  // this stream would now wait for or break.
  if (work.progress == Progress::kStarted && (wasDisturbed || !model::executesWork(handle_))) {
    work.progress = Progress::kFinished;
    submitted.isShared = true;
  }
  if (work.progress == Progress::kFinished) {
    isAlone_ = isAlone_ || streamTimer_->lock.tryLock();
    submitted.isShared |= !isAlone_ || streamTimer_->tail.submitted > submitted.callStart;
    operation_->seen.end = {submitted.callReturn - kMicrosecond, submitted.callReturn};
    if (!submitted.isShared) noteWait();
  } else {
    recordEnd(*operation_);
    submitted.isShared |= !isAlone_ || wasDisturbed;
  }
  streamTimer_->announceWork(submitted.callReturn);
  if (submitted.isShared || operation_->seen.status != CUDA_SUCCESS) {
    streamTimer_->disturb();
  } else {
    streamTimer_->tail = {position_, work.kind, work.key, submitted.callReturn};
  }
}

bool OperationTimer::shouldWatch() {
  if (operation_ == nullptr || operation_->seen.hasEnded() || pollsLazily()) return false;
  DeviceTimer& device = contextTimer().device();
  const Nanoseconds now = operation_->submitted.callReturn;
  if (device.poller.isWatching(now)) return false;
  if (wokePoller_ || device.poller.isWaking(now)) return !launchesInBursts;
  // A starved poller's estimates need a few measurements of each kernel.
  return device.history.takeChanceToMeasure(operation_->submitted.work.key);
}

void OperationTimer::watch() {
  const DeviceTimer& device = contextTimer().device();
  Operation& operation = *operation_;
  const Usual usual = device.history.find(operation.submitted.work.key);
  const driver::RelaxedCapture relaxed;
  bool awaitsStart = operation.submitted.signal >= StartSignal::kHandover && !pollStart(operation);
  const bool isStartPredictable = !operation.submitted.mayWait;
  const Nanoseconds pollStartFrom =
      operation.submitted.callReturn +
      (usual.mean < 2 * kShortestWithSeenStart && isStartPredictable ? kConfirmStartAfter : 0);
  for (Nanoseconds now = hostNow(), deadline = now + kLongestWatch;
       now < deadline && !device.poller.isWatching(now); now = hostNow()) {
    if (awaitsStart && now >= pollStartFrom) {
      awaitsStart = !pollStart(operation);
    } else if (usual.shortest > kLongestWatch || pollEnd(operation)) {
      return;
    }
  }
}

void OperationTimer::handToPoller(Operation& operation, uint32_t holders) {
  operation.holders.store(holders, std::memory_order_relaxed);  // Published by submit().
  streamTimer_->noteSubmission();
  streamTimer_->raiseLoad(operation.submitted);
  contextTimer().device().poller.submit(operation);
}

Operation* OperationTimer::submit() {
  if (operation_ != nullptr) handToPoller(*operation_, 2);
  releaseStream();
  if (wokePoller_) wakingCallEnd = hostNow();
  return std::exchange(operation_, nullptr);
}

}  // namespace tracecup::timing
