#include "analysis/trouble.h"

#include <algorithm>
#include <tuple>

#include "trace/format.h"

namespace tracecup::analysis {
namespace {

using States = std::vector<const LastState*>;

bool hasStalled(const LastState& state) {
  return hasFault(state) || std::ranges::any_of(state.work, [](const UnfinishedWork& work) {
           return work.numbers[trace::Number::kElapsed] >= trace::kShortestStall;
         });
}

// Parents, helpers and preparations take no part in a job that has collectives.
bool takesPart(const LastState& state, bool byCollectives) {
  return (byCollectives ? state.collectives : state.operations + state.work.size()) != 0;
}

bool workedDuring(const LastState& state, const LastState& other, bool byCollectives) {
  return takesPart(state, byCollectives) && state.process.began <= other.time &&
         (byCollectives ? state.lastCollective : state.time) >= other.process.began;
}

// Of a rank's processes, the one that worked with `lead`, or null. `peers` are those of the lead's
// rank. Both are in the order of their starts. How a process ended tells nothing: a worker leaves
// by _exit, and a rank that fails may exit in order.
const LastState* partnerOf(const LastState& lead, States peers, const States& all,
                           bool byCollectives) {
  const auto isIdle = [&](const LastState* each) { return !takesPart(*each, byCollectives); };
  States own = all;
  std::erase_if(own, isIdle);
  std::erase_if(peers, isIdle);
  // All ranks have the same tries, so their order matches them whatever the hosts' clocks say.
  if (own.size() == peers.size() && (byCollectives || own.size() == 1))
    return own[std::ranges::find(peers, &lead) - peers.begin()];

  const bool lacksTry = own.size() < peers.size();
  std::erase_if(own, [&](const auto* each) { return !workedDuring(*each, lead, byCollectives); });
  if (!own.empty()) {
    if (byCollectives) return std::ranges::max(own, {}, &LastState::lastCollective);
    return std::ranges::min(own, {}, [&](const LastState* each) {
      const auto [first, second] = std::minmax(each->process.began, lead.process.began);
      return std::pair(!isTroubled(*each), second - first);
    });
  }
  // It never got as far as its first collective.
  const auto last = std::find_if(all.rbegin(), all.rend(), [&](const LastState* each) {
    return isIdle(each) && each->process.began <= lead.time;
  });
  return lacksTry && last != all.rend() ? *last : nullptr;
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

TroubledTry TroubledTry::of(const std::vector<LastState>& states) {
  States ranked;
  for (const LastState& state : states) {
    if (state.process.rank && state.isGpuTraced) ranked.push_back(&state);
  }
  if (ranked.empty()) return {};
  std::ranges::stable_sort(ranked, {}, [](const LastState* each) { return each->process.began; });
  const LastState* lead = std::ranges::max(ranked, {}, [](const LastState* each) {
    return std::tuple(hasStalled(*each), isTroubled(*each), takesPart(*each, false),
                      each->process.began);
  });
  if (lead->collectives == 0) {
    const auto other = std::ranges::find_if(
        ranked, [&](const LastState* each) { return workedDuring(*each, *lead, true); });
    if (other != ranked.end()) lead = *other;
  }
  TroubledTry found{.byCollectives = lead->collectives != 0};
  if (!takesPart(*lead, found.byCollectives)) return {};

  std::map<uint32_t, States> all;
  for (const LastState* each : ranked) all[each->process.rank->index].push_back(each);
  const uint32_t leadRank = lead->process.rank->index;
  for (const auto& [rank, own] : all) {
    const LastState* partner =
        rank == leadRank ? lead : partnerOf(*lead, all[leadRank], own, found.byCollectives);
    if (partner != nullptr) found.byRank[rank] = partner;
  }
  return found;
}

}  // namespace tracecup::analysis
