#include "patch/near_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <optional>
#include <vector>

#include "base/clock.h"
#include "base/mappings.h"
#include "base/per_process.h"

namespace tracecup::patch {
namespace {

constexpr uintptr_t kLowestMappable = 0x10000;
constexpr Nanoseconds kGapsLifetime = 100 * kMillisecond;

struct Gap {
  uintptr_t start;
  uintptr_t end;
};

std::vector<Gap> readGaps() {
  std::vector<Gap> gaps;
  uintptr_t gapStart = kLowestMappable;
  forEachMapping([&](const Mapping& mapping) {
    if (mapping.start > gapStart) gaps.push_back({gapStart, mapping.start});
    gapStart = std::max(gapStart, mapping.end);
  });
  return gaps;
}

// A hint and not MAP_FIXED: the kernel chooses elsewhere if the place is taken.
std::span<uint8_t> tryPlace(uintptr_t place, uintptr_t target, size_t size, size_t reach) {
  void* mapped = mmap(reinterpret_cast<void*>(place), size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return {};
  const auto start = reinterpret_cast<uintptr_t>(mapped);
  if (std::max(start + size, target) - std::min(start, target) <= reach)
    return {static_cast<uint8_t*>(mapped), size};
  munmap(mapped, size);
  return {};
}

// Shrinks the gap that it uses. Those below come first, because the heap grows into the gap above
// an executable. Nothing if no gap is near enough, and empty if those that are have been taken.
std::optional<std::span<uint8_t>> tryGaps(std::vector<Gap>& gaps, uintptr_t target, size_t size,
                                          size_t reach) {
  std::optional<std::span<uint8_t>> memory;
  for (size_t i = gaps.size(); i-- > 0;) {
    Gap& gap = gaps[i];
    if (gap.end > target || gap.end - gap.start < size || target - (gap.end - size) > reach)
      continue;
    gap.end -= size;
    memory = tryPlace(gap.end, target, size, reach);
    if (!memory->empty()) return memory;
  }
  for (Gap& gap : gaps) {
    if (gap.start <= target || gap.end - gap.start < size || gap.start + size - target > reach)
      continue;
    gap.start += size;
    memory = tryPlace(gap.start - size, target, size, reach);
    if (!memory->empty()) return memory;
  }
  return memory;
}

// Reading the gaps takes milliseconds in a large process, and one scan patches several modules.
struct KnownGaps {
  std::mutex mutex;
  std::vector<Gap> gaps;
  Nanoseconds readAt = 0;
};

}  // namespace

std::span<uint8_t> mapNear(const void* address, size_t size, size_t reach) {
  const auto page = static_cast<size_t>(getpagesize());
  size = (size + page - 1) / page * page;
  const auto target = reinterpret_cast<uintptr_t>(address);
  auto& [mutex, gaps, readAt] = perProcess<KnownGaps>();
  const std::lock_guard lock(mutex);
  const Nanoseconds now = readClock(CLOCK_MONOTONIC);
  const bool areRecent =
      now - readAt < kGapsLifetime && std::none_of(gaps.begin(), gaps.end(), [&](const Gap& gap) {
        return gap.start <= target && target < gap.end;
      });
  auto inGap = areRecent ? tryGaps(gaps, target, size, reach) : std::nullopt;
  if (!areRecent || (inGap && inGap->empty())) {
    gaps = readGaps();
    readAt = now;
    inGap = tryGaps(gaps, target, size, reach);
  }
  std::span<uint8_t> memory = inGap.value_or(std::span<uint8_t>());
  // Guesses, for when /proc is not mounted or those places have been taken.
  for (size_t distance = size; memory.empty() && distance < std::min(reach, target);
       distance += distance / 2)
    memory = tryPlace((target - distance) / page * page, target, size, reach);
  return memory;
}

}  // namespace tracecup::patch
