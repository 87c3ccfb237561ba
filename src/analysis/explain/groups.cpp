#include "analysis/explain/groups.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "trace/names.h"

namespace tracecup::analysis {

bool hasOtherTies(const GpuSummary& gpu) {
  return gpu.collectives.empty() || std::ranges::any_of(gpu.kernels, [](const Figure& each) {
           return each.part == Part::kCommunication && trace::isSendOrReceive(each.name);
         });
}

std::map<size_t, std::vector<GpuSummary*>> groupsAmong(const std::vector<GpuSummary*>& gpus) {
  std::vector<size_t> leaders(gpus.size());
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto leaderOf = [&](size_t gpu) {
    while (leaders[gpu] != gpu) gpu = leaders[gpu] = leaders[leaders[gpu]];
    return gpu;
  };
  std::unordered_map<uint64_t, size_t> firstByKey;
  const auto join = [&](uint64_t key, size_t gpu) {
    const size_t leader = leaderOf(firstByKey.try_emplace(key, gpu).first->second);
    leaders[leaderOf(gpu)] = leader;
  };
  // Sends and receives are not matched, so any GPU that has some may talk to any other.
  constexpr uint64_t kKeyOfSends = 0;
  for (size_t gpu = 0; gpu < gpus.size(); ++gpu) {
    for (const Collective& each : gpus[gpu]->collectives) join(each.key, gpu);
    if (hasOtherTies(*gpus[gpu])) join(kKeyOfSends, gpu);
  }
  std::map<size_t, std::vector<GpuSummary*>> groups;
  for (size_t gpu = 0; gpu < gpus.size(); ++gpu) groups[leaderOf(gpu)].push_back(gpus[gpu]);
  return groups;
}

}  // namespace tracecup::analysis
