#include <algorithm>
#include <iterator>
#include <vector>

#include "base/diagnostics.h"
#include "dispatch/gates.h"
#include "records/copy_record.h"
#include "sources/cuda/handlers.h"
#include "sources/cuda/work/submission.h"

namespace tracecup::cuda {
namespace {

using model::memoryAt;

// The copy functions name their operands in a few ways, and each way tells how to look them up.
template <typename Params>
model::Memory sourceOf(const Params& p) {
  if constexpr (requires { p.srcArray; }) return model::kArrayMemory;
  if constexpr (requires { p.srcHost; }) return memoryAt(p.srcHost);
  if constexpr (requires { p.srcDevice; }) return memoryAt(p.srcDevice);
  if constexpr (requires { p.src; }) return memoryAt(p.src);
}

template <typename Params>
model::Memory destinationOf(const Params& p) {
  if constexpr (requires { p.dstArray; }) return model::kArrayMemory;
  if constexpr (requires { p.dstHost; }) return memoryAt(p.dstHost);
  if constexpr (requires { p.dstDevice; }) return memoryAt(p.dstDevice);
  if constexpr (requires { p.dst; }) return memoryAt(p.dst);
}

void submitCopies(ApiCall& call, std::span<const records::Copy> copies) {
  const bool isAsync = !call.effects().has(tables::Effect::kBlocks);
  const auto isRecorded = [](const records::Copy& copy) {
    return copy.bytes != 0 && dispatch::isWanted(copy.recordKind());
  };
  if (std::none_of(copies.begin(), copies.end(), isRecorded)) {
    submitUntimed(call, call.stream());
    return;
  }
  timing::Work work = copies[0].work(isAsync);
  if (copies.size() > 1) work = {work.kind, timing::Progress::kStarted, false, 0, work.footprint};
  Submission submission(call, call.stream(), work);
  if (!call.proceed() || !submission.finish()) return;

  double total = 0;
  for (const records::Copy& copy : copies) total += static_cast<double>(copy.bytes);
  double done = 0;
  for (const records::Copy& copy : copies) {
    const auto from = static_cast<float>(done / total);
    done += static_cast<double>(copy.bytes);
    if (!isRecorded(copy)) continue;
    submission.report(records::copyRecord(copy, isAsync),
                      {from, static_cast<float>(done / total), &copy == &copies.back()});
  }
}

void submitCopy(ApiCall& call, const records::Copy& copy) { submitCopies(call, {&copy, 1}); }

#if TRACECUP_HAS(cuMemcpyBatchAsync)
// As in NVIDIA's library, a run of like copies to or from the host is one record.
void addToBatch(std::vector<records::Copy>& batch, const records::Copy& part) {
  const bool crossesBus = part.source.isHost() != part.destination.isHost();
  if (batch.empty() || !crossesBus || !batch.back().isLike(part)) return batch.push_back(part);
  batch.back().bytes += part.bytes;
  ++batch.back().count;
}

records::Copy batchPart(const CUDA_MEMCPY3D_BATCH_OP& operation) {
  // The extent counts array elements if there is an array, and bytes otherwise.
  size_t elementBytes = 1;
  const auto operandMemory = [&](const CUmemcpy3DOperand& side) {
    if (side.type != CU_MEMCPY_OPERAND_TYPE_ARRAY) return memoryAt(side.op.ptr.ptr);
    elementBytes = model::elementBytes(side.op.array.array);
    return model::kArrayMemory;
  };
  records::Copy copy{operandMemory(operation.src), operandMemory(operation.dst)};
  const CUextent3D& extent = operation.extent;
  copy.bytes = extent.width * extent.height * extent.depth * elementBytes;
  if (elementBytes == 0)
    warn(diagnostic::kUntracedWork, "batched copies of compressed or planar arrays are not traced");
  return copy;
}

void addBatchHandlers(Handlers& handlers) {
  handlers.add<cuMemcpyBatchAsync_params, cuMemcpyBatchAsync_v2_params>(
      When::kGpuWorkIsTraced, [](ApiCall& call, const auto& p) {
        if (p.srcs == nullptr || p.dsts == nullptr || p.sizes == nullptr) return;
        std::vector<records::Copy> batch;
        for (size_t i = 0; i < p.count; ++i) {
          addToBatch(batch, {memoryAt(p.srcs[i]), memoryAt(p.dsts[i]), p.sizes[i]});
        }
        submitCopies(call, batch);
      });
  handlers.add<cuMemcpy3DBatchAsync_params, cuMemcpy3DBatchAsync_v2_params>(
      When::kGpuWorkIsTraced, [](ApiCall& call, const auto& p) {
        if (p.opList == nullptr) return;
        std::vector<records::Copy> batch;
        std::transform(p.opList, p.opList + p.numOps, std::back_inserter(batch), batchPart);
        submitCopies(call, batch);
      });
  handlers.add<cuMemcpyWithAttributesAsync_params>(
      When::kGpuWorkIsTraced, [](ApiCall& call, const auto& p) {
        submitCopy(call, {sourceOf(p), destinationOf(p), p.size});
      });
  handlers.add<cuMemcpy3DWithAttributesAsync_params>(When::kGpuWorkIsTraced,
                                                     [](ApiCall& call, const auto& p) {
                                                       if (p.op != nullptr)
                                                         submitCopy(call, batchPart(*p.op));
                                                     });
#if TRACECUP_HAS_NEWEST_CUPTI
  handlers.add<cuFabricCpyBatchAsync_params>(
      When::kGpuWorkIsTraced, [](ApiCall& call, const auto& p) {
        if (p.opList == nullptr) return;
        std::vector<records::Copy> batch;
        const graph::BatchParams given = graph::batchOf({p.opList, p.numOps});
        for (const auto& part : given.parts) addToBatch(batch, records::copyOf(part));
        submitCopies(call, batch);
      });
#endif
}
#endif

}  // namespace

void addCopyHandlers(Handlers& handlers) {
  handlers.add<cuMemcpy_params, cuMemcpyAsync_params, cuMemcpyPeer_params, cuMemcpyPeerAsync_params,
               cuMemcpyHtoD_v2_params, cuMemcpyHtoDAsync_v2_params, cuMemcpyDtoH_v2_params,
               cuMemcpyDtoHAsync_v2_params, cuMemcpyDtoD_v2_params, cuMemcpyDtoDAsync_v2_params,
               cuMemcpyHtoA_v2_params, cuMemcpyHtoAAsync_v2_params, cuMemcpyAtoH_v2_params,
               cuMemcpyAtoHAsync_v2_params, cuMemcpyDtoA_v2_params, cuMemcpyAtoD_v2_params,
               cuMemcpyAtoA_v2_params>(When::kGpuWorkIsTraced, [](ApiCall& call, const auto& p) {
    submitCopy(call, {sourceOf(p), destinationOf(p), p.ByteCount});
  });
  handlers.add<cuMemcpy2D_v2_params, cuMemcpy2DUnaligned_v2_params, cuMemcpy2DAsync_v2_params,
               cuMemcpy3D_v2_params, cuMemcpy3DAsync_v2_params, cuMemcpy3DPeer_params,
               cuMemcpy3DPeerAsync_params>(When::kGpuWorkIsTraced,
                                           [](ApiCall& call, const auto& p) {
                                             if (p.pCopy != nullptr)
                                               submitCopy(call, records::pitchedCopy(*p.pCopy));
                                           });
#if TRACECUP_HAS(cuMemcpyBatchAsync)
  addBatchHandlers(handlers);
#endif
}

}  // namespace tracecup::cuda
