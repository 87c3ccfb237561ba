// A reservation is host memory that is always there, and mapping only makes it device memory.
#include <sys/mman.h>

#include "sim.h"

using namespace sim;

namespace {

template <typename Visit>
void forMappings(CUdeviceptr start, size_t size, Visit visit) {
  auto& all = state().allocations;
  require(all.contains(start));
  for (auto next = all.find(start); next != all.end() && next->first < start + size;) visit(next++);
}

}  // namespace

CUresult cuMemAddressReserve(CUdeviceptr* address, size_t size, size_t /*alignment*/,
                             CUdeviceptr /*hint*/, unsigned long long /*flags*/) {
  return answer(address, [&] {
    void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(start != MAP_FAILED, CUDA_ERROR_OUT_OF_MEMORY);
    return reinterpret_cast<CUdeviceptr>(start);
  });
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t size) {
  return call([&] { require(munmap(reinterpret_cast<void*>(address), size) == 0); });
}

// A handle only says which device the memory is on.
CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, size_t /*size*/,
                     const CUmemAllocationProp* properties, unsigned long long /*flags*/) {
  return answer(handle, [&] { return properties->location.id + 1; });
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
  return call([&] { require(handle != 0); });
}

CUresult cuMemMap(CUdeviceptr address, size_t size, size_t /*offset*/,
                  CUmemGenericAllocationHandle handle, unsigned long long /*flags*/) {
  return call([&] {
    require(allocationAt(address) == nullptr);
    state().allocations[address] = {.size = size,
                                    .device = static_cast<CUdevice>(handle - 1),
                                    .access = CU_MEM_ACCESS_FLAGS_PROT_NONE};
  });
}

CUresult cuMemUnmap(CUdeviceptr address, size_t size) {
  return call(
      [&] { forMappings(address, size, [](auto each) { state().allocations.erase(each); }); });
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t size, const CUmemAccessDesc* access,
                        size_t /*count*/) {
  return call(
      [&] { forMappings(address, size, [&](auto each) { each->second.access = access->flags; }); });
}

CUresult cuMemGetAccess(unsigned long long* flags, const CUmemLocation* /*location*/,
                        CUdeviceptr address) {
  return answer(flags, [&] {
    require(allocationAt(address) != nullptr);
    return allocationAt(address)->second.access;
  });
}
