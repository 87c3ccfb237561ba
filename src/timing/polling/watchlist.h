// The unfinished operations of one device, by stream. Only the oldest of each stream is polled.
#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "timing/estimation/history.h"
#include "timing/polling/contention.h"
#include "timing/polling/stream_state.h"

namespace tracecup::timing {

// For one thread at a time, in relaxed capture mode.
class Watchlist {
 public:
  Watchlist(const History& history, OperationQueue& finished)
      : history_(history), finished_(finished) {}

  void add(Operation& operation);
  // Asks each stream once, and passes on what has ended.
  void poll();
  // Whether to poll now would hold up a thread that is launching as fast as it can.
  bool shouldGiveWay(Nanoseconds now) const;

  bool isEmpty() const { return count_ == 0; }
  // For how long nothing is expected to happen.
  Nanoseconds quietFor(Nanoseconds now) const;
  // Call when it is empty, and will not be polled for a while.
  void forgetStreams();

 private:
  // What is known of a stream's oldest operation.
  struct Head {
    // When it became the oldest, or was seen to start.
    Nanoseconds since = 0;
    Nanoseconds pollStartFrom = 0;
    // It has never ended sooner than this after its start. 0 if that is not known.
    Nanoseconds shortest = 0;
    bool isHandedOver = false;
  };

  struct Stream {
    std::shared_ptr<StreamState> shared;
    Contention* contention = nullptr;
    Operation* oldest = nullptr;
    Operation* newest = nullptr;
    // A dependent launch's stamp runs before the operation is the oldest.
    Operation* nextStamped = nullptr;
    Head head;
    Window previousEnd;
    bool isActive = false;
    // Its previous operation has no times.
    bool hasFailed = false;
  };

  void poll(Stream& stream);
  bool hasEnded(Stream& stream, Operation& operation);
  static bool skipAhead(Operation& oldest, size_t count);
  void beginToWatch(Stream& stream, Operation& operation);
  static Window handoverOf(const Stream& stream, const Operation& operation);
  static void noteHandover(Stream& stream, Operation& operation);
  void finish(Stream& stream, Operation& operation);

  const History& history_;
  OperationQueue& finished_;
  std::unordered_map<const ContextState*, Contention> contentions_;
  std::unordered_map<const StreamState*, Stream> streams_;
  // Those that have work, or had some a moment ago.
  std::vector<Stream*> active_;
  size_t count_ = 0;
  uint64_t kernelCount_ = 0;

  Nanoseconds latestReturn_ = 0;
  Nanoseconds nextCallExpectedBy_ = 0;
  Nanoseconds lastPoll_ = 0;
};

}  // namespace tracecup::timing
