#include <algorithm>
#include <atomic>
#include <cstring>
#include <tuple>

#include "sim.h"

using namespace sim;

namespace {

constexpr int64_t kCopyStart = 1000;
// Pageable memory goes through a pinned buffer of this size.
constexpr size_t kStagingBuffer = size_t{1} << 20U;

// At 50 GB/s, and 10 GB/s.
int64_t transferTime(size_t bytes) { return kCopyStart + static_cast<int64_t>(bytes / 50); }
int64_t stagingTime(size_t bytes) { return static_cast<int64_t>(bytes / 10); }

std::atomic<uint64_t> bytesCopied = 0;

// One end of a copy.
struct Side {
  // NOLINTBEGIN(google-explicit-constructor): either kind of address is a side.
  Side(CUdeviceptr address) : start(reinterpret_cast<std::byte*>(address)) {}
  Side(const void* host) : Side(reinterpret_cast<CUdeviceptr>(host)) {}
  // NOLINTEND(google-explicit-constructor)
  Side(CUarray array, size_t offset)
      : start(state().arrays[array].bytes.data() + offset),
        pitch(array->rowBytes),
        rowsPerSlice(std::max<size_t>(array->descriptor.Height, 1)),
        isArray(true) {}

  const Allocation* allocation() const {
    const auto* entry = allocationAt(reinterpret_cast<CUdeviceptr>(start));
    return entry != nullptr ? &entry->second : nullptr;
  }
  bool isPageable() const { return !isArray && allocation() == nullptr; }
  bool isHost() const {
    return !isArray && (isPageable() || allocation()->type == CU_MEMORYTYPE_HOST);
  }
  std::byte* row(size_t y, size_t z) const { return start + (z * rowsPerSlice + y) * pitch; }

  std::byte* start;
  size_t pitch = 0;
  size_t rowsPerSlice = 0;
  bool isArray = false;
};

using Stream = std::optional<CUstream>;
constexpr Stream kBlocking = std::nullopt;

CUgraphNode_st nodeOf(const Side& to, const Side& from, CUextent3D size) {
  require(to.start != nullptr && from.start != nullptr);
  const size_t bytes = size.width * size.height * size.depth;
  const auto run = [=](int64_t start) {
    bytesCopied += bytes;
    for (size_t z = 0; z < size.depth; ++z) {
      for (size_t y = 0; y < size.height; ++y)
        std::memmove(to.row(y, z), from.row(y, z), size.width);
    }
    return start + transferTime(bytes);
  };
  const auto typeOf = [](const Side& side) {
    return side.isArray ? CU_MEMORYTYPE_ARRAY : CU_MEMORYTYPE_UNIFIED;
  };
  return {.type = CU_GRAPH_NODE_TYPE_MEMCPY,
          .run = run,
          .copy = {.srcMemoryType = typeOf(from),
                   .srcDevice = reinterpret_cast<CUdeviceptr>(from.start),
                   .dstMemoryType = typeOf(to),
                   .dstDevice = reinterpret_cast<CUdeviceptr>(to.start),
                   .WidthInBytes = size.width,
                   .Height = size.height,
                   .Depth = size.depth}};
}

// The host's copying sets the pace of all but one buffer of a pageable copy, and may really be
// slower.
CUgraphNode_st paced(CUgraphNode_st node, size_t bytes) {
  node.run = [move = node.run, bytes](int64_t start) {
    move(start);
    return std::max(start + stagingTime(bytes - kStagingBuffer), now()) +
           transferTime(kStagingBuffer);
  };
  return node;
}

// Returns once the last of the bytes are staged.
void uploadPageable(const CUgraphNode_st& node, size_t bytes, Stream stream) {
  CUstream handle = stream.value_or(nullptr);
  if (!stream) waitForEnd(readyTime(streamOf(handle)));
  const int64_t staged = now() + stagingTime(std::min(bytes, kStagingBuffer));
  const bool fits = bytes <= kStagingBuffer;
  const CUgraphNode_st transfer = fits ? doneAhead(handle, node) : paced(node, bytes);
  waitUntil(staged);
  const int64_t end = submit(handle, transfer, {.uploadBytes = bytes}).end;
  if (!fits) waitUntil(end - transferTime(kStagingBuffer));
}

void downloadPageable(const CUgraphNode_st& node, size_t bytes, CUstream stream) {
  const int64_t end =
      submit(stream, bytes <= kStagingBuffer ? node : paced(node, bytes), {.isDownload = true}).end;
  waitForEnd(end + stagingTime(std::min(bytes, kStagingBuffer)));
}

void copy(const Side& to, const Side& from, CUextent3D size, Stream stream) {
  const size_t bytes = size.width * size.height * size.depth;
  CUstream handle = stream.value_or(nullptr);
  if (bytes == 0) return;
  const CUgraphNode_st node = nodeOf(to, from, size);
  if (capture(handle, node)) return;
  const bool isUpload = from.isHost() && !to.isHost();
  if (to.isPageable()) return downloadPageable(node, bytes, handle);
  if (isUpload && from.isPageable()) return uploadPageable(node, bytes, stream);
  const bool waits = !stream && (to.isHost() || from.isHost());
  const int64_t end = submit(handle, doneAhead(handle, node),
                             {.uploadBytes = isUpload ? bytes : 0, .isDownload = to.isHost()})
                          .end;
  if (waits) waitForEnd(end);
}

template <typename Sides>
CUresult linear(Sides sides, size_t bytes, Stream stream, const char* name = __builtin_FUNCTION()) {
  const auto body = [&] {
    const std::array<Side, 2> both = sides();
    copy(both[0], both[1], {bytes, 1, 1}, stream);
  };
  return call(body, Needs::kInit, name);
}

CUresult flat(Side to, Side from, size_t bytes, Stream stream,
              const char* name = __builtin_FUNCTION()) {
  return linear([&] { return std::array{to, from}; }, bytes, stream, name);
}

Side sideOf(CUmemorytype type, const void* host, CUdeviceptr device, CUarray array, size_t pitch) {
  if (type == CU_MEMORYTYPE_ARRAY) return {array, 0};
  Side side = type == CU_MEMORYTYPE_HOST ? Side(host) : Side(device);
  side.pitch = pitch;
  return side;
}

template <typename Descriptor>
std::tuple<Side, Side, CUextent3D> operandsOf(const Descriptor* d) {
  require(d != nullptr);
  Side to = sideOf(d->dstMemoryType, d->dstHost, d->dstDevice, d->dstArray, d->dstPitch);
  Side from = sideOf(d->srcMemoryType, d->srcHost, d->srcDevice, d->srcArray, d->srcPitch);
  CUextent3D size{d->WidthInBytes, d->Height, 1};
  if constexpr (requires { d->Depth; }) {
    size.depth = d->Depth;
    if (!to.isArray) to.rowsPerSlice = d->dstHeight;
    if (!from.isArray) from.rowsPerSlice = d->srcHeight;
    to.start = to.row(0, d->dstZ);
    from.start = from.row(0, d->srcZ);
  }
  to.start = to.row(d->dstY, 0) + d->dstXInBytes;
  from.start = from.row(d->srcY, 0) + d->srcXInBytes;
  return {to, from, size};
}

template <typename Descriptor>
CUresult pitched(const Descriptor* d, Stream stream, const char* name = __builtin_FUNCTION()) {
  const auto body = [&] {
    const auto [to, from, size] = operandsOf(d);
    copy(to, from, size, stream);
  };
  return call(body, Needs::kInit, name);
}

}  // namespace

CUgraphNode_st sim::copyNode(const CUDA_MEMCPY3D& params) {
  return std::apply(nodeOf, operandsOf(&params));
}

uint64_t simBytesCopied() { return bytesCopied; }

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t n) {
  return flat(to, from, n, kBlocking);
}
CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t n) {
  return flat(to, from, n, kBlocking);
}
CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t n) { return flat(to, from, n, kBlocking); }
CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t n) {
  return flat(to, from, n, kBlocking);
}
CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t n, CUstream s) {
  return flat(to, from, n, s);
}
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t n, CUstream s) {
  return flat(to, from, n, s);
}
CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t n, CUstream s) {
  return flat(to, from, n, s);
}
CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t n, CUstream s) {
  return flat(to, from, n, s);
}
CUresult cuMemcpyPeer(CUdeviceptr to, CUcontext /*toContext*/, CUdeviceptr from,
                      CUcontext /*fromContext*/, size_t n) {
  return flat(to, from, n, kBlocking);
}
CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext /*toContext*/, CUdeviceptr from,
                           CUcontext /*fromContext*/, size_t n, CUstream s) {
  return flat(to, from, n, s);
}

CUresult cuMemcpyHtoA(CUarray to, size_t offset, const void* from, size_t n) {
  return linear([&] { return std::array{Side(to, offset), Side(from)}; }, n, kBlocking);
}
CUresult cuMemcpyDtoA(CUarray to, size_t offset, CUdeviceptr from, size_t n) {
  return linear([&] { return std::array{Side(to, offset), Side(from)}; }, n, kBlocking);
}
CUresult cuMemcpyAtoH(void* to, CUarray from, size_t offset, size_t n) {
  return linear([&] { return std::array{Side(to), Side(from, offset)}; }, n, kBlocking);
}
CUresult cuMemcpyAtoD(CUdeviceptr to, CUarray from, size_t offset, size_t n) {
  return linear([&] { return std::array{Side(to), Side(from, offset)}; }, n, kBlocking);
}
CUresult cuMemcpyAtoA(CUarray to, size_t toOffset, CUarray from, size_t fromOffset, size_t n) {
  return linear(
      [&] {
        return std::array{Side(to, toOffset), Side(from, fromOffset)};
      },
      n, kBlocking);
}
CUresult cuMemcpyHtoAAsync(CUarray to, size_t offset, const void* from, size_t n, CUstream s) {
  return linear([&] { return std::array{Side(to, offset), Side(from)}; }, n, s);
}
CUresult cuMemcpyAtoHAsync(void* to, CUarray from, size_t offset, size_t n, CUstream s) {
  return linear([&] { return std::array{Side(to), Side(from, offset)}; }, n, s);
}

CUresult cuMemcpy2D(const CUDA_MEMCPY2D* d) { return pitched(d, kBlocking); }
CUresult cuMemcpy2DUnaligned(const CUDA_MEMCPY2D* d) { return pitched(d, kBlocking); }
CUresult cuMemcpy3D(const CUDA_MEMCPY3D* d) { return pitched(d, kBlocking); }
CUresult cuMemcpy3DPeer(const CUDA_MEMCPY3D_PEER* d) { return pitched(d, kBlocking); }
CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* d, CUstream s) { return pitched(d, s); }
CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D* d, CUstream s) { return pitched(d, s); }
CUresult cuMemcpy3DPeerAsync(const CUDA_MEMCPY3D_PEER* d, CUstream s) { return pitched(d, s); }

#if TRACECUP_HAS(cuMemcpyBatchAsync)
CUresult cuMemcpyBatchAsync(CUdeviceptr* to, CUdeviceptr* from, size_t* sizes, size_t count,
                            CUmemcpyAttributes* /*attributes*/, size_t* /*indices*/,
                            size_t /*attributeCount*/,
#if CUDA_VERSION < 13000
                            size_t* /*failedIndex*/,
#endif
                            CUstream stream) {
  return call([&] {
    for (size_t i = 0; i < count; ++i) copy(to[i], from[i], {sizes[i], 1, 1}, stream);
  });
}

CUresult cuMemcpy3DBatchAsync(size_t count, CUDA_MEMCPY3D_BATCH_OP* operations,
#if CUDA_VERSION < 13000
                              size_t* /*failedIndex*/,
#endif
                              unsigned long long /*flags*/, CUstream stream) {
  return call([&] {
    for (size_t i = 0; i < count; ++i) {
      const CUextent3D size = operations[i].extent;
      const auto packed = [&](const CUmemcpy3DOperand& operand) {
        require(operand.type == CU_MEMCPY_OPERAND_TYPE_POINTER, CUDA_ERROR_NOT_SUPPORTED);
        Side side(operand.op.ptr.ptr);
        side.pitch = size.width;
        side.rowsPerSlice = size.height;
        return side;
      };
      copy(packed(operations[i].dst), packed(operations[i].src), size, stream);
    }
  });
}
#endif

#if CUDA_VERSION >= 13050
CUresult cuMemcpyWithAttributesAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes,
                                     CUmemcpyAttributes* /*attributes*/, CUstream stream) {
  return call([&] { copy(to, from, {bytes, 1, 1}, stream); });
}

CUresult cuMemcpy3DWithAttributesAsync(CUDA_MEMCPY3D_BATCH_OP* operation,
                                       unsigned long long /*flags*/, CUstream stream) {
  return call([&] {
    require(operation->extent.height * operation->extent.depth == 1, CUDA_ERROR_NOT_SUPPORTED);
    copy(operation->dst.op.ptr.ptr, operation->src.op.ptr.ptr, operation->extent, stream);
  });
}

// Each endpoint is memory of the simulated GPU, whose address is the offset.
CUresult cuFabricCpyBatchAsync(size_t count, CUDA_FABRIC_COPY_BATCH_OP* operations,
                               unsigned long long /*flags*/, CUstream stream) {
  const auto addressOf = [](const CUfabricCpyOperand& side) -> CUdeviceptr {
    return side.type == CU_FABRIC_COPY_OPERAND_TYPE_POINTER ? side.op.ptr.ptr : side.op.le.offset;
  };
  return call([&] {
    for (const auto& each : std::span(operations, count))
      copy(addressOf(each.dst), addressOf(each.src), {each.size, 1, 1}, stream);
  });
}
#endif
