// Where one stream's stamps arrive. The low values that no time can have are a pair's state:
//
//   kFree --take(), by the launching thread--> kAwaited --the GPU--> a time --release()--> kFree
#pragma once

#include <algorithm>
#include <atomic>
#include <new>

#include "timing/arena.h"

namespace tracecup::timing {

struct StampPair {
  static constexpr uint64_t kFree = 0;
  static constexpr uint64_t kAwaited = 1;

  bool isAwaited() const { return end == kAwaited || start == kAwaited; }
  // Pairs with the load in StampRing::take(): the times are read before they are overwritten.
  void release() { end.store(kFree, std::memory_order_release); }

  std::atomic<uint64_t> start = 0;
  std::atomic<uint64_t> end = kFree;
};

class StampRing {
 public:
  // More than the driver queues, plus what is launched between two passes of the worker.
  static constexpr size_t kPairs = 4096;

  explicit StampRing(Arena& pinned)
      : memory_(pinned, 2 * kPairs), pairs_(new (memory_.words()) std::array<StampPair, kPairs>) {}

  uint64_t* words() const { return memory_.words(); }

  // Null while the ring is full.
  StampPair* take() {
    StampPair& pair = (*pairs_)[taken_ % kPairs];
    if (pair.end != StampPair::kFree) return nullptr;
    // Relaxed: the launch that follows orders it before the GPU's write.
    pair.end.store(StampPair::kAwaited, std::memory_order_relaxed);
    ++taken_;
    return &pair;
  }

  // For a pair whose launch has failed.
  void putBack() {
    StampPair& pair = (*pairs_)[--taken_ % kPairs];
    pair.start = 0;
    pair.release();
  }

  bool isDrained() const {
    return std::all_of(pairs_->begin(), pairs_->end(),
                       [](const StampPair& pair) { return pair.end == StampPair::kFree; });
  }

 private:
  Arena::Block memory_;
  std::array<StampPair, kPairs>* pairs_;
  uint32_t taken_ = 0;
};

}  // namespace tracecup::timing
