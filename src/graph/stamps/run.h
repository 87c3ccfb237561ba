#pragma once

#include <memory>
#include <vector>

#include "graph/stamps/node_times.h"
#include "graph/stamps/progress.h"
#include "timing/context_timer.h"

namespace tracecup::graph {

// The marks of one launch of a graph: either stamps or events.
class Run {
 public:
  struct Times {
    std::vector<NodeTime> nodes;
    // By place in the plan: how many of its turns the log had no room for. Empty if none.
    std::vector<uint64_t> lost;
  };

  // These throw driver::Error. The timer's context must be current.
  Run(timing::ContextTimer& timer, std::shared_ptr<const Plan> plan, timing::Arena& pinned,
      std::shared_ptr<timing::Arena::Block> words, std::shared_ptr<timing::Arena::Block> mirror,
      const timing::TurnLog* log);
  Run(timing::ContextTimer& timer, std::shared_ptr<const Plan> plan);
  ~Run();
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  const Plan& plan() const { return *plan_; }
  // The stamps' words, and then the log's counter before and after the launch.
  uint64_t* published() const { return published_->words(); }
  // By stamp.
  const std::vector<CUevent>& events() const { return events_; }

  void noteLaunch() { mayBeRunning_ = true; }

  // Before it has finished. Empty if it cannot be told.
  Progress progress() const;
  // Once the launch has finished. `work` is by place in the plan. Nothing, with a diagnostic, if
  // the marks cannot be read.
  std::optional<Times> read(const timing::Operation& launch, std::span<const NodeWork> work);

 private:
  std::vector<Nanoseconds> timesSinceBegin() const;
  void readTurns(NodeTimer& timer, Nanoseconds begin) const;
  std::vector<uint64_t> lostTurns(std::span<const NodeTime> found) const;

  timing::ContextTimer& timer_;
  std::shared_ptr<const Plan> plan_;
  std::shared_ptr<timing::Arena::Block> words_;
  std::shared_ptr<timing::Arena::Block> mirror_;
  const timing::TurnLog* log_ = nullptr;
  std::optional<timing::Arena::Block> published_;
  std::vector<CUevent> events_;
  bool mayBeRunning_ = false;
};

}  // namespace tracecup::graph
