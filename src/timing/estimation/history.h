// How long work of each key has taken when it was measured.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "base/clock.h"

namespace tracecup::timing {

struct Usual {
  Nanoseconds mean = 0;
  Nanoseconds shortest = 0;
  uint32_t samples = 0;

  explicit operator bool() const { return samples != 0; }
};

// One thread adds, and any may look. A look that races with an add can mix two entries, which costs
// at most a worse estimate. When it is full, the keys with the fewest samples go.
class History {
 public:
  Usual find(uint64_t key) const;
  void add(uint64_t key, Nanoseconds duration);
  // For work that was not measured, but took no longer than this.
  void addLimit(uint64_t key, Nanoseconds longest);

  // True the first few times for each key.
  bool takeChanceToMeasure(uint64_t key);

 private:
  static constexpr size_t kSets = 1024;

  struct Entry {
    std::atomic<uint64_t> key = 0;
    std::atomic<Nanoseconds> mean = 0;
    std::atomic<Nanoseconds> shortest = 0;
    std::atomic<uint32_t> samples = 0;
  };

  std::array<std::array<Entry, 4>, kSets> sets_;
  std::array<std::atomic<uint8_t>, 16 * kSets> chancesTaken_{};
};

}  // namespace tracecup::timing
