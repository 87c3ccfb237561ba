#include "analysis/steps/walk.h"

#include "base/text/format.h"

namespace tracecup::analysis {
namespace {

// A blocking copy has handed its work over by then, and only waits.
constexpr uint64_t kTimeToSubmit = 20'000;
// A sample is taken at its end, so only a longer one than this says anything of its beginning.
constexpr uint64_t kLongestSample = 10'000'000;

}  // namespace

TextId heaviestOf(const std::map<TextId, uint64_t>& weights, uint64_t least) {
  const auto found =
      std::ranges::max_element(weights, {}, [](const auto& each) { return each.second; });
  return found != weights.end() && found->second >= least ? found->first : 0;
}

std::optional<Problem> Work::problem() const {
  if (span.kind == SpanKind::kCommunication) return Problem::kExposedCommunication;
  if (span.role == Role::kPageableCopy) return Problem::kPageableCopy;
  if (span.role != Role::kAsynchronousCopy) return std::nullopt;
  const bool blocks = launch != nullptr && launch->role == Role::kSynchronousCopy;
  return blocks ? Problem::kSynchronousCopy : Problem::kExposedCopy;
}

std::optional<Problem> Move::problem() const {
  if (call == nullptr) return Problem::kHostWork;
  switch (role) {
    case Role::kLaunch:
    case Role::kAsynchronousCopy:
      return Problem::kLaunches;
    case Role::kWait:
      return Problem::kSynchronisation;
    case Role::kPageableCopy:
      return Problem::kPageableCopy;
    case Role::kSynchronousCopy:
      return Problem::kSynchronousCopy;
    case Role::kSynchronousMemset:
      return Problem::kSynchronousMemset;
    case Role::kAllocation:
    case Role::kRelease:
      return Problem::kAllocation;
    default:
      return std::nullopt;
  }
}

bool Move::blocks() const {
  return isBlockingCopy(role) || role == Role::kWait || role == Role::kRelease ||
         role == Role::kSynchronousMemset;
}

void Walk::run(Observer& observer) {
  observer_ = &observer;
  timelines_.scan(timeline_, [&](const Span& span) {
    if (span.isWork()) return span.device == device_ ? addWork(span) : void();
    if (span.kind == SpanKind::kRange) ranges_.open(span);
    const bool isOfHost = host_.contains(span.lane);
    if (isOfHost && span.kind == SpanKind::kCall) return addCall(span);
    if (isOfHost && span.duration() >= kShortestPause / 2) clues_.push_back(span);
  });
  advanceTo(busyUntil_);
}

TextId Walk::siteOfRanges(TextId function, TextId inner) {
  if (function == 0 || inner == 0) return std::max(function, inner);
  const auto [entry, isNew] = sitesOfRanges_.try_emplace({function, inner});
  Texts& texts = timelines_.texts();
  if (isNew) entry->second = texts.idOf(formatted("{}: {}", texts[function], texts[inner]));
  return entry->second;
}

// Without a site of its own, it has the innermost function, with the outermost operator that this
// has called, or else the innermost range.
Launch Walk::launchOf(const Span& call) {
  Launch launch{.site = call.site};
  TextId function = 0;
  TextId inner = 0;
  bool isInOperator = false;
  ranges_.forEachAround(call, [&](const Span& range) {
    if (range.role == Role::kCollectiveCall) launch.collective = range.value;
    if (call.stack != 0) return;
    launch.ranges = paths_.child(launch.ranges, range.name);
    if (range.role == Role::kFunction) {
      function = range.name;
      inner = 0;
      isInOperator = false;
    } else if (!isInOperator) {
      inner = range.name;
      isInOperator = range.role == Role::kOperator;
    }
  });
  if (launch.site == 0) launch.site = siteOfRanges(function, inner);
  return launch;
}

Role Walk::roleOf(const Span& call, TextId site) const {
  // That of device memory does not wait.
  if (call.role == Role::kSynchronousMemset && call.duration() < kTimeToSubmit)
    return Role::kLaunch;
  // PyTorch makes a copy synchronous by waiting after it.
  if (call.role == Role::kWait && isBlockingCopy(lastMove_.role) && lastMove_.site == site)
    return lastMove_.role;
  if (call.role != Role::kAsynchronousCopy && call.role != Role::kSynchronousCopy) return call.role;
  if (timeline_.largePageableCopies.contains(call.correlation)) return Role::kPageableCopy;
  const bool waits =
      call.role == Role::kAsynchronousCopy && timeline_.copiesOfValues.contains(call.correlation);
  return waits ? Role::kWait : call.role;
}

// After a wait the queue is empty, and that is the wait's doing until the next launch has been
// made.
Part Walk::causeOf(Role role) {
  if (role == Role::kAllocation || role == Role::kRelease) return Part::kAllocation;
  if (role == Role::kWait || role == Role::kSynchronousMemset || isBlockingCopy(role)) {
    isRefilling_ = true;
    return Part::kSynchronisation;
  }
  const bool wasRefilling = std::exchange(isRefilling_, isRefilling_ && role == Role::kNone);
  return wasRefilling ? Part::kSynchronisation : Part::kLaunchBound;
}

void Walk::addPause(const Span& nextCall, TextId site) {
  Move pause{lastMove_.end, lastMove_.end, nextCall.start, nullptr, Role::kNone, site};
  const bool isOnOwnThread = std::ranges::count(clues_, nextCall.lane, &Span::lane) != 0;
  std::array<std::map<TextId, uint64_t>, 3> weights;
  auto& [samples, ranges, osCalls] = weights;
  for (const Span& clue : clues_) {
    const uint64_t from = std::max(clue.start, pause.start);
    const uint64_t until = std::min(clue.end, pause.end);
    if (until <= from || (isOnOwnThread && clue.lane != nextCall.lane)) continue;
    if (clue.kind == SpanKind::kOsCall) osCalls[clue.name] += until - from;
    if (clue.kind == SpanKind::kSample && (clue.end == until || until - from > kLongestSample))
      samples[clue.site] += until - from;
    if (clue.kind == SpanKind::kRange && until - from == clue.duration())
      ranges[clue.name] += until - from;
  }
  const uint64_t half = (pause.end - pause.start) / 2;
  pause.seenAt = heaviestOf(samples, 1);
  if (pause.seenAt == 0) pause.seenAt = heaviestOf(ranges, half);
  pause.blockedIn = heaviestOf(osCalls, half);
  pause.cause = Part::kHost;
  isRefilling_ = false;
  observer_->onMove(lastMove_ = pause);
}

void Walk::addCall(const Span& call) {
  // Such as the driver's call inside the runtime's, or another thread's.
  const bool isHidden = call.end <= lastMove_.end;
  const bool maySubmit = call.role != Role::kNone && call.role != Role::kWait &&
                         call.role != Role::kAllocation && call.role != Role::kRelease;
  if (isHidden && (!maySubmit || launches_.find(call.correlation) != nullptr)) return;
  Launch launch = launchOf(call);
  advanceTo(call.start);
  if (lastMove_.end != 0 && call.start >= lastMove_.end + kShortestPause)
    addPause(call, launch.site);
  std::erase_if(clues_, [&](const Span& each) {
    return each.end <= call.end || each.kind == SpanKind::kRange;
  });

  Move move{.start = lastMove_.end != 0 ? lastMove_.end : call.start,
            .callStart = std::max(call.start, lastMove_.end),
            .end = std::max(call.end, lastMove_.end),
            .call = &call,
            .role = roleOf(call, launch.site),
            .site = launch.site};
  move.cause = causeOf(move.role);
  if (maySubmit) {
    move.launchNumber = launch.number = launches_.count();
    launch.role = move.role;
    launch.submitted = move.blocks() ? std::min(call.end, call.start + kTimeToSubmit) : call.end;
    launches_.add(call.correlation, launch);
  }
  observer_->onMove(lastMove_ = move);
}

void Walk::advanceTo(uint64_t time) {
  const uint64_t communicatesUntil = std::min(latest_[1].until, time);
  if (communicatesUntil > clock_) observer_->onCommunication(communicatesUntil - clock_);
  for (const Exposure& each : latest_) {
    const uint64_t until = std::min(each.until, time);
    if (until > clock_) observer_->onExposed(each, until - clock_);
    clock_ = std::max(clock_, until);
  }
  clock_ = time;
}

void Walk::addWork(const Span& span) {
  const Launch* launch = launches_.find(span.correlation);
  Work work{span, launch, span.site != 0 || launch == nullptr ? span.site : launch->site,
            busyUntil_ != 0 ? std::min(busyUntil_, span.start) : span.start};
  if (work.idleSince != span.start && timeline_.recorded.pausesIn({work.idleSince, span.start}))
    work.idleSince = span.start;
  advanceTo(span.start);
  observer_->onGap(work);
  if (isInStep_ && span.start >= steps_.times[nextStep_].second) ++nextStep_;
  isInStep_ = nextStep_ < steps_.times.size() && span.start >= steps_.times[nextStep_].first;
  observer_->onWork(work);

  busyUntil_ = std::max(busyUntil_, span.end);
  const auto part = static_cast<size_t>(span.kind) - static_cast<size_t>(SpanKind::kCompute);
  if (span.end > latest_[part].until)
    latest_[part] = {static_cast<Part>(part), span.end, work.site, work.problem()};
}

}  // namespace tracecup::analysis
