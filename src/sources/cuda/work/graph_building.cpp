#include "sources/cuda/work/graph_building.h"

#include <algorithm>
#include <map>

#include "base/per_process.h"
#include "base/process_exit.h"
#include "delivery/stall.h"
#include "graph/budget.h"
#include "graph/copied_executable.h"
#include "timing/stream_timer.h"

namespace tracecup::cuda {
namespace {

using Need = graph::Executable::Need;
using timing::ContextTimer;

// How long a graph's first traced launch lets earlier work finish, rather than lose its nodes. That
// is about what building one of 2,000 nodes takes, and covers a server's step.
constexpr Nanoseconds kPatience = 50 * kMillisecond;

// How many nodes are instrumented when a profile starts. That takes a quarter of a second at most.
constexpr size_t kMostRecentNodes = 8192;
constexpr size_t kNodesThatAGraphCounts = 20;

constinit std::atomic<bool> anyWaits = false;

struct Waiting {
  std::mutex mutex;
  std::map<const KnownExecutable*, std::weak_ptr<KnownExecutable>> all;
};

void noteWaiting(const std::shared_ptr<KnownExecutable>& known) {
  auto& [mutex, all] = perProcess<Waiting>();
  const std::lock_guard lock(mutex);
  all[known.get()] = known;
  anyWaits = true;
}

void prepare(graph::Executable& executable, const timing::IdleContext& idle, bool isSpeculative) {
  idle.timer().prepare();
  executable.prepare(idle, isSpeculative);
}

void prepareIfIdle(KnownExecutable& known) {
  const model::Context* context = known.context;
  if (context == nullptr || !model::isAlive(*context)) return;
  ContextTimer& timer = ContextTimer::of(*context);
  const delivery::Stall stall(CUPTI_ACTIVITY_OVERHEAD_CUPTI_INSTRUMENTATION);
  if (known.executable->needIn(timer) == Need::kNothing) return;
  if (const timing::IdleContext idle(timer); idle) prepare(*known.executable, idle, true);
}

}  // namespace

void prepareNewExecutable(KnownExecutable& known) {
  if (graph::nodesAreTraced()) prepareIfIdle(known);
}

void prepareForLaunch(const std::shared_ptr<KnownExecutable>& known, CUstream stream) {
  const std::shared_ptr<timing::StreamTimer>& streamTimer = timing::StreamTimer::of(stream);
  if (!graph::nodesAreTraced() || streamTimer == nullptr) return;
  ContextTimer& timer = streamTimer->contextTimer();
  known->context = &timer.context();
  const delivery::Stall stall(CUPTI_ACTIVITY_OVERHEAD_CUPTI_INSTRUMENTATION);
  const Need need = known->executable->needIn(timer);
  if (need == Need::kNothing || !model::executesWork(stream)) return;
  if (const timing::IdleContext idle(timer, need == Need::kAnyTimes ? kPatience : 0); idle) {
    prepare(*known->executable, idle, false);
  } else {
    noteWaiting(known);
  }
}

bool anyExecutableWaits() { return anyWaits; }

void prepareExecutablesThatWait(const timing::IdleContext& idle) {
  std::vector<std::shared_ptr<KnownExecutable>> here;
  {
    auto& [mutex, all] = perProcess<Waiting>();
    const std::lock_guard lock(mutex);
    std::erase_if(all, [&](const auto& entry) {
      const std::shared_ptr<KnownExecutable> known = entry.second.lock();
      const model::Context* context = known ? known->context.load() : nullptr;
      if (context == nullptr) return true;
      if (&context->owner() != &idle.timer().context()) return !model::isAlive(*context);
      here.push_back(known);
      return true;
    });
    anyWaits = !all.empty();
  }
  for (const auto& known : here) prepare(*known->executable, idle, false);
}

void prepareRecentExecutables() {
  if (!graph::nodesAreTraced()) return;
  std::multimap<Nanoseconds, std::shared_ptr<KnownExecutable>, std::greater<>> byLastUse;
  for (const auto& known : allExecutables()) {
    if (const Nanoseconds time = known->lastUse.exchange(0)) byLastUse.emplace(time, known);
  }
  size_t left = kMostRecentNodes;
  for (const auto& [time, known] : byLastUse) {
    const size_t nodes = known->executable->nodeCount() + kNodesThatAGraphCounts;
    if (nodes > left) continue;
    left -= nodes;
    prepareIfIdle(*known);
  }
}

void stopTracingNodes() {
  graph::endNodeTracing();
  if (processIsExiting()) return;
  dropInstrumentedCopies();
  for (const model::Context* context : model::knownContexts()) {
    if (!graph::hasMuchToReturn(context->device)) continue;
    if (const timing::IdleContext idle(ContextTimer::of(*context)); idle)
      graph::returnMemory(context->device);
  }
}

// The driver takes the memory of destroyed graphs back once an allocation needs it.
bool hasMadeRoomFor(const dispatch::ApiCall& failed) {
  return failed.status() == CUDA_ERROR_OUT_OF_MEMORY && dropInstrumentedCopies();
}

}  // namespace tracecup::cuda
