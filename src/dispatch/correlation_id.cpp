#include "dispatch/correlation_id.h"

namespace tracecup::dispatch {
namespace {

constexpr Nanoseconds kBlockLifetime = 20 * kMicrosecond;
// No thread launches this often, so launches keep their order.
constexpr uint32_t kCallsThatEarnABlock = 32;

}  // namespace

uint32_t CorrelationIds::takeUnderContention(Nanoseconds now) {
  if (now < since_ || now - since_ > kBlockLifetime) {
    since_ = now;
    callsSince_ = leftInBlock_ = 0;
    isContended_ = false;
  }
  ++callsSince_;
  if (leftInBlock_ != 0) {
    --leftInBlock_;
    return last_ + 1;
  }
  const uint32_t count = callsSince_ > kCallsThatEarnABlock ? kBlockSize : 1;
  if (count == kBlockSize) {
    since_ = now;
    leftInBlock_ = count - 1;
  }
  // Relaxed: only uniqueness matters.
  return counter.value.fetch_add(count, std::memory_order_relaxed);
}

}  // namespace tracecup::dispatch
