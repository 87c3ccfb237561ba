#include "checkpoint/registry.h"

#include <map>

#include "base/per_process.h"

namespace tracecup::checkpoint {
namespace {

struct Checkpoints {
  std::mutex mutex;
  std::map<void*, Saved> byKey;
  uintptr_t lastKey = 0;
};

}  // namespace

void* add(Saved saved) {
  auto& [mutex, byKey, lastKey] = perProcess<Checkpoints>();
  const std::lock_guard lock(mutex);
  return byKey.emplace(reinterpret_cast<void*>(++lastKey), std::move(saved)).first->first;
}

Saved find(void* key) {
  auto& all = perProcess<Checkpoints>();
  const std::lock_guard lock(all.mutex);
  const auto known = all.byKey.find(key);
  return known != all.byKey.end() ? known->second : nullptr;
}

void remove(void* key) {
  auto& all = perProcess<Checkpoints>();
  const std::lock_guard lock(all.mutex);
  all.byKey.erase(key);
}

void addLateLibraryToAll(const model::Module& library) {
  auto& all = perProcess<Checkpoints>();
  std::unique_lock lock(all.mutex);
  const std::map<void*, Saved> existing = all.byKey;
  lock.unlock();
  for (const auto& [key, saved] : existing) saved->addLateLibrary(library);
}

}  // namespace tracecup::checkpoint
