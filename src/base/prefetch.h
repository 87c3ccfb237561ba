#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace tracecup {

inline constexpr size_t kCacheLine = 64;

// Starts to take lines over from another core. It never faults, whatever the address.
inline void prefetchForWriting(const void* start, size_t size) {
  for (size_t offset = 0; offset < size; offset += kCacheLine) {
    __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(start) + offset),
                       1);
  }
}

// The processor's own prefetching stops at each page.
inline void prefetchForReading(std::span<const std::byte> bytes) {
  for (size_t offset = 0; offset < bytes.size(); offset += kCacheLine)
    __builtin_prefetch(&bytes[offset]);
}

// For a stream of small writes into memory that another core has read. Without it, the next atomic
// operation waits for each line to arrive.
inline void prefetchAheadOf(const void* position) {
  constexpr size_t kDistance = 32 * kCacheLine;
  __builtin_prefetch(
      reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(position) + kDistance), 1);
}

}  // namespace tracecup
