#include "timing/estimation/history.h"

#include <algorithm>

namespace tracecup::timing {
namespace {

constexpr uint32_t kSamplesInMean = 32;
constexpr uint8_t kChancesToMeasure = 6;

// The lowest bit of a key is always set.
size_t placeOf(uint64_t key, size_t places) { return (key >> 1U) % places; }

}  // namespace

Usual History::find(uint64_t key) const {
  if (key == 0) return {};
  for (const Entry& entry : sets_[placeOf(key, kSets)]) {
    if (entry.key == key) return {entry.mean, entry.shortest, entry.samples};
  }
  return {};
}

void History::add(uint64_t key, Nanoseconds duration) {
  if (key == 0) return;
  auto& set = sets_[placeOf(key, kSets)];
  const auto worth = [&](const Entry& entry) { return entry.key == key ? 0 : entry.samples + 1; };
  Entry& entry = *std::min_element(
      set.begin(), set.end(), [&](const auto& a, const auto& b) { return worth(a) < worth(b); });
  const Usual usual = entry.key == key ? Usual{entry.mean, entry.shortest, entry.samples}
                                       : Usual{duration, duration, 0};
  const uint32_t samples = std::min(usual.samples + 1, kSamplesInMean);
  // Relaxed: see the class.
  entry.mean.store(usual.mean + (duration - usual.mean) / samples, std::memory_order_relaxed);
  entry.shortest.store(std::min(usual.shortest, duration), std::memory_order_relaxed);
  entry.samples.store(samples, std::memory_order_relaxed);
  entry.key.store(key, std::memory_order_relaxed);
}

// One kernel serves many sizes. The poller would nap through a shorter one each time, and so never
// measure it. Halving gets there in a few turns.
void History::addLimit(uint64_t key, Nanoseconds longest) {
  for (Entry& entry : sets_[placeOf(key, kSets)]) {
    if (entry.key == key && longest < entry.shortest)
      entry.shortest.store(longest / 2, std::memory_order_relaxed);
  }
}

bool History::takeChanceToMeasure(uint64_t key) {
  std::atomic<uint8_t>& taken = chancesTaken_[placeOf(key, chancesTaken_.size())];
  if (taken >= kChancesToMeasure) return false;
  return taken++ < kChancesToMeasure;
}

}  // namespace tracecup::timing
