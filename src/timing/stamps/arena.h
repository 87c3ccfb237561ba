#pragma once

#include <cuda.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

namespace tracecup::timing {

// Memory for stamps in one context. It is reused and never freed: freeing waits for the GPU.
class Arena {
 public:
  // The GPU can write both, and the host can read the second.
  enum class Place : uint8_t { kDevice, kPinned };

  static constexpr size_t kMostBytes = size_t{64} << 20U;

  class Block {
   public:
    // Throws driver::Error. The arena's context must be current.
    Block(Arena& arena, size_t words);
    ~Block();
    Block(const Block&) = delete;
    Block& operator=(const Block&) = delete;

    uint64_t* words() const { return words_; }
    // Keeps it from being reused, for when the GPU may write to it yet.
    void abandon() { isAbandoned_ = true; }

   private:
    Arena& arena_;
    unsigned sizeClass_;
    uint64_t* words_;
    std::atomic<bool> isAbandoned_ = false;
  };

  explicit Arena(Place place) : place_(place) {}

 private:
  uint64_t* take(unsigned sizeClass);

  Place place_;
  std::mutex mutex_;
  // Class n has blocks of 2^n words.
  std::array<std::vector<uint64_t*>, 64> spare_;
  std::span<uint64_t> unused_;
  size_t bytes_ = 0;
};

}  // namespace tracecup::timing
