#include "graph/stamps/guards.h"

#include <algorithm>
#include <map>
#include <span>

namespace tracecup::graph {
namespace {

using Node = Topology::Node;
using timing::Load;

constexpr timing::Footprint kStamp{1, 1};

// How much of each lane's work has finished by some point in a graph.
using Past = std::vector<uint32_t>;

void merge(Past& past, const Past& other) {
  past.resize(std::max(past.size(), other.size()));
  for (size_t lane = 0; lane < other.size(); ++lane) past[lane] = std::max(past[lane], other[lane]);
}

struct Work {
  Node* node;
  // The place of the first work that may not have finished when this starts, or else its own.
  size_t firstRival;
  bool isInBody;
  timing::Footprint footprint;
  const timing::Occupancy* occupancy = nullptr;  // Only what runs on the SMs has one.
};

class Lanes {
 public:
  explicit Lanes(Topology& top) { visit(top, {}); }

  // Each after its dependencies.
  std::vector<Work> work;

 private:
  Past visit(Topology& graph, const Past& entry) {
    std::vector<Past> after;
    after.reserve(graph.nodes.size());
    Past all = entry;
    for (Node& node : graph.nodes) {
      Past past = node.dependencies.empty() ? entry : Past{};
      for (const auto& dependency : node.dependencies) merge(past, after[dependency.position]);
      // A conditional node's bodies never run together.
      for (Topology& inner : node.inner) past = visit(inner, past);
      if (node.isWork()) takeLane(node, past, graph.repeats);
      merge(all, past);
      after.push_back(std::move(past));
    }
    return all;
  }

  // It gets the first lane all of whose work has finished.
  void takeLane(Node& node, Past& past, bool isInBody) {
    past.resize(placesByLane_.size());
    size_t firstRival = work.size();
    size_t free = placesByLane_.size();
    for (size_t lane = placesByLane_.size(); lane-- > 0;) {
      if (past[lane] == placesByLane_[lane].size()) {
        free = lane;
      } else {
        firstRival = std::min(firstRival, placesByLane_[lane][past[lane]]);
      }
    }
    node.lane = free < kMostLanes ? free : work.size() % kMostLanes;
    placesByLane_.resize(std::max<size_t>(placesByLane_.size(), node.lane + 1));
    past.resize(placesByLane_.size());
    placesByLane_[node.lane].push_back(work.size());
    past[node.lane] = placesByLane_[node.lane].size();
    work.push_back({&node, firstRival, isInBody});
  }

  std::vector<std::vector<size_t>> placesByLane_;
};

Load loadOf(const Work& work) {
  return work.occupancy != nullptr ? work.occupancy->loadOf(work.footprint) : Load{};
}

// Within a stretch, any node is taken to meet the largest kernel of each other lane.
void findRivals(std::span<const Work> stretch) {
  std::map<uint32_t, Load> largest;
  for (const Work& work : stretch) {
    Load& own = largest[work.node->lane];
    own = {std::max(own.blocks, loadOf(work).blocks), std::max(own.shares, loadOf(work).shares)};
  }
  Load all;
  for (const auto& [lane, load] : largest) all = all + load;
  for (const Work& work : stretch) work.node->rivals = all - largest[work.node->lane];
}

Guard guardFor(const Work& work, Load outside) {
  // To wait for a stamp would end the overlap.
  if (work.occupancy == nullptr || work.node->overlaps()) return Guard::kNone;
  const timing::Occupancy& gpu = *work.occupancy;
  const KernelParams* kernel = work.node->kernel();
  const Load rivals = work.node->rivals + outside;
  // One block's room says nothing of a cooperative launch, which needs room for all.
  if (gpu.roomBeside(rivals, work.footprint) != timing::Room::kCertain)
    return kernel == nullptr || kernel->isCooperative() ? Guard::kStamps : Guard::kFootprint;
  const bool fillsWithRivals =
      rivals.blocks != 0 && gpu.roomBeside(rivals + loadOf(work), kStamp) != timing::Room::kCertain;
  return fillsWithRivals || gpu.mayFillGpu(work.footprint) ? Guard::kStamps : Guard::kNone;
}

}  // namespace

void chooseGuards(Topology& top, Load outside) {
  std::vector<Work> all = Lanes(top).work;
  std::map<const model::Context*, timing::Occupancy> occupancies;
  const Node* anyKernel = top.firstKernel();
  for (Work& work : all) {
    const KernelParams* kernel = work.node->kernel();
    if (kernel == nullptr && (!work.isInBody || anyKernel == nullptr)) continue;
    const auto [entry, isNew] =
        occupancies.try_emplace((kernel != nullptr ? kernel : anyKernel->kernel())->context());
    if (isNew) entry->second = timing::Occupancy::of(*entry->first);
    work.occupancy = &entry->second;
    work.footprint =
        kernel != nullptr ? kernel->footprint() : footprintInBody(bytesOf(work.node->params));
  }
  // A stretch begins where all the work before it has finished.
  for (size_t end = all.size(), first = end, place = end; place-- > 0;) {
    first = std::min(first, all[place].firstRival);
    if (first != place) continue;
    if (end - first > 1) findRivals(std::span(all).subspan(first, end - first));
    end = first;
  }
  for (const Work& work : all) work.node->guard = guardFor(work, outside);
}

}  // namespace tracecup::graph
