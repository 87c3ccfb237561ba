#include "analysis/last_state.h"

#include <algorithm>
#include <tuple>

#include "trace/names.h"

namespace tracecup::analysis {
namespace {

using trace::Number;
using trace::WorkState;

void addWork(LastState& state, const trace::Event& event) {
  if (event.state == WorkState::kQueued) {
    if (!state.work.empty()) state.work.back().queued.emplace_back(event.name);
    return;
  }
  UnfinishedWork work{std::string(event.name), event.state.value_or(WorkState::kUnknown),
                      event.numbers};
  for (const std::string_view range : {event.outerRange, event.innerRange}) {
    if (!range.empty()) work.ranges.emplace_back(range);
  }
  work.error = event.error;
  if (work.state != WorkState::kWaiting && trace::isCollective(work.name)) {
    ++state.collectives;
    state.lastCollective = state.time;
  }
  state.work.push_back(std::move(work));
}

}  // namespace

// Totals are reported only a few times a second, so a killed process has work beyond its last.
void LastStates::addFinished(const trace::Process& process, const trace::Event& work) {
  const auto found = byId_.find(process.id);
  if (found == byId_.end()) return;
  LastState& state = found->second;
  state.time = std::max(state.time, work.end);
  state.isGpuTraced = true;
  ++state.operations;
  if (!trace::isCollective(work.name)) return;
  const auto hadStarted = [&](const UnfinishedWork& each) {
    return each.state != WorkState::kWaiting &&
           each.numbers[Number::kCorrelation] == work.numbers[Number::kCorrelation] &&
           each.numbers[Number::kGraphNode] == work.numbers[Number::kGraphNode];
  };
  state.collectives += std::ranges::none_of(state.work, hadStarted) ? 1 : 0;
  state.lastCollective = std::max(state.lastCollective, work.end);
}

void LastStates::addChange(const trace::Process& process, const trace::Event& event) {
  using trace::Mark;
  const bool isReport = event.category != trace::Category::kLifecycle;
  if (!isReport && event.mark != Mark::kRecordingBegan && event.mark != Mark::kRecordingEnded &&
      event.mark != Mark::kCaptureComplete)
    return;
  LastState& state = byId_.try_emplace(process.id, LastState{process}).first->second;
  if (event.category == trace::Category::kUnfinished) return addWork(state, event);
  if (event.category == trace::Category::kProgress) {
    state.time = event.start;
    state.isGpuTraced = event.numbers.has(Number::kCount);
    state.operations = event.numbers[Number::kCount];
    // A history may have lost the records of the last ones.
    if (event.numbers[Number::kCollectives] > state.collectives) state.lastCollective = event.start;
    state.collectives = event.numbers[Number::kCollectives];
    state.work.clear();
  } else if (event.mark == Mark::kRecordingBegan) {
    state.ending.reset();
  } else {
    state.ending = event.ending.value_or(trace::Ending::kStop);
    state.signal = static_cast<int>(event.numbers[Number::kSignal]);
  }
}

std::vector<LastState> LastStates::list() const {
  std::vector<LastState> all;
  all.reserve(byId_.size());
  for (const auto& [id, state] : byId_) all.push_back(state);
  std::ranges::stable_sort(all, {}, [](const LastState& each) {
    const trace::Process& process = each.process;
    return std::tuple(process.rank.value_or(trace::Rank()).index, process.host, process.pid);
  });
  return all;
}

}  // namespace tracecup::analysis
