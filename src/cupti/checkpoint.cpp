// CUPTI's Checkpoint API.
#include <cupti_checkpoint.h>

#include <memory>
#include <utility>

#include "base/diagnostics.h"
#include "base/text/format.h"
#include "checkpoint/refusal.h"
#include "checkpoint/registry.h"
#include "cupti/guarded.h"
#include "driver/error.h"

using namespace tracecup;
using namespace tracecup::cupti;

namespace NV::Cupti::Checkpoint {
namespace {

using checkpoint::Saved;

// Runs `body` with the handle's checkpoint, which is null for a new handle.
template <typename Body>
CUptiResult withHandle(const CUpti_Checkpoint* handle, const char* done, Body body) {
  return guarded([&] {
    if (handle == nullptr || handle->structSize < CUpti_Checkpoint_STRUCT_SIZE)
      return CUPTI_ERROR_INVALID_PARAMETER;
    const Saved saved = checkpoint::find(handle->pPriv);
    if (!saved && handle->pPriv != nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
    try {
      return body(saved);
    } catch (const checkpoint::Refusal& refusal) {
      warn(diagnostic::kCheckpointRefused,
           formatted("a checkpoint was not {}: {}", done, refusal.what()));
      return refusal.result();
    } catch (const driver::Error& error) {
      warn(diagnostic::kCheckpointRefused,
           formatted("a checkpoint was not {}: the driver gave {}", done, error.what()));
      return CUPTI_ERROR_UNKNOWN;
    }
  });
}

CUptiResult saveFirstTime(CUpti_Checkpoint& handle) {
  const model::Context* context = model::contextOrCurrent(handle.ctx);
  if (context == nullptr) return CUPTI_ERROR_INVALID_CONTEXT;
  const checkpoint::Options options{{handle.reserveDeviceMB, handle.reserveHostMB},
                                    handle.allowOverwrite != 0,
                                    (handle.optimizations & CUPTI_CHECKPOINT_OPT_TRANSFER) != 0};
  const auto created = std::make_shared<checkpoint::Checkpoint>(context->owner(), options);
  created->save();
  handle.pPriv = checkpoint::add(created);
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
    checkpoint::remove(std::exchange(handle->pPriv, nullptr));
    return model::isAlive(saved->context()) ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_CONTEXT;
  });
}

}  // namespace NV::Cupti::Checkpoint
