#include "checkpoint/inventory.h"

#include <algorithm>
#include <unordered_set>

#include "base/diagnostics.h"
#include "base/text/format.h"
#include "checkpoint/refusal.h"
#include "driver/error.h"
#include "model/memory.h"

namespace tracecup::checkpoint {
namespace {

using Type = model::Allocation::Type;

// Mapped memory has no access until the program grants it.
bool isWritable(const model::Allocation& allocation, CUdevice device) {
  if (allocation.type != Type::kMapped) return allocation.isOrdinary;
  const CUmemLocation location{CU_MEM_LOCATION_TYPE_DEVICE, device};
  unsigned long long access = 0;
  driver::cuMemGetAccess(&access, &location, allocation.address);
  return access == CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
}

bool belongsTo(const model::Allocation& allocation, const model::Context& context) {
  if (allocation.owner != nullptr) return allocation.owner == &context;
  const model::Memory memory = model::memoryAt(allocation.address);
  return memory.device == context.device || memory.device == CU_DEVICE_INVALID;
}

void warnOfGraphMemory(CUdevice device) {
  cuuint64_t bytes = 0;
  driver::cuDeviceGetGraphMemAttribute(device, CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT, &bytes);
  if (bytes != 0)
    warn(diagnostic::kCheckpointIncomplete,
         "a checkpoint leaves out the memory that the nodes of graphs have allocated");
}

}  // namespace

std::vector<Region> variableRegions(const model::Module& module, const model::Context& context) {
  const model::Variables variables = model::variablesOf(module, context);
  if (!variables.problem.empty()) {
    warn(diagnostic::kCheckpointIncomplete,
         formatted("a checkpoint leaves out variables of a module: {}", variables.problem));
  }
  std::vector<Region> regions;
  regions.reserve(variables.found.size());
  for (const model::Variable& variable : variables.found) {
    regions.push_back(Region::linear(variable.address, variable.bytes, false));
  }
  return regions;
}

Inventory::Inventory(const model::Context& context) : context_(&context) {
  if (model::mayHaveMissedAllocations()) {
    throw Refusal(CUPTI_ERROR_INVALID_OPERATION,
                  "allocations may have been missed, because tracecup was loaded after CUDA had "
                  "started or could not patch the allocator; link or preload it");
  }
  for (const model::Allocation& allocation : model::allAllocations()) {
    if (belongsTo(allocation, context)) add(allocation);
  }
  for (const model::Module& module : model::modulesIn(context)) add(module);
  warnOfGraphMemory(context.device);
  std::stable_partition(regions_.begin(), regions_.end(),
                        [](const Region& each) { return !each.isOnHost; });
}

void Inventory::add(const model::Allocation& allocation) {
  if (!isWritable(allocation, context_->device)) {
    return warn(
        diagnostic::kCheckpointIncomplete,
        "a checkpoint leaves out mapped or registered memory that its GPU cannot write, or that is "
        "I/O memory");
  }
  allocations_.push_back(allocation);
  if (allocation.type == Type::kArray)
    return addArray(reinterpret_cast<CUarray>(allocation.address));
  const bool isOnHost =
      allocation.type != Type::kDevice && model::memoryAt(allocation.address).isHost();
  regions_.push_back(Region::linear(allocation.address, allocation.bytes, isOnHost));
}

void Inventory::addArray(CUarray array) {
  CUDA_ARRAY3D_DESCRIPTOR shape{};
  driver::check(driver::cuArray3DGetDescriptor(&shape, array));
  const size_t rowBytes = shape.Width * model::elementBytes(shape);
  if (rowBytes == 0 || (shape.Flags & (CUDA_ARRAY3D_SPARSE | CUDA_ARRAY3D_DEFERRED_MAPPING)) != 0) {
    return warn(
        diagnostic::kCheckpointIncomplete,
        "a checkpoint leaves out arrays that are compressed, planar, sparse or mapped later");
  }
  for (size_t slice = 0; slice < std::max<size_t>(shape.Depth, 1); ++slice) {
    regions_.push_back({.array = array,
                        .slice = slice,
                        .rowBytes = rowBytes,
                        .rows = std::max<size_t>(shape.Height, 1)});
  }
}

void Inventory::add(const model::Module& module) {
  const std::vector<Region> variables = variableRegions(module, *context_);
  if (!variables.empty()) modules_.push_back(module);
  regions_.insert(regions_.end(), variables.begin(), variables.end());
}

void Inventory::requireIntact() const {
  std::unordered_set<uint64_t> living;
  for (const model::Allocation& allocation : model::allAllocations())
    living.insert(allocation.serial);
  const auto isGone = [&](const model::Allocation& each) {
    return !living.contains(each.serial) || !isWritable(each, context_->device);
  };
  if (std::any_of(allocations_.begin(), allocations_.end(), isGone) ||
      !std::all_of(modules_.begin(), modules_.end(), model::isLoaded)) {
    throw Refusal(CUPTI_ERROR_INVALID_OPERATION,
                  "memory that it holds has been freed, or a module unloaded, since it was saved");
  }
}

}  // namespace tracecup::checkpoint
