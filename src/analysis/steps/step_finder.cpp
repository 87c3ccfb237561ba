#include "analysis/steps/step_finder.h"

#include <algorithm>
#include <numeric>

#include "analysis/quantile.h"
#include "analysis/steps/step_ranges.h"

namespace tracecup::analysis {
namespace {

constexpr size_t kMostAnchors = 20;
constexpr uint64_t kMostCuts = 1U << 15U;
constexpr size_t kMostAnchorsInStep = 8;
// After this many steps in a row at full speed, warm-up is over. DDP needs 11 before a graph's
// capture.
constexpr ptrdiff_t kStepsToSettle = 16;

// The work of one name from one site. Places count the GPU's operations.
struct Operation {
  uint64_t key = 0;
  uint64_t count = 0;
  uint64_t time = 0;
  uint64_t first = 0;
  uint64_t last = 0;
};

struct Cut {
  uint64_t time;
  uint64_t place;
  // The sum of the times of the work from here on.
  uint64_t workLeft;
  // By the program's own ranges.
  uint32_t turn;
};

// An operation at which the work may be cut into steps.
struct Anchor {
  uint64_t key = 0;
  uint64_t inEach = 1;
  // Those that come as often.
  std::span<const Operation> alike;
  uint64_t seen = 0;
  std::vector<Cut> cuts;
  // No operation's own turns are regular.
  bool isGuess = false;
};

Operation sumOf(std::span<const Operation> operations) {
  Operation sum;
  for (const Operation& each : operations) sum = {0, sum.count + each.count, sum.time + each.time};
  return sum;
}

uint64_t keyOfWork(const Span& work) { return uint64_t{work.name} << 32U | work.site; }

// A place of the operations that weigh most, by count and by time. It leans to the later ones, as
// start-up may be nearly as large as the loop.
uint64_t typicalPlace(std::vector<Operation>& operations, uint64_t Operation::*member) {
  const Operation all = sumOf(operations);
  std::ranges::sort(operations, {}, member);
  double weight = 0;
  for (const Operation& each : operations) {
    weight +=
        static_cast<double>(each.count) / static_cast<double>(all.count) +
        static_cast<double>(each.time + 1) / static_cast<double>(all.time + operations.size());
    if (weight / 2 >= 0.6) return each.*member;
  }
  return 0;
}

// Those that recur for as long as the loop runs, the rarest first. Start-up has others.
std::vector<Operation> operationsOfLoop(std::vector<Operation> operations) {
  std::erase_if(operations, [](const Operation& each) { return each.count < kFewestTurns; });
  const uint64_t first = typicalPlace(operations, &Operation::first);
  const uint64_t last = typicalPlace(operations, &Operation::last);
  std::erase_if(operations, [&](const Operation& each) {
    return std::min(each.last, last) < std::max(each.first, first) + (last - first) / 2;
  });
  std::ranges::sort(operations, {},
                    [](const Operation& each) { return std::pair(each.count, each.first); });
  return operations;
}

// One for each number of turns that is low or that many operations have, the fewest turns first.
std::vector<Anchor> anchorsAmong(std::span<const Operation> operations) {
  std::vector<Anchor> anchors;
  for (size_t at = 0, end = 0; at < operations.size(); at = end) {
    while (end < operations.size() && operations[end].count == operations[at].count) ++end;
    anchors.push_back({operations[at].key, operations[at].count / kMostCuts + 1,
                       operations.subspan(at, end - at)});
  }
  const auto rest =
      anchors.begin() + static_cast<ptrdiff_t>(std::min(anchors.size(), kMostAnchors / 2));
  std::ranges::stable_sort(rest, anchors.end(), std::greater(),
                           [](const Anchor& each) { return each.alike.size(); });
  anchors.resize(std::min(anchors.size(), kMostAnchors));
  std::ranges::sort(anchors, {}, [](const Anchor& each) { return each.alike[0].count; });
  return anchors;
}

std::vector<uint64_t> sizesBetween(const std::vector<Cut>& cuts) {
  std::vector<uint64_t> sizes;
  for (size_t at = 1; at < cuts.size(); ++at) sizes.push_back(cuts[at].place - cuts[at - 1].place);
  return sizes;
}

// Whether most steps have about the usual amount of work, and so most of it. Streams race, so a few
// operations may fall on either side of a cut.
bool isRegular(const std::vector<Cut>& cuts, uint64_t tenthsOfWork = 7) {
  if (cuts.size() < kFewestTurns) return false;
  const std::vector<uint64_t> sizes = sizesBetween(cuts);
  const double usual = quantileOf(sizes, 0.5);
  size_t steps = 0;
  uint64_t work = 0;
  uint64_t time = 0;
  for (size_t at = 0; at < sizes.size(); ++at) {
    if (std::abs(static_cast<double>(sizes[at]) - usual) > usual / 5) continue;
    ++steps;
    work += sizes[at];
    time += cuts[at].workLeft - cuts[at + 1].workLeft;
  }
  return steps * 10 >= sizes.size() * 7 &&
         work * 10 >= (cuts.back().place - cuts.front().place) * tenthsOfWork &&
         time * 10 >= (cuts.front().workLeft - cuts.back().workLeft) * tenthsOfWork;
}

// The rarest regular one, unless it is only a little that is done now and then, such as logging.
const Anchor* chooseAnchor(const std::vector<Anchor>& anchors,
                           std::span<const Operation> operations) {
  const Anchor* chosen = nullptr;
  size_t count = 0;
  uint64_t time = 0;
  for (const Anchor& each : anchors) {
    if (!isRegular(each.cuts)) continue;
    chosen = &each;
    count += each.alike.size();
    time += sumOf(each.alike).time;
    if (count * 3 > operations.size() || time * 200 > sumOf(operations).time) break;
  }
  return chosen;
}

// The first cut in each step that the program has marked, of the rarest that nearly all have.
std::optional<Anchor> anchorInTurns(const std::vector<Anchor>& anchors, uint64_t turns) {
  if (turns == 0) return std::nullopt;
  for (const Anchor& anchor : anchors) {
    if (anchor.inEach != 1) continue;
    Anchor first;
    for (const Cut& cut : anchor.cuts) {
      if (cut.turn > (first.cuts.empty() ? 0 : first.cuts.back().turn)) first.cuts.push_back(cut);
    }
    if (first.cuts.size() >= kFewestTurns && first.cuts.size() * 10 >= turns * 9) return first;
  }
  return std::nullopt;
}

// Marked steps join turns of the loop that was found, and never split them or replace the loop: a
// micro-batch, a token or an evaluation may be called a step too.
bool takesPlaceOf(const Anchor& marked, const Anchor& found, uint64_t allTime) {
  if ((marked.cuts.front().workLeft - marked.cuts.back().workLeft) * 2 < allTime) return false;
  if (found.cuts.empty() || found.isGuess) return true;
  const auto within = static_cast<size_t>(std::ranges::count_if(found.cuts, [&](const Cut& each) {
    return marked.cuts.front().time <= each.time && each.time <= marked.cuts.back().time;
  }));
  return within * found.inEach + 1 >= marked.cuts.size() * 9 / 10;
}

// How far each turn's size is from the usual one.
std::vector<double> deviationsOf(const std::vector<Cut>& cuts) {
  const std::vector<uint64_t> sizes = sizesBetween(cuts);
  const double usual = quantileOf(sizes, 0.5);
  std::vector<double> deviations(sizes.size());
  std::ranges::transform(sizes, deviations.begin(), [&](uint64_t size) {
    return std::abs(static_cast<double>(size) - usual);
  });
  return deviations;
}

// Joins turns that are unlike each other into steps that are alike. Turns of random lengths, such
// as requests, also even out, but only with the root of their number. Each is then a step.
std::optional<Anchor> joinTurns(const Anchor& anchor) {
  const std::vector<double> ofTurns = deviationsOf(anchor.cuts);
  const double ofTurn =
      std::reduce(ofTurns.begin(), ofTurns.end()) / static_cast<double>(ofTurns.size());
  bool evensOut = false;
  for (size_t inStep = 2; inStep <= kMostAnchorsInStep; ++inStep) {
    Anchor joined{.inEach = anchor.inEach, .isGuess = true};
    for (size_t at = 0; at < anchor.cuts.size(); at += inStep)
      joined.cuts.push_back(anchor.cuts[at]);
    // A few long stretches of anything may look alike.
    if (joined.cuts.size() <= 2 * kFewestTurns || !isRegular(joined.cuts)) continue;
    if (quantileOf(deviationsOf(joined.cuts), 0.5) <= ofTurn * std::sqrt(inStep) / 4) return joined;
    evensOut = true;
  }
  if (!evensOut) return std::nullopt;
  return Anchor{.inEach = anchor.inEach, .cuts = anchor.cuts, .isGuess = true};
}

// It has no cuts if nothing repeats.
Anchor chooseCuts(const std::vector<Anchor>& anchors, std::span<const Operation> operations) {
  if (const Anchor* anchor = chooseAnchor(anchors, operations)) return *anchor;
  for (const Anchor& anchor : anchors) {
    // Much other work, such as an evaluation, comes now and then.
    if (anchor.cuts.size() > 2 * kFewestTurns && isRegular(anchor.cuts, 0)) return anchor;
    // Nothing comes just once in a step.
    if (auto joined = joinTurns(anchor)) return *joined;
  }
  return {};
}

// Of the first quarter: up to the last step that is clearly slower than all later ones, and then
// while they are slower than most. A stall that comes back, or after the loop has settled, is no
// warm-up.
size_t warmUpAmong(const std::vector<Interval>& times) {
  std::vector<uint64_t> durations(times.size());
  std::ranges::transform(times, durations.begin(),
                         [](const Interval& each) { return each.second - each.first; });
  const auto early = static_cast<ptrdiff_t>(std::min((times.size() + 3) / 4, times.size() - 1));
  const auto isSlowerThan = [&](double share) {
    const double limit =
        1.25 * quantileOf(std::vector(durations.begin() + early, durations.end()), share);
    return [&durations, limit](ptrdiff_t at) { return static_cast<double>(durations[at]) > limit; };
  };
  const auto isSlow = isSlowerThan(0.9);
  ptrdiff_t count = 0;
  for (ptrdiff_t fast = 0; count != early && fast != kStepsToSettle; ++count)
    fast = isSlow(count) ? 0 : fast + 1;
  for (const auto isSlowest = isSlowerThan(1); count != 0 && !isSlowest(count - 1);) --count;
  while (count != early && isSlow(count)) ++count;
  return count;
}

Steps stepsBetween(const std::vector<Cut>& cuts, uint64_t inEach, const RecordedTime& recorded) {
  Steps steps{.inEach = inEach};
  const uint64_t inLoop = cuts.front().workLeft - cuts.back().workLeft;
  // The last turn has no end, and so is no step.
  steps.hasMuchAfter = cuts.back().workLeft > 2 * inLoop / (cuts.size() - 1) + inLoop / 10;
  for (size_t at = 1; at < cuts.size(); ++at) {
    const Interval time{cuts[at - 1].time, cuts[at].time};
    if (time.first != time.second && !recorded.pausesIn(time)) steps.times.push_back(time);
  }
  if (steps.times.empty()) return {};
  const size_t warmUp = warmUpAmong(steps.times);
  steps.times.erase(steps.times.begin(), steps.times.begin() + static_cast<ptrdiff_t>(warmUp));
  steps.warmUp = warmUp * inEach;
  return steps;
}

// A profile often has just two steps. Then nearly every operation comes an even number of times.
std::optional<uint64_t> anchorOfTwoTurns(const std::vector<Operation>& operations, uint64_t count) {
  constexpr size_t kFewestOperations = 10;
  const size_t even =
      std::ranges::count_if(operations, [](const Operation& each) { return each.count % 2 == 0; });
  const size_t twice = std::ranges::count(operations, 2, &Operation::count);
  if (even < kFewestOperations || twice * 10 < operations.size() ||
      even * 10 < operations.size() * 9)
    return std::nullopt;
  const Operation* first = nullptr;
  for (const Operation& each : operations) {
    const uint64_t tenths = (each.last - each.first) * 10 / count;
    if (each.count == 2 && (tenths == 4 || tenths == 5) &&
        (first == nullptr || each.first < first->first))
      first = &each;
  }
  return first != nullptr ? std::optional(first->key) : std::nullopt;
}

// Returns how many operations there are. A graph's nodes all have the key of its first, so that no
// step begins inside it.
template <typename VisitHost, typename Visit>
uint64_t scanWork(Timelines& timelines, const Timeline& timeline, uint16_t device,
                  VisitHost visitHost, Visit visit) {
  RecentCalls<uint64_t> keys;
  uint64_t place = 0;
  timelines.scan(timeline, [&](const Span& span) {
    if (!span.isWork()) return visitHost(span);
    if (span.device != device) return;
    const uint64_t* earlier = keys.find(span.correlation);
    const uint64_t key = earlier != nullptr ? *earlier : keyOfWork(span);
    if (earlier == nullptr) keys.add(span.correlation, key);
    visit(span, key, earlier == nullptr, place++);
  });
  return place;
}

}  // namespace

Steps findSteps(Timelines& timelines, const Timeline& timeline, uint16_t device) {
  std::unordered_map<uint64_t, Operation> byKey;
  uint64_t allTime = 0;
  const auto tally = [&](const Span& work, uint64_t key, bool isFirst, uint64_t place) {
    Operation& known = byKey.try_emplace(key, Operation{.key = key, .first = place}).first->second;
    known.time += work.duration();
    allTime += work.duration();
    if (!isFirst) return;
    ++known.count;
    known.last = place;
  };
  StepRanges ranges(timelines.texts());
  const uint64_t count = scanWork(
      timelines, timeline, device, [&](const Span& span) { ranges.survey(span); }, tally);
  const uint64_t turns = ranges.choose();
  std::vector<Operation> operations;
  operations.reserve(byKey.size());
  for (const auto& [key, operation] : byKey) operations.push_back(operation);
  Anchor ofTwo{anchorOfTwoTurns(operations, count).value_or(0)};
  operations = operationsOfLoop(std::move(operations));
  std::vector<Anchor> anchors = anchorsAmong(operations);

  uint64_t time = 0;
  scanWork(
      timelines, timeline, device, [&](const Span& span) { ranges.follow(span); },
      [&](const Span& work, uint64_t key, bool isFirst, uint64_t place) {
        const Cut cut{work.start, place, allTime - std::exchange(time, time + work.duration()),
                      ranges.turnOf(work)};
        if (!isFirst) return;
        if (ofTwo.key != 0 && ofTwo.key == key) ofTwo.cuts.push_back(cut);
        for (Anchor& anchor : anchors) {
          if (anchor.key == key && anchor.seen++ % anchor.inEach == 0) anchor.cuts.push_back(cut);
        }
      });
  const Anchor chosen = ofTwo.cuts.empty() ? chooseCuts(anchors, operations) : ofTwo;
  if (const auto marked = anchorInTurns(anchors, turns);
      marked && takesPlaceOf(*marked, chosen, allTime)) {
    Steps steps = stepsBetween(marked->cuts, 1, timeline.recorded);
    steps.areMarked = true;
    return steps;
  }
  return chosen.cuts.empty() ? Steps()
                             : stepsBetween(chosen.cuts, chosen.inEach, timeline.recorded);
}

}  // namespace tracecup::analysis
