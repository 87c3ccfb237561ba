#include "patch/near_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <memory>
#include <vector>

namespace tracecup::patch {
namespace {

constexpr uintptr_t kLowestMappable = 0x10000;

// One free place in each gap of the address space, best first.
std::vector<uintptr_t> freePlaces(uintptr_t target, size_t size, size_t reach) {
  std::vector<uintptr_t> below;
  std::vector<uintptr_t> above;
  FILE* maps = std::fopen("/proc/self/maps", "re");
  if (maps == nullptr) return {};
  uintptr_t gapStart = kLowestMappable;
  uintptr_t start = 0;
  uintptr_t end = 0;
  // NOLINTNEXTLINE(cert-err34-c): the kernel writes these numbers.
  while (std::fscanf(maps, "%" SCNxPTR "-%" SCNxPTR "%*[^\n]", &start, &end) == 2) {
    if (start >= gapStart + size) {
      if (start <= target && target - (start - size) <= reach) below.push_back(start - size);
      if (gapStart > target && gapStart + size - target <= reach) above.push_back(gapStart);
    }
    gapStart = std::max(gapStart, end);
  }
  std::fclose(maps);
  // Below comes first, because the heap grows into the gap above an executable.
  std::reverse(below.begin(), below.end());
  below.insert(below.end(), above.begin(), above.end());
  return below;
}

}  // namespace

std::span<uint8_t> mapNear(const void* address, size_t size, size_t reach) {
  const auto page = static_cast<size_t>(getpagesize());
  size = (size + page - 1) / page * page;
  const auto target = reinterpret_cast<uintptr_t>(address);
  std::vector<uintptr_t> places = freePlaces(target, size, reach);
  // Guesses, for when /proc is not mounted or another thread took those places.
  for (size_t distance = size; distance < reach && distance < target; distance += distance / 2) {
    places.push_back((target - distance) / page * page);
  }
  for (const uintptr_t place : places) {
    // A hint and not MAP_FIXED: the kernel chooses elsewhere if the place is taken.
    void* mapped = mmap(reinterpret_cast<void*>(place), size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) continue;
    const auto start = reinterpret_cast<uintptr_t>(mapped);
    if (std::max(start + size, target) - std::min(start, target) <= reach) {
      return {static_cast<uint8_t*>(mapped), size};
    }
    munmap(mapped, size);
  }
  return {};
}

}  // namespace tracecup::patch
