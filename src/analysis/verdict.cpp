#include "analysis/verdict.h"

#include <algorithm>
#include <cstring>
#include <set>
#include <span>

#include "analysis/text.h"
#include "analysis/trouble.h"
#include "base/text/format.h"

namespace tracecup::analysis {
namespace {

using trace::Ending;
using trace::Number;
using trace::WorkState;

constexpr size_t kBriefProcesses = 8;
constexpr size_t kBriefStreams = 32;
constexpr size_t kBriefNameSize = 120;
constexpr size_t kMostRanksNamed = 16;

std::optional<Verdict::Ranks> compareRanks(const TroubledTry& compared) {
  if (compared.byRank.empty()) return std::nullopt;
  Verdict::Ranks ranks{.byCollectives = compared.byCollectives,
                       .least = UINT64_MAX,
                       .present = compared.byRank.size()};
  const auto done = ranks.byCollectives ? &LastState::collectives : &LastState::operations;
  for (const auto& [rank, state] : compared.byRank) {
    ranks.least = std::min(ranks.least, state->*done);
    ranks.most = std::max(ranks.most, state->*done);
    ranks.count = std::max(ranks.count, state->process.rank->count);
  }
  for (const auto& [rank, state] : compared.byRank) {
    if (state->*done == ranks.least && ranks.least != ranks.most) ranks.behind.push_back(rank);
  }
  return ranks;
}

std::string endingText(const LastState& state) {
  switch (state.ending.value_or(Ending::kUnknown)) {
    case Ending::kExit:
    case Ending::kImmediateExit:
      return "when it exited";
    case Ending::kExec:
      return "when it called exec";
    case Ending::kSignal:
      // NOLINTNEXTLINE(concurrency-mt-unsafe): one thread.
      return formatted("when signal {} ({}) ended it", state.signal, strsignal(state.signal));
    case Ending::kStop:
      return "when the trace was taken";
    case Ending::kUnknown:
      break;
  }
  return "at its last report; it was killed, or is still running";
}

std::string stateText(const UnfinishedWork& work) {
  const std::string time = durationText(work.elapsed());
  switch (work.state) {
    case WorkState::kRunning:
      return "had been running for " + time;
    case WorkState::kWaiting:
      return "had been waiting to start for " + time;
    case WorkState::kFaulted:
      return "was running at the fault, for " + time;
    case WorkState::kMayHaveFaulted:
      return "was the first not seen to end, so it or one behind it may have faulted";
    case WorkState::kAbandoned:
      return formatted("had been unfinished for {} when its context was destroyed", time);
    default:
      return "had not finished";
  }
}

class WorkPrinter {
 public:
  explicit WorkPrinter(bool brief) : brief_(brief) {}

  std::string text(const UnfinishedWork& work) const {
    const trace::Numbers& numbers = work.numbers;
    std::string out = formatted("    GPU {} stream {}: {} {}\n", numbers[Number::kDevice],
                                numbers[Number::kStream], shown(work.name), stateText(work));
    if (work.isNode()) {
      out += formatted("      node {} of graph {}, which had been running for {}\n",
                       static_cast<uint32_t>(numbers[Number::kGraphNode]), numbers[Number::kGraph],
                       durationText(numbers[Number::kElapsed]));
    }
    if (!work.ranges.empty()) {
      out += formatted("      in NVTX range \"{}\"", shown(work.ranges.back()));
      if (work.ranges.size() > 1) out += formatted(", within \"{}\"", shown(work.ranges[0]));
      out += "\n";
    }
    return numbers[Number::kBehind] != 0 ? out + queueText(work) : out;
  }

 private:
  std::string shown(std::string_view name) const {
    return shortened(printable(name), brief_ ? kBriefNameSize : SIZE_MAX);
  }

  std::string queueText(const UnfinishedWork& work) const {
    std::string out = formatted("      {} queued behind it", work.numbers[Number::kBehind]);
    const std::vector<std::string>& names = work.queued;
    for (auto run = names.begin(); run != names.end();) {
      const auto end =
          std::find_if(run, names.end(), [&](const auto& each) { return each != *run; });
      out += (run == names.begin() ? ": " : ", ") + withCount(shown(*run), end - run);
      run = end;
    }
    return out +
           (!names.empty() && names.size() < work.numbers[Number::kBehind] ? ", ...\n" : "\n");
  }

  bool brief_;
};

std::string processText(const LastState& state, bool brief) {
  std::string out = formatted("  {}, process {}, {}\n", printable(state.process.label()),
                              state.process.pid, endingText(state));
  const std::span shown =
      std::span(state.work).first(std::min(state.work.size(), brief ? kBriefStreams : SIZE_MAX));
  for (const UnfinishedWork& work : shown) out += WorkPrinter(brief).text(work);
  if (shown.size() < state.work.size())
    out += formatted("    and {} more; see tracecup stats\n", state.work.size() - shown.size());
  return state.work.empty() ? out + "    No GPU work was unfinished.\n" : out;
}

std::string ranksText(const Verdict::Ranks& ranks) {
  const auto done = [&](uint64_t count) {
    return ranks.byCollectives ? "started " + counted(count, "collective", "collectives")
                               : "finished " + counted(count, "GPU operation", "GPU operations");
  };
  std::string out =
      ranks.present > 1 ? formatted("  No rank is behind: each has {}.\n", done(ranks.most)) : "";
  if (const size_t count = ranks.behind.size(); count != 0) {
    std::string list;
    for (size_t at = 0; at < std::min(count, kMostRanksNamed); ++at)
      list += formatted("{}{}", at == 0 ? "" : ", ", ranks.behind[at]);
    if (count > kMostRanksNamed) list += formatted(" and {} more", count - kMostRanksNamed);
    out = count == 1 ? formatted("  Rank {} is behind: it has", list)
                     : formatted("  Ranks {} are behind: each has", list);
    out += formatted(" {}, and the furthest {}.\n", done(ranks.least), ranks.most);
  }
  if (ranks.present < ranks.count)
    out +=
        formatted("  Only {} of the job's {} ranks can be compared.\n", ranks.present, ranks.count);
  return out;
}

}  // namespace

std::optional<Verdict> Verdict::of(std::vector<LastState> states) {
  if (std::ranges::none_of(states, isTroubled)) return std::nullopt;
  const TroubledTry troubled = TroubledTry::of(states);
  Verdict verdict{.ranks = compareRanks(troubled)};
  std::set<uint32_t> compared;
  for (const auto& [rank, state] : troubled.byRank) compared.insert(state->process.id);
  const auto isBehind = [&](const LastState& state) {
    return verdict.ranks && state.process.rank && compared.contains(state.process.id) &&
           std::ranges::binary_search(verdict.ranks->behind, state.process.rank->index);
  };
  std::erase_if(states,
                [&](const LastState& state) { return state.work.empty() && !isBehind(state); });
  std::ranges::stable_sort(states, {}, [&](const LastState& state) {
    return std::tuple(!hasFault(state), !isBehind(state), !compared.contains(state.process.id));
  });
  for (LastState& state : states) {
    std::ranges::stable_sort(state.work, {},
                             [](const auto& work) { return work.state == WorkState::kWaiting; });
    for (const UnfinishedWork& work : state.work) {
      if (verdict.error.empty()) verdict.error = work.error;
    }
  }
  verdict.processes = std::move(states);
  return verdict;
}

std::string Verdict::text(bool brief) const {
  std::string out = error.empty()
                        ? "Verdict: GPU work had not finished\n"
                        : formatted("Verdict: the GPU faulted with {}\n", printable(error));
  if (ranks) out += ranksText(*ranks);
  const size_t shown = std::min(processes.size(), brief ? kBriefProcesses : SIZE_MAX);
  for (size_t at = 0; at < shown; ++at) out += processText(processes[at], brief);
  if (shown < processes.size())
    out += formatted("  and {} more; see tracecup stats\n",
                     counted(processes.size() - shown, "process", "processes"));
  return out + "\n";
}

}  // namespace tracecup::analysis
