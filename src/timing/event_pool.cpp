#include "timing/event_pool.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "base/format.h"
#include "driver/scopes.h"

namespace tracecup::timing {
namespace {

// Enough for the launches between two passes of the worker.
constexpr size_t kSpareEvents = 1024;
constexpr size_t kStockSize = 32;

}  // namespace

CUevent EventPool::take() {
  {
    const std::lock_guard lock(mutex_);
    if (!spare_.empty()) {
      CUevent event = spare_.back();
      spare_.pop_back();
      return event;
    }
  }
  return create();
}

CUevent EventPool::takeThrough(std::vector<CUevent>& stock) {
  if (stock.empty()) {
    const std::lock_guard lock(mutex_);
    const auto first = spare_.end() - static_cast<ptrdiff_t>(std::min(spare_.size(), kStockSize));
    stock.assign(first, spare_.end());
    spare_.erase(first, spare_.end());
  }
  if (stock.empty()) return create();
  CUevent event = stock.back();
  stock.pop_back();
  return event;
}

void EventPool::giveBack(CUevent event) {
  if (event == nullptr) return;
  const std::lock_guard lock(mutex_);
  spare_.push_back(event);
}

void EventPool::topUp() {
  size_t missing = 0;
  {
    const std::lock_guard lock(mutex_);
    if (spare_.size() < kSpareEvents / 2 && created_ < kMaxEvents - kSpareEvents) {
      missing = kSpareEvents - spare_.size();
    }
  }
  for (; missing > 0; --missing) {
    CUevent event = create();
    if (event == nullptr) return;
    giveBack(event);
  }
}

void EventPool::abandon() {
  const std::lock_guard lock(mutex_);
  spare_ = std::vector<CUevent>();
}

CUevent EventPool::create() {
  const driver::InContext inContext(context_);
  const std::lock_guard lock(mutex_);
  if (created_ == kMaxEvents) {
    warn(
        formatted("more than {} GPU operations are unfinished in one context; later ones are "
                  "recorded without times until some finish",
                  kMaxEvents));
    return nullptr;
  }
  CUevent event = nullptr;
  CUresult result = inContext.status();
  if (result == CUDA_SUCCESS) result = driver::cuEventCreate(&event, CU_EVENT_DEFAULT);
  if (result != CUDA_SUCCESS) {
    warn(formatted("a timing event could not be created ({}); GPU work is recorded without times",
                   driver::errorName(result)));
    return nullptr;
  }
  ++created_;
  return event;
}

CUresult watchEvent(CUevent event, Nanoseconds patience) {
  for (const Nanoseconds deadline = hostNow() + patience;;) {
    // Only a query that began after the deadline counts, as this thread may have been preempted.
    const bool isLast = hostNow() >= deadline;
    const CUresult status = driver::cuEventQuery(event);
    if (status != CUDA_ERROR_NOT_READY || isLast) return status;
  }
}

}  // namespace tracecup::timing
