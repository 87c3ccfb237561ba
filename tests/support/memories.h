// One piece of memory of each kind that a checkpoint covers, on whichever driver is loaded.
#pragma once

#include <algorithm>
#include <filesystem>
#include <map>

#include "support/workspace.h"

namespace support {

inline constexpr size_t kMappingBytes = size_t{2} << 20U;

inline constexpr const char* kVariablesPtx = R"(
.version 7.0
.target sm_75
.address_size 64
.visible .global .align 4 .b8 counters[16];
.visible .const .align 4 .b8 factors[8];
.visible .entry touch() {
  .reg .u32 %value;
  ld.const.u32 %value, [factors];
  st.global.u32 [counters], %value;
  ret;
}
)";

// tests/programs/variables.cu, with a cubin for every GPU.
inline std::string variablesFatBinary() {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename("variables.fatbin");
}

inline CUdeviceptr mapMemory(CUmemAccess_flags access = CU_MEM_ACCESS_FLAGS_PROT_READWRITE) {
  const CUmemLocation location{CU_MEM_LOCATION_TYPE_DEVICE, 0};
  const CUmemAllocationProp properties{.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = location};
  const CUmemAccessDesc granted{location, access};
  CUmemGenericAllocationHandle handle = 0;
  CUdeviceptr address = 0;
  check(cuMemCreate(&handle, kMappingBytes, &properties, 0));
  check(cuMemAddressReserve(&address, kMappingBytes, 0, 0, 0));
  check(cuMemMap(address, kMappingBytes, 0, handle, 0));
  check(cuMemSetAccess(address, kMappingBytes, &granted, 1));
  check(cuMemRelease(handle));
  return address;
}

// It is filled with a pattern that depends on a seed and on the place, so misplaced bytes show too.
class Memory {
 public:
  Memory(CUdeviceptr address, size_t bytes) : address_(address), width_(bytes) {}
  explicit Memory(CUarray array) : array_(array) {
    CUDA_ARRAY3D_DESCRIPTOR shape{};
    check(cuArray3DGetDescriptor(&shape, array));
    width_ = shape.Width * shape.NumChannels * (shape.Format == CU_AD_FORMAT_FLOAT ? 4 : 1);
    height_ = std::max<size_t>(shape.Height, 1);
    depth_ = std::max<size_t>(shape.Depth, 1);
  }

  CUdeviceptr address() const { return address_; }

  void fill(uint32_t seed) const {
    std::vector<uint8_t> bytes = pattern(seed);
    transfer(bytes, true);
  }

  bool holds(uint32_t seed) const {
    std::vector<uint8_t> bytes(width_ * height_ * depth_);
    transfer(bytes, false);
    return bytes == pattern(seed);
  }

 private:
  std::vector<uint8_t> pattern(uint32_t seed) const {
    std::vector<uint8_t> bytes(width_ * height_ * depth_);
    for (uint8_t& byte : bytes) byte = (seed = seed * 1664525 + 1013904223) >> 24U;
    return bytes;
  }

  void transfer(std::vector<uint8_t>& bytes, bool isWrite) const {
    const auto host = reinterpret_cast<CUdeviceptr>(bytes.data());
    CUDA_MEMCPY3D copy{};
    copy.WidthInBytes = copy.srcPitch = copy.dstPitch = width_;
    copy.Height = copy.srcHeight = copy.dstHeight = height_;
    copy.Depth = depth_;
    copy.srcMemoryType = isWrite ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_ARRAY;
    copy.dstMemoryType = isWrite ? CU_MEMORYTYPE_ARRAY : CU_MEMORYTYPE_HOST;
    copy.srcHost = copy.dstHost = bytes.data();
    (isWrite ? copy.dstArray : copy.srcArray) = array_;
    check(array_ != nullptr
              ? cuMemcpy3D(&copy)
              : cuMemcpy(isWrite ? address_ : host, isWrite ? host : address_, width_));
    check(cuCtxSynchronize());
  }

  CUdeviceptr address_ = 0;
  CUarray array_ = nullptr;
  size_t width_ = 0;
  size_t height_ = 1;
  size_t depth_ = 1;
};

inline Memory deviceMemory(size_t bytes) {
  CUdeviceptr address = 0;
  check(cuMemAlloc(&address, bytes));
  return {address, bytes};
}

inline Memory arrayMemory(const CUDA_ARRAY3D_DESCRIPTOR& shape) {
  CUarray array = nullptr;
  check(cuArray3DCreate(&array, &shape));
  return Memory(array);
}

inline Memory variable(CUmodule module, const char* name) {
  CUdeviceptr address = 0;
  size_t bytes = 0;
  check(cuModuleGetGlobal(&address, &bytes, module, name));
  return {address, bytes};
}

inline void addLinearMemories(std::map<std::string, Memory>& all) {
  constexpr size_t kBytes = 5001;
  alignas(4096) static std::array<char, 8192> registered;
  CUdeviceptr address = 0;
  void* host = nullptr;
  size_t pitch = 0;
  all.emplace("plain", deviceMemory(kBytes));
  check(cuMemAllocPitch(&address, &pitch, 100, 7, 4));
  all.emplace("pitched", Memory(address, pitch * 7));
  check(cuMemAllocManaged(&address, kBytes, CU_MEM_ATTACH_GLOBAL));
  all.emplace("managed", Memory(address, kBytes));
  check(cuMemAllocHost(&host, kBytes));
  all.emplace("pinned", Memory(reinterpret_cast<CUdeviceptr>(host), kBytes));
  check(cuMemHostRegister(registered.data(), registered.size(), 0));
  all.emplace("registered",
              Memory(reinterpret_cast<CUdeviceptr>(registered.data()), registered.size()));
  check(cuMemAllocAsync(&address, kBytes, nullptr));
  all.emplace("stream-ordered", Memory(address, kBytes));
  all.emplace("mapped", Memory(mapMemory(), kMappingBytes));
}

// Once in a process.
inline std::map<std::string, Memory> memoryOfEachKind() {
  std::map<std::string, Memory> all;
  addLinearMemories(all);
  all.emplace("line array", arrayMemory({1001, 0, 0, CU_AD_FORMAT_UNSIGNED_INT8, 1, 0}));
  all.emplace("volume array", arrayMemory({33, 9, 3, CU_AD_FORMAT_FLOAT, 2, 0}));
  all.emplace("layered array",
              arrayMemory({40, 0, 3, CU_AD_FORMAT_FLOAT, 1, CUDA_ARRAY3D_LAYERED}));
  const CUDA_ARRAY3D_DESCRIPTOR square{32, 32, 0, CU_AD_FORMAT_FLOAT, 1, 0};
  CUmipmappedArray mipmap = nullptr;
  CUarray level = nullptr;
  check(cuMipmappedArrayCreate(&mipmap, &square, 3));
  check(cuMipmappedArrayGetLevel(&level, mipmap, 2));
  all.emplace("mipmap level", Memory(level));

  CUmodule module = nullptr;
  check(cuModuleLoadData(&module, kVariablesPtx));
  all.emplace("module variable", variable(module, "counters"));
  all.emplace("module constant", variable(module, "factors"));
  CUlibrary library = nullptr;
  CUdeviceptr address = 0;
  size_t bytes = 0;
  check(cuLibraryLoadData(&library, kVariablesPtx, nullptr, nullptr, 0, nullptr, nullptr, 0));
  check(cuLibraryGetGlobal(&address, &bytes, library, "counters"));
  all.emplace("library variable", Memory(address, bytes));
  return all;
}

}  // namespace support
