#pragma once

#include <memory>
#include <vector>

#include "timing/context_timer.h"
#include "timing/estimate.h"
#include "timing/twin_plan.h"

namespace tracecup::timing {

// The marks of one launch of a twin: either stamps or events.
class TwinRun {
 public:
  // Throws driver::Error. `deviceStamps` is where the twin gathers stamps; null if it has events.
  TwinRun(ContextTimer& timer, OwnKernels* kernels, std::shared_ptr<const TwinPlan> plan,
          std::shared_ptr<Arena::Block> deviceStamps);
  ~TwinRun();
  TwinRun(const TwinRun&) = delete;
  TwinRun& operator=(const TwinRun&) = delete;

  const TwinPlan& plan() const { return *plan_; }
  bool hasStamps() const { return stamps_.has_value(); }
  uint64_t* stamps() const { return stamps_->words(); }
  const std::vector<CUevent>& events() const { return events_; }

  void noteLaunch() { mayBeRunning_ = true; }

  // Once the launch has finished: an interval for each of the plan's work. Empty, with a
  // diagnostic, if the marks cannot be read.
  std::vector<Interval> read(const Operation& launch);

 private:
  std::vector<Nanoseconds> timesSinceFirstMark() const;

  ContextTimer& timer_;
  std::shared_ptr<const TwinPlan> plan_;
  std::shared_ptr<Arena::Block> deviceStamps_;
  std::optional<Arena::Block> stamps_;
  std::vector<CUevent> events_;
  bool mayBeRunning_ = false;
};

}  // namespace tracecup::timing
