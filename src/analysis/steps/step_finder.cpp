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
  // Those that come as often.
  std::span<const Operation> alike;
  uint64_t seen = 0;
  std::vector<Cut> cuts;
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

// One for each number of turns that many operations have, the fewest turns first.
std::vector<Anchor> anchorsAmong(std::span<const Operation> operations) {
  std::vector<Anchor> anchors;
  for (size_t at = 0, end = 0; at < operations.size(); at = end) {
    while (end < operations.size() && operations[end].count == operations[at].count) ++end;
    anchors.push_back({operations[at].key, operations[at].count / kMostCuts + 1,
                       operations.subspan(at, end - at)});
  }
  std::ranges::stable_sort(anchors, std::greater(),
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
    if (count * 10 > operations.size() || time * 200 > sumOf(operations).time) break;
  }
  return chosen;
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
  Anchor ofTwo{anchorOfTwoTurns(operations, count).value_or(0)};
  operations = operationsOfLoop(std::move(operations));
  std::vector<Anchor> anchors = anchorsAmong(operations);

  scanWork([&](const Span& work, uint64_t place) {
    if (ofTwo.key != 0 && ofTwo.key == keyOfWork(work)) ofTwo.cuts.push_back({work.start, place});
    for (Anchor& anchor : anchors) {
      if (anchor.key == keyOfWork(work) && anchor.seen++ % anchor.inEach == 0)
        anchor.cuts.push_back({work.start, place});
    }
  });
  if (!ofTwo.cuts.empty()) return stepsBetween(ofTwo.cuts, 1, timeline.recorded);
  if (const Anchor* anchor = chooseAnchor(anchors, operations))
    return stepsBetween(anchor->cuts, anchor->inEach, timeline.recorded);
  // Nothing comes just once in a step.
  for (const Anchor& anchor : anchors) {
    for (size_t inStep = 2; inStep <= kMostAnchorsInStep; ++inStep) {
      std::vector<Cut> cuts;
      for (size_t at = 0; at < anchor.cuts.size(); at += inStep) cuts.push_back(anchor.cuts[at]);
      // A few long stretches of anything may look alike.
      if (cuts.size() > 2 * kFewestTurns && isRegular(cuts))
        return stepsBetween(cuts, anchor.inEach, timeline.recorded);
    }
  }
  return {};
}

}  // namespace tracecup::analysis
