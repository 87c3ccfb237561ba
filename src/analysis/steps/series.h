#pragma once

#include "analysis/quantile.h"
#include "analysis/steps/summary.h"
#include "analysis/timeline/span.h"

namespace tracecup::analysis {

// A time that is added up for each step, in fixed memory.
class Series {
 public:
  // Quartiles are of this many steps, spread evenly. Each is drawn from its stretch, so that they
  // do not line up with what comes every few steps.
  static constexpr size_t kMostKept = 64;

  // Steps come in order.
  void add(size_t step, size_t stepCount, uint64_t time, uint64_t count = 1) {
    if (step != step_) endStep();
    step_ = step;
    stepCount_ = stepCount;
    inStep_ += static_cast<double>(time);
    count_ += static_cast<double>(count);
  }

  // Each of its steps stands for `inEach`.
  Figure figure(std::string name, Part part, uint64_t inEach) {
    endStep();
    const auto steps = static_cast<double>(stepCount_);
    const double scale = 1 / static_cast<double>(inEach);
    const double variance =
        std::max(squares_ - sum_ * sum_ / steps, 0.0) / std::max(steps - 1, 1.0);
    return {std::move(name),
            part,
            count_ / steps * scale,
            sum_ / steps * scale,
            std::sqrt(variance / steps) * scale,
            quantileOf(kept_, 0.5) * scale,
            (quantileOf(kept_, 0.75) - quantileOf(kept_, 0.25)) * scale};
  }

 private:
  void endStep() {
    if (inStep_ == 0) return;
    kept_.resize(std::min(stepCount_, kMostKept));
    const size_t place = step_ * kept_.size() / stepCount_;
    const auto firstOf = [&](size_t at) {
      return (at * stepCount_ + kept_.size() - 1) / kept_.size();
    };
    if (step_ == firstOf(place) + combined(place, 0) % (firstOf(place + 1) - firstOf(place)))
      kept_[place] = static_cast<float>(inStep_);
    sum_ += inStep_;
    squares_ += inStep_ * inStep_;
    inStep_ = 0;
  }

  size_t step_ = 0;
  size_t stepCount_ = 1;
  double inStep_ = 0;
  double count_ = 0;
  double sum_ = 0;
  double squares_ = 0;
  std::vector<float> kept_;
};

}  // namespace tracecup::analysis
