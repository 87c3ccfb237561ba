// Follows one stream's order, to tell whether anything untimed has come between two operations.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "model/stream.h"
#include "timing/context_timer.h"
#include "timing/polling/spin_lock.h"
#include "timing/polling/stream_state.h"
#include "timing/unseen_work.h"

namespace tracecup::timing {

class StreamTimer : public StreamState {
 public:
  // Changes with everything untimed that the stream's next operation may have to wait for.
  struct Position {
    uint64_t disturbances = 0;
    Nanoseconds implicitWork = 0;
    uint64_t epoch = 0;

    bool operator==(const Position&) const = default;
  };

  // The latest timed operation.
  struct Tail {
    Position position;
    WorkKind kind = WorkKind::kMarker;
    uint64_t key = 0;
    Nanoseconds submitted = 0;
  };

  // Null if the driver rejects the handle, or if the stream is new to this thread and is capturing.
  // The reference is good until this thread asks for another stream's.
  static const std::shared_ptr<StreamTimer>& of(CUstream handle);

  explicit StreamTimer(const model::Stream& stream)
      : StreamState(ContextTimer::of(*stream.context)),
        stream_(stream),
        timer_(ContextTimer::of(*stream.context)) {}
  ~StreamTimer();
  StreamTimer(const StreamTimer&) = delete;
  StreamTimer& operator=(const StreamTimer&) = delete;

  const model::Stream& stream() const { return stream_; }
  ContextTimer& contextTimer() const { return timer_; }

  Position position() const;
  // Tells the streams that are implicitly ordered after this one that it has new work.
  void announceWork(Nanoseconds now);
  // Also tells this stream, for work that is not timed.
  void disturb();

  // Null, with a diagnostic, if none can be had. Only the holder of the lock may use the stock.
  Operation* takeOperation(bool fromStock);

  // Keeps two threads' operations and events from interleaving. Also guards the tail.
  SpinLock lock;
  Tail tail;

 private:
  model::Stream stream_;
  ContextTimer& timer_;
  std::atomic<uint64_t> disturbances_ = 0;
  std::vector<Operation*> stock_;
};

// Hold this across a call that may put work on a stream, or make it capture, without being timed.
class UntimedWork {
 public:
  explicit UntimedWork(CUstream stream);
  ~UntimedWork();
  UntimedWork(const UntimedWork&) = delete;
  UntimedWork& operator=(const UntimedWork&) = delete;

 private:
  std::shared_ptr<StreamTimer> streamTimer_;
  SubmissionGate::Pass pass_;
};

}  // namespace tracecup::timing
