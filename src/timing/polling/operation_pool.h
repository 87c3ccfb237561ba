#pragma once

#include <mutex>
#include <vector>

#include "timing/polling/operation.h"

namespace tracecup::timing {

// The operations of one context, with their events. They are reused, and freed only with it.
class OperationPool {
 public:
  // More unfinished operations than this in one context are not timed.
  static constexpr size_t kMostOperations = size_t{1} << 18U;

  OperationPool(ContextState& context, CUcontext handle) : context_(context), handle_(handle) {}

  // Adds up to `count`. It adds none only with a diagnostic.
  void takeInto(std::vector<Operation*>& stock, size_t count);
  // So that the first launches need not create theirs.
  void prime();
  void giveBack(Operation* operation);

  // Call once the context, and with it every event, has been destroyed.
  void abandon();

 private:
  [[gnu::cold, gnu::noinline]] void createInto(std::vector<Operation*>& stock, size_t count);

  ContextState& context_;
  CUcontext handle_;
  std::mutex mutex_;
  std::vector<Operation*> spare_;
  // Given back while the lock was held. The collector does not wait for that, since a signal may
  // have stopped the holder.
  OperationQueue deferred_;
  std::atomic<size_t> created_ = 0;
  bool isAbandoned_ = false;
};

}  // namespace tracecup::timing
