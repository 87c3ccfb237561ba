// Goes through one GPU's work and its host's calls together, in time order.
//
// The threads that submit its work are taken as one host, since they mostly take turns, as
// PyTorch's forward and backward threads do. Each moment of the host is in one move.
#pragma once

#include "analysis/steps/step_finder.h"
#include "analysis/steps/summary.h"
#include "analysis/timeline/open_ranges.h"

namespace tracecup::analysis {

// From a call's return until its work starts on an idle GPU, at most.
inline constexpr uint64_t kLaunchLatency = 10'000;
// More time than this without a call is other work, and not the way to the next call.
inline constexpr uint64_t kShortestPause = 250'000;

// A call with the short way to it, or a pause.
struct Move {
  uint64_t start = 0;
  uint64_t callStart = 0;
  uint64_t end = 0;
  // Null for a pause.
  const Span* call = nullptr;
  Role role = Role::kNone;
  // For a pause it is that of the next call, which is the same in each step.
  TextId site = 0;
  // Of a pause: where it was spent, if that was seen, and any call of the C library that took most
  // of it.
  TextId seenAt = 0;
  TextId blockedIn = 0;
  // What the GPU waits for, if it is idle meanwhile.
  Part cause = Part::kLaunchBound;
  // Of a call that may submit work.
  std::optional<uint32_t> launchNumber;

  std::optional<Problem> problem() const;
  // Whether the call returns only once the GPU has caught up.
  bool blocks() const;
};

struct Launch {
  uint32_t number = 0;
  // When the GPU had the work.
  uint64_t submitted = 0;
  TextId site = 0;
  Role role = Role::kNone;
  // The ranges around it, for work that has no stack.
  uint32_t ranges = 0;
  uint32_t collective = 0;
};

struct Work {
  const Span& span;
  // Null if its call is not in the trace.
  const Launch* launch;
  TextId site;
  // Since when the GPU has been idle. It is the start itself if it has not, or if that time was not
  // recorded.
  uint64_t idleSince;

  // What it is if nothing overlaps it.
  std::optional<Problem> problem() const;
};

// Time in which nothing of an earlier part overlaps some work.
struct Exposure {
  Part part = Part::kCompute;
  uint64_t until = 0;
  TextId site = 0;
  std::optional<Problem> problem;
};

// The text with the largest weight, or 0 if that is below `least`.
TextId heaviestOf(const std::map<TextId, uint64_t>& weights, uint64_t least);

class Walk {
 public:
  class Observer {
   public:
    virtual ~Observer() = default;
    virtual void onMove(const Move& move) = 0;
    // The time before it, and the gap that it ends, belong to the step before one that it begins.
    virtual void onGap(const Work& work) = 0;
    virtual void onWork(const Work& /*work*/) {}
    virtual void onExposed(const Exposure& work, uint64_t time) = 0;
    // Time with communication, exposed or not.
    virtual void onCommunication(uint64_t /*time*/) {}
  };

  // `host` has those threads.
  Walk(Timelines& timelines, const Timeline& timeline, uint16_t device, const Steps& steps,
       const std::set<uint32_t>& host)
      : timelines_(timelines),
        timeline_(timeline),
        device_(device),
        steps_(steps),
        host_(host),
        ranges_(timeline) {}

  // Call it once.
  void run(Observer& observer);

  // The index of the step that is under way.
  std::optional<size_t> step() const { return isInStep_ ? std::optional(nextStep_) : std::nullopt; }
  // The latest end of the work so far.
  uint64_t busyUntil() const { return busyUntil_; }
  const Paths& paths() const { return paths_; }

 private:
  void addCall(const Span& call);
  void addPause(const Span& nextCall, TextId site);
  Role roleOf(const Span& call, TextId site) const;
  Part causeOf(Role role);
  Launch launchOf(const Span& call);
  TextId siteOfRanges(TextId function, TextId inner);
  void addWork(const Span& work);
  void advanceTo(uint64_t time);

  Timelines& timelines_;
  const Timeline& timeline_;
  uint16_t device_;
  const Steps& steps_;
  const std::set<uint32_t>& host_;
  Observer* observer_ = nullptr;

  size_t nextStep_ = 0;
  bool isInStep_ = false;

  OpenRanges ranges_;
  Paths paths_;
  std::map<std::pair<TextId, TextId>, TextId> sitesOfRanges_;
  // The samples, ranges and calls of the C library that may explain the next pause.
  std::vector<Span> clues_;
  Move lastMove_;
  bool isRefilling_ = false;
  RecentCalls<Launch> launches_;

  uint64_t clock_ = 0;
  uint64_t busyUntil_ = 0;
  // For each of the first three parts, the work that ends last.
  std::array<Exposure, 3> latest_{};
};

}  // namespace tracecup::analysis
