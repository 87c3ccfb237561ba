// The consumer of every thread's ring. It passes records on to the outboxes, and never calls a
// client's buffer callbacks, so any thread may run it.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "delivery/pending_work.h"
#include "records/thread_ring.h"

namespace tracecup::delivery {

class Collector {
 public:
  static Collector& instance();

  std::shared_ptr<records::ThreadRing> addRing();

  // Passes on what is finished. Returns whether there was anything to do, or still is.
  bool collect();

  // Collects until no stream's next work satisfies `awaited`, or `patience` runs out.
  void collectWhile(const PendingWork::Filter& awaited, Nanoseconds patience);

  // One pass, in which no record waits for earlier work.
  void collectFinished() {
    collectWhile([](const records::GpuWork& /*work*/) { return false; }, 0);
  }

  // The same, with only what the pollers have seen, and what the program had waited for by a time.
  void collectQuietly(Nanoseconds drainedBy);
  // Nothing if the collector stayed busy for too long.
  std::optional<std::vector<Unfinished>> unfinished(size_t depth);
  // For exit: what is unfinished cannot be looked into once the driver has shut down.
  void freezeUnfinished();
  // For a producer whose ring is full. False if the collector stayed busy for too long.
  [[gnu::cold, gnu::noinline]] bool makeRoom(records::ThreadRing& ring);

  // Gives a client the records of its unfinished work now, without times.
  void releaseUnfinished(ClientSlot client);

  // Gives a diagnostic if estimated times have come to matter.
  void reportDoubts(bool isProfileOver);

  void startClock(ClientSlot client);

  // For exit: a flush from another thread must not call the driver while it shuts down.
  void reserveDriverForThisThread();

 private:
  bool drain(records::ThreadRing& ring);
  bool collectLocked(PendingWork::Order order);
  std::unique_lock<std::timed_mutex> lockBriefly();

  std::timed_mutex mutex_;
  PendingWork pending_;
  Nanoseconds lastQuietReport_ = 0;

  std::mutex ringsMutex_;
  std::vector<std::shared_ptr<records::ThreadRing>> rings_;
};

}  // namespace tracecup::delivery
