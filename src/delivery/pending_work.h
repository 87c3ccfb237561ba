// GPU work whose times are not known yet. Each stream has its own queue, so a long kernel holds up
// only what is behind it on the GPU too.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <thread>

#include "delivery/doubt_ledger.h"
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
  enum class Order { kAwaitEarlier, kAtOnce };

  // Sends the records of finished work to their clients' outboxes.
  void sendFinished(Order order);

  // Sends one client its records of unfinished work, with no times.
  void sendUnfinished(ClientSlot client);

  bool isEmpty() const { return count_ == 0; }
  // Whether some work that is next on its stream satisfies `filter`.
  bool isNextOnAnyStream(const Filter& filter) const;

  DoubtLedger& doubts() { return doubts_; }

  void reserveDriverForThisThread() { onlyThread_ = std::this_thread::get_id(); }

 private:
  void settle(Order order) const;
  void takeFinished(std::deque<records::GpuWork>& queue);
  void send(records::GpuWork& work);

  // By stream and thread.
  std::map<std::pair<uint32_t, const void*>, std::deque<records::GpuWork>> queues_;
  size_t count_ = 0;
  std::optional<std::thread::id> onlyThread_;
  // By the time of submission.
  std::multimap<Nanoseconds, records::GpuWork> finished_;
  DoubtLedger doubts_;
};

}  // namespace tracecup::delivery
