#include "dispatch/gates.h"
#include "model/memory.h"
#include "records/memset_record.h"
#include "sources/cuda/handlers.h"
#include "sources/cuda/work/submission.h"

namespace tracecup::cuda {
namespace {

template <typename Params>
auto valueOf(const Params& p) {
  if constexpr (requires { p.uc; }) return p.uc;
  if constexpr (requires { p.us; }) return p.us;
  if constexpr (requires { p.ui; }) return p.ui;
}

template <typename Params>
uint64_t elementsOf(const Params& p) {
  if constexpr (requires { p.N; }) return p.N;
  if constexpr (requires { p.Width; }) return p.Width * p.Height;
}

void submitMemset(ApiCall& call, CUdeviceptr target, uint32_t value, uint64_t bytes) {
  if (bytes == 0 || !dispatch::isWanted(CUPTI_ACTIVITY_KIND_MEMSET)) {
    submitUntimed(call, call.stream());
    return;
  }
  const bool isAsync = !call.effects().has(tables::Effect::kBlocks);
  const model::Memory memory = model::memoryAt(target);
  // The plain functions wait only when the host can see the memory.
  const bool waits = !isAsync && memory.kind != CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
  Submission submission(call, call.stream(),
                        {.kind = timing::WorkKind::kFill,
                         .progress = waits ? timing::Progress::kStarted : timing::Progress::kQueued,
                         .key = timing::keyOf({memory.kind, bytes}),
                         .footprint = timing::Work::footprintOfFill(bytes)});
  if (!call.proceed() || !submission.finish()) return;
  submission.report(records::memsetRecord(value, bytes, memory.kind, isAsync));
}

}  // namespace

void addMemsetHandlers(Handlers& handlers) {
  handlers.add<cuMemsetD8_v2_params, cuMemsetD16_v2_params, cuMemsetD32_v2_params,
               cuMemsetD8Async_params, cuMemsetD16Async_params, cuMemsetD32Async_params,
               cuMemsetD2D8_v2_params, cuMemsetD2D16_v2_params, cuMemsetD2D32_v2_params,
               cuMemsetD2D8Async_params, cuMemsetD2D16Async_params, cuMemsetD2D32Async_params>(
      When::kGpuWorkIsTraced, [](ApiCall& call, const auto& p) {
        submitMemset(call, p.dstDevice, valueOf(p), elementsOf(p) * sizeof(valueOf(p)));
      });
}

}  // namespace tracecup::cuda
