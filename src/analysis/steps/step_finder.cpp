#include "analysis/steps/step_finder.h"

#include <algorithm>

#include "analysis/quantile.h"

namespace tracecup::analysis {
namespace {

constexpr uint64_t kFewestTurns = 3;
constexpr size_t kMostAnchors = 16;
constexpr uint64_t kMostCuts = 1U << 15U;
constexpr size_t kMostAnchorsInStep = 8;
constexpr double kMostExtraWork = 64;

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
};

// An operation at which the work may be cut into steps.
struct Anchor {
  uint64_t key = 0;
  uint64_t inEach = 1;
  uint64_t seen = 0;
  std::vector<Cut> cuts;
};

uint64_t keyOfWork(const Span& work) { return uint64_t{work.name} << 32U | work.site; }

// Where half of all operations have a smaller value.
uint64_t middleOf(std::vector<Operation>& operations, uint64_t Operation::*member, uint64_t count) {
  std::ranges::sort(operations, {}, member);
  uint64_t sum = 0;
  return *std::ranges::find_if(operations, [&](const Operation& each) {
    return 2 * (sum += each.count) >= count;
  }).*member;
}

// Those that recur for as long as the loop runs, the rarest first. Start-up has others.
std::vector<Operation> operationsOfLoop(std::vector<Operation> operations, uint64_t count) {
  const uint64_t first = middleOf(operations, &Operation::first, count);
  const uint64_t last = middleOf(operations, &Operation::last, count);
  std::erase_if(operations, [&](const Operation& each) {
    return each.count < kFewestTurns ||
           std::min(each.last, last) < std::max(each.first, first) + (last - first) / 2;
  });
  std::ranges::sort(operations, {},
                    [](const Operation& each) { return std::pair(each.count, each.first); });
  return operations;
}

// One for each number of turns, the likeliest first.
std::vector<Anchor> anchorsAmong(const std::vector<Operation>& operations) {
  struct Group {
    const Operation* first;
    size_t size;
    bool isRare;
  };
  uint64_t allTime = 0;
  for (const Operation& each : operations) allTime += each.time;
  std::vector<Group> groups;
  uint64_t time = 0;
  for (size_t at = 0, end = 0; at < operations.size(); at = end) {
    while (end < operations.size() && operations[end].count == operations[at].count)
      time += operations[end++].time;
    groups.push_back(
        {&operations[at], end - at, end * 10 <= operations.size() && time * 200 <= allTime});
  }
  std::ranges::stable_sort(groups, std::greater(), &Group::size);
  groups.resize(std::min(groups.size(), kMostAnchors));
  std::ranges::sort(groups, {}, [](const Group& each) { return each.first->count; });
  // A little that is done only now and then, such as logging, makes a longer step only if the rest
  // makes none.
  const auto common = std::ranges::find(groups, false, &Group::isRare);
  if (common != groups.end()) std::reverse(groups.begin(), common + 1);
  std::vector<Anchor> anchors;
  anchors.reserve(groups.size());
  for (const Group& each : groups)
    anchors.push_back({each.first->key, each.first->count / kMostCuts + 1});
  return anchors;
}

std::vector<uint64_t> sizesBetween(const std::vector<Cut>& cuts) {
  std::vector<uint64_t> sizes;
  for (size_t at = 1; at < cuts.size(); ++at) sizes.push_back(cuts[at].place - cuts[at - 1].place);
  return sizes;
}

// Whether most steps have about the usual amount of work, and so most of it. Streams race, so a few
// operations may fall on either side of a cut.
bool isRegular(const std::vector<Cut>& cuts) {
  if (cuts.size() < kFewestTurns) return false;
  const std::vector<uint64_t> sizes = sizesBetween(cuts);
  const double usual = quantileOf(sizes, 0.5);
  size_t steps = 0;
  uint64_t work = 0;
  for (const uint64_t size : sizes) {
    if (std::abs(static_cast<double>(size) - usual) > usual / 5) continue;
    ++steps;
    work += size;
  }
  return steps * 10 >= sizes.size() * 7 &&
         work * 10 >= (cuts.back().place - cuts.front().place) * 7;
}

// It ends with the last step of the first quarter that is clearly slower than the later ones.
size_t warmUpAmong(const std::vector<Interval>& times) {
  std::vector<uint64_t> durations(times.size());
  std::ranges::transform(times, durations.begin(),
                         [](const Interval& each) { return each.second - each.first; });
  const auto early = static_cast<ptrdiff_t>(std::min((times.size() + 3) / 4, times.size() - 1));
  const double slow =
      1.25 * quantileOf(std::vector(durations.begin() + early, durations.end()), 0.9);
  size_t count = early;
  while (count != 0 && static_cast<double>(durations[count - 1]) <= slow) --count;
  return count;
}

Steps stepsBetween(const std::vector<Cut>& cuts, uint64_t inEach, const RecordedTime& recorded) {
  const std::vector<uint64_t> sizes = sizesBetween(cuts);
  const double usual = quantileOf(sizes, 0.5);
  Steps steps{.inEach = inEach};
  for (size_t at = 0; at < sizes.size(); ++at) {
    const Interval time{cuts[at].time, cuts[at + 1].time};
    // Such as one with an evaluation in it.
    const auto size = static_cast<double>(sizes[at]);
    bool isOdd = size < usual / 2 || size > 2 * usual + kMostExtraWork || time.first == time.second;
    forEachOverlap(time, recorded.pauses(), [&](const auto&... /*pause*/) { isOdd = true; });
    if (!isOdd) steps.times.push_back(time);
    if (isOdd) (steps.times.empty() ? steps.warmUp : steps.odd) += inEach;
  }
  if (steps.times.empty()) return {};
  const size_t warmUp = warmUpAmong(steps.times);
  steps.times.erase(steps.times.begin(), steps.times.begin() + static_cast<ptrdiff_t>(warmUp));
  steps.warmUp += warmUp * inEach;
  return steps;
}

}  // namespace

Steps findSteps(Timelines& timelines, const Timeline& timeline, uint16_t device) {
  const auto scanWork = [&](auto visit) {
    uint64_t place = 0;
    timelines.scan(timeline, [&](const Span& span) {
      if (span.isWork() && span.device == device) visit(span, place++);
    });
    return place;
  };
  std::unordered_map<uint64_t, Operation> byKey;
  const uint64_t count = scanWork([&](const Span& work, uint64_t place) {
    Operation& known = byKey[keyOfWork(work)];
    known = {keyOfWork(work), known.count + 1, known.time + work.duration(),
             known.count == 0 ? place : known.first, place};
  });
  std::vector<Operation> operations;
  operations.reserve(byKey.size());
  for (const auto& [key, operation] : byKey) operations.push_back(operation);
  std::vector<Anchor> anchors = anchorsAmong(operationsOfLoop(std::move(operations), count));

  scanWork([&](const Span& work, uint64_t place) {
    for (Anchor& anchor : anchors) {
      if (anchor.key == keyOfWork(work) && anchor.seen++ % anchor.inEach == 0)
        anchor.cuts.push_back({work.start, place});
    }
  });
  for (const Anchor& anchor : anchors) {
    for (size_t inStep = 1; inStep <= kMostAnchorsInStep; ++inStep) {
      std::vector<Cut> cuts;
      for (size_t at = 0; at < anchor.cuts.size(); at += inStep) cuts.push_back(anchor.cuts[at]);
      // A few long stretches of anything may look alike.
      if ((inStep == 1 || cuts.size() > 2 * kFewestTurns) && isRegular(cuts))
        return stepsBetween(cuts, anchor.inEach, timeline.recorded);
      // Several of its turns may look alike by being many, where one of a rarer operation is exact.
      if (anchors.size() > 1 && &anchor == anchors.data() && anchors[1].seen < anchor.seen &&
          isRegular(anchors[1].cuts))
        return stepsBetween(anchors[1].cuts, anchors[1].inEach, timeline.recorded);
    }
  }
  return {};
}

}  // namespace tracecup::analysis
