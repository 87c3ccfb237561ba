#include "timing/client_clock.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/diagnostics.h"

namespace tracecup::timing {
namespace {

constexpr Nanoseconds kSampleInterval = 10 * kMillisecond;
constexpr size_t kKeptSamples = 1024;
// Over this long a fitted rate is good to a few parts in a million.
constexpr Nanoseconds kTrustedBaseline = 10 * kMillisecond;
// Rates drift, so none is measured over longer than this.
constexpr Nanoseconds kLongestBaseline = 4 * kSecond;
// A sample this far from its prediction, beyond drift, means that the clock was set.
constexpr double kSmallestStep = 20 * kMicrosecond;
constexpr double kLargestDrift = 1e-3;

double ticksBetween(const ClockMap::Sample& from, const ClockMap::Sample& to) {
  return static_cast<double>(static_cast<int64_t>(to.client - from.client));
}

}  // namespace

ClockMap::Sample ClockMap::sample(CUpti_TimestampCallbackFunc clock) {
  Sample best;
  Nanoseconds shortest = std::numeric_limits<Nanoseconds>::max();
  for (int attempt = 0; attempt < 3; ++attempt) {
    const Nanoseconds before = hostNow();
    const uint64_t client = readClientClock(clock);
    const Nanoseconds roundTrip = hostNow() - before;
    if (roundTrip < shortest) best = {before + roundTrip / 2, client};
    shortest = std::min(shortest, roundTrip);
  }
  return best;
}

void ClockMap::add(const Sample& sample) {
  bool restart = samples_.empty();
  if (!restart && rateBaseline_ >= kTrustedBaseline) {
    const auto passed = static_cast<double>(sample.host - samples_.back().host);
    const double surprise = std::abs(ticksBetween(samples_.back(), sample) / rate_ - passed);
    restart = surprise > kSmallestStep + passed * kLargestDrift;
    if (restart && surprise > kSampleInterval)
      warn("a client's clock was set; GPU work around that moment may have the other side's times");
  }
  if (restart) origin_ = sample;

  const Nanoseconds baseline = sample.host - origin_.host;
  const bool longEnough = baseline >= std::min(rateBaseline_, kLongestBaseline / 4);
  if (fitRate_ && baseline > 0 && longEnough && ticksBetween(origin_, sample) > 0) {
    rate_ = ticksBetween(origin_, sample) / static_cast<double>(baseline);
    rateBaseline_ = baseline;
  }
  if (baseline > kLongestBaseline) origin_ = sample;

  samples_.push_back(sample);
  if (samples_.size() > kKeptSamples) samples_.pop_front();
}

bool ClockMap::isStale(Nanoseconds now) const {
  if (samples_.empty() || (fitRate_ && rateBaseline_ < kTrustedBaseline)) return true;
  return now - samples_.back().host > kSampleInterval;
}

uint64_t ClockMap::convert(Nanoseconds host) const {
  auto nearest = std::partition_point(samples_.begin(), samples_.end() - 1,
                                      [&](const Sample& each) { return each.host < host; });
  if (nearest != samples_.begin() && host - (nearest - 1)->host < nearest->host - host) --nearest;
  const double offset = static_cast<double>(host - nearest->host) * rate_;
  return nearest->client + static_cast<uint64_t>(rounded(offset));
}

uint64_t ClockMap::convertDuration(Nanoseconds duration) const {
  return static_cast<uint64_t>(rounded(static_cast<double>(duration) * rate_));
}

}  // namespace tracecup::timing
