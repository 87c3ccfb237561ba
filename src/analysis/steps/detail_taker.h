#pragma once

#include "analysis/steps/walk.h"

namespace tracecup::analysis {

// Keeps the slices of the step whose length is the median, and all steps' GPU time by stack.
class DetailTaker {
 public:
  DetailTaker(const Steps& steps, const Texts& texts);

  void addWork(const Work& work, Part part, bool isInStep);
  void addMove(const Move& move);
  void addIdle(Part cause, TextId site, const Interval& time);
  Detail take(trace::Stacks& stacks, const Paths& paths);

 private:
  void addSlice(const std::string& lane, std::string_view name, TextId site, Part part,
                const Interval& time);
  bool isInTypical(const Interval& time) const {
    return time.second > typical_.first && time.first < typical_.second;
  }
  uint32_t numberOf(std::string_view text);

  const Texts& texts_;
  uint64_t stepCount_;
  Interval typical_;
  Detail detail_;
  std::map<std::string, uint32_t, std::less<>> numbers_;
  // By stack, ranges, site and name.
  std::map<std::array<uint32_t, 4>, uint64_t> times_;
};

}  // namespace tracecup::analysis
