#include "analysis/explain/ranks.h"

#include <map>
#include <span>
#include <utility>

#include "analysis/quantile.h"

namespace tracecup::analysis {
namespace {

// Allows for the error of the times and of the clocks' alignment.
constexpr int64_t kTolerance = 50'000;

struct Member {
  uint64_t key;
  int64_t start;
  int64_t end;
  uint32_t gpu;
  uint32_t host;
};

template <typename Visit>
void forEachCollective(std::vector<Member>& members, Visit visit) {
  for (size_t at = 0, end = 0; at < members.size(); at = end) {
    while (end < members.size() && members[end].key == members[at].key) ++end;
    if (end - at > 1) visit(std::span(members).subspan(at, end - at));
  }
}

// How far one clock is ahead of another, which changes at a steady rate.
struct Skew {
  // Takes times, each with what it seemed to be then.
  static Skew fit(std::vector<std::pair<int64_t, int64_t>> points) {
    constexpr size_t kFewestForRate = 16;
    constexpr double kFastestDrift = 1e-3;
    const auto middleOf = [](std::span<std::pair<int64_t, int64_t>> some) {
      const int64_t time = some[some.size() / 2].first;
      std::ranges::sort(some, {}, &std::pair<int64_t, int64_t>::second);
      return Skew{time, some[some.size() / 2].second};
    };
    std::ranges::sort(points);
    if (points.size() < kFewestForRate) return middleOf(points);
    Skew early = middleOf(std::span(points).first(points.size() / 2));
    const Skew late = middleOf(std::span(points).subspan(points.size() / 2));
    const double rate = static_cast<double>(late.offset - early.offset) /
                        static_cast<double>(late.time - early.time + 1);
    early.rate = std::clamp(rate, -kFastestDrift, kFastestDrift);
    return early;
  }

  int64_t at(int64_t when) const {
    return offset + std::llround(rate * static_cast<double>(when - time));
  }

  int64_t time = 0;
  int64_t offset = 0;
  double rate = 0;
};

// A collective ends on all its ranks at nearly the same moment. Hosts are aligned outwards from the
// first, since two may share collectives only with a third.
std::vector<Skew> alignClocks(std::vector<Member>& members, size_t hostCount) {
  std::vector<std::optional<Skew>> skews(hostCount);
  for (auto first = skews.begin(); first != skews.end();
       first = std::ranges::find(skews, false, &std::optional<Skew>::has_value)) {
    *first = Skew();
    for (bool hasGrown = true; std::exchange(hasGrown, false);) {
      std::map<uint32_t, std::vector<std::pair<int64_t, int64_t>>> points;
      forEachCollective(members, [&](std::span<Member> group) {
        const auto known = std::ranges::find_if(
            group, [&](const Member& each) { return skews[each.host].has_value(); });
        if (known == group.end()) return;
        const int64_t end = known->end - skews[known->host]->at(known->end);
        for (const Member& each : group) {
          if (!skews[each.host]) points[each.host].emplace_back(each.end, each.end - end);
        }
      });
      for (auto& [host, own] : points) skews[host] = Skew::fit(std::move(own));
      hasGrown = !points.empty();
    }
  }
  std::vector<Skew> all(hostCount);
  std::ranges::transform(skews, all.begin(), [](const auto& each) { return *each; });
  return all;
}

}  // namespace

std::vector<RankTimes> compareRanks(const std::vector<GpuSummary>& gpus) {
  std::vector<Member> members;
  std::vector<uint32_t> hostOfGpu;
  std::map<std::string, uint32_t> hosts;
  for (uint32_t gpu = 0; gpu < gpus.size(); ++gpu) {
    // Older profiles of PyTorch name no host, so each may have a clock of its own.
    const trace::Process& process = gpus[gpu].process;
    const std::string host =
        process.host.empty() ? "?" + std::to_string(process.began) : process.host;
    hostOfGpu.push_back(hosts.try_emplace(host, hosts.size()).first->second);
    for (const auto& [key, start, end] : gpus[gpu].collectives)
      members.push_back(
          {key, static_cast<int64_t>(start), static_cast<int64_t>(end), gpu, hostOfGpu.back()});
  }
  std::ranges::sort(members, {},
                    [](const Member& each) { return std::tie(each.key, each.gpu, each.start); });
  const std::vector<Skew> skews = alignClocks(members, hosts.size());

  std::vector<std::pair<double, double>> waitedAndWhole(gpus.size());
  forEachCollective(members, [&](std::span<Member> group) {
    int64_t lastStart = INT64_MIN;
    int64_t firstEnd = INT64_MAX;
    for (Member& each : group) {
      const int64_t offset = skews[each.host].at(each.end);
      lastStart = std::max(lastStart, each.start -= offset);
      firstEnd = std::min(firstEnd, each.end -= offset);
    }
    // One has ended before another began, so they are of different groups, or did not wait.
    if (lastStart > firstEnd + kTolerance) return;
    for (const Member& each : group) {
      waitedAndWhole[each.gpu].first +=
          static_cast<double>(std::min(lastStart, each.end) - each.start);
      waitedAndWhole[each.gpu].second += static_cast<double>(each.end - each.start);
    }
  });

  std::vector<RankTimes> times(gpus.size());
  for (size_t gpu = 0; gpu < gpus.size(); ++gpu) {
    const auto [waited, whole] = waitedAndWhole[gpu];
    double kept = 0;
    for (const Collective& each : gpus[gpu].collectives)
      kept += static_cast<double>(each.end - each.start);
    times[gpu].clockOffset = skews[hostOfGpu[gpu]].offset;
    if (whole > 0 && whole >= kept / 2)
      times[gpu].waiting = waited / whole * gpus[gpu].inCollectives;
  }
  return times;
}

}  // namespace tracecup::analysis
