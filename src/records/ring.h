// A queue of variable-sized entries from one producer thread to one consumer, without locks.
//
// Three positions only ever grow, and are taken modulo the capacity:
//
//        consumed_            published_             written_
//   free     |  the consumer's    |  the producer's,     |   free
//            |  to read           |  not yet visible     |
//         drain()              publish()              append()
//
// An entry never wraps. One that starts near the end runs on into spare bytes, and leaves as many
// unused at the beginning. The ring stores no sizes: each entry must tell its own.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "base/prefetch.h"

namespace tracecup::records {

// `Atomic` is a parameter so that a model checker can run this very code.
template <size_t Capacity, template <typename> class Atomic = std::atomic>
class Ring {
 public:
  static constexpr size_t kLargestEntry = Capacity / 4;

  // Leaves the bytes alone, so that pages are touched only as they are used.
  Ring() {}  // NOLINT(modernize-use-equals-default)

  // Producer: room for an entry of at most kLargestEntry bytes, or null if the ring is full.
  std::byte* append(size_t size) {
    if (!hasRoom(size)) return nullptr;
    std::byte* entry = &bytes_[written_ % Capacity];
    prefetchAheadOf(entry);
    written_ += size;
    return entry;
  }

  // Producer: warms the next bytes, which the consumer's core read last.
  void prefetch(size_t size) const { prefetchForWriting(&bytes_[written_ % Capacity], size); }

  // Producer: makes everything appended so far visible.
  void publish() {
    // Pairs with the acquire in drain().
    published_.store(written_, std::memory_order_release);
  }

  // Consumer: passes the published entries, in order, to `visit(first, reach)`, which returns the
  // size of those that it took. It takes the first, and may take any more that start within
  // `reach` bytes of it. Returns whether there were any.
  template <typename Visit>
  bool drain(Visit visit) {
    // Pairs with the release in publish().
    const uint64_t end = published_.load(std::memory_order_acquire);
    // Relaxed: only the consumer writes it.
    const uint64_t start = consumed_.load(std::memory_order_relaxed);
    for (uint64_t position = start; position != end;) {
      const size_t offset = position % Capacity;
      position += visit(static_cast<const std::byte*>(&bytes_[offset]),
                        std::min<size_t>(end - position, Capacity - offset));
    }
    // Pairs with the acquire in hasRoom(): the bytes are read before they are reused.
    consumed_.store(end, std::memory_order_release);
    return start != end;
  }

 private:
  bool hasRoom(size_t size) {
    if (written_ + size - consumedWhenLastRead_ <= Capacity) return true;
    // Pairs with the release in drain().
    consumedWhenLastRead_ = consumed_.load(std::memory_order_acquire);
    return written_ + size - consumedWhenLastRead_ <= Capacity;
  }

  alignas(kCacheLine) uint64_t written_ = 0;
  uint64_t consumedWhenLastRead_ = 0;
  alignas(kCacheLine) Atomic<uint64_t> published_{0};
  alignas(kCacheLine) Atomic<uint64_t> consumed_{0};
  alignas(kCacheLine) std::array<std::byte, Capacity + kLargestEntry> bytes_;
};

}  // namespace tracecup::records
