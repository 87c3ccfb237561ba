#pragma once

#include <cuda.h>

#include <mutex>
#include <vector>

namespace tracecup::timing {

// The timing events of one context, for the graphs that cannot have stamps.
class EventPool {
 public:
  static constexpr size_t kMaxEvents = size_t{1} << 18U;

  // Throws driver::Error. The context must be current.
  CUevent take();
  void giveBack(CUevent event);

  // Call once the context, and with it every event, has been destroyed.
  void abandon();

 private:
  std::mutex mutex_;
  std::vector<CUevent> spare_;
  size_t created_ = 0;
};

}  // namespace tracecup::timing
