#pragma once

#include <cuda.h>

#include <mutex>
#include <span>
#include <vector>

#include "base/clock.h"

namespace tracecup::timing {

// The timing events of one context. They are reused, since creating one costs half a launch.
class EventPool {
 public:
  // More unfinished operations than this in one context are not timed.
  static constexpr size_t kMaxEvents = size_t{1} << 18U;

  explicit EventPool(CUcontext context) : context_(context) {}

  // Null, with a diagnostic, if none can be had.
  CUevent take();
  void giveBack(CUevent event);

  // Takes from a caller's own small stock, which it refills with one visit to the pool.
  CUevent takeThrough(std::vector<CUevent>& stock);

  // Creates events ahead of need, so that the program's threads do not have to.
  void topUp();

  // Call once the context, and with it every event, has been destroyed.
  void abandon();

 private:
  [[gnu::cold, gnu::noinline]] CUevent create();

  CUcontext context_;
  std::mutex mutex_;
  std::vector<CUevent> spare_;
  size_t created_ = 0;
};

// Polls until the event has finished or the time is up, and gives the last answer.
CUresult watchEvent(CUevent event, Nanoseconds patience);

}  // namespace tracecup::timing
