// Entries that wait between the collector and one client's buffers. They pass in blocks, so that
// the two sides meet under the lock only once in many records.
#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "base/prefetch.h"

namespace tracecup::records {

class EntryQueue {
 public:
  static constexpr size_t kBlockBytes = size_t{64} << 10U;
  // Records that wait for a slow client beyond this are dropped.
  static constexpr size_t kMostBytes = size_t{64} << 20U;
  // For a lossless client: the full rings of a thousand threads.
  static constexpr size_t kMostLosslessBytes = size_t{512} << 20U;
  // Beyond this, a thread whose ring is full gives the client a moment to catch up.
  static constexpr size_t kComfortableBytes = size_t{4} << 20U;

  struct Block {
    // Leaves the bytes alone, so that pages are touched only as they are used.
    Block() {}  // NOLINT(modernize-use-equals-default)
    std::span<const std::byte> entries() const { return {bytes.data(), used}; }

    size_t used = 0;
    std::array<std::byte, kBlockBytes> bytes;
  };

  // For the collector: room for an entry, or null if too much waits. It can be taken only after
  // commit().
  std::byte* append(size_t size, size_t limit = kMostBytes) {
    if (filling_ == nullptr || filling_->used + size > kBlockBytes) [[unlikely]] {
      if (!startBlock(limit)) return nullptr;
    }
    std::byte* room = &filling_->bytes[filling_->used];
    prefetchAheadOf(room);
    filling_->used += size;
    return room;
  }
  void commit();

  // The oldest block, or null.
  std::unique_ptr<Block> take();
  void recycle(std::unique_ptr<Block> done);
  size_t waitingBlocks() const { return waitingBlocks_; }
  size_t waitingBytes() const { return waitingBlocks_ * kBlockBytes; }

 private:
  bool startBlock(size_t limit);

  std::unique_ptr<Block> filling_;

  alignas(kCacheLine) std::mutex mutex_;
  std::deque<std::unique_ptr<Block>> waiting_;
  std::atomic<size_t> waitingBlocks_ = 0;
  std::vector<std::unique_ptr<Block>> spare_;
};

}  // namespace tracecup::records
