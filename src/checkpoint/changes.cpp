#include "checkpoint/changes.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/diagnostics.h"
#include "driver/error.h"

namespace tracecup::checkpoint {
namespace {

using driver::check;

constexpr size_t kBlockBytes = size_t{1} << 20U;
constexpr size_t kLoadBytes = 16;
constexpr unsigned kThreads = 512;
constexpr size_t kBlocksPerLaunch = 4096;

// Each block of threads compares one block of memory, and sets its flag if they differ.
constexpr const char* kComparePtx = R"(
.version 6.0
.target sm_50
.address_size 64
.visible .entry tracecup_compare(.param .u64 left, .param .u64 right, .param .u64 flags,
                                 .param .u64 blockBytes) {
  .reg .u64 %left, %right, %flag, %bytes, %block, %at, %end, %step, %address, %a<2>, %b<2>;
  .reg .u32 %index;
  .reg .pred %differs, %more;
  ld.param.u64 %left, [left];
  ld.param.u64 %right, [right];
  ld.param.u64 %flag, [flags];
  ld.param.u64 %bytes, [blockBytes];
  mov.u32 %index, %ctaid.x;
  cvt.u64.u32 %block, %index;
  mul.lo.u64 %at, %block, %bytes;
  add.u64 %end, %at, %bytes;
  mov.u32 %index, %tid.x;
  mad.wide.u32 %at, %index, 16, %at;
  mov.u32 %index, %ntid.x;
  mul.wide.u32 %step, %index, 16;
again:
  add.u64 %address, %left, %at;
  ld.v2.u64 {%a0, %a1}, [%address];
  add.u64 %address, %right, %at;
  ld.v2.u64 {%b0, %b1}, [%address];
  setp.ne.u64 %differs, %a0, %b0;
  setp.ne.or.u64 %differs, %a1, %b1, %differs;
  add.u64 %at, %at, %step;
  setp.lt.and.u64 %more, %at, %end, !%differs;
  @%more bra again;
  add.u64 %flag, %flag, %block;
  @%differs st.u8 [%flag], 1;
  ret;
})";

using Flags = std::vector<uint8_t>;

class DeviceComparer {
 public:
  DeviceComparer() = default;
  ~DeviceComparer() {
    if (flags_ != 0) driver::cuMemFree(flags_);
    if (module_ != nullptr) driver::cuModuleUnload(module_);
  }
  DeviceComparer(const DeviceComparer&) = delete;
  DeviceComparer& operator=(const DeviceComparer&) = delete;

  void compare(const Piece& piece, Flags& changed) {
    if (!isPrepared()) return;
    for (size_t first = 0; first < changed.size(); first += kBlocksPerLaunch) {
      const size_t blocks = std::min(kBlocksPerLaunch, changed.size() - first);
      CUdeviceptr left = piece.region.address() + first * kBlockBytes;
      CUdeviceptr right = piece.copy + first * kBlockBytes;
      size_t blockBytes = kBlockBytes;
      std::array<void*, 4> arguments{&left, &right, &flags_, &blockBytes};
      check(driver::cuMemsetD8Async(flags_, 0, blocks, nullptr));
      check(driver::cuLaunchKernel(kernel_, static_cast<unsigned>(blocks), 1, 1, kThreads, 1, 1, 0,
                                   nullptr, arguments.data(), nullptr));
      check(driver::cuMemcpyDtoHAsync(&changed[first], flags_, blocks, nullptr));
      check(driver::cuStreamSynchronize(nullptr));
    }
  }

 private:
  // The checkpoint may have left the device no memory for this. Then every block is restored.
  bool isPrepared() {
    if (module_ == nullptr && driver::cuModuleLoadData(&module_, kComparePtx) == CUDA_SUCCESS &&
        driver::cuModuleGetFunction(&kernel_, module_, "tracecup_compare") == CUDA_SUCCESS) {
      driver::cuMemAlloc(&flags_, kBlocksPerLaunch);
    }
    if (flags_ == 0)
      warn(diagnostic::kCheckpointSlow,
           "a checkpoint restores unchanged memory too, because its comparing kernel could not be "
           "loaded");
    return flags_ != 0;
  }

  CUmodule module_ = nullptr;
  CUfunction kernel_ = nullptr;
  CUdeviceptr flags_ = 0;
};

void compareOnHost(const Piece& piece, Flags& changed) {
  std::vector<std::byte> present(kBlockBytes);
  for (size_t block = 0; block < changed.size(); ++block) {
    const Piece part = piece.part(block * kBlockBytes, kBlockBytes);
    part.region.copyTo(reinterpret_cast<CUdeviceptr>(present.data()), CU_MEMORYTYPE_HOST);
    check(driver::cuStreamSynchronize(nullptr));
    const auto* saved = reinterpret_cast<const void*>(part.copy);
    changed[block] = std::memcmp(present.data(), saved, kBlockBytes) != 0 ? 1 : 0;
  }
}

// Joins neighbours, so that each run is one copy.
void addRuns(const Piece& piece, const Flags& changed, std::vector<Piece>& parts) {
  for (size_t first = 0; first < changed.size(); ++first) {
    if (changed[first] == 0) continue;
    size_t end = first;
    while (end < changed.size() && changed[end] != 0) ++end;
    parts.push_back(piece.part(first * kBlockBytes, (end - first) * kBlockBytes));
    first = end;
  }
}

}  // namespace

std::vector<Piece> changedParts(std::span<const Piece> pieces) {
  DeviceComparer onDevice;
  std::vector<Piece> parts;
  for (const Piece& piece : pieces) {
    const Region& region = piece.region;
    const bool isComparable =
        region.isLinear() && !region.isOnHost && region.address() % kLoadBytes == 0;
    Flags changed(isComparable ? region.bytes() / kBlockBytes : 0, 1);
    if (!changed.empty()) {
      piece.where == CU_MEMORYTYPE_DEVICE ? onDevice.compare(piece, changed)
                                          : compareOnHost(piece, changed);
    }
    addRuns(piece, changed, parts);
    const size_t compared = changed.size() * kBlockBytes;
    if (compared < region.rows) parts.push_back(piece.part(compared, region.rows - compared));
  }
  return parts;
}

}  // namespace tracecup::checkpoint
