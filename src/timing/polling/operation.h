// One timed operation. Each step has it to itself, and fills in its own part:
//
//   OperationPool -> Bracket -------> Poller ------> Resolver ------> PendingWork -> OperationPool
//                    `submitted`      `seen`         `interval`       makes the records
//                    program's thread poller's       the collector's thread
#pragma once

#include <cuda.h>

#include <atomic>
#include <memory>
#include <optional>

#include "timing/estimation/interval.h"
#include "timing/estimation/start_signal.h"
#include "timing/stamps/arena.h"

namespace tracecup::timing {

class ContextTimer;
class Timeline;

struct Submitted {
  Work work;
  Load load;
  uint64_t streamId = 0;
  Nanoseconds callStart = 0;
  Nanoseconds callReturn = 0;
  StartSignal signal = StartSignal::kNone;
  // Other streams had unfinished work, which may be ahead of it in a hardware queue.
  bool hasCompany = false;
  bool isCrowded = false;
  // Its start may come at any time after the stream's previous end.
  bool mayWait = false;
  // Another thread's work on the stream may lie before its end event.
  bool isShared = false;
};

// A window lies between the last poll that said no and the first that said yes. Until then, its
// `latest` is 0.
struct Seen {
  Window start;
  Window end;
  // What its stamp read from the GPU's clock.
  uint64_t gpuTime = 0;
  // Other work may have held it back until then, and whether that is likely.
  Nanoseconds heldUntil = 0;
  bool wasLikelyHeld = false;
  // Anything else means that it has no times.
  CUresult status = CUDA_SUCCESS;

  bool hasStarted() const { return start.latest != 0; }
  bool hasEnded() const { return end.latest != 0; }
};

struct Operation {
  // For whoever is not the last to need it, which is then reused.
  void hold() { ++holders; }
  void release();

  Operation* next = nullptr;
  // Valid until the poller has passed the operation on.
  Timeline* timeline = nullptr;
  Submitted submitted;
  Seen seen;

  bool isSettled = false;
  // Nothing if it has no times.
  std::optional<Interval> interval;
  std::atomic<uint32_t> holders = 0;

  // These stay with it from use to use.
  ContextTimer* timer = nullptr;
  CUevent startEvent = nullptr;
  CUevent endEvent = nullptr;
  std::unique_ptr<Arena::Block> stampWord;
};

// Any thread may push, and one at a time takes.
class OperationQueue {
 public:
  void push(Operation& operation) {
    operation.next = nullptr;
    while (!newest_.compare_exchange_weak(operation.next, &operation)) {
    }
  }

  bool isEmpty() const { return newest_ == nullptr; }

  // Calls take(operation) for each, oldest first. That may change its `next`.
  template <typename Take>
  void drain(Take take) {
    if (isEmpty()) return;
    Operation* oldest = nullptr;
    for (Operation* each = newest_.exchange(nullptr); each != nullptr;) {
      Operation* older = each->next;
      each->next = oldest;
      oldest = each;
      each = older;
    }
    while (oldest != nullptr) {
      Operation& operation = *oldest;
      oldest = operation.next;
      take(operation);
    }
  }

 private:
  std::atomic<Operation*> newest_ = nullptr;
};

}  // namespace tracecup::timing
