// Always observed, since a checkpoint needs every allocation that the program has made.
#include "model/allocation.h"

#include <algorithm>

#include "driver/scopes.h"
#include "model/memory.h"
#include "sources/cuda/handlers.h"
#include "sources/cuda/reports/memory_records.h"
#include "sources/cuda/reports/pool_records.h"
#include "sources/cuda/work/graph_building.h"
#include "sources/cuda/work/submission.h"

namespace tracecup::cuda {
namespace {

using enum model::Allocation::Type;
using enum When;

uint64_t addressOf(const void* pointer) { return reinterpret_cast<uint64_t>(pointer); }

void adopt(const ApiCall& call, model::Allocation allocation, CUstream stream = nullptr) {
  if (allocation.address == 0) return;
  if (allocation.type != kPooled && allocation.type != kMapped) {
    const model::Context* context = model::currentContext();
    allocation.owner = context != nullptr ? &context->owner() : nullptr;
  }
  model::rememberAllocation(allocation);
  MemoryReport(allocation, stream).sendAllocation(call.correlationId());
}

void release(ApiCall& call, const std::vector<model::Allocation>& taken,
             CUstream stream = nullptr) {
  std::vector<MemoryReport> reports;
  if (dispatch::isWanted(CUPTI_ACTIVITY_KIND_MEMORY2)) {
    for (const model::Allocation& allocation : taken) reports.emplace_back(allocation, stream);
  }
  if (stream != nullptr ? submitUntimed(call, stream) : call.proceed()) {
    for (MemoryReport& report : reports) report.sendRelease(call.correlationId());
  } else {
    for (const model::Allocation& allocation : taken) model::rememberAllocation(allocation);
  }
}

// In a capture these calls only add nodes to a graph, which then owns the memory.
template <typename Params>
void allocateInStream(ApiCall& call, const Params& params) {
  const auto submit = [&] { return submitUntimed(call, call.stream()); };
  if (!(submit() || (hasMadeRoomFor(call) && submit())) || !model::executesWork(call.stream()))
    return;
  noteAllocationFromPool(*params.dptr, call.correlationId());
  adopt(call, {kPooled, *params.dptr, params.bytesize}, call.stream());
}

void adoptArray(const ApiCall& call, CUarray array) {
  CUDA_ARRAY3D_DESCRIPTOR shape{};
  driver::cuArray3DGetDescriptor(&shape, array);
  const uint64_t rows = std::max<size_t>(shape.Height, 1) * std::max<size_t>(shape.Depth, 1);
  adopt(call, {kArray, addressOf(array), rows * shape.Width * model::elementBytes(shape)});
}

std::vector<CUarray> levelsOf(CUmipmappedArray mipmap) {
  const driver::RelaxedCapture relaxed;
  std::vector<CUarray> levels;
  CUarray level = nullptr;
  while (driver::cuMipmappedArrayGetLevel(&level, mipmap, static_cast<unsigned>(levels.size())) ==
         CUDA_SUCCESS) {
    levels.push_back(level);
  }
  return levels;
}

void addDeviceHandlers(Handlers& handlers) {
  handlers.add<cuMemAlloc_v2_params>(kAlways, [](ApiCall& call, const auto& p) {
    if (proceedWithRoom(call)) adopt(call, {kDevice, *p.dptr, p.bytesize});
  });
  handlers.add<cuMemAllocPitch_v2_params>(kAlways, [](ApiCall& call, const auto& p) {
    if (proceedWithRoom(call)) adopt(call, {kDevice, *p.dptr, *p.pPitch * p.Height});
  });
  handlers.add<cuMemAllocManaged_params>(kAlways, [](ApiCall& call, const auto& p) {
    if (proceedWithRoom(call)) adopt(call, {kManaged, *p.dptr, p.bytesize});
  });
  handlers.add<cuMemFree_v2_params>(
      kAlways, [](ApiCall& call, const auto& p) { release(call, model::takeAllocations(p.dptr)); });

  handlers.add<cuMemAllocAsync_params, cuMemAllocFromPoolAsync_params>(
      kAlways, [](ApiCall& call, const auto& p) { allocateInStream(call, p); });
  handlers.add<cuMemFreeAsync_params>(kAlways, [](ApiCall& call, const auto& p) {
    release(call, model::takeAllocations(p.dptr), call.stream());
  });

  handlers.addById(CUPTI_DRIVER_TRACE_CBID_cuMemCreate, kAlways,
                   [](ApiCall& call) { proceedWithRoom(call); });
  handlers.add<cuMemMap_params>(kAlways, [](ApiCall& call, const auto& p) {
    if (call.proceed()) adopt(call, {kMapped, p.ptr, p.size});
  });
  handlers.add<cuMemUnmap_params>(kAlways, [](ApiCall& call, const auto& p) {
    release(call, model::takeAllocations(p.ptr, p.size));
  });
}

void addHostHandlers(Handlers& handlers) {
  handlers.add<cuMemAllocHost_v2_params, cuMemHostAlloc_params>(
      kAlways, [](ApiCall& call, const auto& p) {
        if (call.proceed()) adopt(call, {kPinned, addressOf(*p.pp), p.bytesize});
      });
  handlers.add<cuMemHostRegister_params, cuMemHostRegister_v2_params>(
      kAlways, [](ApiCall& call, const auto& p) {
        constexpr unsigned kSpecial = CU_MEMHOSTREGISTER_READ_ONLY | CU_MEMHOSTREGISTER_IOMEMORY;
        if (call.proceed())
          adopt(call, {kPinned, addressOf(p.p), p.bytesize, (p.Flags & kSpecial) == 0});
      });
  handlers.add<cuMemFreeHost_params, cuMemHostUnregister_params>(
      kAlways,
      [](ApiCall& call, const auto& p) { release(call, model::takeAllocations(addressOf(p.p))); });
}

void addArrayHandlers(Handlers& handlers) {
  handlers.add<cuArrayCreate_v2_params, cuArray3DCreate_v2_params>(
      kAlways, [](ApiCall& call, const auto& p) {
        if (proceedWithRoom(call)) adoptArray(call, *p.pHandle);
      });
  handlers.add<cuMipmappedArrayCreate_params>(kAlways, [](ApiCall& call, const auto& p) {
    if (!proceedWithRoom(call)) return;
    for (CUarray level : levelsOf(*p.pHandle)) adoptArray(call, level);
  });
  handlers.add<cuArrayDestroy_params>(kAlways, [](ApiCall& call, const auto& p) {
    release(call, model::takeAllocations(addressOf(p.hArray)));
  });
  handlers.add<cuMipmappedArrayDestroy_params>(kAlways, [](ApiCall& call, const auto& p) {
    std::vector<model::Allocation> taken;
    for (CUarray level : levelsOf(p.hMipmappedArray)) {
      for (const auto& each : model::takeAllocations(addressOf(level))) taken.push_back(each);
    }
    release(call, taken);
  });
}

}  // namespace

void addAllocationHandlers(Handlers& handlers) {
  addDeviceHandlers(handlers);
  addHostHandlers(handlers);
  addArrayHandlers(handlers);
}

}  // namespace tracecup::cuda
