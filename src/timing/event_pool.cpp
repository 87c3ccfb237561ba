#include "timing/event_pool.h"

#include "driver/error.h"

namespace tracecup::timing {

CUevent EventPool::take() {
  const std::lock_guard lock(mutex_);
  CUevent event = nullptr;
  if (spare_.empty()) {
    driver::check(created_ < kMaxEvents ? driver::cuEventCreate(&event, CU_EVENT_DEFAULT)
                                        : CUDA_ERROR_OUT_OF_MEMORY);
    ++created_;
  } else {
    event = spare_.back();
    spare_.pop_back();
  }
  return event;
}

void EventPool::giveBack(CUevent event) {
  if (event == nullptr) return;
  const std::lock_guard lock(mutex_);
  spare_.push_back(event);
}

void EventPool::abandon() {
  const std::lock_guard lock(mutex_);
  spare_ = std::vector<CUevent>();
}

}  // namespace tracecup::timing
