#include "cupti/next_record.h"

#include <tracecup/tracecup.h>

#include <map>
#include <mutex>

#include "base/per_process.h"
#include "cupti/guarded.h"
#include "records/layouts.h"

namespace tracecup::cupti {
namespace {

struct Returned {
  size_t validSize;
  const records::FieldLayouts* layouts;
};

struct ReturnedBuffers {
  std::mutex mutex;
  std::map<const uint8_t*, Returned> byStart;
};

// Counts the changes to those.
constinit std::atomic<uint64_t> revision = 0;

std::optional<Returned> lookUp(const uint8_t* buffer) {
  struct Last {
    const uint8_t* buffer = nullptr;
    uint64_t revision = 0;
    std::optional<Returned> returned;
  };
  static constinit thread_local Last last;
  if (last.buffer == buffer && last.revision == revision) return last.returned;
  auto& [mutex, byStart] = perProcess<ReturnedBuffers>();
  const std::lock_guard lock(mutex);
  const auto found = byStart.find(buffer);
  last = {buffer, revision, found != byStart.end() ? std::optional(found->second) : std::nullopt};
  return last.returned;
}

}  // namespace

void rememberLayouts(const client::BufferWriter& filled, const records::FieldLayouts* layouts) {
  auto& [mutex, byStart] = perProcess<ReturnedBuffers>();
  const std::lock_guard lock(mutex);
  byStart[filled.start()] = {filled.validSize(), layouts};
  ++revision;
}

bool anyLayoutsAreRemembered() { return revision != 0; }

CUptiResult nextRecord(const records::FieldLayouts* usual, uint8_t* buffer, size_t validSize,
                       CUpti_Activity** record) {
  if (buffer == nullptr || record == nullptr) return remembered(CUPTI_ERROR_INVALID_PARAMETER);
  const std::optional<Returned> returned = revision != 0 ? lookUp(buffer) : std::nullopt;
  const records::FieldLayouts* layouts =
      returned && returned->validSize == validSize ? returned->layouts : usual;
  const auto sizeOf = [&](const CUpti_Activity* each) -> size_t {
    // Each of our own kinds has its size in the same place.
    if (each->kind >= TRACECUP_ACTIVITY_KIND_NVTX_PAYLOADS &&
        each->kind <= TRACECUP_ACTIVITY_KIND_STACK_SAMPLE) [[unlikely]] {
      const auto* payloads = reinterpret_cast<const TracecupNvtxPayloads*>(each);
      const bool isWhole = reinterpret_cast<const uint8_t*>(payloads + 1) <= buffer + validSize;
      return isWhole && payloads->size % ACTIVITY_RECORD_ALIGNMENT == 0 ? payloads->size : 0;
    }
    return layouts != nullptr ? layouts->sizeOf(each->kind) : records::recordSize(each->kind);
  };
  size_t offset = client::BufferWriter::leadingPadding(buffer);
  if (*record != nullptr) {
    offset = reinterpret_cast<uintptr_t>(*record) - reinterpret_cast<uintptr_t>(buffer);
    if (offset >= validSize) return remembered(CUPTI_ERROR_INVALID_PARAMETER);
    const size_t size = sizeOf(*record);
    if (size == 0) return remembered(CUPTI_ERROR_INVALID_KIND);
    offset += size;
  }
  // The end of a buffer is no error, so it is not remembered as the last one.
  if (offset + sizeof(CUpti_Activity) > validSize) {
    *record = nullptr;
    return CUPTI_ERROR_MAX_LIMIT_REACHED;
  }
  auto* next = reinterpret_cast<CUpti_Activity*>(buffer + offset);
  const size_t size = sizeOf(next);
  if (size == 0 || offset + size > validSize) return remembered(CUPTI_ERROR_INVALID_KIND);
  *record = next;
  return CUPTI_SUCCESS;
}

}  // namespace tracecup::cupti
