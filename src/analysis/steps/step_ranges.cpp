#include "analysis/steps/step_ranges.h"

#include <fnmatch.h>

#include <algorithm>

namespace tracecup::analysis {
namespace {

constexpr size_t kMostCandidates = 16;

bool isNameOfStep(const std::string& name) {
  return std::ranges::any_of(std::array{"*step", "*iter", "*iteration"}, [&](const char* each) {
    return fnmatch(each, name.c_str(), FNM_CASEFOLD) == 0;
  });
}

bool isLaunch(const Span& span) {
  return span.kind == SpanKind::kCall &&
         (span.role == Role::kLaunch || span.role == Role::kGraphLaunch);
}

}  // namespace

void StepRanges::survey(const Span& span) {
  if (isLaunch(span)) {
    ++launches_;
    for (auto& [name, each] : candidates_) each.launches += span.start < each.openUntil ? 1 : 0;
  }
  // A Python function named `step` may be any object's.
  if (span.kind != SpanKind::kRange || span.role == Role::kFunction) return;
  isJudged_.resize(std::max<size_t>(isJudged_.size(), span.name + 1));
  if (!isJudged_[span.name] && candidates_.size() < kMostCandidates &&
      isNameOfStep(std::string(texts_[span.name])))
    candidates_.try_emplace(span.name);
  isJudged_[span.name] = true;
  if (const auto found = candidates_.find(span.name); found != candidates_.end()) {
    ++found->second.count;
    found->second.openUntil = std::max(found->second.openUntil, span.end);
  }
}

// The outermost of those that hold most launches, which an optimiser's step does not.
uint64_t StepRanges::choose() {
  uint64_t fewest = 0;
  for (const auto& [name, each] : candidates_) {
    if (each.count < kFewestTurns || each.launches * 2 <= launches_) continue;
    if (fewest != 0 && each.count >= fewest) continue;
    fewest = each.count;
    chosen_ = name;
  }
  return fewest;
}

void StepRanges::follow(const Span& span) {
  if (chosen_ == 0) return;
  if (span.kind == SpanKind::kRange && span.name == chosen_) ++turn_;
  if (span.kind == SpanKind::kCall && span.role != Role::kNone) turns_.add(span.correlation, turn_);
}

uint32_t StepRanges::turnOf(const Span& work) const {
  const uint32_t* turn = turns_.find(work.correlation);
  return turn != nullptr ? *turn : 0;
}

}  // namespace tracecup::analysis
