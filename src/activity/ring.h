// A queue of variable-sized entries from one producer thread to one consumer, without locks.
//
// Three positions only ever grow, and are taken modulo the capacity:
//
//        consumed_            published_             written_
//   free     |  the consumer's    |  the producer's,     |   free
//            |  to read           |  not yet visible     |
//         drain()              publish()              append()
//
// An entry never wraps: the bytes left at the end are skipped by an entry that says so.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "base/prefetch.h"

namespace tracecup::activity {

// `Atomic` is a parameter so that a model checker can run this very code.
template <size_t Capacity, template <typename> class Atomic = std::atomic>
class Ring {
 public:
  static constexpr size_t kAlignment = 8;
  static constexpr size_t kLargestEntry = Capacity / 4;
  static_assert(Capacity % kAlignment == 0);

  // Leaves the bytes alone, so that pages are touched only as they are used.
  Ring() {}  // NOLINT(modernize-use-equals-default)

  // Producer: room for an entry of at most kLargestEntry bytes, or null if the ring is full.
  std::byte* append(size_t size) {
    const size_t needed = sizeof(Header) + aligned(size);
    const size_t untilEnd = Capacity - written_ % Capacity;
    const size_t skipped = needed > untilEnd ? untilEnd : 0;
    if (!hasRoom(skipped + needed)) return nullptr;
    if (skipped != 0) place({static_cast<uint32_t>(skipped - sizeof(Header)), true});
    return place({static_cast<uint32_t>(size), false});
  }

  // Producer: warms the next bytes, which the consumer's core read last.
  void prefetch(size_t size) const { prefetchForWriting(&bytes_[written_ % Capacity], size); }

  // Producer: makes everything appended so far visible.
  void publish() {
    // Pairs with the acquire in drain().
    published_.store(written_, std::memory_order_release);
  }

  // Consumer: visits the published entries in order. Returns whether there were any.
  template <typename Visit>
  bool drain(Visit visit) {
    // Pairs with the release in publish().
    const uint64_t end = published_.load(std::memory_order_acquire);
    // Relaxed: only the consumer writes it.
    const uint64_t start = consumed_.load(std::memory_order_relaxed);
    for (uint64_t position = start; position != end;) {
      Header header{};
      std::memcpy(&header, &bytes_[position % Capacity], sizeof header);
      const std::byte* entry = bytes_.data() + position % Capacity + sizeof header;
      if (!header.isSkip) visit(std::span(entry, header.size));
      position += sizeof header + aligned(header.size);
    }
    // Pairs with the acquire in hasRoom(): the bytes are read before they are reused.
    consumed_.store(end, std::memory_order_release);
    return start != end;
  }

 private:
  struct Header {
    uint32_t size;
    uint32_t isSkip;
  };

  static size_t aligned(size_t size) { return (size + kAlignment - 1) / kAlignment * kAlignment; }

  bool hasRoom(size_t size) {
    if (written_ + size - consumedWhenLastRead_ <= Capacity) return true;
    // Pairs with the release in drain().
    consumedWhenLastRead_ = consumed_.load(std::memory_order_acquire);
    return written_ + size - consumedWhenLastRead_ <= Capacity;
  }

  std::byte* place(const Header& header) {
    std::byte* start = &bytes_[written_ % Capacity];
    std::memcpy(start, &header, sizeof header);
    written_ += sizeof header + aligned(header.size);
    return start + sizeof header;
  }

  alignas(kCacheLine) uint64_t written_ = 0;
  uint64_t consumedWhenLastRead_ = 0;
  alignas(kCacheLine) Atomic<uint64_t> published_{0};
  alignas(kCacheLine) Atomic<uint64_t> consumed_{0};
  alignas(kCacheLine) std::array<std::byte, Capacity> bytes_;
};

}  // namespace tracecup::activity
