// The timers, on the program's thread: puts markers around one submission to a stream.
#pragma once

#include <memory>
#include <shared_mutex>

#include "timing/markers.h"
#include "timing/timeline.h"

namespace tracecup::timing {

// Construct it just before the driver call. Then either enclose() makes the launch, or the caller
// calls mark() and the driver. Close it once that has succeeded. To have several open at once,
// hold their timelines.
class Bracket {
 public:
  Bracket(CUstream stream, Progress progress);
  ~Bracket();
  Bracket(const Bracket&) = delete;
  Bracket& operator=(const Bracket&) = delete;

  // False if the call will run nothing: its stream is capturing, or is no stream.
  bool isOpen() const { return timeline_ != nullptr; }
  ContextTimer& timer() const { return timeline_->timer(); }
  const model::Stream& stream() const { return timeline_->stream(); }

  // Call first if the work is one kernel that is queued. Returns whether enclose() is worth trying.
  bool considerStamps(bool overlapsPrevious);
  // Launches the kernel between two stamps. False if nothing was launched.
  bool enclose(const CUDA_KERNEL_NODE_PARAMS& kernel);
  void mark();

  // The caller owns the markers from here on.
  Markers close();

 private:
  bool continuesChain() const;
  void markEnd();
  void followWithReference();
  void releaseStream();
  CUevent takeEvent();
  // Sets `event` to null if it cannot be recorded.
  void record(CUevent& event);

  CUstream handle_;
  Timeline* timeline_;
  std::shared_lock<std::shared_timed_mutex> submitting_;
  bool alone_ = false;
  bool chained_ = false;
  StampLauncher* launcher_ = nullptr;
  bool backlogged_ = false;
  Timeline::Position position_;
  Markers markers_;
};

// Returns the markers of an operation whose time nobody will ask for.
void discard(const Markers& markers);

}  // namespace tracecup::timing
