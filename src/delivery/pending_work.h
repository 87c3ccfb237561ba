// GPU work whose times are not known yet. Each stream has its own queue, so a long kernel holds up
// only what is behind it on the GPU too.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <thread>

#include "delivery/doubt_ledger.h"
#include "delivery/unfinished.h"
#include "delivery/work_sender.h"
#include "records/gpu_work.h"

namespace tracecup::delivery {

// For one thread at a time.
class PendingWork {
 public:
  using Filter = std::function<bool(const records::GpuWork&)>;

  // `thread` is anything that tells the submitting thread from others.
  void add(records::GpuWork& work, const void* thread);

  // Work that overtakes earlier work on another stream can wait a little for it, so that records
  // come in the order of submission, whenever the worker happens to look.
  // The last is the same as kAtOnce, but leaves the polling to the pollers.
  enum class Order { kAwaitEarlier, kAtOnce, kQuietly };

  // Sends the records of finished work to their clients' outboxes.
  void sendFinished(Order order);

  // Sends the work that a wait of the program's had shown to be finished by `time`, though the
  // poller has not seen that: it may have no core, or be held up in the driver.
  void sendDrained(Nanoseconds time);
  // Sends one client its records of unfinished work, with no times.
  void sendUnfinished(ClientSlot client);

  bool isEmpty() const { return count_ == 0; }
  // Whether some work that is next on its stream satisfies `filter`.
  bool isNextOnAnyStream(const Filter& filter) const;

  std::vector<Unfinished> unfinished(size_t depth) const;
  // From now on, that gives what it would give now.
  void freezeUnfinished() { frozen_ = unfinished(kKeptDepth); }
  DoubtLedger& doubts() { return doubts_; }

  void reserveDriverForThisThread() { onlyThread_ = std::this_thread::get_id(); }

 private:
  // How much of a stream's queue is described if it cannot be looked at again.
  static constexpr size_t kKeptDepth = 16;

  struct Queue : std::deque<records::GpuWork> {
    // When its latest finished work was taken off.
    Nanoseconds previousEnd = 0;
  };

  // By a device fault, or by its context's end if no work has followed that.
  bool wasCutShort(const records::GpuWork& work) const;
  void settle(Order order) const;
  void takeFinished(Queue& queue);
  void sendDrained(Queue& queue, Nanoseconds time);
  // `timed` is its operation, or stands in for that.
  void send(records::GpuWork& work, const timing::Operation* timed);

  // By stream and thread.
  std::map<std::pair<uint32_t, const void*>, Queue> queues_;
  size_t count_ = 0;
  Nanoseconds latestSubmission_ = 0;
  std::optional<std::thread::id> onlyThread_;
  // By the time of submission.
  std::multimap<Nanoseconds, records::GpuWork> finished_;
  DoubtLedger doubts_;
  // What device faults have cut short.
  UnfinishedStreams faulted_;
  // The same for the ends of contexts, until the program goes on with other work.
  UnfinishedStreams abandoned_;
  std::optional<std::vector<Unfinished>> frozen_;
};

}  // namespace tracecup::delivery
