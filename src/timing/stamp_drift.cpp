#include "timing/stamp_drift.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <span>

namespace tracecup::timing {
namespace {

// A reference that is further off has waited for other work.
constexpr Nanoseconds kLargestExcess = kMicrosecond;

}  // namespace

void StampDrift::Excess::add(Nanoseconds sample) {
  if (std::abs(sample) > kLargestExcess) return;
  latest_[count_++ % latest_.size()] = sample;
  auto sorted = latest_;
  std::sort(sorted.begin(), sorted.end());
  const auto middle = std::span(sorted).subspan(2, sorted.size() - 4);
  typical_ = std::reduce(middle.begin(), middle.end()) / std::ssize(middle);
}

void StampDrift::learn(const Markers& markers, const Calibration& calibration) {
  const bool isEnclosed = markers.method == Method::kEnclosingStamps;
  const uint64_t from = isEnclosed ? markers.reference->start : markers.stamps->end;
  const Nanoseconds overhead = static_cast<Nanoseconds>(markers.reference->end - from) -
                               StampLauncher::kReferenceSpan - calibration.dispatch;
  if (isEnclosed) {
    enclosed_.add(overhead - calibration.stamps.enclosingCost);
  } else {
    followed_.add(overhead - calibration.stamps.leadAfterFollowed);
  }
}

Calibration StampDrift::correct(Calibration calibration) const {
  calibration.stamps.enclosingCost += enclosed_.typical();
  // Nearly all of it comes before the stamp reads the clock.
  calibration.stamps.followingLag += followed_.typical();
  calibration.stamps.leadAfterFollowed += followed_.typical();
  return calibration;
}

}  // namespace tracecup::timing
