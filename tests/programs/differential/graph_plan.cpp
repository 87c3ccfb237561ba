#include "programs/differential/graph_plan.h"

#include <algorithm>
#include <random>

#include "programs/differential/kernels.h"

namespace tracecup::differential {
namespace {

constexpr uint32_t kSharedStep = 256;
constexpr size_t kBytesStep = 1024;
constexpr size_t kDeepest = 3;
static_assert(kMostOperations <= kSharedStep && 4 * kMostOperations < kBytesStep);

class Planner {
 public:
  explicit Planner(Program& program)
      : random_(~program.seed), program_(program), plan_(program.graph.emplace()) {}

  void plan() {
    program_.usesTimingEvents = false;
    plan_.frame = chance(60) ? Frame::kNone : (chance(50) ? Frame::kMemory : Frame::kIfBody);
    plan_.update = static_cast<Update>(below(3));
    // Whether the driver updates a graph with memory nodes as a whole is not documented.
    if (plan_.frame == Frame::kMemory && plan_.update == Update::kWhole)
      plan_.update = Update::kNodes;
    plan_.traced = static_cast<GraphPlan::Traced>(below(3));
    if (chance(60)) addChildren(nodesOf(program_), 1);
    const bool disables = chance(40);
    for (size_t i = nodesOf(program_).begin; i < operations().size(); ++i) {
      giveOwnSize(operations()[i], i);
      followChildren(operations()[i], i);
      operations()[i].isDisabled = disables && canBeDisabled(i) && chance(25);
    }
  }

 private:
  using Frame = GraphPlan::Frame;
  using Update = GraphPlan::Update;

  size_t below(size_t limit) { return random_() % limit; }
  bool chance(uint32_t percent) { return below(100) < percent; }
  std::vector<Operation>& operations() const { return program_.operations; }

  // A boundary inside a meeting could put its members in a row.
  bool isInMeeting(size_t boundary) const {
    return boundary < operations().size() && meets(operations()[boundary].kind) &&
           operations()[boundary].meeting != boundary;
  }

  // Edges lead only to later operations, so a range of them as one node makes no cycle.
  void addChildren(Range parent, size_t depth) {
    for (size_t begin = parent.begin; begin < parent.end; ++begin) {
      const Range child{begin, begin + 1 + below(std::min<size_t>(parent.end - begin, 10))};
      const bool isWhole = child.begin == parent.begin && child.end == parent.end;
      if (!chance(15) || isWhole || isInMeeting(child.begin) || isInMeeting(child.end)) continue;
      plan_.children.push_back(child);
      if (depth < kDeepest) addChildren(child, depth + 1);
      begin = child.end - 1;
    }
  }

  // Shared memory only shrinks, but for less than a step, so what fitted still fits.
  static void giveOwnSize(Operation& operation, size_t index) {
    if (isKernel(operation.kind)) {
      const uint32_t steps = std::max(operation.sharedBytes / kSharedStep, 1U) - 1;
      operation.sharedBytes = steps * kSharedStep + index;
    } else {
      operation.bytes = operation.bytes / kBytesStep * kBytesStep + 4 * (index + 1);
    }
  }

  void followChildren(Operation& operation, size_t index) {
    for (const std::optional<size_t> other : {operation.previous, operation.awaited}) {
      if (!other || !crosses(*other, index)) continue;
      const Range before = sideOf(*other, index);
      const Range after = sideOf(index, *other);
      // Only two kernels of one graph can have a programmatic edge.
      if (operation.kind == Kind::kDependent) operation.kind = Kind::kPlain;
      for (size_t i = after.begin; i < after.end; ++i)
        for (size_t j = before.begin; j < before.end; ++j) operations()[i].alsoAfter.push_back(j);
    }
  }

  // The outermost child graph that has `index` and lacks `other`, or else `index` alone.
  Range sideOf(size_t index, size_t other) const {
    const auto child = std::ranges::find_if(
        plan_.children, [&](const Range& each) { return each.has(index) && !each.has(other); });
    return child != plan_.children.end() ? *child : Range{index, index + 1};
  }

  bool crosses(size_t from, size_t to) const {
    return std::ranges::any_of(
        plan_.children, [&](const Range& child) { return child.has(from) != child.has(to); });
  }

  // The headers do not promise it for a node of a child graph, or the end of a programmatic edge.
  bool canBeDisabled(size_t index) const {
    const auto isTied = [&](const Operation& other) {
      return other.kind == Kind::kDependent && other.previous == index;
    };
    const Kind kind = operations()[index].kind;
    return !meets(kind) && kind != Kind::kDependent && std::ranges::none_of(operations(), isTied) &&
           std::ranges::none_of(plan_.children, [&](const Range& each) { return each.has(index); });
  }

  std::mt19937 random_;
  Program& program_;
  GraphPlan& plan_;
};

}  // namespace

Program generateGraph(uint32_t seed, const Device& device) {
  Program program = generate(seed, device, /*isForGraph=*/true);
  Planner(program).plan();
  return program;
}

}  // namespace tracecup::differential
