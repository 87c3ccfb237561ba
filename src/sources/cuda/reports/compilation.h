// JIT records. The driver does not tell what it compiles, so one spans the call that loads a module
// which has only PTX for the GPU.
#pragma once

#include "base/thread_identity.h"
#include "dispatch/recipients.h"
#include "model/module.h"

namespace tracecup::cuda {

// Construct it just before the call.
class Compilation {
 public:
  void end() {
    recipients_.keepIf([&](const client::ActivityState& activity) {
      ends_[activity.slot()] = activity.now();
      return true;
    });
  }

  void reportIfPtx(const model::Module& module, uint32_t correlationId) const {
    if (!recipients_ || !module.image || module.context == nullptr) return;
    const CUdevice device = module.context->device;
    if (module.image->contentsFor(device).form != model::Image::Contents::Form::kPtx) return;
    recipients_.send(module.context, correlationId, [&](const auto& activity, uint64_t began) {
      records::JitRecord record{.jitEntryType = CUPTI_ACTIVITY_JIT_ENTRY_PTX_TO_CUBIN,
                                .jitOperationType = CUPTI_ACTIVITY_JIT_OPERATION_COMPILE,
                                .deviceId = static_cast<uint32_t>(device),
                                .start = began,
                                .end = std::max(ends_[activity.slot()], began),
                                .correlationId = correlationId,
                                .jitOperationCorrelationId = module.serial,
                                .cachePath = ""};
      TRACECUP_SET_FIELD(record, processId, ThreadIdentity::current().processId);
      TRACECUP_SET_FIELD(record, threadId, activity.threadId());
      return record;
    });
  }

 private:
  dispatch::Recipients recipients_{CUPTI_ACTIVITY_KIND_JIT};
  std::array<uint64_t, kMaxClients> ends_{};
};

}  // namespace tracecup::cuda
