#include "cupti/next_record.h"

#include <tracecup/tracecup.h>

#include <map>

#include "client/activity_buffer.h"
#include "cupti/guarded.h"
#include "records/layouts.h"

namespace tracecup::cupti {
namespace {

struct LastLayouts {
  std::mutex mutex;
  std::map<CUpti_SubscriberHandle, const records::FieldLayouts*> bySubscriber;
};

}  // namespace

CUptiResult nextRecord(const records::FieldLayouts* layouts, uint8_t* buffer, size_t validSize,
                       CUpti_Activity** record) {
  if (buffer == nullptr || record == nullptr) return remembered(CUPTI_ERROR_INVALID_PARAMETER);
  const client::ActivityBuffer* returned = client::ActivityBuffer::beingReturned();
  if (returned != nullptr && returned->writer.start() == buffer) layouts = returned->layouts;
  const auto sizeOf = [&](const CUpti_Activity* each) -> size_t {
    if (each->kind == TRACECUP_ACTIVITY_KIND_NVTX_PAYLOADS) [[unlikely]] {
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

void keepLastLayouts(CUpti_SubscriberHandle subscriber, const records::FieldLayouts* layouts) {
  if (subscriber == nullptr || layouts == nullptr) return;
  auto& [mutex, bySubscriber] = perProcess<LastLayouts>();
  const std::lock_guard lock(mutex);
  bySubscriber[subscriber] = layouts;
}

const records::FieldLayouts* lastLayoutsOf(CUpti_SubscriberHandle subscriber) {
  auto& [mutex, bySubscriber] = perProcess<LastLayouts>();
  const std::lock_guard lock(mutex);
  const auto found = bySubscriber.find(subscriber);
  return found != bySubscriber.end() ? found->second : nullptr;
}

}  // namespace tracecup::cupti
