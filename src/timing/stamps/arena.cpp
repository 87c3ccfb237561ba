#include "timing/stamps/arena.h"

#include <algorithm>
#include <bit>

#include "base/prefetch.h"
#include "driver/error.h"

namespace tracecup::timing {
namespace {

constexpr size_t kChunkWords = size_t{1} << 16U;
constexpr size_t kFewestWords = kCacheLine / sizeof(uint64_t);

uint64_t* allocate(Arena::Place place, size_t bytes) {
  void* pinned = nullptr;
  CUdeviceptr device = 0;
  if (place == Arena::Place::kPinned) {
    driver::check(driver::cuMemHostAlloc(&pinned, bytes, CU_MEMHOSTALLOC_DEVICEMAP));
    return static_cast<uint64_t*>(pinned);
  }
  driver::check(driver::cuMemAlloc(&device, bytes));
  return reinterpret_cast<uint64_t*>(device);
}

}  // namespace

Arena::Block::Block(Arena& arena, size_t words)
    : arena_(arena),
      sizeClass_(std::bit_width(std::max(words, kFewestWords) - 1)),
      words_(arena.take(sizeClass_)) {}

Arena::Block::~Block() {
  const std::lock_guard lock(arena_.mutex_);
  if (!isAbandoned_) arena_.spare_[sizeClass_].push_back(words_);
}

uint64_t* Arena::take(unsigned sizeClass) {
  const std::lock_guard lock(mutex_);
  if (std::vector<uint64_t*>& spare = spare_[sizeClass]; !spare.empty()) {
    uint64_t* block = spare.back();
    spare.pop_back();
    return block;
  }
  const size_t words = size_t{1} << sizeClass;
  if (unused_.size() < words) {
    const size_t chunk = std::max(words, kChunkWords);
    if (bytes_ + chunk * sizeof(uint64_t) > kMostBytes)
      throw driver::Error(CUDA_ERROR_OUT_OF_MEMORY);
    unused_ = {allocate(place_, chunk * sizeof(uint64_t)), chunk};
    bytes_ += unused_.size_bytes();
  }
  uint64_t* block = unused_.data();
  unused_ = unused_.subspan(words);
  return block;
}

}  // namespace tracecup::timing
