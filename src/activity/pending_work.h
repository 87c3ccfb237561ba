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
#include "activity/work_sender.h"
#include "timing/marker_chain.h"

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

  void startClock(ClientSlot client) { sender_.startClock(client); }

  void reserveDriverForThisThread() { onlyThread_ = std::this_thread::get_id(); }

 private:
  // The context's timer, the stream and the thread.
  using ChainKey = std::tuple<timing::ContextTimer*, uint64_t, uint64_t>;

  struct Chain {
    std::deque<GpuWork> queue;
    timing::MarkerChain markers;
    std::optional<WorkTimes> lastTimes;
    Nanoseconds lastUsed = 0;
    bool hasGap = false;  // Its latest work was dropped.
  };

  struct Finished {
    GpuWork work;
    std::optional<WorkTimes> times;
  };

  void takeFinished(timing::ContextTimer& timer, Chain& chain);

  std::map<ChainKey, Chain> chains_;
  size_t count_ = 0;
  std::optional<std::thread::id> onlyThread_;
  // By the time of submission.
  std::multimap<Nanoseconds, Finished> finished_;
  WorkSender sender_;
};

}  // namespace tracecup::activity
