// An operation starts when the marker before it is reached only if nothing unmarked came between
// the two. A timeline tracks that for one stream.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "model/stream.h"
#include "timing/context_timer.h"

namespace tracecup::timing {

class Timeline {
 public:
  // Everything that the stream's next operation may have to wait for, as counters.
  struct Position {
    uint64_t own = 0;
    uint64_t implicit = 0;
    uint64_t epoch = 0;

    bool operator==(const Position&) const = default;
  };

  // The latest marker on the stream.
  struct Tail {
    Position position;
    uint64_t thread = 0;
    Nanoseconds recorded = 0;
  };

  // Null if the stream is capturing, or the driver rejects the handle.
  static std::shared_ptr<Timeline> of(CUstream handle);

  // Says that work may have reached any stream unseen.
  static void breakAll();

  explicit Timeline(const model::Stream& stream)
      : stream_(stream), timer_(ContextTimer::of(*stream.context)) {}

  ~Timeline();
  Timeline(const Timeline&) = delete;
  Timeline& operator=(const Timeline&) = delete;

  const model::Stream& stream() const { return stream_; }
  ContextTimer& timer() const { return timer_; }

  Position position() const;
  // Counts a call that may put work on the stream. Returns the stream's new count.
  uint64_t advance();

  // Keeps two threads' operations and markers from interleaving. Also guards the next two.
  std::timed_mutex mutex;
  Tail tail;
  std::vector<CUevent> eventStock;

 private:
  model::Stream stream_;
  ContextTimer& timer_;
  std::atomic<uint64_t> sequence_ = 0;
};

// Hold this across a call that may put work on a stream without a marker of ours.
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
