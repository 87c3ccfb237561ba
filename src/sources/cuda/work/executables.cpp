#include "sources/cuda/work/executables.h"

#include <unordered_map>

#include "base/per_process.h"
#include "driver/scopes.h"
#include "graph/structure/ids.h"

namespace tracecup::cuda {
namespace {

struct Executables {
  std::mutex mutex;
  std::unordered_map<CUgraphExec, std::shared_ptr<KnownExecutable>> byHandle;
};

// Returns the one that had the handle, so that it is destroyed outside the lock.
std::shared_ptr<KnownExecutable> exchangeEntry(CUgraphExec handle,
                                               std::shared_ptr<KnownExecutable> next) {
  auto& [mutex, byHandle] = perProcess<Executables>();
  const std::lock_guard lock(mutex);
  byHandle[handle].swap(next);
  if (byHandle[handle] == nullptr) byHandle.erase(handle);
  return next;
}

}  // namespace

std::vector<std::shared_ptr<KnownExecutable>> allExecutables() {
  auto& [mutex, byHandle] = perProcess<Executables>();
  const std::lock_guard lock(mutex);
  std::vector<std::shared_ptr<KnownExecutable>> all;
  all.reserve(byHandle.size());
  for (const auto& [handle, executable] : byHandle) all.push_back(executable);
  return all;
}

std::shared_ptr<KnownExecutable> learnExecutable(std::shared_ptr<graph::Executable> executable) {
  auto known = std::make_shared<KnownExecutable>();
  known->executable = std::move(executable);
  known->context = model::currentContext();
  known->lastUse = hostNow();
  exchangeEntry(known->executable->handle(), known);
  return known;
}

std::shared_ptr<KnownExecutable> knownExecutable(CUgraphExec handle) {
  auto& [mutex, byHandle] = perProcess<Executables>();
  const std::lock_guard lock(mutex);
  if (const auto found = byHandle.find(handle); found != byHandle.end()) return found->second;
  auto known = std::make_shared<KnownExecutable>();
  known->executable =
      std::make_shared<graph::Executable>(handle, "it was instantiated before tracecup was loaded");
  return byHandle[handle] = known;
}

std::shared_ptr<graph::Executable> executableOf(CUgraphExec handle) {
  return knownExecutable(handle)->executable;
}

void forgetExecutable(CUgraphExec handle) {
  exchangeEntry(handle, nullptr);
  graph::forgetGraph(handle);
}

bool dropInstrumentedCopies(const model::Context* context) {
  const auto all = allExecutables();
  if (all.empty()) return false;
  const driver::RelaxedCapture relaxed;
  bool wereAny = false;
  for (const auto& known : all) wereAny |= known->executable->releaseMemory(context);
  return wereAny;
}

void releaseFromExecutables(model::ModuleHandle module) {
  const driver::RelaxedCapture relaxed;
  for (const auto& known : allExecutables()) known->executable->releaseModule(module);
}

void stopFollowingExecutables(const std::string& cause) {
  for (const auto& known : allExecutables()) known->executable->stopFollowing(cause);
}

}  // namespace tracecup::cuda
