// One timed operation. Each step has it to itself, and fills in its own part:
//
//   OperationPool -> OperationTimer ---> Poller ------> Resolver ------> PendingWork ->
//   OperationPool
//                    `submitted`         `seen`         `interval`       makes the records
//                    program's thread    poller's       the collector's thread
#pragma once

#include <cuda.h>

#include <atomic>
#include <memory>
#include <optional>

#include "timing/estimation/observation.h"
#include "timing/stamps/arena.h"

namespace tracecup::timing {

class ContextState;
class OperationPool;
class StreamState;

struct Operation {
  // For whoever is not the last to need it, which is then reused.
  void hold() { ++holders; }
  void release();

  Operation* next = nullptr;
  // Valid until the poller has passed the operation on.
  StreamState* stream = nullptr;
  Submitted submitted;
  Seen seen;

  // When it was seen to start, or 0. The collector reads this at any time.
  std::atomic<Nanoseconds> runningSince = 0;
  bool isSettled = false;
  // Nothing if it has no times.
  std::optional<Interval> interval;
  std::atomic<uint32_t> holders = 0;

  // These stay with it from use to use.
  OperationPool* pool = nullptr;
  ContextState* context = nullptr;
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
