#include "analysis/explain/groups.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "trace/names.h"

namespace tracecup::analysis {
namespace {

// Pairs of GPUs whose shared collectives keep pace. Groups that do not say which they are have the
// same keys, but drift apart.
std::vector<std::pair<size_t, size_t>> pairsInStep(const std::vector<GpuSummary*>& gpus) {
  struct Ends {
    uint64_t first = UINT64_MAX;
    uint64_t last = 0;

    void add(uint64_t end) { *this = {std::min(first, end), std::max(last, end)}; }
    double length() const { return static_cast<double>(last - first); }
  };
  std::unordered_map<uint64_t, std::pair<size_t, uint64_t>> previousByKey;
  std::map<std::pair<size_t, size_t>, std::pair<Ends, Ends>> shared;
  for (size_t gpu = 0; gpu < gpus.size(); ++gpu) {
    for (const Collective& each : gpus[gpu]->collectives) {
      const auto [previous, isNew] = previousByKey.try_emplace(each.key);
      const auto [other, end] = std::exchange(previous->second, {gpu, each.end});
      if (isNew) continue;
      auto& [others, own] = shared[{other, gpu}];
      others.add(end);
      own.add(each.end);
    }
  }
  std::vector<std::pair<size_t, size_t>> pairs;
  for (const auto& [pair, ends] : shared) {
    if (std::abs(ends.first.length() - ends.second.length()) <= 0.03 * ends.first.length())
      pairs.push_back(pair);
  }
  return pairs;
}

// Sends and receives are not matched, so all GPUs that have any may be of one group.
bool hasUnmatched(const GpuSummary* gpu) {
  return gpu->collectives.empty() || std::ranges::any_of(gpu->kernels, [](const Figure& each) {
           return each.part == Part::kCommunication && trace::isSendOrReceive(each.name);
         });
}

}  // namespace

std::map<size_t, std::vector<GpuSummary*>> groupsAmong(const std::vector<GpuSummary*>& gpus) {
  std::vector<size_t> leaders(gpus.size());
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto leaderOf = [&](size_t gpu) {
    while (leaders[gpu] != gpu) gpu = leaders[gpu] = leaders[leaders[gpu]];
    return gpu;
  };
  std::vector<std::pair<size_t, size_t>> pairs = pairsInStep(gpus);
  const size_t first = std::ranges::find_if(gpus, hasUnmatched) - gpus.begin();
  for (size_t gpu = first; gpu < gpus.size(); ++gpu) {
    if (hasUnmatched(gpus[gpu])) pairs.emplace_back(first, gpu);
  }
  for (const auto& [a, b] : pairs) {
    const size_t leader = leaderOf(a);
    leaders[leaderOf(b)] = leader;
  }
  std::map<size_t, std::vector<GpuSummary*>> groups;
  for (size_t gpu = 0; gpu < gpus.size(); ++gpu) groups[leaderOf(gpu)].push_back(gpus[gpu]);
  return groups;
}

}  // namespace tracecup::analysis
