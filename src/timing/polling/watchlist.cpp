#include "timing/polling/watchlist.h"

#include <algorithm>
#include <utility>

#include "timing/polling/poll.h"

namespace tracecup::timing {
namespace {

// Some starts are polled all the same, to learn how long a launch takes to reach the GPU.
constexpr uint64_t kLatencySamplePeriod = 32;
constexpr Nanoseconds kLongestPredictableCall = 10 * kMicrosecond;
constexpr Nanoseconds kLongestLatency = 5 * kMicrosecond;

// A stream's load counts for this long after its last end, so that a loop need not announce it
// anew.
constexpr Nanoseconds kLoadLifetime = 20 * kMicrosecond;
constexpr size_t kMostIdleStreams = 256;
constexpr int kEndsBeforeSkipping = 4;

// A yes holds a lock in the driver, for longer the more hardware queues there are. Beyond this it
// would halve the rate of launches.
constexpr Nanoseconds kSlowYes = 2800;
constexpr Nanoseconds kLongestGapInBurst = 4 * kMicrosecond;
constexpr Nanoseconds kLongestGivingWay = 100 * kMicrosecond;

constexpr uint32_t kSamplesBeforeSleep = 8;
// Work that has always been long may be short this time, so it is still polled this often.
constexpr Nanoseconds kLongestTrustingSleep = 100 * kMicrosecond;
constexpr Nanoseconds kWakeMargin = 150 * kMicrosecond;
// Other work may be slept through by this share of its time so far.
constexpr Nanoseconds kOnePartIn = 2000;
constexpr Nanoseconds kLongestSleep = kMillisecond;

bool showsStart(const Operation& operation) {
  return operation.submitted.signal >= StartSignal::kHandover;
}

Operation* firstAwaitedStamp(Operation* operation) {
  while (operation != nullptr &&
         (!isStamp(operation->submitted.signal) || operation->seen.hasStarted()))
    operation = operation->next;
  return operation;
}

}  // namespace

void Watchlist::add(Operation& operation) {
  Stream& stream = streams_[operation.stream];
  if (!stream.shared) {
    stream.contention =
        &contentions_.try_emplace(operation.context, operation.context->occupancy()).first->second;
    stream.shared = operation.stream->shared_from_this();
  }
  if (!std::exchange(stream.isActive, true)) active_.push_back(&stream);
  // The load may have been withdrawn since the launching thread looked.
  stream.shared->raiseLoad(operation.submitted);
  operation.next = nullptr;
  const Submitted& submitted = operation.submitted;
  if (submitted.callStart - latestReturn_ < kLongestGapInBurst)
    nextCallExpectedBy_ = submitted.callReturn + 3 * kLongestGapInBurst;
  latestReturn_ = submitted.callReturn;
  // What other threads submitted during its call must not hold it up.
  if (operation.submitted.isShared && operation.seen.hasEnded()) {
    stream.shared->noteEnd(0);
    return finished_.push(operation);
  }
  ++count_;
  (stream.oldest != nullptr ? stream.newest->next : stream.oldest) = &operation;
  stream.newest = &operation;
  if (stream.nextStamped == nullptr) stream.nextStamped = firstAwaitedStamp(&operation);
}

bool Watchlist::shouldGiveWay(Nanoseconds now) const {
  return now < nextCallExpectedBy_ && now - lastPoll_ < kLongestGivingWay &&
         usualTimeOfYes() > kSlowYes;
}

void Watchlist::poll() {
  for (Stream* stream : active_) poll(*stream);
  const Nanoseconds now = lastPoll_ = hostNow();
  std::erase_if(active_, [&](Stream* stream) {
    if (stream->oldest != nullptr || now - stream->previousEnd.latest < kLoadLifetime) return false;
    stream->shared->withdrawLoad();
    stream->isActive = false;
    return true;
  });
  if (streams_.size() > 2 * active_.size() + kMostIdleStreams)
    std::erase_if(streams_, [](const auto& entry) { return !entry.second.isActive; });
}

void Watchlist::forgetStreams() {
  for (Stream* stream : active_) stream->shared->withdrawLoad();
  active_.clear();
  streams_.clear();
  contentions_.clear();
}

void Watchlist::poll(Stream& stream) {
  for (int stride = -kEndsBeforeSkipping; stream.oldest != nullptr;) {
    Operation& operation = *stream.oldest;
    const ContextState::Phase phase = operation.context->phase();
    if (phase == ContextState::Phase::kSuspended) return;
    if (phase == ContextState::Phase::kClosed) {
      stream.nextStamped = nullptr;
      if (!operation.seen.hasEnded()) operation.seen.status = CUDA_ERROR_CONTEXT_IS_DESTROYED;
    } else {
      if (!operation.seen.hasEnded() && ++stride > 0)
        stride = skipAhead(operation, stride) ? 2 * stride : stride / 4;
      if (!hasEnded(stream, operation)) return;
    }
    finish(stream, operation);
  }
}

// A yes takes longer than a small kernel does, so a poller that is behind would never catch up by
// asking about each.
bool Watchlist::skipAhead(Operation& oldest, size_t count) {
  Operation* ahead = &oldest;
  for (; count > 0 && ahead->next != nullptr && !ahead->next->seen.hasEnded(); --count)
    ahead = ahead->next;
  if (ahead == &oldest || !pollEnd(*ahead) || ahead->seen.status != CUDA_SUCCESS) return false;
  for (Operation* each = &oldest; each != ahead; each = each->next)
    each->seen.end.latest = ahead->seen.end.latest;
  return true;
}

bool Watchlist::hasEnded(Stream& stream, Operation& operation) {
  while (stream.nextStamped != nullptr && pollStart(*stream.nextStamped))
    stream.nextStamped = firstAwaitedStamp(stream.nextStamped);
  Seen& seen = operation.seen;
  if (seen.hasEnded()) return true;
  const bool isNew = stream.head.since == 0;
  if (isNew) {
    if (pollEnd(operation)) return true;
    beginToWatch(stream, operation);
  }
  const bool awaitsHandover = operation.submitted.signal == StartSignal::kHandover &&
                              !seen.hasStarted() && seen.end.earliest >= stream.head.pollStartFrom;
  if (awaitsHandover && !pollStart(operation)) return false;
  if (!stream.head.isHandedOver && seen.hasStarted()) noteHandover(stream, operation);
  return (!isNew || awaitsHandover) && pollEnd(operation);
}

void Watchlist::beginToWatch(Stream& stream, Operation& operation) {
  const Submitted& submitted = operation.submitted;
  const Usual usual = history_.find(submitted.work.key);
  stream.head = {.since = std::max(submitted.callReturn, stream.previousEnd.latest),
                 .shortest = usual.samples >= kSamplesBeforeSleep ? usual.shortest : 0};
  if (showsStart(operation)) {
    const bool isBacklogged = submitted.callReturn + kLongestLatency < stream.previousEnd.earliest;
    const uint64_t samplePeriod =
        kernelCount_ < 2 * kLatencySamplePeriod ? 4 : kLatencySamplePeriod;
    const bool isWorthSeeing = usual.mean >= kShortestWithSeenStart ||
                               ++kernelCount_ % samplePeriod == 0 ||
                               submitted.callReturn - submitted.callStart > kLongestPredictableCall;
    if (isStamp(submitted.signal) && !operation.seen.hasStarted())
      stream.contention->noteStamp(operation, handoverOf(stream, operation));
    if (submitted.mayWait || (isWorthSeeing && !isBacklogged)) return;
    stream.head.pollStartFrom = stream.head.since + kConfirmStartAfter;
  }
  noteHandover(stream, operation);
}

Window Watchlist::handoverOf(const Stream& stream, const Operation& operation) {
  const Seen& seen = operation.seen;
  const Nanoseconds called = operation.submitted.callReturn;
  const Nanoseconds earliest = std::max({called, stream.previousEnd.earliest, seen.start.earliest});
  const Nanoseconds latest = seen.hasStarted() ? seen.start.latest : stream.head.since;
  return {earliest, std::max({latest, earliest, called + kLongestLatency})};
}

void Watchlist::noteHandover(Stream& stream, Operation& operation) {
  const Window when = handoverOf(stream, operation);
  stream.head.isHandedOver = true;
  stream.head.since = std::max(stream.head.since, operation.seen.start.earliest);
  // Relaxed: it stands alone, and a reader may as well have come a moment sooner.
  if (operation.seen.status == CUDA_SUCCESS)
    operation.runningSince.store(stream.head.since, std::memory_order_relaxed);
  if (stream.contention->noteHandover(operation, when)) stream.shared->noteCrowd(when.latest);
}

void Watchlist::finish(Stream& stream, Operation& operation) {
  Seen& seen = operation.seen;
  if (stream.nextStamped == &operation) {
    pollStart(operation);
    stream.nextStamped = firstAwaitedStamp(operation.next);
  }
  // It had not ended while its predecessor had not.
  if (!operation.submitted.work.overlaps)
    seen.end.earliest = std::max(seen.end.earliest, stream.previousEnd.earliest);
  seen.end.latest = std::max(seen.end.latest, seen.end.earliest);
  seen.wasWaitingAtFailure = std::exchange(stream.hasFailed, seen.status != CUDA_SUCCESS) ||
                             seen.start.earliest > operation.submitted.callReturn;
  stream.contention->noteEnd(operation);
  stream.previousEnd = seen.end;
  stream.head = {};
  stream.oldest = operation.next;
  stream.shared->noteEnd(stream.oldest != nullptr ? seen.end.latest : 0);
  --count_;
  finished_.push(operation);
}

Nanoseconds Watchlist::quietFor(Nanoseconds now) const {
  Nanoseconds quiet = kLongestSleep;
  for (const Stream* stream : active_) {
    if (stream->oldest == nullptr) continue;
    const Head& head = stream->head;
    const Nanoseconds running = now - std::max(head.since, stream->oldest->submitted.callReturn);
    const bool mayBeOverlapped =
        stream->nextStamped != nullptr && stream->nextStamped == stream->oldest->next;
    const Nanoseconds left = head.isHandedOver && !mayBeOverlapped
                                 ? head.shortest - head.shortest / 16 - kWakeMargin - running
                                 : 0;
    quiet = std::min(quiet, std::max(std::min(left, kLongestTrustingSleep), running / kOnePartIn));
  }
  return quiet;
}

}  // namespace tracecup::timing
