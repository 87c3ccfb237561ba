#include "timing/estimation/clock_sync.h"

#include <cstdlib>

namespace tracecup::timing {
namespace {

// How far the clocks may part, before and after the drift between them has been measured.
constexpr double kUnknownDrift = 1e-4;
constexpr double kKnownDrift = 2e-5;
constexpr Nanoseconds kWidestForRate = 2 * kMicrosecond;
constexpr Nanoseconds kShortestRateBaseline = 200 * kMillisecond;
constexpr Nanoseconds kLongestRateBaseline = 10 * kSecond;
// More than this means that a clock was set.
constexpr double kMostPlausibleDrift = 1e-3;

}  // namespace

Window ClockSync::predict(Nanoseconds time) const {
  const auto passed = static_cast<double>(time - latest_->time);
  const Window offset = latest_->offset.shiftedBy(rounded(passed * drift_.value_or(0)));
  const Nanoseconds slack = std::abs(rounded(passed * (drift_ ? kKnownDrift : kUnknownDrift))) + 1;
  return {offset.earliest - slack, offset.latest + slack};
}

Window ClockSync::add(uint64_t gpuTime, Window written) {
  const std::lock_guard lock(mutex_);
  const auto stamp = static_cast<Nanoseconds>(gpuTime);
  Window offset{stamp - written.latest, stamp + tick_ - written.earliest};
  if (latest_) {
    const Window known = predict(written.middle());
    const Window both{std::max(offset.earliest, known.earliest),
                      std::min(offset.latest, known.latest)};
    if (both.width() >= 0) offset = both;
  }
  written = {written.nearestTo(stamp - offset.latest),
             written.nearestTo(stamp + tick_ - offset.earliest)};
  latest_ = {written.middle(), offset};
  if (offset.width() <= kWidestForRate + tick_) updateRate();
  return written;
}

void ClockSync::updateRate() {
  if (!origin_) origin_ = latest_;
  const Nanoseconds baseline = latest_->time - origin_->time;
  if (baseline < kShortestRateBaseline) return;
  const double drift = static_cast<double>(latest_->offset.middle() - origin_->offset.middle()) /
                       static_cast<double>(baseline);
  const bool isPlausible = drift < kMostPlausibleDrift && drift > -kMostPlausibleDrift;
  if (isPlausible) drift_ = drift;
  if (!isPlausible || baseline > kLongestRateBaseline) origin_ = latest_;
}

std::optional<Estimate> ClockSync::offsetAt(Nanoseconds time) const {
  const std::lock_guard lock(mutex_);
  if (!latest_) return std::nullopt;
  const Window offset = predict(time);
  return Estimate{offset, offset.middle()};
}

}  // namespace tracecup::timing
