// An operation starts when the marker before it is reached only if nothing unmarked came between
// the two. A timeline tracks that for one stream.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <vector>

#include "model/stream.h"
#include "timing/context_timer.h"
#include "timing/markers.h"
#include "timing/stream_lock.h"

namespace tracecup::timing {

class Timeline {
 public:
  // Changes with everything unmarked that the stream's next operation may have to wait for.
  struct Position {
    uint64_t disturbances = 0;
    Nanoseconds implicitWork = 0;
    uint64_t epoch = 0;

    bool operator==(const Position&) const = default;
  };

  // The latest marker on the stream.
  struct Tail {
    Position position;
    uint64_t thread = 0;
    Nanoseconds recorded = 0;
  };

  // Null if the driver rejects the handle, or if the stream is new to this thread and is capturing.
  // The reference is good until this thread asks for another stream's.
  static const std::shared_ptr<Timeline>& of(CUstream handle);

  // Says that work may have reached any stream unseen.
  static void breakAll();

  // Call before a stream is destroyed.
  static void retire(CUstream handle);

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
  // Also tells this stream, for work that is outside its chain of markers.
  void disturb();

  // For each kernel launch, under the lock. Null while events must time the stream's kernels.
  StampLauncher* stampLauncher(CUstream handle);

  // Under the lock too. The second says whether the GPU is a few operations behind the host.
  void noteEnd(const Markers& markers) {
    ends_[endCount_++ % ends_.size()] = {markers.after, markers.stamps};
  }
  bool isBehind() const;

  // Keeps two threads' operations and markers from interleaving. Also guards the next two.
  StreamLock lock;
  Tail tail;
  std::vector<CUevent> eventStock;

 private:
  [[gnu::cold, gnu::noinline]] void reconsiderStamps(OwnKernels& kernels, CUstream handle);

  model::Stream stream_;
  ContextTimer& timer_;
  std::atomic<uint64_t> disturbances_ = 0;

  // These may have been reused since, which costs only a worse choice of timer.
  std::array<std::pair<CUevent, const StampPair*>, 3> ends_{};
  size_t endCount_ = 0;

  StampLauncher* launcher_ = nullptr;
  // Setting stamps up costs some launches' time, which a short-lived stream would not win back.
  unsigned launchesBeforeStamps_ = timerChoice() == TimerChoice::kStamp ? 0 : 16;
  uint64_t attributeEpoch_ = 0;
};

// Hold this across a call that may put work on a stream, or make it capture, without a marker.
class UnmarkedWork {
 public:
  explicit UnmarkedWork(CUstream stream);
  ~UnmarkedWork();
  UnmarkedWork(const UnmarkedWork&) = delete;
  UnmarkedWork& operator=(const UnmarkedWork&) = delete;

 private:
  std::shared_ptr<Timeline> timeline_;
  std::shared_lock<std::shared_timed_mutex> submitting_;
};

}  // namespace tracecup::timing
