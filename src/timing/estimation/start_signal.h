// Chooses what shows an operation's start. A plain event after it always shows its end.
#pragma once

#include "timing/estimation/work.h"

namespace tracecup::timing {

enum class StartSignal : uint8_t {
  // The start follows from the call's return and the stream's previous end.
  kNone,
  // The same, with a plain event before it to stand for whatever else the stream waits for.
  kMarker,
  // A launch-completion event. It fires when the scheduler gets the kernel, room or no room.
  kHandover,
  // A kernel of our own with the same footprint, which waits for room as this one does.
  kStamp,
  // The same, and this kernel is launched as its programmatic dependent, to follow more closely.
  kCloseStamp,
};

inline bool isStamp(StartSignal signal) { return signal >= StartSignal::kStamp; }

// What is known when work is about to be submitted.
struct Situation {
  // Nothing unseen has come between the stream's last timed operation and this one.
  bool isChained = false;
  // Other streams' kernels may leave it no room.
  bool isCrowded = false;
  // The stream's last operation is a kernel that will run for a while yet.
  bool followsRunningKernel = false;
  bool gpuClockIsDue = false;
  bool hasRaisedPriority = false;

  // What is possible.
  bool takesAttributes = false;
  bool hasHandoverEvents = false;
  bool mayStamp = false;
  bool hasDependentLaunches = false;
  // A dependent kernel still waits for its predecessor if a stamp is between the two.
  bool stampsKeepDependencies = false;
};

constexpr StartSignal chooseStartSignal(const Work& work, const Situation& situation) {
  using enum StartSignal;
  const StartSignal unseen = situation.isChained ? kNone : kMarker;
  if (work.progress == Progress::kFinished) return unseen;
  if (work.kind == WorkKind::kGraph)
    return situation.gpuClockIsDue && situation.mayStamp ? kStamp : unseen;
  if (work.kind != WorkKind::kKernel) return unseen;

  const bool wantsStamp = situation.isCrowded || situation.gpuClockIsDue;
  if (work.overlaps) {
    // The driver fires a dependent launch's launch-completion event only at its end.
    const bool isStamped = (wantsStamp || situation.followsRunningKernel) && situation.mayStamp &&
                           situation.stampsKeepDependencies;
    return isStamped ? kCloseStamp : unseen;
  }
  if (wantsStamp && situation.mayStamp) {
    if (situation.takesAttributes && situation.hasDependentLaunches) return kCloseStamp;
    // Blocks of lower priority would take the room between the stamp and the kernel.
    if (!situation.hasRaisedPriority || !situation.isCrowded) return kStamp;
  }
  return situation.takesAttributes && situation.hasHandoverEvents ? kHandover : unseen;
}

}  // namespace tracecup::timing
