#include "model/context.h"

#include <algorithm>
#include <deque>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "base/per_process.h"
#include "driver/scopes.h"
#include "model/epochs.h"

namespace tracecup::model {
namespace {

struct Contexts {
  std::mutex mutex;
  std::deque<Context> storage;
  std::unordered_map<CUcontext, const Context*> live;
};

struct LastContext {
  const Context* context = nullptr;
  uint64_t epoch = 0;
};

std::optional<Context> describe(CUcontext handle) {
  unsigned long long id = 0;
  if (driver::cuCtxGetId(handle, &id) != CUDA_SUCCESS) return std::nullopt;
  const driver::InContext inContext(handle);
  CUdevice device = 0;
  if (inContext.status() != CUDA_SUCCESS || driver::cuCtxGetDevice(&device) != CUDA_SUCCESS) {
    return std::nullopt;
  }
  return Context{handle, static_cast<uint32_t>(id), device};
}

constinit thread_local LastContext lastContext;

[[gnu::cold, gnu::noinline]] const Context* findOrLearn(CUcontext handle) {
  auto& [mutex, storage, live] = perProcess<Contexts>();
  {
    const std::lock_guard lock(mutex);
    if (const auto known = live.find(handle); known != live.end()) return known->second;
  }
  const std::optional<Context> context = describe(handle);
  if (!context) return nullptr;
  driver::keepLoaded();
  const std::lock_guard lock(mutex);
  const Context*& entry = live[handle];
  if (entry == nullptr) entry = &storage.emplace_back(*context);
  return entry;
}

}  // namespace

const Context* contextOf(CUcontext handle) {
  if (handle == nullptr) return nullptr;
  LastContext& last = lastContext;
  const uint64_t epoch = handleEpoch();
  if (last.epoch != epoch || last.context == nullptr || last.context->handle != handle) {
    last = {findOrLearn(handle), epoch};
  }
  return last.context;
}

const Context* learnNewContext(CUcontext handle, const Context* parent, uint32_t multiprocessors) {
  std::optional<Context> actual = describe(handle);
  if (!actual) return nullptr;
  actual->parent = parent;
  actual->multiprocessors = multiprocessors;
  actual->wasSeenCreated = true;
  driver::keepLoaded();
  auto& [mutex, storage, live] = perProcess<Contexts>();
  const std::lock_guard lock(mutex);
  const Context*& entry = live[handle];
  if (entry != nullptr && entry->id == actual->id) return entry;
  entry = &storage.emplace_back(*actual);
  noteContextCreatedOrDestroyed();
  return entry;
}

std::set<CUdevice> devicesInUse() {
  std::set<CUdevice> devices;
  for (const Context* context : knownContexts()) devices.insert(context->device);
  return devices;
}

std::vector<const Context*> knownContexts() {
  auto& contexts = perProcess<Contexts>();
  const std::lock_guard lock(contexts.mutex);
  std::vector<const Context*> known;
  known.reserve(contexts.live.size());
  for (const auto& [handle, context] : contexts.live) known.push_back(context);
  std::sort(known.begin(), known.end(), [](const auto* a, const auto* b) { return a->id < b->id; });
  return known;
}

bool isAlive(const Context& context) {
  auto& contexts = perProcess<Contexts>();
  const std::lock_guard lock(contexts.mutex);
  const auto known = contexts.live.find(context.handle);
  return known != contexts.live.end() && known->second == &context;
}

const Context* currentContext() {
  CUcontext handle = nullptr;
  driver::cuCtxGetCurrent(&handle);
  return contextOf(handle);
}

const Context* contextOrCurrent(CUcontext handle) {
  return handle != nullptr ? contextOf(handle) : currentContext();
}

void forgetContext(CUcontext handle) {
  auto& contexts = perProcess<Contexts>();
  const std::lock_guard lock(contexts.mutex);
  contexts.live.erase(handle);
  noteContextCreatedOrDestroyed();
}

}  // namespace tracecup::model
