#include "client/clock.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/diagnostics.h"

namespace tracecup::client {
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
constexpr double kLikeRates = 0.1;

double ticksBetween(const ClockMap::Sample& from, const ClockMap::Sample& to) {
  return static_cast<double>(static_cast<int64_t>(to.client - from.client));
}

double rateBetween(const ClockMap::Sample& from, const ClockMap::Sample& to) {
  return ticksBetween(from, to) /
         static_cast<double>(std::max<Nanoseconds>(to.host - from.host, 1));
}

// In nanoseconds, how far `to` is from where `rate` would put it.
double surpriseAt(double rate, const ClockMap::Sample& from, const ClockMap::Sample& to) {
  return std::abs(ticksBetween(from, to) / rate - static_cast<double>(to.host - from.host));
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

bool ClockMap::isStep(const Sample& sample) const {
  const Nanoseconds baseline = fitRate_ ? rateBaseline_ : kLongestBaseline;
  if (samples_.empty() || baseline == 0) return false;
  const auto passed = static_cast<double>(sample.host - samples_.back().host);
  const double rateError = kLargestDrift + kSmallestStep / static_cast<double>(baseline);
  // A young rate must get the chance to settle, even if the clock ticks coarsely.
  const double smallest = baseline >= kTrustedBaseline ? kSmallestStep : kSampleInterval;
  return surpriseAt(rate_, samples_.back(), sample) > smallest + passed * rateError;
}

bool ClockMap::repeatsLastStep(const Sample& sample) const {
  const Sample& last = samples_.back();
  if (!fitRate_ || origin_.host != last.host) return false;
  const double lastRate = rateBetween(samples_[samples_.size() - 2], last);
  return lastRate > 0 && surpriseAt(lastRate, last, sample) <
                             kLikeRates * static_cast<double>(sample.host - last.host);
}

void ClockMap::add(const Sample& sample) {
  const bool stepped = isStep(sample);
  if (samples_.empty()) {
    origin_ = sample;
  } else if (stepped && repeatsLastStep(sample)) {
    // A clock is not set by the same share twice running: the rate was measured across a step.
    rateBaseline_ = 0;
  } else if (stepped) {
    if (surpriseAt(rate_, samples_.back(), sample) > kSampleInterval)
      warn(diagnostic::kClockChanged,
           "a client's clock was set; GPU work around that moment may have the other side's times");
    origin_ = sample;
  }

  const Nanoseconds baseline = sample.host - origin_.host;
  const bool longEnough = baseline >= std::min(rateBaseline_, kLongestBaseline / 4);
  if (fitRate_ && baseline > 0 && longEnough && rateBetween(origin_, sample) > 0) {
    rate_ = rateBetween(origin_, sample);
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

}  // namespace tracecup::client
