// GPU work whose times are not known yet. Each stream has its own queue, so a long kernel holds up
// only what is behind it on the GPU too.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <thread>
#include <tuple>
#include <vector>

#include "activity/gpu_work.h"
#include "timing/client_clock.h"
#include "timing/context_timer.h"
#include "timing/estimate.h"

namespace tracecup::activity {

// For one thread at a time.
class PendingWork {
 public:
  using Filter = std::function<bool(const GpuWork&)>;

  void add(const GpuWork& work);

  // Work that overtakes earlier work on another stream can wait a little for it, so that records
  // come in the order of submission, whenever the worker happens to look.
  enum class Order { kAwaitEarlier, kAtOnce };

  // Sends the records of finished work to their clients' outboxes.
  void sendFinished(Order order);

  // Sends one client its records of unfinished work, with no times.
  void sendUnfinished(ClientSlot client);

  bool isEmpty() const { return count_ == 0; }
  // Whether some work that is next on its stream satisfies `filter`.
  bool isNextOnAnyStream(const Filter& filter) const;

  // Call before a client's first GPU record, and whenever its clock changes.
  void startClock(ClientSlot client);

  void reserveDriverForThisThread() { onlyThread_ = std::this_thread::get_id(); }

 private:
  // The context's timer, the stream and the thread.
  using ChainKey = std::tuple<timing::ContextTimer*, uint64_t, uint64_t>;

  struct Chain {
    std::deque<GpuWork> queue;
    std::optional<Nanoseconds> lastMarker;
    std::optional<timing::Interval> lastInterval;
    Nanoseconds lastUsed = 0;
  };

  struct Finished {
    GpuWork work;
    std::optional<timing::Interval> interval;
  };

  struct ClientClock {
    CUpti_TimestampCallbackFunc source = nullptr;
    timing::ClockMap map;
  };

  struct MarkerTimes {
    timing::GpuClock::Reading last;
    std::optional<Nanoseconds> before;
  };

  void takeFinished(timing::ContextTimer& timer, Chain& chain);
  static std::vector<MarkerTimes> readFinished(const Chain& chain,
                                               const timing::ContextTimer::ClockAccess& access,
                                               Nanoseconds idleLead);
  static void settle(Chain& chain, const MarkerTimes& times,
                     const timing::ContextTimer::ClockAccess& access,
                     const timing::Calibration& calibration);
  void send(Finished& finished);
  const timing::ClockMap& clockOf(ClientSlot client, Nanoseconds upTo);

  std::map<ChainKey, Chain> chains_;
  size_t count_ = 0;
  int64_t lastGridId_ = 0;
  std::optional<std::thread::id> onlyThread_;
  // By the time of submission.
  std::multimap<Nanoseconds, Finished> finished_;
  std::array<ClientClock, kMaxClients> clocks_;
};

}  // namespace tracecup::activity
