#include "analysis/steps/detail_taker.h"

#include <ranges>

namespace tracecup::analysis {

DetailTaker::DetailTaker(const Steps& steps, const Texts& texts)
    : texts_(texts), stepCount_(steps.count()) {
  std::vector<Interval> times = steps.times;
  const auto middle = times.begin() + static_cast<ptrdiff_t>(times.size() / 2);
  std::ranges::nth_element(times, middle, {}, [](const Interval& each) {
    return std::pair(each.second - each.first, each.first);
  });
  typical_ = *middle;
}

uint32_t DetailTaker::numberOf(std::string_view text) {
  if (const auto found = numbers_.find(text); found != numbers_.end()) return found->second;
  detail_.texts.emplace_back(text);
  return numbers_.emplace(text, numbers_.size()).first->second;
}

void DetailTaker::addSlice(const std::string& lane, std::string_view name, TextId site, Part part,
                           const Interval& time) {
  constexpr size_t kMostSlices = 50'000;
  detail_.isCut |= detail_.slices.size() == kMostSlices;
  if (detail_.isCut) return;
  // Without a loop, the step begins with the first work.
  if (typical_.first == 0) typical_.first = time.first;
  const uint64_t start = std::max(time.first, typical_.first) - typical_.first;
  const uint64_t end = std::min(time.second, typical_.second) - typical_.first;
  detail_.slices.push_back(
      {lane, numberOf(name), numberOf(texts_[site]), part, start, end - start});
  detail_.duration = std::max(detail_.duration, end);
}

void DetailTaker::addWork(const Work& work, Part part, bool isInStep) {
  const Span& span = work.span;
  if (isInStep)
    times_[{span.stack, work.launch != nullptr ? work.launch->ranges : 0, span.site, span.name}] +=
        span.duration();
  if (isInTypical({span.start, span.end}))
    addSlice("Stream " + std::to_string(span.lane), texts_[span.name], work.site, part,
             {span.start, span.end});
}

void DetailTaker::addMove(const Move& move) {
  if (typical_.first == 0 || !isInTypical({move.callStart, move.end})) return;
  const Part part =
      move.cause == Part::kSynchronisation && !move.blocks() ? Part::kLaunchBound : move.cause;
  addSlice("Host", move.call != nullptr ? texts_[move.call->name] : "No CUDA call",
           move.call != nullptr ? move.site : move.seenAt, part, {move.callStart, move.end});
}

void DetailTaker::addIdle(Part cause, TextId site, const Interval& time) {
  if (isInTypical(time))
    addSlice("GPU idle", kPartNames.at(static_cast<size_t>(cause)).title,
             cause == Part::kHost ? 0 : site, cause, time);
}

Detail DetailTaker::take(trace::Stacks& stacks, const Paths& paths) {
  for (const auto& [key, time] : times_) {
    const auto [stack, ranges, site, name] = key;
    std::vector<uint32_t> frames{numberOf(texts_[name])};
    for (const uint64_t each : stacks.chainOf(stack))
      frames.push_back(numberOf(stacks.find(each)->label()));
    if (frames.size() == 1 && site != 0) frames.push_back(numberOf(texts_[site]));
    for (uint32_t path = ranges; path != 0; path = paths[path].parent)
      frames.push_back(numberOf(texts_[paths[path].name]));
    std::ranges::reverse(frames);
    detail_.stacks.push_back(
        {std::move(frames), static_cast<double>(time) / static_cast<double>(stepCount_)});
  }
  return std::move(detail_);
}

}  // namespace tracecup::analysis
