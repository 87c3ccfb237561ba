// Finished records on their way into one client's buffers.
//
// Whoever holds the delivery turn fills buffers and calls the client. No lock is held meanwhile, so
// a slow or blocked client delays only its own records, and its callbacks may call CUPTI and CUDA.
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

#include "base/prefetch.h"
#include "base/process_exit.h"
#include "client/activity_buffer.h"
#include "client/activity_state.h"
#include "client/explained_calls.h"
#include "records/entry.h"
#include "records/entry_queue.h"
#include "records/layouts.h"

namespace tracecup::client {

class Outbox {
 public:
  explicit Outbox(ActivityState& activity) : activity_(activity) {}

  // For the collector. These queue a record and never call the client. Only what has been committed
  // is delivered.
  void add(const records::Envelope& envelope, std::span<const std::byte> record) {
    if (std::byte* room = append(records::EntryHeader::of(envelope, record)))
      records::writeEntry(room, envelope, record);
  }
  // Takes entries from a ring, as Ring::drain() asks.
  size_t add(const std::byte* first, size_t reach);
  void commit() { queue_.commit(); }

  // Whether records come faster than the client takes them.
  bool isBehind() const {
    return queue_.waitingBytes() > records::EntryQueue::kComfortableBytes &&
           activity_.deliveryPeriod == 0;
  }

  // Whether it is behind, has asked to lose nothing, and has not been found stuck.
  bool mustBeAwaited() const {
    return activity_.isLossless && isBehind() && stuckAt_ != blocksDelivered_ &&
           !processIsExiting();
  }
  // Returns once that no longer holds.
  void awaitProgress();
  // Whether deliver() would find more to do than a pass usually brings.
  bool canDeliverMuch();

  // Asks for a buffer unless one is held, since some clients skip their last flush if none is.
  void ensureBufferRequested() {
    // Relaxed: a stale value costs one more visit to the slow path, or leaves it to the worker.
    if (!requested_.load(std::memory_order_relaxed)) requestSpareBuffer();
  }

  // Moves the queued records into buffers and returns the full ones, unless another thread is at
  // it.
  void deliver();

  // The same, but waits for its turn and returns the last buffer too. `began` is when the flush
  // did, on the client's clock. Inside this client's own buffer
  // callbacks it does nothing, and inside another's it does not wait.
  void flush(uint64_t began);
  // The same, with no OVERHEAD record. It leaves the next request for a buffer to the worker, so
  // that the program's threads take no lock, which a signal could stop them with.
  void flushQuietly();
  bool isDeliveringOnThisThread();

  // Whether queued records are to wait for the end of the client's period. For the worker alone.
  bool awaitsPeriod();

  [[gnu::cold, gnu::noinline]] void countDropped(size_t records, const char* cause);
  size_t takeDroppedCount() { return dropped_.exchange(0); }

 private:
  class Turn;

  std::byte* append(const records::EntryHeader& header, size_t records = 1) {
    if (header.generation != activity_.generation()) return nullptr;
    std::byte* room = queue_.append(header.size);
    if (room == nullptr && mustBeAwaited())
      room = queue_.append(header.size, records::EntryQueue::kMostLosslessBytes);
    if (room == nullptr)
      countDropped(records, "the client's buffer callbacks are too slow to keep up");
    return room;
  }

  [[gnu::cold, gnu::noinline]] void requestSpareBuffer();
  int otherThreadsRequesting() const;
  void giveBackAll(bool threadsAskAgain = true);
  bool nextBuffer();
  void writeQueued();
  void writeEntries(std::span<const std::byte> entries);
  void write(const records::Envelope& envelope, std::span<const std::byte> record);
  void writeExternalIds(const records::Envelope& envelope, const records::FieldLayouts* layouts);

  ActivityState& activity_;
  std::atomic<bool> requested_ = false;
  std::atomic<size_t> dropped_ = 0;
  std::atomic<uint64_t> blocksDelivered_ = 0;
  // The count at which the client was last found stuck.
  std::atomic<uint64_t> stuckAt_ = UINT64_MAX;

  alignas(kCacheLine) records::EntryQueue queue_;

  alignas(kCacheLine) std::mutex mutex_;
  std::condition_variable changed_;
  std::thread::id turnHolder_;
  std::vector<ActivityBuffer> spares_;
  int requesting_ = 0;
  bool flushIsOwed_ = false;
  Nanoseconds periodStart_ = 0;  // 0 while nothing waits.

  // For the holder of the turn.
  alignas(kCacheLine) ActivityBuffer current_;
  bool refused_ = false;
  ExplainedCalls explained_;
};

}  // namespace tracecup::client
