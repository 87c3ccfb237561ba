// What launching threads and the poller know of one stream.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "model/stream.h"
#include "timing/context_timer.h"
#include "timing/polling/spin_lock.h"

namespace tracecup::timing {

class Timeline : public std::enable_shared_from_this<Timeline> {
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
  static const std::shared_ptr<Timeline>& of(CUstream handle);

  // Says that work may have reached any stream unseen.
  static void breakAll();
  // Changes with each such call.
  static uint64_t epoch();

  explicit Timeline(const model::Stream& stream)
      : stream_(stream), timer_(ContextTimer::of(*stream.context)) {}
  ~Timeline();
  Timeline(const Timeline&) = delete;
  Timeline& operator=(const Timeline&) = delete;

  const model::Stream& stream() const { return stream_; }
  ContextTimer& timer() const { return timer_; }

  Position position() const;
  // Tells the streams that are implicitly ordered after this one that it has new work.
  void announceWork(Nanoseconds now);
  // Also tells this stream, for work that is not timed.
  void disturb();

  // Null, with a diagnostic, if none can be had. Only the holder of the lock may use the stock.
  Operation* takeOperation(bool fromStock);

  void noteSubmission() { ++submitted_; }
  // `progress` is the time of the end, or 0 if nothing is left to run.
  void noteEnd(Nanoseconds progress);
  // How many operations the poller has not seen end.
  uint64_t unfinished() const;

  // The stream's load is that of its largest unfinished operation, as only one runs at a time.
  void raiseLoad(const Submitted& submitted);
  void withdrawLoad();
  Load loadOfOtherStreams() const;

  // Work that is submitted later can crowd a backlog too, so a crowd is remembered for a while.
  void noteCrowd(Nanoseconds now) { lastCrowd_ = now; }
  bool expectsCrowd(Nanoseconds now) const;

  // These two are for the holder of the lock.
  bool mayStamp(Nanoseconds now);
  void noteStamp() { ++stampsSinceProgress_; }

  // Keeps two threads' operations and events from interleaving. Also guards the tail.
  SpinLock lock;
  Tail tail;

 private:
  void addToContextLoad(Load change);

  model::Stream stream_;
  ContextTimer& timer_;
  std::atomic<uint64_t> disturbances_ = 0;
  std::atomic<uint64_t> submitted_ = 0;
  std::vector<Operation*> stock_;
  uint64_t finishedAtLastStamp_ = 0;
  uint32_t stampsSinceProgress_ = 0;

  // The poller reads these all the time, and they seldom change.
  alignas(kCacheLine) std::atomic<Load> load_;
  std::atomic<Nanoseconds> lastCrowd_ = 0;

  // It writes these for each operation.
  alignas(kCacheLine) std::atomic<uint64_t> finished_ = 0;
  std::atomic<Nanoseconds> lastProgress_ = 0;
};

// Hold this across a call that may put work on a stream, or make it capture, without being timed.
class UntimedWork {
 public:
  explicit UntimedWork(CUstream stream);
  ~UntimedWork();
  UntimedWork(const UntimedWork&) = delete;
  UntimedWork& operator=(const UntimedWork&) = delete;

 private:
  std::shared_ptr<Timeline> timeline_;
  SubmissionGate::Pass pass_;
};

}  // namespace tracecup::timing
