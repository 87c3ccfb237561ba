// The ranges in which a program says what its step is, as ProfilerStep does.
#pragma once

#include "analysis/timeline/timelines.h"

namespace tracecup::analysis {

// Fewer are no loop.
inline constexpr uint64_t kFewestTurns = 3;

// Takes all spans twice: first to survey them, and after choose() to follow them.
class StepRanges {
 public:
  explicit StepRanges(const Texts& texts) : texts_(texts) {}

  void survey(const Span& span);
  // Returns how many steps the program has marked. 0 if it has not.
  uint64_t choose();

  void follow(const Span& span);
  // The step that it was submitted in or after, from 1. 0 if there is none.
  uint32_t turnOf(const Span& work) const;

 private:
  struct Candidate {
    uint64_t count = 0;
    uint64_t openUntil = 0;
    uint64_t launches = 0;
  };

  const Texts& texts_;
  // By name.
  std::vector<bool> isJudged_;
  std::map<TextId, Candidate> candidates_;
  uint64_t launches_ = 0;

  TextId chosen_ = 0;
  uint32_t turn_ = 0;
  RecentCalls<uint32_t> turns_;
};

}  // namespace tracecup::analysis
