// CUPTI's Checkpoint API.
#include "checkpoint/checkpoint.h"

#include <cupti_checkpoint.h>

#include <map>
#include <memory>

#include <utility>
#include "api/guarded.h"
#include "base/format.h"
#include "base/per_process.h"
#include "checkpoint/refusal.h"
#include "driver/error.h"

using namespace tracecup;
using namespace tracecup::api;

namespace NV::Cupti::Checkpoint {
namespace {

using Saved = std::shared_ptr<checkpoint::Checkpoint>;

// A handle's private pointer is a key here, so a stale or made-up one is an error and not a crash.
struct Checkpoints {
  std::mutex mutex;
  std::map<void*, Saved> byKey;
  uintptr_t lastKey = 0;
};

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

// Runs `body` with the handle's checkpoint, which is null for a new handle.
template <typename Body>
CUptiResult withHandle(const CUpti_Checkpoint* handle, const char* done, Body body) {
  return guarded([&] {
    if (handle == nullptr || handle->structSize < CUpti_Checkpoint_STRUCT_SIZE)
      return CUPTI_ERROR_INVALID_PARAMETER;
    const Saved saved = find(handle->pPriv);
    if (!saved && handle->pPriv != nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
    try {
      return body(saved);
    } catch (const checkpoint::Refusal& refusal) {
      warn(formatted("a checkpoint was not {}: {}", done, refusal.what()));
      return refusal.result();
    } catch (const driver::Error& error) {
      warn(formatted("a checkpoint was not {}: the driver gave {}", done, error.what()));
      return CUPTI_ERROR_UNKNOWN;
    }
  });
}

CUptiResult saveFirstTime(CUpti_Checkpoint& handle) {
  const model::Context* context =
      handle.ctx != nullptr ? model::contextOf(handle.ctx) : model::currentContext();
  if (context == nullptr) return CUPTI_ERROR_INVALID_CONTEXT;
  const checkpoint::Options options{{handle.reserveDeviceMB, handle.reserveHostMB},
                                    handle.allowOverwrite != 0,
                                    (handle.optimizations & CUPTI_CHECKPOINT_OPT_TRANSFER) != 0};
  const auto created = std::make_shared<checkpoint::Checkpoint>(context->owner(), options);
  created->save();
  handle.pPriv = add(created);
  return CUPTI_SUCCESS;
}

}  // namespace

CUptiResult cuptiCheckpointSave(CUpti_Checkpoint* const handle) {
  return withHandle(handle, "saved", [&](const Saved& saved) {
    if (!saved) return saveFirstTime(*handle);
    if (!saved->options().allowsOverwrite) return CUPTI_ERROR_INVALID_OPERATION;
    saved->save();
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiCheckpointRestore(CUpti_Checkpoint* const handle) {
  return withHandle(handle, "restored", [&](const Saved& saved) {
    if (!saved) return CUPTI_ERROR_NOT_INITIALIZED;
    saved->restore();
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiCheckpointFree(CUpti_Checkpoint* const handle) {
  return withHandle(handle, "freed", [&](const Saved& saved) {
    if (!saved) return CUPTI_ERROR_INVALID_PARAMETER;
    remove(std::exchange(handle->pPriv, nullptr));
    return model::isAlive(saved->context()) ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_CONTEXT;
  });
}

}  // namespace NV::Cupti::Checkpoint
