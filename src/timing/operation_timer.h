// The timer on the program's thread: what is put around one submission to a stream.
#pragma once

#include <memory>

#include "timing/polling/host_wait.h"
#include "timing/stream_timer.h"

namespace tracecup::timing {

// Construct it just before the driver call. If it is open, call begin(), make the call, and once
// that has succeeded call close() and submit(). To have several open at once, hold their
// streamTimers.
class OperationTimer {
 public:
  // For a kernel launch.
  struct Launch {
    std::span<const CUlaunchAttribute> attributes;
    // Whether it can be made with one more.
    bool takesAttributes = false;
    bool isCooperative = false;
    int priority = 0;
  };

  explicit OperationTimer(CUstream stream);
  ~OperationTimer();
  OperationTimer(const OperationTimer&) = delete;
  OperationTimer& operator=(const OperationTimer&) = delete;

  // False if the call will run nothing: its stream is capturing, or is no stream.
  bool isOpen() const { return streamTimer_ != nullptr; }
  ContextTimer& contextTimer() const { return streamTimer_->contextTimer(); }
  const model::Stream& stream() const { return streamTimer_->stream(); }

  // For another thread, in opening it.
  Nanoseconds timeWaited() const { return timeWaited_; }

  // Whether other streams' kernels may leave such work no room.
  bool isCrowdedFor(const Footprint& footprint) const {
    return contextTimer().occupancy().roomBeside(streamTimer_->loadOfOtherStreams(), footprint) !=
           Room::kCertain;
  }

  // Returns an attribute that a kernel should be launched with, if there is one.
  std::optional<CUlaunchAttribute> begin(const Work& work, const Launch& launch);
  // Call if that launch has failed, before the program's own call is made.
  void withdrawAttribute();

  void close();

  // True if the poller would miss the operation, and this thread should watch it for a moment.
  bool shouldWatch();
  [[gnu::noinline]] void watch();

  // Null if the work has no times. The caller releases it.
  Operation* submit();

 private:
  Situation situationOf(const Submitted& submitted, const Launch& launch) const;
  Operation* takeOperation();
  bool launchStamp(const Launch& launch);
  void warmUp();
  void addMarker();
  void noteWait();
  bool recordEnd(Operation& operation);
  void handToPoller(Operation& operation, uint32_t holders);
  void releaseStream();

  CUstream handle_;
  StreamTimer* streamTimer_;
  Operation* operation_ = nullptr;
  SubmissionGate::Pass pass_;
  StreamTimer::Position position_;
  HostWait wait_;
  Nanoseconds timeWaited_ = 0;
  bool isAlone_ = false;
  bool isChained_ = false;
  bool wasIdle_ = false;
  bool isClosed_ = false;
  bool wokePoller_ = false;
  bool handoverWasRefused_ = false;
};

}  // namespace tracecup::timing
