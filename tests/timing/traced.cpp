#include "traced.h"

#include <algorithm>
#include <set>
#include <sstream>

#include "cores.h"

namespace simulation {
namespace {

constexpr std::array kTracedKinds{kKernels, CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMSET};

template <typename Record>
std::pair<uint32_t, Timed> timesOf(const CUpti_Activity& activity) {
  const auto& record = as<Record>(activity);
  Timed timed{static_cast<int64_t>(record.start), static_cast<int64_t>(record.end)};
  EXPECT_OK(tracecupGetErrorBound(&record, &timed.bound));
  return {record.correlationId, timed};
}

bool isStamp(const sim::Operation& operation) { return operation.name.starts_with("tracecup_"); }

bool hasRecord(const sim::Operation& operation) {
  return !operation.isGraphNode && !isStamp(operation) && operation.name != "host" &&
         operation.name != "event";
}

// The simulation's bookkeeping goes on for microseconds after it has fixed a start, which the
// library predicts from the call's return. A call that goes on for longer has blocked or been
// interrupted.
int64_t slowReturnOf(const sim::Operation& operation) {
  const int64_t delay = operation.returned + sim::kSubmitLatency - operation.start;
  return delay > 0 && delay < 6 * kMicrosecond ? delay : 0;
}

}  // namespace

int64_t Timed::error() const {
  const auto beyond = [](int64_t time, int64_t earliest) {
    return std::abs(time - std::clamp(time, earliest, earliest + sim::kDispatch));
  };
  return std::max({beyond(start, truth.start - sim::kDispatch), beyond(end, truth.end),
                   std::abs(duration() - trueDuration())});
}

std::ostream& operator<<(std::ostream& out, const Timed& timed) {
  return out << timed.truth.name << " on stream " << timed.truth.streamId << " of "
             << timed.trueDuration() << " ns: start off by " << timed.start - timed.truth.start
             << ", end by " << timed.end - timed.truth.end << ", bound " << timed.bound.nanoseconds
             << ", doubt " << timed.bound.doubt << ", lateness " << timed.lateness;
}

int64_t deadlineFromNow() {
  const char* wanted = secure_getenv("PATIENCE_MS");
  return now() + (wanted != nullptr ? std::stoi(wanted) : 40'000) * kMillisecond;
}

Traced::Traced() {
  inbox.bufferSize = 64 << 10;
  EXPECT_OK(cuptiActivityRegisterTimestampCallback([] { return static_cast<uint64_t>(now()); }));
}

void Traced::trace() {
  for (const CUpti_ActivityKind kind : kTracedKinds) EXPECT_OK(cuptiActivityEnable(kind));
  simLogOperations(true);
}

void Traced::stopTracing() {
  for (const CUpti_ActivityKind kind : kTracedKinds) EXPECT_OK(cuptiActivityDisable(kind));
}

size_t Traced::stampCount() { return std::ranges::count_if(sim::operations(), isStamp); }

Round Traced::takeRound() {
  EXPECT_OK(cuCtxSynchronize());
  EXPECT_OK(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
  std::map<uint32_t, Timed> byCall;
  for (const auto buffers = inbox.buffers(); buffersTaken_ < buffers.size(); ++buffersTaken_) {
    for (const CUpti_Activity* record : buffers[buffersTaken_]) {
      if (record->kind == kKernels) byCall.insert(timesOf<Kernel>(*record));
      if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY)
        byCall.insert(timesOf<CUpti_ActivityMemcpy5>(*record));
      if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET)
        byCall.insert(timesOf<CUpti_ActivityMemset4>(*record));
      if (record->kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE)
        byCall.insert(timesOf<CUpti_ActivityGraphTrace2>(*record));
    }
  }
  stamps = stampCount();
  Round round;
  std::set<uint64_t> stampedStreams;
  auto next = byCall.begin();
  for (const sim::Operation& truth : sim::operations()) {
    if (isStamp(truth)) stampedStreams.insert(truth.streamId);
    lateness_ = std::max(lateness_, truth.lateness);
    if (!hasRecord(truth)) continue;
    if (next == byCall.end()) throw std::runtime_error("an operation has no record");
    Timed& timed = round.emplace_back(next++->second);
    timed.truth = truth;
    timed.lateness = stampedStreams.contains(truth.streamId) ? lateness_ : 0;
    timed.lateness += slowReturnOf(truth);
  }
  EXPECT_EQ(byCall.size(), round.size());
  simLogOperations(true);
  return round;
}

void Traced::letOtherProcessRun() {
  hadOtherProcess_ = true;
  simRunOtherProcessUntil(now() + kWait);
}

void Traced::expectRounds(const std::function<void()>& submit,
                          const std::function<bool(const Round&)>& isRight) {
  constexpr int kWanted = 3;
  int rounds = 0;
  int right = 0;
  int broken = 0;
  std::ostringstream outOfBounds;
  Round round;
  for (const int64_t deadline = deadlineFromNow(); right < kWanted && now() < deadline; ++rounds) {
    submit();
    submitted = now();
    round = takeRound();
    keepPollerApart();
    const auto miss = std::ranges::find_if_not(round, &Timed::isWithinBound);
    if (miss == round.end()) {
      right += isRight(round) ? 1 : 0;
    } else if (!hadOtherProcess_) {
      outOfBounds << *miss << "\n";
      ASSERT_LE(++broken, 2 + rounds / 10) << outOfBounds.str();
    }
  }
  EXPECT_EQ(right, kWanted) << "the last of " << rounds << ": " << testing::PrintToString(round);
}

}  // namespace simulation
