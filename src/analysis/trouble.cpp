#include "analysis/trouble.h"

#include <algorithm>
#include <tuple>

#include "trace/format.h"

namespace tracecup::analysis {
namespace {

using States = std::vector<const LastState*>;

uint64_t longestWorkOf(const LastState& state) {
  uint64_t longest = 0;
  for (const UnfinishedWork& work : state.work)
    longest = std::max(longest, work.numbers[trace::Number::kElapsed]);
  return longest;
}

bool hasStalled(const LastState& state) {
  return hasFault(state) || longestWorkOf(state) >= trace::kShortestStall;
}

uint64_t endOf(const LastState& state) { return std::max(state.process.began, state.time); }

bool ranTogether(const LastState& a, const LastState& b) {
  return a.process.began <= endOf(b) && b.process.began <= endOf(a);
}

// The one of a rank's processes that was at work when the other's trouble began. How they ended
// tells nothing: a worker leaves by _exit, and a rank that fails may exit in order.
const LastState& partnerOf(const LastState& other, const States& candidates) {
  const uint64_t onset = endOf(other) - std::min(endOf(other), longestWorkOf(other));
  return *std::ranges::min(candidates, {}, [&](const LastState* each) {
    const bool isTogether = ranTogether(*each, other);
    const uint64_t nearest = std::clamp(onset, each->process.began, endOf(*each));
    return std::tuple(!isTogether, !hasUsedGpu(*each), !(isTogether && isTroubled(*each)),
                      std::max(nearest, onset) - std::min(nearest, onset));
  });
}

}  // namespace

bool hasFault(const LastState& state) {
  return std::ranges::any_of(state.work, [](const auto& work) { return !work.error.empty(); });
}

// A program may well exit or be looked at with brief work under way, which is then recorded.
bool isTroubled(const LastState& state) {
  const bool hasEndedInOrder =
      state.ending == trace::Ending::kExit || state.ending == trace::Ending::kStop;
  return hasStalled(state) || (!state.work.empty() && !hasEndedInOrder);
}

bool hasUsedGpu(const LastState& state) { return state.operations + state.work.size() != 0; }

std::set<uint32_t> lastTroubledTry(const std::vector<LastState>& states) {
  std::map<uint32_t, States> byRank;
  const LastState* last = nullptr;
  const auto weightOf = [](const LastState& state) {
    return std::tuple(hasStalled(state), isTroubled(state), hasUsedGpu(state), state.process.began);
  };
  for (const LastState& state : states) {
    if (!state.process.rank) continue;
    byRank[state.process.rank->index].push_back(&state);
    if (last == nullptr || weightOf(*last) < weightOf(state)) last = &state;
  }
  if (last == nullptr) return {};
  const States& ofLastRank = byRank[last->process.rank->index];
  std::set<uint32_t> ids;
  for (const auto& [rank, own] : byRank) {
    const LastState& main = &own == &ofLastRank ? *last : partnerOf(*last, own);
    // The hosts' clocks may differ, or this rank may never have got as far as that try.
    if (!ranTogether(main, *last) && !ranTogether(partnerOf(main, ofLastRank), *last)) continue;
    for (const LastState* each : own) {
      if (ranTogether(*each, main)) ids.insert(each->process.id);
    }
  }
  return ids;
}

}  // namespace tracecup::analysis
