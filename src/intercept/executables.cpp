#include "intercept/executables.h"

#include <unordered_map>

#include "base/per_process.h"
#include "driver/scopes.h"
#include "model/graph.h"

namespace tracecup::intercept {
namespace {

struct Executables {
  std::mutex mutex;
  std::unordered_map<CUgraphExec, std::shared_ptr<Executable>> byHandle;
};

// Returns the one that had the handle, so that it is destroyed outside the lock.
std::shared_ptr<Executable> exchangeEntry(CUgraphExec handle, std::shared_ptr<Executable> next) {
  auto& [mutex, byHandle] = perProcess<Executables>();
  const std::lock_guard lock(mutex);
  byHandle[handle].swap(next);
  if (byHandle[handle] == nullptr) byHandle.erase(handle);
  return next;
}

std::vector<std::shared_ptr<Executable>> allExecutables() {
  auto& [mutex, byHandle] = perProcess<Executables>();
  const std::lock_guard lock(mutex);
  std::vector<std::shared_ptr<Executable>> all;
  all.reserve(byHandle.size());
  for (const auto& [handle, executable] : byHandle) all.push_back(executable);
  return all;
}

}  // namespace

std::shared_ptr<Executable> learnExecutable(CUgraphExec handle, CUgraph source,
                                            unsigned long long flags) {
  model::learnNewGraph(handle);
  auto executable = std::make_shared<Executable>(handle, source, flags);
  exchangeEntry(handle, executable);
  return executable;
}

std::shared_ptr<Executable> executableOf(CUgraphExec handle) {
  auto& [mutex, byHandle] = perProcess<Executables>();
  const std::lock_guard lock(mutex);
  std::shared_ptr<Executable>& known = byHandle[handle];
  if (known == nullptr) known = std::make_shared<Executable>(handle);
  return known;
}

void forgetExecutable(CUgraphExec handle) {
  exchangeEntry(handle, nullptr);
  model::forgetGraph(handle);
}

bool dropAllTwins() {
  const driver::RelaxedCapture relaxed;
  bool wereAny = false;
  for (const auto& executable : allExecutables()) wereAny |= executable->dropTwin();
  return wereAny;
}

void dropTwinsIn(const model::Context& context) {
  const driver::RelaxedCapture relaxed;
  for (const auto& executable : allExecutables()) executable->dropTwinIn(context);
}

void releaseFromExecutables(model::ModuleHandle module) {
  const driver::RelaxedCapture relaxed;
  for (const auto& executable : allExecutables()) executable->release(module);
}

void stopFollowingExecutables(const std::string& cause) {
  for (const auto& executable : allExecutables()) executable->stopFollowing(cause);
}

}  // namespace tracecup::intercept
