#include "records/copy_record.h"

#include <tuple>

#include "model/context.h"

namespace tracecup::records {
namespace {

// Up to this size the driver takes pageable data in one piece, and queues it as the call returns.
constexpr uint64_t kLargestInlineCopy = 64 * 1024;
// Between the sizes at which it was seen to do the same with pinned data, and not to.
constexpr uint64_t kLargestInlinePinned = 16 * 1024;

CUpti_ActivityMemcpyKind direction(const model::Memory& from, const model::Memory& to) {
  const auto byDestination = [&](auto toHost, auto toArray, auto toDevice) {
    if (to.isHost()) return toHost;
    return to.isArray() ? toArray : toDevice;
  };
  if (from.isHost()) {
    return byDestination(CUPTI_ACTIVITY_MEMCPY_KIND_HTOH, CUPTI_ACTIVITY_MEMCPY_KIND_HTOA,
                         CUPTI_ACTIVITY_MEMCPY_KIND_HTOD);
  }
  if (from.isArray()) {
    return byDestination(CUPTI_ACTIVITY_MEMCPY_KIND_ATOH, CUPTI_ACTIVITY_MEMCPY_KIND_ATOA,
                         CUPTI_ACTIVITY_MEMCPY_KIND_ATOD);
  }
  return byDestination(CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, CUPTI_ACTIVITY_MEMCPY_KIND_DTOA,
                       CUPTI_ACTIVITY_MEMCPY_KIND_DTOD);
}

timing::Progress progressOf(const Copy& copy, bool isAsync) {
  using enum timing::Progress;
  const auto& [source, destination] = std::tie(copy.source, copy.destination);
  if (destination.isPageable() || (source.isHost() && destination.isHost())) return kFinished;
  if (source.isPageable()) return copy.bytes <= kLargestInlineCopy && isAsync ? kQueued : kStarted;
  return !isAsync && (source.isHost() || destination.isHost()) ? kFinished : kQueued;
}

timing::WorkKind workKindOf(const Copy& copy) {
  using enum timing::WorkKind;
  if (copy.destination.isHost() || copy.recordKind() == CUPTI_ACTIVITY_KIND_MEMCPY2)
    return kDownload;
  if (!copy.source.isHost()) return kFill;
  const uint64_t largestInline =
      copy.source.isPageable() ? kLargestInlineCopy : kLargestInlinePinned;
  return copy.bytes <= largestInline ? kInlineUpload : kUpload;
}

uint32_t contextIdOf(const model::Memory& memory) {
  const model::Context* context = model::contextOf(memory.context);
  return context != nullptr ? context->id : 0;
}

template <typename Record>
void describe(const Copy& copy, bool isAsync, Record& record) {
  record.kind = copy.recordKind();
  record.srcKind = copy.source.kind;
  record.dstKind = copy.destination.kind;
  record.flags = isAsync ? CUPTI_ACTIVITY_FLAG_MEMCPY_ASYNC : CUPTI_ACTIVITY_FLAG_NONE;
  record.bytes = copy.bytes;
  if constexpr (requires { record.copyCount; }) record.copyCount = copy.count;
}

}  // namespace

CUpti_ActivityKind Copy::recordKind() const {
  const bool isPeer = source.device != CU_DEVICE_INVALID &&
                      destination.device != CU_DEVICE_INVALID &&
                      source.device != destination.device;
  return isPeer ? CUPTI_ACTIVITY_KIND_MEMCPY2 : CUPTI_ACTIVITY_KIND_MEMCPY;
}

timing::Work Copy::work(bool isAsync) const {
  timing::Work work{.kind = workKindOf(*this),
                    .progress = progressOf(*this, isAsync),
                    .key = timing::keyOf({source.kind, destination.kind, bytes}),
                    .busBytes = source.isHost() != destination.isHost() ? bytes : 0};
  work.isStaged = work.busBytes != 0 && (source.isPageable() || destination.isPageable());
  if (work.kind == timing::WorkKind::kFill) work.footprint = timing::Work::footprintOfFill(bytes);
  return work;
}

bool Copy::isLike(const Copy& other) const {
  return source.kind == other.source.kind && source.device == other.source.device &&
         destination.kind == other.destination.kind &&
         destination.device == other.destination.device;
}

Copy copyOf(const graph::BatchParams::Part& part) {
  const auto memoryAt = [](CUdeviceptr address) {
    return address != 0 ? model::memoryAt(address)
                        : model::Memory{CUPTI_ACTIVITY_MEMORY_KIND_DEVICE};
  };
  return {memoryAt(part.source), memoryAt(part.destination), part.bytes};
}

GpuRecord copyRecord(const Copy& copy, bool isAsync) {
  if (copy.recordKind() == CUPTI_ACTIVITY_KIND_MEMCPY) {
    GpuRecord record{.copy{}};
    describe(copy, isAsync, record.copy);
    record.copy.copyKind = direction(copy.source, copy.destination);
    return record;
  }
  GpuRecord record{.peerCopy{}};
  describe(copy, isAsync, record.peerCopy);
  record.peerCopy.copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_PTOP;
  record.peerCopy.srcDeviceId = static_cast<uint32_t>(copy.source.device);
  record.peerCopy.srcContextId = contextIdOf(copy.source);
  record.peerCopy.dstDeviceId = static_cast<uint32_t>(copy.destination.device);
  record.peerCopy.dstContextId = contextIdOf(copy.destination);
  return record;
}

}  // namespace tracecup::records
